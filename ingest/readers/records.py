"""JSON records, and replies that may hold one.

A record is stored as JSON text with sorted keys and no empty fields, so that it is the same from every kind of
file. A reply that holds none is stored as it stands.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import parse_cell
from evallake.ingest.files.limits import MAX_NESTING
from evallake.ingest.files.sheet import EXPORT_NAMES, VALUE, Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import as_json_texts, nested_as_json, to_text
from evallake.ingest.readers.base import Column, Examples, Predictions, Reader, Role
from evallake.ingest.readers.pairing import Pairing
from evallake.ingest.readers.record_replies import Record, find_record, parse_record
from evallake.ingest.readers.record_rows import WHOLE_ROW, refuse_flattened, with_row_records

MAX_BYTES = 1_000_000
# Matching two lists takes time and memory in proportion to the product of their lengths.
MAX_LIST_ITEMS = 5_000
MAX_PATH_LENGTH = 1_000
_TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep, which is past the limit"
_SAMPLE_ROWS = 1000


class RecordReader(Reader):
    gold_type = prediction_type = pa.string()
    free_text = True

    def sheet(self, source: Source, role: Role) -> Sheet:
        if isinstance(source.data, list | tuple) and any(isinstance(item, str) for item in source.data):
            # Replies among records.
            source = Source(as_json_texts(source.data), source.name, source.reading)
        with nested_as_json():
            sheet = super().sheet(source, role)
        if role == "gold" and self.columns.label == WHOLE_ROW and not sheet.unnamed:
            others = {self.id_column(sheet), *self.read_columns(sheet)}
            return with_row_records(source, sheet, others, [*self.columns.by, self.columns.group])
        return sheet

    def examples(self, sources: Sequence[Source]) -> Examples:
        found = super().examples(sources)
        if EXPORT_NAMES.issubset(found.sheet.names) and self.columns.label in (None, "gold"):
            return replace(found, gold=self.gold_values(found.sheet, "gold"))
        return found

    def predictions(self, source: Source | None, examples: Examples) -> Predictions:
        found = super().predictions(source, examples)
        if self.columns.label == WHOLE_ROW and not examples.sheet.reading.verbatim:
            heads = (cells[:_SAMPLE_ROWS].to_pylist() for cells in (examples.gold, found.values))
            for row, texts in enumerate(zip(*heads, strict=False)):
                gold, predicted = (parse_record(text or "") for text in texts)
                if isinstance(gold, dict) and isinstance(predicted, dict):
                    refuse_flattened(examples.sheet, row, gold, predicted)
        if not found.answer_columns:
            return found
        # Only an export has failures, and its cells were taken as they stand.
        sheet = Sheet(source.name if source else examples.sheet.name, pa.table({VALUE: found.values}))
        return replace(found, values=self.predicted_values(sheet, VALUE))

    def required_column(self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str) -> str:
        hint = "" if sheet.unnamed else f", or give it '{WHOLE_ROW}' if each row is itself a record"
        return super().required_column(sheet, chosen, usual, flag + hint)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        with nested_as_json():
            return super().outputs(outputs, examples)

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return _stored_texts(sheet, column, _gold_record)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        """Read each reply's record.

        Python's spelling is accepted only in a table without JSON, since that is how pandas saves records.
        """
        cells = sheet.table[column]
        is_text = sheet.untyped and cells.type == pa.string()
        is_python = is_text and not pc.any(pc.match_substring_regex(cells, r'\{\s*"')).as_py()
        return _stored_texts(sheet, column, partial(_predicted_record, is_python=is_python))

    def paired(self, source: Source | None, examples: Examples) -> tuple[Sheet, str, Pairing]:
        """Pair the predictions. In a file of their own, each row may itself be the record."""
        if source is None or self.columns.prediction not in (None, WHOLE_ROW):
            return super().paired(source, examples)
        sheet = self.load(source, "prediction")
        records = map(parse_record, examples.gold[:_SAMPLE_ROWS].to_pylist())
        keys = {key for record in records if isinstance(record, dict) for key in record}
        if sheet.unnamed or not len(sheet) or not (self.columns.prediction or self._are_records(sheet, keys)):
            return super().paired(source, examples)
        others = {self.id_column(sheet, "prediction"), self._text_column(sheet), sheet.find("sample")}
        # A column such as `id` that the gold's records have too is a field, unless a flag names it.
        others = {name for name in others if name not in keys or name in self.columns.named}
        sheet = with_row_records(source, sheet, others)
        return sheet, WHOLE_ROW, self.pair(examples, sheet, WHOLE_ROW)

    def _are_records(self, sheet: Sheet, keys: Collection[str]) -> bool:
        """Whether some columns are the gold's fields, and no other could hold the predictions."""
        rest = replace(sheet, table=sheet.table.drop_columns([name for name in sheet.names if name in keys]))
        usual = (*self.prediction_names, self.columns.label, *self.label_names)
        if rest.names == sheet.names or rest.find(*usual):
            return False
        others = (rest.table[name] for name in rest.names if name != self._text_column(rest))
        return not any("{" in (text or "") for cells in others for text in _texts(cells[:_SAMPLE_ROWS]))

    def _text_column(self, sheet: Sheet) -> str | None:
        return sheet.find(self.columns.text, *self.text_names)


def _texts(cells: Column) -> list[str | None]:
    texts = cells if cells.type == pa.string() else as_json_texts(cells.to_pylist(maps_as_pydicts="lossy"))
    return list(texts.to_pylist())


def _stored_texts(sheet: Sheet, column: str, read: Callable[[str], Record | None]) -> Column:
    """Each cell as it is stored. A blank one is null."""
    cells, chunks = sheet.table[column], []
    for start in range(0, len(cells), _SAMPLE_ROWS):
        stored = []
        for index, text in enumerate(_texts(cells[start : start + _SAMPLE_ROWS]), start):
            try:
                stored.append(_stored_text(text, read) if text and not text.isspace() else None)
            except RecursionError:
                raise sheet.error(index, f'"{column}" {_TOO_DEEP}.') from None
            except InputError as problem:
                raise sheet.error(index, f'"{column}" {problem}.') from None
        chunks.append(pa.array(stored, pa.string()))
    return pa.chunked_array(chunks, pa.string())


def _stored_text(text: str, read: Callable[[str], Record | None]) -> str:
    if (size := len(text.encode())) > MAX_BYTES:
        raise InputError(f"has {size:,} bytes, which is past the limit of {MAX_BYTES:,}")
    if (record := read(text)) is None:
        return text
    lengths: list[int] = []
    tidy = _tidied(record, lengths) or type(record)()
    if (items := sum(lengths)) > MAX_LIST_ITEMS:
        raise InputError(f"has {items:,} items in its lists, which is past the limit of {MAX_LIST_ITEMS:,}")
    return to_text(tidy)


def _gold_record(text: str) -> Record:
    record = parse_record(text)
    if record is None and (record := _python_record(text)) is None:
        raise InputError(
            f"holds no JSON object or list: it starts with {text[:40]!r}. Correct it, or if each field has a "
            f"column of its own, add --label-col '{WHOLE_ROW}'"
        )
    return record


def _predicted_record(text: str, is_python: bool) -> Record | None:
    record = _python_record(text) if is_python else None
    return find_record(text) if record is None else record


def _python_record(text: str) -> Record | None:
    value = parse_cell(text)
    return parse_record(as_json_texts([value])[0].as_py()) if isinstance(value, dict | list) else None


def _tidied(value: Any, lengths: list[int], depth: int = 0, path_length: int = 0) -> Any:
    """The value as it is stored, or None if it is empty. Each list's length is added to `lengths`."""
    if path_length > MAX_PATH_LENGTH:
        raise InputError(f"has a path of over {MAX_PATH_LENGTH:,} characters, which is past the limit")
    if (kind := type(value)) is str:
        return value if value.strip() else None
    if kind is float:
        return whole_if_possible(value)
    if kind is not dict and kind is not list:
        return value
    if depth >= MAX_NESTING:
        raise RecursionError
    if kind is dict:
        fields = {
            key: field
            for key in sorted(value)
            if (field := _tidied(value[key], lengths, depth + 1, path_length + len(key))) is not None
        }
        return fields or None
    lengths.append(len(value))
    # An empty item keeps its place, for a list whose order counts.
    items = [_tidied(item, lengths, depth + 1, path_length) for item in value]
    return items if items.count(None) < len(items) else None


def whole_if_possible(number: float) -> int | float:
    """Convert a whole float to an int by its shortest spelling, so that 1e23 is 1 with 23 zeros."""
    return int(Decimal(repr(number))) if math.isfinite(number) and number.is_integer() else number
