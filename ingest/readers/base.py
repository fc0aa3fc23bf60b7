"""What every reader shares: finding the columns that hold the gold, the inputs and the predictions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_keys_or_json, as_text, first_true
from evallake.ingest.files.paths import with_paths
from evallake.ingest.files.sheet import (
    EXPORT_NAMES,
    VALUE,
    Sheet,
    column_at,
    match_name,
    unnamed_sheet,
)
from evallake.ingest.files.source import Source
from evallake.ingest.readers import exports
from evallake.ingest.readers.examples import Columns, Examples, Predictions, positions_as_ids
from evallake.ingest.readers.gold_copies import check_is_no_copy
from evallake.ingest.readers.ids import unique_ids, with_leading_ids
from evallake.ingest.readers.pairing import Pairing, Side, doubtful_header, length_without_padding, pair_rows
from evallake.ingest.readers.signs import Where, check_signs

__all__ = ["Column", "Columns", "Examples", "Predictions", "Reader", "first_true", "positions_as_ids"]

Role = Literal["gold", "prediction"]
Origin = Literal["provider", "file", "gold"]

SCORE_NAMES = ("score", "probability", "prob", "confidence", "logit")
_TAKEN_AT_ONCE = 250_000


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
    # A prediction is a ranking, so a provider's set is refused before it is stored as a list.
    is_ranked: ClassVar[bool] = False
    # Which signs of another format are looked for in the gold and in saved predictions.
    signs: ClassVar[tuple[Where, ...]] = ()
    # Saved predictions may lie in several files. `predictions` then gets a Source of a list of Sources.
    joins_predictions: ClassVar[bool] = False
    # The gold is people's labels for some of the predictions, or for none, and is null elsewhere.
    gold_is_optional: ClassVar[bool] = False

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

    def labels_for(
        self, source: Source, ids: Column, columns: Mapping[str, Column], earlier: Columns
    ) -> Column:
        """Read the gold of a run with these `ids` and `columns` from a file that has some of it.

        It is used only where `gold_is_optional`. The file may also call its columns by the `earlier` names that the
        run was read with.
        """
        raise NotImplementedError

    def expect(self, predictions: Source) -> None:
        """Tell the reader of the file of saved predictions, before the gold is read."""

    def input_values(self, sheet: Sheet) -> Column | None:
        """What a provider is given, as `input_type`, or None if the file doesn't hold it."""
        column = self.text_column(sheet)
        return None if column is None else as_text(sheet, column)

    def provider_inputs(self, examples: Examples) -> Column | None:
        """The inputs in the form in which a provider gets them, where a run stores another."""
        return examples.inputs

    def find_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        """The first example that a prediction can't belong to (a span past its end, say), and why."""
        return None

    def find_stored_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        """Like `find_misfit`, for predictions in the form in which a run keeps them."""
        return self.find_misfit(examples, values)

    def check_run(self, examples: Examples, rows: pa.Table) -> None:
        """Refuse what only a whole run shows. A provider's `rows` have its raw `answer`, as JSON."""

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
        return replace(self.sheet(source, role), reading=source.reading, is_file=source.path is not None)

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
            found = exports.read_examples(
                sources[0], self.columns, self.input_type, self.gold_type, self.gold_is_optional
            )
            return found if self.keeps_inputs else replace(found, columns={})
        return self.read_examples(sources)

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        if len(sources) != 1:
            raise InputError(f"This task takes one gold file, not {len(sources)}.")
        return self.examples_from(self.load(sources[0], "gold"))

    def examples_from(self, sheet: Sheet) -> Examples:
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no examples.")
        # With a file of predictions, the two lengths may show whether that row is a header.
        if sheet.doubtful_header and self.predictions_from == "provider":
            raise doubtful_header(sheet)
        label = self.label_column(sheet)
        self.check_values(sheet, label)
        if (verdicts := sheet.find("answer")) and verdicts != label:
            check_signs(sheet, sheet.table[verdicts], ["answer"])
        gold = self.gold_values(sheet, label)
        has_gaps = gold.null_count and not self.gold_is_optional
        if has_gaps and 0 < (length := length_without_padding(sheet)) < len(sheet):
            return self.examples_from(sheet.take(pa.arange(0, length)))
        if has_gaps:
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

    def check_values(self, sheet: Sheet, column: str) -> None:
        """Refuse gold or saved predictions that show signs of another format."""
        if self.signs:
            are_lines = sheet.is_file and sheet.unnamed and sheet.names == [VALUE]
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
        """Drop the blank lines at the gold's end, but only if `partner` ends before them: empty text can be gold."""
        length = length_without_padding(examples.sheet)
        if not 0 < length < len(examples) or not length <= len(self.sheet(partner, role)) < len(examples):
            return examples
        return replace(examples.take(pa.arange(0, len(self.sheet(partner, role)))), ids=None)

    def predictions(self, source: Source | None, examples: Examples) -> Predictions:
        """Saved predictions. With no `source`, they are a column of the gold's own table."""
        gold = examples.sheet
        is_export = exports.is_export(source) if source else EXPORT_NAMES.issubset(gold.names)
        is_the_gold = source is None and gold.find(self.columns.label) == "prediction"
        if not is_export or is_the_gold or self.columns.prediction not in (None, "prediction"):
            return self.read_predictions(source, examples)
        label = gold.names[-1] if gold.unnamed else gold.find(self.columns.label, *self.label_names)
        text = None if EXPORT_NAMES.issubset(gold.names) else self.text_column(gold)
        called = {"input": text or "input", "gold": label or "gold"}
        return exports.read_predictions(
            source, examples, self.columns, called, self.prediction_type, self.find_stored_misfit
        )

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
        gold_names = () if chosen or sheet is examples.sheet else (self.columns.label, *self.label_names)
        usual = [*self.prediction_names, *filter(None, gold_names)]
        return sheet, self.required_column(sheet, chosen, usual, "--predicted-col")

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        """The columns that are read with `column`, as part of the same prediction."""
        return []

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        """A provider's outputs for `examples`, as `prediction_type`. An invalid one raises InputError."""
        sheet = self.output_sheet(outputs)
        values = self.predicted_values(sheet, "prediction")
        if misfit := self.find_misfit(examples, values):
            raise sheet.error(*misfit)
        return values

    def output_details(self, outputs: Sequence[Any], examples: Examples) -> Column | None:
        """What valid outputs hold beyond their predictions, as the JSON of a run's `details`."""
        return None

    def output_sheet(self, outputs: Sequence[Any]) -> Sheet:
        return Source([{"prediction": output} for output in outputs], "the provider's output").sheet()

    def pair(self, examples: Examples, sheet: Sheet, column: str) -> Pairing:
        """Each example's row in `sheet`, whose `column` is scored."""
        gold, ids = examples.sheet, examples.ids
        key, named = self.id_column(sheet, "prediction"), self.columns.predicted_id or self.columns.id
        if named and not sheet.find(named):
            # A key of a usual name may stand in for the named one, unless it could be another of the gold's.
            key = key if sheet.unnamed or not (self.columns.predicted_id or gold.find(key)) else None
        elif not named and (own := gold.find(key)) and match_name(self.id_names, [own]):
            ids = ids if own == self.id_column(gold) else unique_ids(gold, own)
        label = gold.names[-1] if gold.unnamed else gold.find(self.columns.label, *self.label_names)
        theirs = Side(sheet, as_keys(sheet, key) if key else None, [column, *self.companions(sheet, column)])
        return pair_rows(Side(gold, ids, [label]), theirs, named)

    def id_column(self, sheet: Sheet, role: Role = "gold") -> str | None:
        named = self.columns.predicted_id if role == "prediction" else None
        return sheet.find(named, self.columns.id, *self.id_names)

    def label_column(self, sheet: Sheet) -> str:
        if EXPORT_NAMES.issubset(sheet.names) and not self.columns.label:
            return "gold"
        return self.required_column(sheet, self.columns.label, self.label_names, "--label-col")

    def columns_for_other_gold(self, sheet: Sheet) -> Columns:
        """Return the column names with which `rescore` finds the same gold in a corrected copy of the file."""
        return self.columns

    def text_column(self, sheet: Sheet) -> str | None:
        """Find the input's column. Of two columns without a header, it is the one that isn't the gold."""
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
