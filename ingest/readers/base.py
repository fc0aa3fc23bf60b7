"""What every reader shares: finding the columns that hold the gold, the inputs and the predictions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_keys_or_json, as_text, first_true
from evallake.ingest.files.paths import with_paths
from evallake.ingest.files.sheet import (
    EXPORT_NAMES,
    VALUE,
    Sheet,
    column_at,
    match_name,
    take_rows,
    unnamed_sheet,
)
from evallake.ingest.files.source import Source
from evallake.ingest.readers import exports
from evallake.ingest.readers.gold_copies import check_is_no_copy
from evallake.ingest.readers.ids import unique_ids, with_leading_ids
from evallake.ingest.readers.pairing import Pairing, Side, doubtful_header, length_without_padding, pair_rows
from evallake.ingest.readers.signs import Where, check_signs

Role = Literal["gold", "prediction"]
Origin = Literal["provider", "file", "gold"]

SCORE_NAMES = ("score", "probability", "prob", "confidence", "logit")
_TAKEN_AT_ONCE = 250_000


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

    id_names: ClassVar[tuple[str, ...]] = ("id", "example_id")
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
    # Which signs of another format are looked for in the gold and in saved predictions.
    signs: ClassVar[tuple[Where, ...]] = ()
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
        column = self.text_column(sheet)
        return None if column is None else as_text(sheet, column)

    def find_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        """The first example that a prediction can't belong to (a span past its end, say), and why."""
        return None

    def find_stored_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        """Like `find_misfit`, for predictions in the form in which a run keeps them."""
        return self.find_misfit(examples, values)

    def sheet(self, source: Source, role: Role) -> Sheet:
        sheet = source.sheet(self.expected_names(), self.free_text, self.columns.named)
        sheet = with_paths(sheet, [*self.columns.by, *self.columns.fields.values()])
        key = self.columns.predicted_id if role == "prediction" else None
        splits_ids = self.free_text and sheet.unnamed and sheet.names == [VALUE]
        return with_leading_ids(sheet) if splits_ids and (key or self.columns.id) == column_at(0) else sheet

    def load(self, source: Source, role: Role) -> Sheet:
        """The source's sheet, unless it is plainly in some other format."""
        lines = unnamed_sheet(source.name, pa.array(source.head_lines(), pa.string()))
        lines = replace(lines, place=lambda index: f"line {index + 1}", reading=source.reading)
        check_signs(lines, lines.table[VALUE], ["file"])
        return replace(self.sheet(source, role), reading=source.reading)

    def expected_names(self) -> list[str]:
        """The column names that may mark a header row, or the records among a JSON object's values."""
        return [
            *self.columns.named,
            *self.id_names,
            *self.text_names,
            *self.label_names,
            *self.prediction_names,
        ]

    def examples(self, sources: Sequence[Source]) -> Examples:
        if len(sources) == 1 and self.columns.label in (None, "gold") and exports.is_export(sources[0]):
            return self._exported_examples(exports.export_sheet(sources[0], self.columns.named))
        return self.read_examples(sources)

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        if len(sources) != 1:
            raise InputError(f"This task takes one gold file, not {len(sources)}.")
        return self.examples_from(self.load(sources[0], "gold"))

    def examples_from(self, sheet: Sheet) -> Examples:
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no examples.")
        # Beside a file of predictions, their lengths may settle it.
        if sheet.doubtful_header and self.predictions_from == "provider":
            raise doubtful_header(sheet)
        label = self.label_column(sheet)
        self.check_values(sheet, label)
        if (verdicts := sheet.find("answer")) and verdicts != label:
            check_signs(sheet, sheet.table[verdicts], ["answer"])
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
        id_column = self.id_column(sheet)
        if self.columns.id and not (sheet.unnamed and id_column):
            id_column = sheet.require(self.columns.id, flag="--id-col")
        ids = None if id_column is None else unique_ids(sheet, id_column)
        columns = self.other_columns(sheet, {label, id_column, *self.read_columns(sheet)} - {*by})
        return Examples(sheet, ids, self.input_values(sheet), gold, slices, columns=columns)

    def _exported_examples(self, sheet: Sheet) -> Examples:
        gold = exports.stored(sheet, "gold", self.gold_type)
        if gold.null_count:
            raise sheet.error(first_true(gold.is_null()) or 0, '"gold" is empty. Fill it in or drop the row.')
        slices = exports.stored_columns(sheet, "slices")
        columns = slices | exports.stored_columns(sheet, "columns")
        for name in self.columns.by:
            slices[name] = (
                columns[name] if name in columns else as_keys(sheet, sheet.require(name, flag="--by"))
            )
        has_inputs = "input" in sheet.names and sheet.table["input"].null_count < len(sheet)
        inputs = exports.stored(sheet, "input", self.input_type) if has_inputs else None
        ids = unique_ids(sheet, "example_id")
        return Examples(sheet, ids, inputs, gold, slices, columns=columns if self.keeps_inputs else {})

    def check_values(self, sheet: Sheet, column: str) -> None:
        """Refuse gold or saved predictions that show signs of another format."""
        if self.signs:
            are_lines = sheet.unnamed and sheet.names == [VALUE] and sheet.place(0).startswith("line")
            check_signs(sheet, sheet.table[column], [*self.signs, "lines"] if are_lines else self.signs)

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        """The gold's columns, besides its id and label, that are read as input, gold or prediction."""
        names = [self.columns.prediction] if self.columns.prediction else self.prediction_names
        return [self.text_column(sheet), sheet.find(*names) if self.predictions_from == "gold" else None]

    def other_columns(self, sheet: Sheet, read: Collection[str | None]) -> dict[str, Column]:
        names = sheet.table.column_names if self.keeps_inputs else []
        return {name: as_keys_or_json(sheet, name) for name in names if name not in read}

    def unlabelled(self, source: Source) -> Examples:
        """Examples whose gold is null, from data that needs to hold only inputs, such as a file of lines."""
        sheet = self.load(source, "gold")
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no examples.")
        if sheet.unnamed and sheet.names == [VALUE]:
            table = sheet.table.slice(0, length_without_padding(sheet) or None)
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
        is_export = exports.is_export(source) if source else EXPORT_NAMES.issubset(examples.sheet.names)
        if not is_export or self.columns.prediction not in (None, "prediction"):
            return self.read_predictions(source, examples)
        sheet = exports.export_sheet(source, []) if source else examples.sheet
        keys = replace(sheet, table=sheet.table.select(["example_id"]))
        rows, notes = pair_rows(Side(examples.sheet, examples.ids), Side(keys, as_keys(keys, "example_id")))
        sheet = sheet if rows is None else sheet.take(rows)
        values = exports.stored(sheet, "prediction", self.prediction_type)
        if misfit := self.find_stored_misfit(examples, values):
            raise sheet.error(*misfit)
        failures = {
            name: as_text(sheet, name) for name in ("failure", "error", "details") if name in sheet.names
        }
        return Predictions(values, ("prediction",), notes, failures)

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        sheet, column, (rows, notes) = self.paired(source, examples)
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

    def paired(self, source: Source | None, examples: Examples) -> tuple[Sheet, str, Pairing]:
        """The sheet of saved predictions, their column, and each example's row."""
        gold = examples.sheet
        sheet = gold if source is None else self.load(source, "prediction")
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no predictions.")
        sheet, column = self.saved_column(sheet, examples)
        self.check_values(sheet, column)
        if source is None:
            if column == self.label_column(gold):
                raise InputError(
                    f'"{column}" of {gold.name} would be scored against itself. Give the predictions with '
                    "--pred, or name their column with --predicted-col."
                )
            return sheet, column, (None, {})
        rows, notes = self.pair(examples, sheet, column)
        is_named_as_gold = column == sheet.find(self.columns.label, *self.label_names)
        if is_named_as_gold and not self.columns.prediction and not sheet.unnamed:
            known = [self.id_column(sheet, "prediction"), column_at(0), *self.companions(sheet, column)]
            inputs = [sheet.find(name) for name in (self.columns.text, *self.text_names, *self.id_names)]
            check_is_no_copy(gold, self.label_column(gold), sheet, column, rows, known, inputs)
        return sheet, column, (rows, notes)

    def saved_column(self, sheet: Sheet, examples: Examples) -> tuple[Sheet, str]:
        """The column of saved predictions. In a file of their own, they may also go by the gold's name."""
        chosen = self.columns.prediction
        if sheet is examples.sheet and sheet.unnamed and not chosen:
            raise InputError(f"{sheet.name} holds only the gold. Give the predictions with --pred.")
        is_open = sheet is not examples.sheet and not (
            chosen or sheet.unnamed or sheet.find(*self.prediction_names)
        )
        label = sheet.find(self.columns.label, *self.label_names) if is_open else None
        return sheet, label or self.required_column(sheet, chosen, self.prediction_names, "--predicted-col")

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        """The columns that are read with `column`, as part of the same prediction."""
        return []

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        """A provider's outputs for `examples`, as `prediction_type`. An invalid one raises InputError."""
        sheet = Source([{"prediction": output} for output in outputs], "the provider's output").sheet()
        values = self.predicted_values(sheet, "prediction")
        if misfit := self.find_misfit(examples, values):
            raise sheet.error(*misfit)
        return values

    def pair(self, examples: Examples, sheet: Sheet, column: str) -> Pairing:
        """Each example's row in `sheet`, whose `column` is scored."""
        gold, key, ids = examples.sheet, self.id_column(sheet, "prediction"), examples.ids
        named = self.columns.predicted_id or self.columns.id
        if (
            named
            and key != sheet.find(named)
            and not sheet.unnamed
            and (self.columns.predicted_id or gold.find(key))
        ):
            key = None
        elif (
            not named
            and (own := gold.find(key))
            and self.id_column(gold) not in (own, None)
            and match_name(self.id_names, [own])
        ):
            ids = unique_ids(gold, own)
        ours = Side(
            gold, ids, [gold.names[-1] if gold.unnamed else gold.find(self.columns.label, *self.label_names)]
        )
        theirs = Side(
            sheet, None if key is None else as_keys(sheet, key), [column, *self.companions(sheet, column)]
        )
        return pair_rows(ours, theirs, named)

    def id_column(self, sheet: Sheet, role: Role = "gold") -> str | None:
        named = self.columns.predicted_id if role == "prediction" else None
        return sheet.find(named, self.columns.id, *self.id_names)

    def label_column(self, sheet: Sheet) -> str:
        if EXPORT_NAMES.issubset(sheet.names) and not self.columns.label:
            return "gold"
        return self.required_column(sheet, self.columns.label, self.label_names, "--label-col")

    def text_column(self, sheet: Sheet) -> str | None:
        """Of two columns without a header, the input is the one that isn't the gold."""
        if sheet.unnamed and not self.columns.text and sheet.names == [column_at(0), column_at(1)]:
            taken = (self.label_column(sheet), sheet.find(self.columns.id))
            return next((name for name in sheet.names if name not in taken), None)
        return self.optional_column(sheet, self.columns.text, self.text_names, "--text-col")

    def required_column(self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str) -> str:
        if sheet.unnamed and not chosen:
            return sheet.names[-1]
        return sheet.require(*([chosen] if chosen else usual), flag=flag)

    def optional_column(
        self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str
    ) -> str | None:
        return sheet.require(chosen, flag=flag) if chosen else sheet.find(*usual)
