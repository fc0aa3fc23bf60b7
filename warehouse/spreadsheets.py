"""Writes CSV cells that a spreadsheet shows as text, and never runs as formulas."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

# A spreadsheet runs text that starts like this, unless it is a plain number.
# Both patterns mean the same to Python and to DuckDB.
_FORMULA = "[ \n\f\v\u00a0\u3000]*[=+\\-@\t\r]"
_NUMBER = r"[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?"
_is_formula = re.compile(rf"(?!{_NUMBER}\Z){_FORMULA}").match


def for_spreadsheet(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _is_formula(value) else value


def for_spreadsheet_sql(text: str) -> str:
    """Return a SQL expression that does to a column of text what `for_spreadsheet` does to a value."""
    is_formula = f"regexp_matches({text}, '^{_FORMULA}') and not regexp_full_match({text}, '{_NUMBER}')"
    return f"if({is_formula}, '''' || {text}, {text})"


def as_csv(rows: Sequence[dict[str, Any]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(content := io.StringIO(), lineterminator="\n")
    writer.writerow(map(for_spreadsheet, names))
    writer.writerows([for_spreadsheet(row.get(name)) for name in names] for row in rows)
    return content.getvalue()
