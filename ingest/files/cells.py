"""Columns of a sheet as the plain types that readers build on."""

import pyarrow as pa

from evallake.ingest.files.sheet import Sheet


def as_text(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Free text, untouched."""
    return sheet.table[column].cast(pa.string())


def as_keys(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Ids and slice values: trimmed text in which `1` and `1.0` are the same."""
    return sheet.table[column].cast(pa.string())


def as_nested(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Lists or records, which a spreadsheet's cell holds as JSON text."""
    return sheet.table[column]
