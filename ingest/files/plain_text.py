"""Text files of no stated format: a value per line, `text<TAB>label` lines, or a table with a header."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files import header
from evallake.ingest.files.delimited import Layout, regularity
from evallake.ingest.files.sheet import VALUE, Sheet, fold_name

# Other column names ("text", "summary") are too likely to be a label or a segment in their own right.
_LONE_HEADERS = ("label", "prediction")


def has_header(layout: Layout, expected: Sequence[str], free_text: bool = False) -> bool:
    known = header.known_names(layout.names, expected)
    if known > 1 and free_text:
        # A sentence may list such words too: "source, target, and so on".
        return regularity(layout) > 0.5
    if known != 1:
        return known > 1
    if sum(header.known_names(row, expected) for row in layout.head) > 1:
        return False
    if len(layout.names) == 1:
        return layout.at == 0 and fold_name(layout.names[0]) in _LONE_HEADERS
    return layout.at == 0 and regularity(layout) > 0.9


def sheet_from_lines(name: str, lines: pa.Array, free_text: bool = False) -> Sheet:
    sheet = Sheet(name, pa.table({VALUE: lines}), lambda index: f"line {index + 1}", unnamed=True)
    if free_text:
        return sheet
    # A spreadsheet ends every line with a tab for each empty column.
    if all(pc.all(pc.ends_with(part, "\t")).as_py() for part in (lines[: header.HEAD_ROWS], lines)):
        lines = pc.ascii_rtrim(lines, "\t")
    if not _are_pairs(lines[: header.HEAD_ROWS]) or not _are_pairs(lines):
        return sheet
    sheet = header.drop_empty_rows(replace(sheet, table=pa.table({VALUE: lines})))
    halves = pc.split_pattern(sheet.table[VALUE], "\t", max_splits=1, reverse=True)
    table = pa.table({"text": pc.list_element(halves, 0), VALUE: pc.list_element(halves, 1)})
    return Sheet(name, table, sheet.place, unnamed=True)


def _are_pairs(lines: pa.Array) -> bool:
    """Whether every line with anything on it has a tab, and these aren't mere padding."""
    if not pc.all(pc.or_(pc.match_substring(lines, "\t"), header.is_blank(lines))).as_py():
        return False
    return pc.any(pc.match_substring_regex(lines[: header.HEAD_ROWS], r"\S.*\t *\S[^\t]*$")).as_py()
