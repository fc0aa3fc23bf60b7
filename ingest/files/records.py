"""Lists and dicts, from JSON or from Python, as a sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.sheet import VALUE, Sheet, match_name, unnamed_sheet
from evallake.ingest.files.values import is_mixed, is_sparse, plain, to_array, to_text

# An object with more keys than this, each with a text, maps ids to values and is no single record.
_MAX_RECORD_FIELDS = 1000


def sheet_from_list(name: str, items: Sequence[Any]) -> Sheet:
    """Records with a column for each key, or plain values."""
    if not set(map(type, items)) <= {dict, str}:
        items = [plain(item) for item in items]
    kinds = set(map(type, items))
    if dict not in kinds:
        return _from_values(name, items)
    if not kinds <= {dict, type(None)}:
        index = next(index for index, item in enumerate(items) if not isinstance(item, dict | None))
        raise InputError(
            f"{name}, row {index + 1}: this isn't a record with named fields, as the others are."
        )
    records = [item or {} for item in items]
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    if not keys or is_sparse(keys, records):
        return unnamed_sheet(name, to_array(items))
    return _from_columns(name, {key: [record.get(key) for record in records] for key in keys})


def sheet_from_mapping(name: str, data: Mapping[Any, Any], expected: Sequence[str]) -> Sheet:
    """Columns, one record, records under a single key, or a value or record for each id."""
    if len(data) > _MAX_RECORD_FIELDS and {*map(type, data), *map(type, data.values())} == {str}:
        return _from_ids(name, list(data), list(data.values()), expected)
    data = {to_text(plain(key)): plain(value) for key, value in data.items()}
    values = list(data.values())
    if isinstance(data.get("columns"), list) and isinstance(data.get("data"), list):
        names = list(map(to_text, data["columns"]))
        rows = [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in data["data"]]
        index = data.get("index")
        has_index = isinstance(index, list) and len(index) == len(rows)
        return replace(sheet_from_list(name, rows), index=to_array(data["index"]) if has_index else None)
    lists = [key for key, value in data.items() if isinstance(value, list)]
    if len(lists) == 1 and _holds_records(data[lists[0]], expected):
        return sheet_from_list(name, data[lists[0]])
    plural = match_name([f"{column}s" for column in expected], lists)
    if _has_column(data, expected) or plural or (not expected and len(lists) == len(data)):
        if plural and len(lists) == 1:
            return sheet_from_list(name, data[plural])
        return _from_named_values(name, data)
    return _from_ids(name, list(data), values, expected)


def _has_column(record: Mapping[Any, Any], expected: Sequence[str]) -> bool:
    return match_name(expected, [str(key) for key in record]) is not None


def _holds_records(items: list[Any], expected: Sequence[str]) -> bool:
    return bool(items) and isinstance(items[0], dict) and _has_column(items[0], expected)


def _from_named_values(name: str, data: dict[str, Any]) -> Sheet:
    if all(isinstance(value, list) for value in data.values()):
        return _from_columns(name, data)
    if all(isinstance(value, dict) for value in data.values()):
        # What pandas writes by default: each column maps the row's index to a value.
        rows = dict.fromkeys(chain.from_iterable(data.values()))
        columns = {key: [cells.get(row) for row in rows] for key, cells in data.items()}
        return replace(_from_columns(name, columns), index=to_array(list(rows)))
    return sheet_from_list(name, [data])


def _from_columns(name: str, columns: Mapping[Any, Sequence[Any]]) -> Sheet:
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f'"{key}" has {len(cells):,}' for key, cells in columns.items())
        raise InputError(f"The columns of {name} differ in length: {lengths}. Make them equally long.")
    named = {to_text(plain(key)): cells for key, cells in columns.items()}
    table = pa.table({title: to_array(cells) for title, cells in named.items()})
    return Sheet(name, table, mixed=frozenset(title for title, cells in named.items() if is_mixed(cells)))


def _from_values(name: str, values: Sequence[Any]) -> Sheet:
    return replace(_from_columns(name, {VALUE: values}), unnamed=True)


def _from_ids(name: str, ids: list[str], values: list[Any], expected: Sequence[str]) -> Sheet:
    sheet = sheet_from_list(name, values) if _holds_records(values, expected) else _from_values(name, values)
    if sheet.find("id") is None:
        sheet = replace(sheet, table=sheet.table.add_column(0, "id", to_array(ids).cast(pa.string())))
    return replace(sheet, place=lambda index: f'key "{ids[index]}"')
