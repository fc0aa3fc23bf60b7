"""Files, folders and tables as blocks of records, which are converted while they are in the CPU's cache."""

import gc
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice, repeat
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.json_files import is_json_lines, json_lines, line_of, read_document
from evallake.ingest.files.paths import root_of
from evallake.ingest.files.sheet import VALUE, Sheet, match_name
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import plain
from evallake.ingest.readers.decisions.rows import Record, Rows

# JevBench's files by their names, in the order in which they are run.
_TIERS = {"original": "standard", "standard": "standard", "easy": "easy", "hard": "hard"}
_BLOCK_BYTES = limits.MIB


def read_blocks(
    sources: Sequence[Source], expected: Sequence[str], convert: Callable[[Rows], Sheet], content: str
) -> Sheet:
    """Convert each block of the sources with `convert`, and join the results. A column that a block lacks is null."""
    files = [file for source in sources for file in _files(source)]
    if has_tiers := all(map(_tier, files)):
        files.sort(key=lambda file: list(_TIERS.values()).index(_tier(file) or ""))
    parts, start = [], 0
    for file in files:
        with _parsing(file):
            for rows in filter(len, _blocks(file, expected)):
                rows = rows.with_paths(name for name in expected if root_of(name) != name)
                parts.append(convert(replace(rows, start=start, tier=_tier(file) if has_tiers else None)))
                start += len(rows)
    name = " + ".join(source.name for source in sources)
    if not parts:
        raise InputError(f"{name} holds no {content}.")
    starts = list(accumulate(map(len, parts), initial=0))

    def place(index: int) -> str:
        part = parts[at := bisect_right(starts, index) - 1]
        return (f"{Path(part.name).name}, " if part.name != name else "") + part.place(index - starts[at])

    table = pa.concat_tables((part.table for part in parts), promote_options="default")
    return Sheet(name, table, place, reading=files[0].reading)


@contextmanager
def _parsing(source: Source) -> Iterator[None]:
    """Pause the garbage collector while a file is parsed. Records have no cycles, and the search doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    except RecursionError:
        raise limits.too_deep(source.name) from None
    finally:
        source.release()
        if was_enabled:
            gc.enable()


def _files(source: Source) -> list[Source]:
    if isinstance(source.data, list) and source.data and isinstance(source.data[0], Source):
        return [file for each in source.data for file in _files(each)]
    if source.path is None or not source.is_folder:
        return [source]
    folder = source.path / "datasets/public" if (source.path / "datasets/public").is_dir() else source.path
    paths = sorted(path for path in folder.glob("[!.]*") if ".jsonl" in path.suffixes)
    # The official runner keeps its ledger of costs beside its results.
    paths = [path for path in paths if path.name != "ledger.jsonl"]
    if not paths and not any(folder.glob("*.parquet")):
        raise InputError(f"The folder {source.name} holds no .jsonl file. Name the file itself.")
    return list(map(source.part, paths)) or [source]


def _tier(source: Source) -> str | None:
    return _TIERS.get(source.path.name.lower().partition(".")[0]) if source.path else None


def _blocks(source: Source, expected: Sequence[str]) -> Iterator[Rows]:
    if source.path is None:
        yield _from_value(source, source.data, expected)
    elif not source.is_json():
        yield _from_sheet(source.sheet([*expected, *map(root_of, expected)]))
    elif is_json_lines(source):
        yield from _from_lines(source)
    else:
        yield _from_value(source, read_document(source), expected)


def _from_lines(source: Source) -> Iterator[Rows]:
    earlier = 0
    for block in source.blocks(repeat(_BLOCK_BYTES)):
        values = json_lines(block, source.name)
        yield Rows(source.name, _as_records(values), partial(_line, source, earlier))
        earlier += len(values)


def _line(source: Source, earlier: int, index: int) -> str:
    return line_of(source, earlier + index)


def _from_value(source: Source, data: Any, expected: Sequence[str]) -> Rows:
    if type(data).__module__.startswith("pandas") and hasattr(data, "columns"):
        data = (data.reset_index() if any(data.index.names) else data).to_dict("records")
    if isinstance(data, dict) and not match_name(expected, list(map(str, data))):
        lists = [value for value in data.values() if isinstance(value, list)]
        if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):
            return Rows(source.name, _as_records(lists[0]))
        ids = list(data)
        records = zip(ids, _as_records(list(data.values())), strict=True)
        return Rows(
            source.name, [{"id": key, **each} for key, each in records], lambda at: f'key "{ids[at]}"'
        )
    if isinstance(data, dict) and not _is_by_column(data):
        data = [data]
    if isinstance(data, list | tuple):
        return Rows(source.name, _as_records(list(data)))
    return _from_sheet(source.sheet(expected))


def _from_sheet(sheet: Sheet) -> Rows:
    rows = zip(*map(_without_padding, sheet.table.columns), strict=True)
    names = sheet.table.column_names
    return Rows(
        sheet.name, [dict(zip(names, row, strict=True)) for row in rows], sheet.place, spells_objects=True
    )


def _is_by_column(data: Record) -> bool:
    """Whether an object holds a table's columns, as lists or as pandas writes them, and is no single record."""
    columns = list(map(plain, data.values()))
    if "columns" in data and "data" in data:
        return True
    if all(isinstance(column, list) for column in columns):
        return True
    return all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns) and all(
        isinstance(key, int) or str(key).isdecimal() for key in islice(columns[0], 1)
    )


def _as_records(items: list[Any]) -> list[Record]:
    if set(map(type, items)) <= {dict}:
        return items
    return [
        item if isinstance(item, dict) else {} if item is None else {VALUE: item}
        for item in map(plain, items)
    ]


def _without_padding(column: pa.ChunkedArray) -> list[Any]:
    cells: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    return list(map(_unpadded, cells)) if pa.types.is_struct(column.type) else cells


def _unpadded(value: Any) -> Any:
    """Drop the nulls that Arrow adds for keys that only other rows have. In `criteria`, a null is kept as a value."""
    if not isinstance(value, dict):
        return value
    return {
        key: item if key == "criteria" else _unpadded(item) for key, item in value.items() if item is not None
    }
