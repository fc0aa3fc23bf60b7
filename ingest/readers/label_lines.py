"""Class labels in a file without a header. They are told from other fields by the way they repeat."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.sheet import VALUE, Sheet
from evallake.ingest.progress import log

_SAMPLE_ROWS = 1000
# With fewer rows, that a value occurs only once shows nothing.
_MIN_ROWS = 10


def with_labels_last(sheet: Sheet) -> Sheet:
    """`label<TAB>text` lines as `text<TAB>label`. Labels between two other fields are refused."""
    if not sheet.unnamed or sheet.table.column_names != ["text", VALUE]:
        return sheet
    rows = [line.split("\t") for line in _lines(sheet.table.slice(0, _SAMPLE_ROWS)).to_pylist()]
    leading = [len(set(field)) for field in zip(*rows, strict=False)][:-1]
    last = len({row[-1] for row in rows})
    if len(leading) == 1 and leading[0] < last * 0.75:
        halves = pc.split_pattern(_lines(sheet.table), "\t", max_splits=1)
        table = pa.table({"text": pc.list_element(halves, 1), VALUE: pc.list_element(halves, 0)})
        return replace(sheet, table=table)
    is_last_distinct = len(rows) >= _MIN_ROWS and last > len(rows) * 0.9
    if len(leading) > 1 and is_last_distinct and min(leading) * 2 < last:
        raise InputError(
            f"{sheet.name} has {len(leading) + 1} columns and no header, and the last doesn't repeat as labels "
            'do. Add a header row that calls the right one "label" or "prediction".'
        )
    return sheet


def _lines(halves: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*halves.columns, "\t")


def warn_of_header(sheet: Sheet) -> None:
    """A header of unusual names would be scored as an example, with a class all to itself."""
    if not sheet.unnamed or len(sheet) < _MIN_ROWS or not pa.types.is_string(sheet.table[VALUE].type):
        return
    labels = sheet.table[VALUE]
    lone = [label for label, count in Counter(labels[:_SAMPLE_ROWS].to_pylist()).items() if count == 1]
    if lone == [labels[0].as_py()] and pc.index(labels[1:], labels[0]).as_py() < 0:
        log.warning(
            '%s, %s: no other row has the label "%s". If this is a header, rename it to "label".',
            sheet.name,
            sheet.place(0),
            lone[0],
        )
