"""What every reader shares: finding the columns that hold the gold, the inputs and the predictions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_keys_or_json, as_text, first_true
from evallake.ingest.files.sheet import VALUE, Sheet, take_rows
from evallake.ingest.files.source import TABLE_SUFFIXES, Source
from evallake.ingest.progress import log
from evallake.ingest.readers.pairing import (
    as_long_as,
    length_without_padding,
    read_alike,
    rows_by_id,
    rows_by_order,
    unique_ids,
)

Role = Literal["gold", "prediction"]
Origin = Literal["provider", "file", "gold"]

SCORE_NAMES = ("score", "probability", "prob", "confidence", "logit")
_TAKEN_AT_ONCE = 250_000


@dataclass(frozen=True)
class Columns:
    """The user's names for things. What is left out is looked up under its usual names."""

    id: str | None = None
    text: str | None = None
    label: str | None = None
    prediction: str | None = None
    # Dependency parsing only: the relations, where they stand apart from the heads.
    predicted_label: str | None = None
    by: tuple[str, ...] = ()
    # Our name to theirs, for the fields inside a nested value: {"start": "begin_offset"}.
    fields: Mapping[str, str] = field(default_factory=dict)
    # Renames the gold's labels as it is read.
    label_map: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "by", (self.by,) if isinstance(self.by, str) else tuple(self.by))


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
    # A run's `failure`, `error` and `details`, where the file records calls that failed.
    failures: Mapping[str, Column] = field(default_factory=dict)


def positions_as_ids(indices: Column) -> Column:
    return pc.add(indices, 1).cast(pa.string())


def _in_order(values: pa.Array, rows: Column) -> Column:
    parts = (rows.slice(start, _TAKEN_AT_ONCE) for start in range(0, len(rows), _TAKEN_AT_ONCE))
    taken = (values.take(part) for part in parts)
    return pa.chunked_array(
        [chunk for part in taken for chunk in getattr(part, "chunks", [part])], values.type
    )


class Reader:
    """Reads one shape of example. A subclass states its types and converts its columns.

    A native format (CoNLL, SQuAD...) is read by overriding `sheet` to return a table with the usual
    column names, so that pairing and its errors are the same for every format.
    """

    input_type: ClassVar[pa.DataType] = pa.string()
    gold_type: ClassVar[pa.DataType]
    prediction_type: ClassVar[pa.DataType]

    id_names: ClassVar[tuple[str, ...]] = ("id",)
    text_names: ClassVar[tuple[str, ...]] = ("text",)
    label_names: ClassVar[tuple[str, ...]] = ("label",)
    prediction_names: ClassVar[tuple[str, ...]] = ("prediction",)
    # Columns that say more about a predicted label, and so can't be the prediction themselves.
    detail_names: ClassVar[tuple[str, ...]] = SCORE_NAMES
    # Completes "A provider needs inputs, and gold.csv lacks ...".
    input_columns: ClassVar[str] = 'a column "text". Name it with --text-col'
    # Gold columns that are sliced on whenever they are present.
    default_slices: ClassVar[tuple[str, ...]] = ()
    # Values are running text, so a line of a plain file is never taken apart.
    free_text: ClassVar[bool] = False
    # Saved predictions may lie in several files. `predictions` then gets a Source of a list of Sources.
    joins_predictions: ClassVar[bool] = False

    def __init__(
        self,
        columns: Columns | None = None,
        scoring: Any = None,
        predictions_from: Origin = "provider",
        keeps_inputs: bool = True,
    ) -> None:
        self.columns = columns or Columns()
        # The task's scoring options, for the checks that one of them lifts.
        self.scoring = scoring
        # A file without a header can have its gold in another column when it holds the predictions too.
        self.predictions_from = predictions_from
        # False where no provider runs and nothing is saved, so that large inputs need not be built.
        self.keeps_inputs = keeps_inputs

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        """The gold, as `gold_type`. A bad value raises `sheet.error(...)`."""
        raise NotImplementedError

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        """Saved predictions or a provider's outputs, as `prediction_type`."""
        raise NotImplementedError

    def input_values(self, sheet: Sheet) -> Column | None:
        """What a provider is given, as `input_type`, or None if the file doesn't hold it."""
        column = self.optional_column(sheet, self.columns.text, self.text_names, "--text-col")
        return None if column is None else as_text(sheet, column)

    def find_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        """The first example that a prediction can't belong to (a span past its end, say), and why."""
        return None

    def sheet(self, source: Source, role: Role) -> Sheet:
        return source.sheet(self.expected_names(), self.free_text)

    def expected_names(self) -> list[str]:
        """The column names that may mark a header row, or the records among a JSON object's values."""
        chosen = (self.columns.id, self.columns.text, self.columns.label, self.columns.prediction)
        usual = (*self.id_names, *self.text_names, *self.label_names, *self.prediction_names)
        return [*filter(None, chosen), *usual]

    def examples(self, sources: Sequence[Source]) -> Examples:
        if len(sources) != 1:
            raise InputError(f"This task takes one gold file, not {len(sources)}.")
        return self.examples_from(self.sheet(sources[0], "gold"))

    def examples_from(self, sheet: Sheet) -> Examples:
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no examples.")
        label = self.required_column(sheet, self.columns.label, self.label_names, "--label-col")
        gold = self.gold_values(sheet, label)
        if gold.null_count and 0 < (length := length_without_padding(sheet)) < len(sheet):
            return self.examples_from(sheet.take(pa.arange(0, length)))
        if gold.null_count:
            raise sheet.error(
                first_true(gold.is_null()) or 0, f'"{label}" is empty. Fill it in or drop the row.'
            )
        by = [sheet.require(name, flag="--by") for name in self.columns.by]
        named = dict(zip(self.columns.by, by, strict=True))
        named |= {name: at for name in self.default_slices if (at := sheet.find(name)) and at not in by}
        slices = {name: as_keys(sheet, column) for name, column in named.items()}
        id_column = self.optional_column(sheet, self.columns.id, self.id_names, "--id-col")
        ids = None if id_column is None else unique_ids(sheet, id_column)
        columns = self.other_columns(sheet, {label, id_column, *self.read_columns(sheet)} - {*by})
        return Examples(sheet, ids, self.input_values(sheet), gold, slices, columns=columns)

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        """The gold's columns, besides its id and label, that are read as input, gold or prediction."""
        names = [self.columns.prediction] if self.columns.prediction else self.prediction_names
        prediction = sheet.find(*names) if self.predictions_from == "gold" else None
        return [self.optional_column(sheet, self.columns.text, self.text_names, "--text-col"), prediction]

    def other_columns(self, sheet: Sheet, read: Collection[str | None]) -> dict[str, Column]:
        names = sheet.table.column_names if self.keeps_inputs else []
        return {name: as_keys_or_json(sheet, name) for name in names if name not in read}

    def unlabelled(self, source: Source) -> Examples:
        """Examples whose gold is null, from data that needs to hold only inputs, such as a file of lines."""
        sheet = self.sheet(source, "gold")
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no examples.")
        if sheet.unnamed and not sheet.find(*self.text_names, *self.id_names):
            table = sheet.table.select([VALUE]).slice(0, length_without_padding(sheet) or None)
            sheet = replace(sheet, table=table.rename_columns(self.text_names[:1]), unnamed=False)
        return Examples(sheet, None, self.input_values(sheet), pa.nulls(len(sheet), self.gold_type))

    def without_padding(self, examples: Examples, partner: Source, role: Role = "prediction") -> Examples:
        """Empty text can be gold, so blank lines at the end are dropped only where `partner` ends before them."""
        length = length_without_padding(examples.sheet)
        if not 0 < length < len(examples) or not length <= len(self.sheet(partner, role)) < len(examples):
            return examples
        return replace(examples.take(pa.arange(0, len(self.sheet(partner, role)))), ids=None)

    def predictions(self, source: Source | None, examples: Examples) -> Predictions:
        """Saved predictions. With no `source`, they are a column of the gold's own table."""
        sheet = self.prediction_sheet(source, examples)
        column = self.prediction_column(sheet, examples)
        rows, notes = (None, {}) if source is None else self.pair(examples, sheet)
        values = self.predicted_values(sheet, column)
        if source and source.path and source.path.is_file() and len(sheet) > _TAKEN_AT_ONCE:
            # Only the rows' places are still needed, and putting the values in order takes room.
            source.forget()
            sheet = replace(sheet, table=pa.table({}))
            pa.default_memory_pool().release_unused()
        if rows is not None:
            # Arrow's `take` would keep the chunks beside their joined copy, and double its result as it grows.
            values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
            values = _in_order(values, rows)
        if misfit := self.find_misfit(examples, values):
            index, problem = misfit
            raise sheet.error(index if rows is None else rows[index].as_py(), problem)
        return Predictions(values, (column,), notes)

    def prediction_sheet(self, source: Source | None, examples: Examples) -> Sheet:
        if source is None:
            return examples.sheet
        sheet = self.sheet(source, "prediction")
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no predictions.")
        return as_long_as(examples.sheet, sheet)

    def prediction_column(self, sheet: Sheet, examples: Examples) -> str:
        """In a file of their own, predictions may also go by the gold's column name."""
        chosen = self.columns.prediction
        if sheet is examples.sheet and sheet.unnamed:
            raise InputError(f"{sheet.name} holds only the gold. Give the predictions with --pred.")
        if sheet is not examples.sheet and not chosen and not sheet.find(*self.prediction_names):
            label = sheet.find(*filter(None, [self.columns.label]), *self.label_names)
            if label and not self._is_copy_of_gold(sheet, label, examples):
                return label
        return self.required_column(sheet, chosen, self.prediction_names, "--predicted-col")

    def _is_copy_of_gold(self, sheet: Sheet, column: str, examples: Examples) -> bool:
        """Whether `column` may be the gold's labels, carried along beside predictions of an unusual name."""
        gold = examples.sheet
        if sheet.name == gold.name and sheet.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES):
            return True
        inputs = filter(None, [self.columns.id, self.columns.text, *self.id_names, *self.text_names])
        known = {column, *map(sheet.find, [*inputs, *self.detail_names])}
        others = [name for name in sheet.table.column_names if name not in known]
        original = self._gold_column(gold)
        if not others or original is None:
            return False
        rows = self.pair(examples, sheet)[0]

        def repeats(theirs: str, ours: str | None) -> bool:
            return ours is not None and read_alike(gold.table[ours], sheet.table[theirs], rows)

        return repeats(column, original) and not all(repeats(name, gold.find(name)) for name in others)

    def _gold_column(self, gold: Sheet) -> str | None:
        try:
            return gold.find(self.required_column(gold, self.columns.label, self.label_names, "--label-col"))
        except InputError:
            return None

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        """A provider's outputs for `examples`, as `prediction_type`. An invalid one raises InputError."""
        sheet = Source([{"prediction": output} for output in outputs], "the provider's output").sheet()
        values = self.predicted_values(sheet, "prediction")
        if misfit := self.find_misfit(examples, values):
            raise sheet.error(*misfit)
        return values

    def pair(self, examples: Examples, sheet: Sheet) -> tuple[Column | None, dict[str, int]]:
        """Each example's row in `sheet` (None if they are in the same order), and what was left over."""
        id_column = self.id_column(sheet)
        if examples.ids is None or id_column is None:
            if self.columns.id and id_column is None and not sheet.unnamed:
                log.warning(
                    '%s has no column "%s", so its rows are paired by order.', sheet.name, self.columns.id
                )
            chosen = filter(None, [self.columns.label, self.columns.prediction])
            scored = [sheet.find(name) for name in (*chosen, *self.label_names, *self.prediction_names)]
            return rows_by_order(examples.sheet, sheet, scored)
        return rows_by_id(examples.sheet, examples.ids, sheet, id_column)

    def id_column(self, sheet: Sheet) -> str | None:
        return sheet.find(*filter(None, [self.columns.id]), *self.id_names)

    def required_column(self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str) -> str:
        if sheet.unnamed and not (chosen and sheet.find(chosen)):
            return VALUE
        return sheet.require(*([chosen] if chosen else usual), flag=flag)

    def optional_column(
        self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str
    ) -> str | None:
        return sheet.require(chosen, flag=flag) if chosen else sheet.find(*usual)
