"""Questions and their accepted answers: SQuAD's nested JSON, or a table with a row for each."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_nested, as_text, first_true
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.source import Source
from evallake.ingest.readers import squad
from evallake.ingest.readers.base import Examples, Role
from evallake.ingest.readers.pairing import Pairing
from evallake.ingest.readers.signs import VERBATIM
from evallake.ingest.readers.texts import ReferencesReader

QUESTION = pa.struct([("question", pa.string()), ("context", pa.string())])

_ANSWER_FIELDS = ("text", "answer", "prediction_text")
_ANSWER_RECORD = r"""^\s*(\[\s*)?\{\s*["'](text|answer|answer_start|answer_id|score)["']\s*:"""


class QuestionsReader(ReferencesReader):
    input_type = QUESTION
    allows_no_reference = True
    input_columns = 'the columns "question" and "context". Name others with --text-col and --field context=C'

    text_names = ("question", "text")
    label_names = ("label", "answers", "answer", "reference", "references", "target")
    prediction_names = ("prediction", "prediction_text", "predicted_answer")

    def sheet(self, source: Source, role: Role) -> Sheet:
        paragraphs = squad.read_paragraphs(source) if role == "gold" else None
        return squad.questions(super().sheet(source, role) if paragraphs is None else paragraphs)

    def expected_names(self) -> list[str]:
        return [*super().expected_names(), *squad.LEVELS]

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return super().gold_values(self._answer_texts(sheet, column), column)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        """Read the answers. A record among plain answers is a model's slip, and is scored as text."""
        cells = sheet.table[column]
        is_text = pa.types.is_string(cells.type) and not (sheet.untyped and _are_records(cells))
        return as_text(sheet if is_text else self._answer_texts(sheet, column), column)

    def paired(self, source: Source | None, examples: Examples) -> tuple[Sheet, str, Pairing]:
        """Pair the predictions, and refuse whole numbers that only one side has as floats.

        pandas saves `1969` as `1969.0` once a value in its column is missing.
        """
        sheet, column, pairing = super().paired(source, examples)
        sides = [(examples.sheet, self.label_column(examples.sheet)), (sheet, column)]
        rows = [_first_whole_float(side.table[name]) for side, name in sides]
        if rows.count(None) == 1 and not sheet.reading.verbatim:
            (side, name), row = next(pair for pair in zip(sides, rows, strict=True) if pair[1] is not None)
            raise side.error(
                row or 0,
                f'"{name}" has whole numbers saved as floats, such as {side.table[name][row]}, which would not '
                f"match the same number without its decimals. Save them as whole numbers. {VERBATIM}",
            )
        return sheet, column, pairing

    def input_values(self, sheet: Sheet) -> Column | None:
        question = self.text_column(sheet)
        if question is None or not self.keeps_inputs:
            return None
        if (context := self._context_column(sheet, question)) is None:
            return _whole_inputs(sheet, question)
        parts = pa.table([as_text(sheet, question), as_text(sheet, context)], names=QUESTION.names)
        return pa.chunked_array(map(_as_inputs, parts.to_batches()), QUESTION)

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        question = self.text_column(sheet)
        return [*super().read_columns(sheet), question and self._context_column(sheet, question)]

    def _context_column(self, sheet: Sheet, question: str) -> str | None:
        usual = [name for name in ("context", "passage", "text") if sheet.find(name) != question]
        return self.optional_column(sheet, self.columns.fields.get("context"), usual, "--field context=C")

    def _answer_texts(self, sheet: Sheet, column: str) -> Sheet:
        """`sheet` with texts in place of records: `{"text": [...]}`, or a list of `{"text": ...}`."""
        cells = sheet.table[column]
        if pa.types.is_string(cells.type):
            cells = _parsed_records(sheet, column)
        is_list = pa.types.is_list(cells.type)
        kind = cells.type.value_type if is_list else cells.type
        if not pa.types.is_struct(kind):
            return sheet
        name = match_name([self.columns.fields.get("text", "text"), *_ANSWER_FIELDS], kind.names)
        if name is None:
            raise sheet.error(
                first_true(cells.is_valid()) or 0,
                f'the answers in "{column}" have no field "text". Name it with --field text=NAME.',
            )
        if is_list:
            cells = cells.cast(pa.list_(pa.struct([kind.field(name)]))).combine_chunks()
            texts = pa.ListArray.from_arrays(cells.offsets, cells.values.flatten()[0], mask=cells.is_null())
        else:
            texts = pc.struct_field(cells, [name])
        return replace(sheet, table=pa.table({column: texts}))


def _first_whole_float(cells: Column) -> int | None:
    """Return the first row that ends in `.0`, if every value in the column has a decimal point."""
    if not pa.types.is_string(cells.type):
        return None
    are_floats = all(
        pc.all(pc.match_substring_regex(part, r"^(-?\d+\.\d+)?$")).as_py() for part in (cells[:100], cells)
    )
    return first_true(pc.ends_with(cells, ".0")) if are_floats else None


def _as_inputs(parts: pa.RecordBatch) -> pa.Array:
    is_incomplete = pc.or_(*map(pc.is_null, parts.columns))
    return pa.StructArray.from_arrays(parts.columns, fields=QUESTION, mask=is_incomplete)


def _are_records(cells: Column) -> bool:
    pattern = rf"^$|{_ANSWER_RECORD}"
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (cells[:100], cells))


def _parsed_records(sheet: Sheet, column: str) -> Column:
    """Parse the answer records that a spreadsheet holds as text. Any other text is an answer, braces or not."""
    is_record = pc.match_substring_regex(sheet.table[column], _ANSWER_RECORD)
    if (index := first_true(is_record)) is None:
        return sheet.table[column]
    cells = as_nested(sheet, column)
    if pa.types.is_string(cells.type):
        raise sheet.error(index, f'"{column}" isn\'t valid JSON. Write it as {{"text": ["an answer"]}}.')
    return cells


def _whole_inputs(sheet: Sheet, column: str) -> Column | None:
    """A column in which each cell is `{"question": ..., "context": ...}`, if it is one."""
    cells = sheet.table[column]
    if not pa.types.is_struct(cells.type):
        if not pc.all(pc.match_substring_regex(as_text(sheet, column), r"^\s*\{")).as_py():
            return None
        cells = as_nested(sheet, column)
    if not pa.types.is_struct(cells.type) or not set(QUESTION.names) <= set(cells.type.names):
        return None
    fields = replace(sheet, table=pa.table({name: pc.struct_field(cells, name) for name in QUESTION.names}))
    return QuestionsReader().input_values(fields)
