"""Tables in which each row is itself a record, with a column for each field."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from evallake.ingest.files.cells import parse_cell
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import as_json_texts, plain
from evallake.ingest.readers.signs import VERBATIM

# Stands for the row where a flag names a column.
WHOLE_ROW = "*"
# What two tables may spell differently. A double holds 15 digits.
_TYPED_CELL = re.compile(r"(?=.{,16}$)-?(0|[1-9][0-9]*)\.[0-9]+|TRUE|True|true|FALSE|False|false")


def with_row_records(
    source: Source, sheet: Sheet, others: Collection[str | None], kept: Sequence[str | None] = ()
) -> Sheet:
    """Gather the columns that aren't in `others` into one column of records. Those in `kept` also stay."""
    fields = [name for name in sheet.names if name not in others]
    rows = _rows_as_given(source, sheet) or [
        {
            name: _cell_value(cell, sheet.untyped) if isinstance(cell, str) else cell
            for name, cell in row.items()
        }
        for row in sheet.table.to_pylist(maps_as_pydicts="lossy")
    ]
    records = as_json_texts([row and {name: row.get(name) for name in fields} for row in rows])
    dropped = set(fields) - set(map(sheet.find, kept))
    columns = {name: sheet.table[name] for name in sheet.names if name not in dropped}
    return replace(sheet, table=pa.table(columns | {WHOLE_ROW: records}))


def refuse_flattened(sheet: Sheet, row: int, gold: dict[str, Any], predicted: dict[str, Any]) -> None:
    """Refuse a row of the gold whose fields could never match, only because of how its table was saved."""
    for name, value in gold.items():
        if "." in name and isinstance(predicted.get(name.partition(".")[0]), dict):
            problem = f'"{name}" is one key, but the prediction nests it. Save the gold as nested JSON.'
        elif re.fullmatch(r"-?[\d.]+,\d+", str(value)) and type(predicted.get(name)) in (int, float):
            problem = (
                f'"{name}" is the text "{value}", but its prediction is a number. Write it as JSON would.'
            )
        else:
            continue
        raise sheet.error(row, f"{problem} {VERBATIM}")


def _cell_value(text: str, is_untyped: bool) -> Any:
    """Parse one cell. In a file that keeps no types, `12.50` is the number 12.5."""
    return json.loads(text.lower()) if is_untyped and _TYPED_CELL.fullmatch(text) else parse_cell(text)


def _rows_as_given(source: Source, sheet: Sheet) -> list[Any]:
    """Return the objects that the sheet was made from, if any. A column of mixed types has lost their types."""
    data = source.json() if source.format in ("json", "memory") else None
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list | tuple) else ()
    rows, names = list(map(plain, items)), set(sheet.names)
    are_rows = all(row is None or (isinstance(row, dict) and row.keys() <= names) for row in rows)
    return rows if are_rows and len(rows) == len(sheet) else []
