"""A column flag as a path into nested records, such as `response.body.choices[0].message.content`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from evallake.ingest.files.cells import parse_cell
from evallake.ingest.files.sheet import VALUE, Sheet, match_name
from evallake.ingest.files.values import plain, to_array

_STEP = re.compile(r"\[(-?\d{1,9})\]|([^.\[\]]+)")


def root_of(path: str) -> str:
    """The column that a path starts from. One that starts with an index goes into values that have no name."""
    return re.split(r"[.\[]", path, maxsplit=1)[0] or VALUE


def follow(path: str, cells_of: Callable[[str], Sequence[Any]]) -> list[Any] | None:
    """The value at `path` in each row, or None if no row has one. `cells_of` gives a column by its name."""
    if (root := root_of(path)) == path:
        return None
    values = list(cells_of(root))
    for index, field in _STEP.findall(path.removeprefix(root)):
        values = [_step(value, field or int(index)) for value in values]
    return values if any(value is not None for value in values) else None


def _step(value: Any, key: str | int) -> Any:
    value = parse_cell(value) if isinstance(value, str) else plain(value)
    if isinstance(key, int):
        return value[key] if isinstance(value, list) and -len(value) <= key < len(value) else None
    if not isinstance(value, dict):
        return None
    return value[key] if key in value else value.get(match_name([key], list(map(str, value))))


def with_paths(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """`sheet` with a column for each of `names` that is a path into one of its columns."""

    def cells_of(name: str) -> list[Any]:
        column = sheet.find(name)
        return sheet.table[column].to_pylist(maps_as_pydicts="lossy") if column else []

    for name in names:
        if not sheet.find(name) and (values := follow(name, cells_of)):
            sheet = replace(sheet, table=sheet.table.append_column(name, to_array(values)))
    return sheet
