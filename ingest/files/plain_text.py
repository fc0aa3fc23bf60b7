"""Text files of no stated format: a value per line, `text<TAB>label` lines, or a table with a header."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files import header
from evallake.ingest.files.delimited import Layout, regularity
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.sheet import VALUE, Sheet, column_at, fold_name, match_name

# Other column names ("text", "summary") are too likely to be a label or a segment in their own right.
_LONE_HEADERS = ("label", "prediction")


def has_header(layout: Layout, expected: Sequence[str], free_text: bool, named: Sequence[str]) -> bool:
    known = header.known_names(layout.names, expected)
    if known > 1:
        # A sentence may list such words too: "source, target, and so on".
        return not free_text or regularity(layout) > 0.5
    if layout.at > 0 or not (len(layout.names) == 1 or regularity(layout) > 0.9):
        return False
    if header.is_numbered(layout.names, named) or (known and match_name(named, layout.names)):
        return True
    if not known or sum(header.known_names(row, expected) for row in layout.head) > 1:
        return False
    return len(layout.names) > 1 or fold_name(layout.names[0]) in _LONE_HEADERS


def sheet_from_lines(
    name: str, lines: pa.ChunkedArray, free_text: bool, named: Sequence[str], reading: Reading
) -> Sheet:
    """Make a sheet of lines, split at their tabs. Running text is split only if a column is named by its place."""
    sheet = Sheet(name, pa.table({VALUE: lines}), lambda index: f"line {index + 1}", unnamed=True)
    by_place = any(re.fullmatch(r"column_\d+", fold_name(each)) for each in named)
    if by_place or not free_text:
        sheet = _split_at_tabs(sheet, lines, text_first=not match_name(named, [column_at(0)]))
        sheet = replace(sheet, table=pa.table(list(map(_unquoted, sheet.table.columns)), names=sheet.names))
    if reading.blank_rows == "skip":
        sheet = header.drop_empty_rows(sheet)
    return header.with_doubtful_header(sheet, reading)


def _split_at_tabs(sheet: Sheet, lines: pa.ChunkedArray, text_first: bool) -> Sheet:
    # A spreadsheet ends every line with a tab for each empty column.
    if all(pc.all(pc.ends_with(part, "\t")).as_py() for part in (lines[: header.HEAD_ROWS], lines)):
        lines = pc.ascii_rtrim(lines, "\t")
    if not _are_pairs(lines[: header.HEAD_ROWS]) or not _are_pairs(lines):
        return sheet
    sheet = header.drop_empty_rows(replace(sheet, table=pa.table({VALUE: lines})))
    # Further tabs in some lines belong to their text.
    tabs = min(pc.min(pc.count_substring(sheet.table[VALUE], "\t")).as_py(), header.HEAD_ROWS)
    cells = pc.split_pattern(sheet.table[VALUE], "\t", max_splits=tabs, reverse=text_first)
    return replace(
        sheet, table=pa.table({column_at(at): pc.list_element(cells, at) for at in range(tabs + 1)})
    )


def _unquoted(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Remove the quotes if every text of the column has them, as R and others write it."""
    for part in (cells[: header.HEAD_ROWS], cells):
        if not pc.all(pc.match_substring_regex(part, r'^("([^"]|"")*")?$')).as_py():
            return cells
    return pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')


def _are_pairs(lines: pa.ChunkedArray) -> bool:
    """Whether every line with anything on it has a tab, and these aren't mere padding."""
    if not pc.all(pc.or_(pc.match_substring(lines, "\t"), header.is_blank(lines))).as_py():
        return False
    return pc.any(pc.match_substring_regex(lines[: header.HEAD_ROWS], r"\S.*\t *\S[^\t]*$")).as_py()
