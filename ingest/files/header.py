"""The header of a table that a person saved or typed: which row it is, and what it names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, reduce

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.sheet import VALUE, Sheet, column_at, fold_name, match_name
from evallake.ingest.files.totals import check_totals

# How far down a header is looked for.
HEAD_ROWS = 50
_MAX_NAME_LENGTH = 200
# At the end of a row, one of these alone is as likely a label: `id` is the code of Indonesian.
_ALSO_LABELS = {"id", "text"}
_LIKE_A_NAME = (
    r"#_.+|(\w+_)?(true|test|hat)_\w+|y(_\w+)?|(\w+_)?(label|pred|predicted|prediction|gold|truth|actual|expected"
    r"|target|class|category|output|ref|reference|hyp|hypothesis|answer|summary|translation|transcript)s?"
)
_UNIT = re.compile(r"\([^()]{1,30}\)|\[[^\W\d][\w /%]{0,30}\]|\[%\]|[-%]")
_SAMPLE_ROWS = 1000
# With fewer rows, that a value occurs only once shows nothing.
_MIN_ROWS = 10

Row = Sequence[str]


def known_names(row: Row, expected: Sequence[str]) -> int:
    """Count the expected column names in a row."""
    known = {fold_name(cell) for cell in row if len(cell) <= _MAX_NAME_LENGTH} & _folded(tuple(expected))
    return 0 if len(known) == 1 and row[-1].strip().lower() in known & _ALSO_LABELS else len(known)


@cache
def _folded(names: tuple[str, ...]) -> frozenset[str]:
    """Fold the names for comparing, without pandas' column numbers, which most rows of class numbers would match."""
    return frozenset(fold_name(name) for name in names if not re.fullmatch(r"\d\d?", name))


def is_numbered(row: Row, expected: Sequence[str]) -> bool:
    """Whether `row` numbers its columns from 0, as pandas does, and the user has named one of them."""
    numbers = [cell.strip() for cell in row if cell.strip().isdecimal()]
    return numbers == list(map(str, range(len(numbers)))) and not set(numbers).isdisjoint(expected)


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(rows: Sequence[Row], expected: Sequence[str]) -> int:
    """The row with the most expected names; failing that, the first that is as full as most are."""
    scores = [known_names(row, expected) for row in rows]
    if any(scores):
        return max(range(len(rows)), key=lambda index: (scores[index], filled(rows[index]), -index))
    # Over its index, pandas leaves the header blank.
    if rows and (is_numbered(rows[0], expected) or list(rows[0][:2]) == ["", "0"]):
        return 0
    widths = Counter(filter(None, map(filled, rows)))
    usual = widths.most_common(1)[0][0] if widths else 0
    return next((index for index, row in enumerate(rows) if filled(row) >= usual), 0)


def is_data(rows: Sequence[Row], at: int, expected: Sequence[str], reading: Reading) -> bool:
    """Whether the row that `find_header` gave is the first of a table that has no header."""
    row = rows[at]
    if known_names(row, expected) or is_numbered(row, expected) or reading.first_row == "header":
        return False
    if reading.first_row == "data" or (
        match_name([column_at(len(row) - 1), "column_1"], expected) and row[0]
    ):
        return True
    if not 1 <= len(row) <= 2 or not row[0].strip():
        return False
    recurs = any(other[end] == row[end] != "" for other in rows[at + 1 :] if other for end in (0, -1))
    # pandas calls columns without a name 0 and 1, so those numbers alone don't show that the row is data.
    return recurs or (bool(re.fullmatch(r"-?[1-9]\d*", row[-1])) and list(row) != ["0", "1"])


def with_doubtful_header(sheet: Sheet, reading: Reading) -> Sheet:
    """Set `doubtful_header` if the first row of a sheet without a header could be one after all."""
    if not sheet.unnamed or len(sheet) < 2 or reading.first_row == "data":
        return sheet
    first, *others = (cell.strip() for cell in sheet.table.columns[-1][:_SAMPLE_ROWS].to_pylist())
    row = [column[0].as_py() for column in sheet.table.columns]
    counts = Counter(others)
    stands_out = first not in counts and (
        re.fullmatch(_LIKE_A_NAME, fold_name(first[:_MAX_NAME_LENGTH]))
        or (first[:1].isalpha() and all(cell.lstrip("-")[:1].isdecimal() for cell in counts))
        or (len(others) >= _MIN_ROWS and min(counts.values()) > 1)
    )
    is_pandas = sheet.untyped and row == list(map(str, range(len(row))))
    return replace(sheet, doubtful_header=first) if first and (stands_out or is_pandas) else sheet


def build_sheet(
    name: str,
    header: Row | None,
    cells: pa.Table,
    expected: Sequence[str],
    place: Callable[[int], str],
    reading: Reading,
) -> Sheet:
    """Name the text columns of `cells`, and drop the empty rows and the empty, nameless columns."""
    limits.check_count(name, cells.num_rows, limits.MAX_ROWS, "rows")
    names = [""] * cells.num_columns if header is None else _column_names(name, header, expected)
    columns = {
        title or column_at(at): column
        for at, (title, column) in enumerate(zip(names, cells.columns, strict=True))
        if title or not pc.all(is_blank(column), min_count=0).as_py()
    }
    if header is None and len(columns) == 1:
        columns = {VALUE: columns.popitem()[1]}
    sheet = Sheet(name, pa.table(columns), place, unnamed=header is None, untyped=True)
    if cells.num_columns == 1 and columns:
        sheet = _without_blank_rows(sheet, reading)
    else:
        sheet = _drop_repeated_headers(drop_empty_rows(sheet))
    return with_doubtful_header(check_totals(_check_units_row(sheet, reading), reading), reading)


def _check_units_row(sheet: Sheet, reading: Reading) -> Sheet:
    """Refuse a second header row, such as `(text),(0 or 1)`, unless `reading` says to drop or to keep it."""
    if sheet.unnamed or len(sheet) < 2 or reading.first_row == "data":
        return sheet
    first, second = ([(cell or "").strip() for cell in row.values()] for row in sheet.table[:2].to_pylist())
    if (
        not all(map(_UNIT.fullmatch, filter(None, first)))
        or not any(first)
        or any(map(_UNIT.fullmatch, second))
    ):
        return sheet
    if reading.first_row == "header":
        return sheet.take(pa.arange(1, len(sheet)))
    raise sheet.error(
        0,
        "this may be a row of units that belongs to the header, or an example. Delete it or add --reading "
        "first_row=header to leave it out, or add --reading first_row=data to score it.",
    )


def _without_blank_rows(sheet: Sheet, reading: Reading) -> Sheet:
    """Drop the blank lines of a single column. The quoted cell `""` stays, as a value that is missing."""
    cells = sheet.table.column(0)
    is_skipped = pc.ascii_is_space(cells).fill_null(True)
    sheet = replace(sheet, table=pa.table([cells.fill_null("")], names=sheet.names))
    if reading.blank_rows == "data" or not pc.any(is_skipped).as_py():
        return sheet
    kept = pc.indices_nonzero(pc.invert(is_skipped))
    inner = pc.indices_nonzero(is_skipped[: kept[-1].as_py()]).to_pylist() if len(kept) else []
    return replace(sheet.take(kept), blank_rows=inner if reading.blank_rows == "auto" else ())


def _drop_repeated_headers(sheet: Sheet) -> Sheet:
    """Drop the rows that repeat the header, as in files that were joined with `cat`."""
    is_header = None
    for title, column in zip(sheet.table.column_names, sheet.table.columns, strict=True):
        is_header = (
            pc.equal(column, title) if is_header is None else pc.and_(is_header, pc.equal(column, title))
        )
        if not pc.any(is_header).as_py():
            return sheet
    return sheet if is_header is None else sheet.take(pc.indices_nonzero(pc.invert(is_header)))


def drop_empty_rows(sheet: Sheet) -> Sheet:
    columns = sheet.table.columns
    if not columns or not all(map(has_blank, columns)):
        return sheet
    is_empty = reduce(pc.and_, map(is_blank, columns))
    return sheet.take(pc.indices_nonzero(pc.invert(is_empty))) if pc.any(is_empty).as_py() else sheet


def has_blank(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Whether any cell is empty or only whitespace. A null is neither."""
    return pc.any(is_blank(cells), min_count=0).as_py()


def is_blank(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.or_(pc.equal(pc.binary_length(cells), pa.scalar(0, pa.int32())), pc.ascii_is_space(cells))


def _column_names(name: str, header: Row, expected: Sequence[str]) -> list[str]:
    limits.check_count(name, len(header), limits.MAX_COLUMNS, "columns")
    seen: Counter[str] = Counter()
    names = []
    for title in map(str.strip, header):
        seen[title] += 1
        if seen[title] > 1 and match_name(expected, [title]):
            raise InputError(f'{name} has two columns called "{title}". Rename or drop one of them.')
        names.append(f"{title} ({seen[title]})" if title and seen[title] > 1 else title)
    return names
