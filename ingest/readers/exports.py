"""The files of `evallake export`, whose values already have the task's own types."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_nested, as_text
from evallake.ingest.files.sheet import EXPORT_NAMES, Sheet
from evallake.ingest.files.source import Source

# What a CSV export puts before text that a spreadsheet would run as a formula.
_GUARD = "^'([ \n\f\v\u00a0\u3000]*[=+\\-@\t\r])"


def is_export(source: Source) -> bool:
    """Goes by the names of the columns, without reading the rows."""
    if source.format == "memory":
        return EXPORT_NAMES.issubset(map(str, _names_in_memory(source.data)))
    if source.is_folder or source.format == "workbook":
        return False
    if source.format == "parquet":
        return EXPORT_NAMES.issubset(source.sheet().names)
    first_line = source.head().partition(b"\n")[0]
    return all(re.search(rf'(^|[,;\t"]){name}([,;\t"\r]|$)'.encode(), first_line) for name in EXPORT_NAMES)


def _names_in_memory(data: Any) -> Iterable[Any]:
    """Of a table of Polars, of Arrow or a query, or of pandas and its like."""
    if hasattr(type(data), "collect_schema"):
        return list(data.collect_schema())
    return list((data.column_names or ()) if hasattr(data, "column_names") else getattr(data, "columns", ()))


def export_sheet(source: Source, named: list[str]) -> Sheet:
    """With a column for each of the gold's other columns, and text as it was before it was exported."""
    sheet = source.sheet(sorted(EXPORT_NAMES), named=named)
    if not len(sheet):
        raise InputError(f"{sheet.name} holds no examples.")
    columns = dict(zip(sheet.names, sheet.table.columns, strict=True))
    if sheet.untyped:
        columns = {
            name: pc.replace_substring_regex(cells, _GUARD, r"\1") if cells.type == pa.string() else cells
            for name, cells in columns.items()
        }
    return replace(sheet, table=pa.table(columns), reading=source.reading)


def stored(sheet: Sheet, column: str, kind: pa.DataType) -> Column:
    """One of the export's columns, as `kind`."""
    if kind == pa.string():
        return as_text(sheet, column)
    if (cells := sheet.table[column]).type == kind:
        return cells
    try:
        values = cells.to_pylist()
        return pa.array([json.loads(cell) if isinstance(cell, str) else cell for cell in values], kind)
    except (pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError):
        raise InputError(
            f'{sheet.name} is an export, but its "{column}" isn\'t as this task stores it. Score it with the '
            "task that it was exported from, or export it again."
        ) from None


def stored_columns(sheet: Sheet, column: str) -> dict[str, Column]:
    """The gold's own columns, which an export holds as one object in each row."""
    if column not in sheet.names:
        return {}
    cells: list[Any] = as_nested(sheet, column).to_pylist(maps_as_pydicts="lossy")
    rows = [cell if isinstance(cell, dict) else {} for cell in cells]
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        name: pa.array([None if row.get(name) is None else str(row[name]) for row in rows], pa.string())
        for name in names
    }
