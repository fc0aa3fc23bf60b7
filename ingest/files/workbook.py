"""Excel workbooks. Cells become the text that a CSV of the same sheet would hold."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files import header, limits
from evallake.ingest.files.reading import Reading, advice
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.values import to_text

_FILLED_CELL = re.compile(rb"""\br=["']([A-Za-z]+)(\d{1,12})["'][^>/]*>""")
_SHARED_STRING_USE = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,12})<""")


def read_workbook(data: bytes, name: str, expected: Sequence[str], reading: Reading) -> Sheet:
    """The worksheet whose header has the most expected names."""
    try:
        _check_size(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        worksheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names]
        worksheet = _choose([each for each in worksheets if each.height], name, expected, reading)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{name} can't be read as a workbook ({error}). Save it again as xlsx.") from None
    if worksheet is None:
        return Sheet(name, pa.table({}))
    rows = worksheet.to_python(skip_empty_area=True)
    head = _head(rows)
    at = header.find_header(head, expected)
    headless = header.is_data(head, at, expected, reading)
    first = at + (not headless)
    body = rows[first:]
    empty = None if len(rows[0]) == 1 else ""
    columns = [
        pa.array([to_text(row[at]) or empty for row in body], pa.string()) for at in range(len(rows[0]))
    ]
    cells = pa.table(columns, names=[str(number) for number in range(len(columns))])
    top = (worksheet.start or (0, 0))[0] + first + 1
    return header.build_sheet(
        name, None if headless else head[at], cells, expected, lambda row: f"row {top + row}", reading
    )


def _choose(
    worksheets: list[CalamineSheet], name: str, expected: Sequence[str], reading: Reading
) -> CalamineSheet | None:
    if len(worksheets) > 1 and reading.worksheet:
        titles = {worksheet.name: worksheet for worksheet in worksheets}
        if reading.worksheet not in titles:
            raise unknown_name(f"worksheet of {name}", reading.worksheet, titles)
        return titles[reading.worksheet]
    fits = [_fit(worksheet, expected) for worksheet in worksheets]
    best = [worksheet for worksheet, fit in zip(worksheets, fits, strict=True) if fit == max(fits)]
    if len(best) > 1 and max(fits):
        choices = " or ".join(advice("--reading", f"worksheet={worksheet.name}") for worksheet in best[:5])
        raise InputError(
            f"{name} has several worksheets with the expected columns. Say which with {choices}."
        )
    return best[0] if best else None


def _head(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[to_text(cell) for cell in row] for row in islice(rows, header.HEAD_ROWS)]


def _fit(worksheet: CalamineSheet, expected: Sequence[str]) -> int:
    head = _head(worksheet.to_python(nrows=header.HEAD_ROWS))
    return max(header.known_names(row, expected) for row in head)


def _check_size(data: bytes, name: str) -> None:
    """Refuse a workbook that would be too large in memory.

    Calamine lays out the whole grid and copies shared text into each cell, so both are measured first.
    """
    limit = limits.unpacked_limit(len(data))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limit:
            raise limits.too_large(name, limit)
        parts = {part.filename.lower(): archive.read(part) for part in archive.infolist()}
    strings = re.split(rb"<(?:\w+:)?si\b", parts.pop("xl/sharedstrings.xml", b""))[1:]
    for xml in parts.values():
        limits.check_count(name, _grid_cells(xml), limits.MAX_WORKBOOK_CELLS, "cells in the range it uses")
        uses = map(int, _SHARED_STRING_USE.findall(xml))
        if sum(len(strings[use]) for use in uses if use < len(strings)) > limit:
            raise limits.too_large(name, limit)


def _grid_cells(xml: bytes) -> int:
    letters, last_row = {b"A"}, 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    widest = max(letters, key=lambda column: (len(column), column.upper())).upper()[:8]
    return last_row * sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(widest[::-1]))
