"""Changes a dataset's keys in `evallake.toml`, and leaves the user's comments and layout as they are."""

import shutil
import tomllib
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import Comment, InlineTable, Table, Whitespace

from evallake.ingest.errors import InputError
from evallake.warehouse.lake.atomic import atomic_file
from evallake.warehouse.suites.config import config_path
from evallake.warehouse.suites.declarations import errors_of


def dataset_tables() -> dict[str, dict[str, Any]]:
    """Each dataset's keys as they are written, which may not yet make a whole record."""
    with errors_of(config_path()):
        tables = tomlkit.parse(_text()).unwrap().get("datasets", {})
        if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
            raise InputError("each dataset must be a table, as in [datasets.NAME].")
    return tables


def update_dataset(name: str, changes: Mapping[str, Any]) -> None:
    """Set keys in a dataset's table, adding the table if need be. A value of None removes its key."""
    path = config_path().resolve()
    with errors_of(config_path()):
        document = tomlkit.parse(_text())
        datasets = document.setdefault("datasets", tomlkit.table(is_super_table=True))
        if name not in datasets:
            datasets[name] = tomlkit.inline_table() if isinstance(datasets, InlineTable) else tomlkit.table()
        _update(datasets[name], changes)
        if tomllib.loads(document.as_string()) != document.unwrap():
            raise InputError(f'"{name}" can\'t be edited as it is laid out. Write it as [datasets.{name}].')
        ending = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
        with atomic_file(path) as draft:
            draft.write_text(document.as_string(), encoding="utf-8", newline=ending)
            if path.exists():
                shutil.copymode(path, draft)


def _text() -> str:
    return config_path().read_text(encoding="utf-8-sig") if config_path().exists() else ""


def _update(table: Any, changes: Mapping[str, Any]) -> None:
    """Set keys in a tomlkit table, in whichever way it is laid out: under a heading, inline or dotted."""
    # tomlkit counts a comment above the next table as the end of this one, and would write after it.
    closing = _take_closing_lines(table)
    for key, value in changes.items():
        spelled = next((each for each in table if each.replace("license", "licence") == key), key)
        if value is None:
            table.pop(spelled, None)
        elif isinstance(value, dict) and isinstance(table.get(spelled), dict):
            _update(table[spelled], dict.fromkeys(table[spelled]) | value)
        elif isinstance(value, dict) and not _has_heading(table):
            # Under dotted keys, a new heading would take in the keys that follow it.
            inline = tomlkit.inline_table()
            inline.update(value)
            table[spelled] = inline
        elif table.get(spelled) != value:
            table[spelled] = value
    for line in closing:
        _last_table(table).add(line)


def _has_heading(table: Any) -> bool:
    return isinstance(table, Table) and not table.is_super_table()


def _take_closing_lines(table: Any) -> list[Comment | Whitespace]:
    """Remove and return the comments and blank lines at the end of a table."""
    lines: list[Comment | Whitespace] = []
    if _has_heading(table):
        body = _last_table(table).value.body
        while body and isinstance(line := body[-1][1], Comment | Whitespace):
            lines.insert(0, line)
            body.pop()
    return lines


def _last_table(table: Table) -> Table:
    """The subtable that comes last in the file, or the table itself if it ends in a key."""
    last = table.value.body[-1][1] if table.value.body else None
    return _last_table(last) if isinstance(last, Table) else table
