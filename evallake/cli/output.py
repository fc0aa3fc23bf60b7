"""Prints a command's result: a report, or an Arrow table for a terminal, a spreadsheet or a program."""

import csv
import json
import math
import sys
import textwrap
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import count
from typing import TYPE_CHECKING, Any

from evallake.warehouse.spreadsheets import for_spreadsheet
from evallake.warehouse.terminal import table_lines

if TYPE_CHECKING:
    import pyarrow as pa

    from evallake.warehouse.report import Report

_LONGEST_CELL = 30
_NOTE_WIDTH = 110
# Python indents JSON slowly, and nobody reads thousands of classes by eye.
_MOST_INDENTED_CLASSES = 2000


def json_text(value: Any, indent: int | None = 2) -> str:
    return json.dumps(value, indent=indent, allow_nan=False)


def print_report(report: "Report", as_json: bool, failed: bool = False) -> int:
    """Print a run's report, as `print_result` does."""
    indent = 2 if len(report.per_class) <= _MOST_INDENTED_CLASSES else None
    return print_result(json_text(report.to_dict(), indent) if as_json else str(report), failed)


def print_result(result: str, failed: bool) -> int:
    """Print a command's result, and return its exit status: 1 if its gate `failed`."""
    try:
        print(result, flush=True)
    except BrokenPipeError:
        # A reader that has gone, as with `| head`, must not turn a failed gate into a pass.
        if not failed:
            raise
    return int(failed)


def print_table(table: "pa.Table", format: str) -> None:
    """Print the rows as "json", "csv" or an aligned "table"."""
    names = table.column_names
    if format == "json":
        keys = _distinct_names(names)
        objects = (json.dumps(dict(zip(keys, row, strict=True)), default=str) for row in _rows(table))
        print("[" + ",\n ".join(objects) + "]")
    elif format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(for_spreadsheet, names))
        writer.writerows(map(for_spreadsheet, row) for row in _rows(table))
    else:
        cells = [names, *([_for_terminal(value) for value in row] for row in _rows(table))]
        print("\n".join(table_lines(cells, text_columns=len(names), indent="", underlined=True)))


def print_with_footnotes(table: "pa.Table", columns: Collection[str]) -> None:
    """Print an aligned table, with the long texts of these columns moved to footnotes, each once."""
    marks: dict[str, str] = {}
    rows = table.to_pylist()
    for row in rows:
        for name, text in row.items():
            if name in columns and len(text or "") > _LONGEST_CELL:
                row[name] = marks.setdefault(text, f"[{len(marks) + 1}]")
    print_table(table.from_pylist(rows, table.schema), "table")
    if marks:
        print()
    wrapper = textwrap.TextWrapper(
        _NOTE_WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    for text, mark in marks.items():
        print(wrapper.fill(f"{mark} {_for_terminal(text)}"))


def _distinct_names(names: list[str]) -> list[str]:
    """Number the names that repeat, as after a join. A JSON object would keep only the last."""
    keys: list[str] = []
    for name in names:
        numbered = (key for n in count(1) if (key := f"{name}_{n}") not in (*names, *keys))
        keys.append(next(numbered) if name in keys else name)
    return keys


def _rows(table: "pa.Table") -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(10_000):
        columns = (map(_for_json, column.to_pylist(maps_as_pydicts="lossy")) for column in batch.columns)
        yield from zip(*columns, strict=True)


def _for_json(value: Any) -> Any:
    """Convert what JSON can't hold: decimals, infinities, NaN, and keys that aren't text."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list):
        return list(map(_for_json, value))
    if isinstance(value, dict):
        return {str(key): _for_json(item) for key, item in value.items()}
    return value


def _for_terminal(value: Any) -> str:
    if value is None:
        return "n/a"
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)[1:-1]
