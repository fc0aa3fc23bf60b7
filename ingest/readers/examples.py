"""What a reader is told, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import Sheet, take_rows


@dataclass(frozen=True)
class Columns:
    """The user's names for things. What is left out is looked up under its usual names."""

    # `GOLD=PREDICTED` where the two files call their key differently.
    id: str | None = None
    text: str | None = None
    label: str | None = None
    prediction: str | None = None
    # Dependency parsing only: the relations, where they stand apart from the heads.
    predicted_label: str | None = None
    by: tuple[str, ...] = ()
    # Examples with one value of this column are resampled together.
    group: str | None = None
    # Our name to theirs, for the fields inside a nested value: {"start": "begin_offset"}.
    fields: Mapping[str, str] = field(default_factory=dict)
    # Renames the gold's labels as it is read.
    label_map: Mapping[str, str] = field(default_factory=dict)
    predicted_id: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "by", (self.by,) if isinstance(self.by, str) else tuple(self.by))
        if self.id and "=" in self.id:
            for name, column in zip(("id", "predicted_id"), self.id.split("=", 1), strict=True):
                object.__setattr__(self, name, column)

    @property
    def named(self) -> list[str]:
        """All the columns that the user has named."""
        names = (self.id, self.predicted_id, self.text, self.label, self.prediction, self.predicted_label)
        return [name for name in names if name]


@dataclass(frozen=True)
class Examples:
    """Equally long columns, in the order of `sheet`. Without `ids`, an example's id is its position."""

    sheet: Sheet
    ids: Column | None
    inputs: Column | None
    gold: Column
    slices: Mapping[str, Column] = field(default_factory=dict)
    # Counts of what the user should know about, such as {"empty_spans_dropped": 2}.
    notes: Mapping[str, int] = field(default_factory=dict)
    # Why `inputs` is None although the data has such a column. It stops only a provider that needs them.
    input_problem: InputError | None = None
    # The gold's columns other than its id, input, gold and prediction, as text and under the file's names.
    columns: Mapping[str, Column] = field(default_factory=dict)
    # The file of documents that the inputs are searched in, where the gold came with one.
    corpus: Path | None = None

    def __len__(self) -> int:
        return len(self.gold)

    def take(self, indices: Column) -> "Examples":
        """Some of the examples, under the ids that they had in the whole."""
        return replace(
            self,
            sheet=self.sheet.take(indices),
            ids=positions_as_ids(indices) if self.ids is None else take_rows(self.ids, indices),
            inputs=None if self.inputs is None else take_rows(self.inputs, indices),
            gold=take_rows(self.gold, indices),
            slices={name: take_rows(values, indices) for name, values in self.slices.items()},
            columns={name: take_rows(values, indices) for name, values in self.columns.items()},
        )


@dataclass(frozen=True)
class Predictions:
    """One value per example, in the examples' order. Null is a missing prediction."""

    values: Column
    columns: tuple[str, ...] = ()
    notes: Mapping[str, int] = field(default_factory=dict)
    # A run's `failure`, `error`, `details` and `answer`, where the file has more than `values` can hold.
    answer_columns: Mapping[str, Column] = field(default_factory=dict)


def positions_as_ids(indices: Column) -> Column:
    return pc.add(indices, 1).cast(pa.string())
