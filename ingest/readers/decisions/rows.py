"""Plain records, read column by column. An Arrow struct would lose each row's own keys and their order."""

from array import array
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count, repeat
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import parse_cell, to_strings
from evallake.ingest.files.paths import follow
from evallake.ingest.files.sheet import VALUE, Sheet, fold_name
from evallake.ingest.files.values import plain, to_array, to_text

Record = dict[Any, Any]
# Each block looks up the same few names.
_fold = lru_cache(1024)(fold_name)


@dataclass(frozen=True)
class Rows:
    name: str
    records: list[Record]
    place: Callable[[int], str] = lambda index: f"row {index + 1}"
    # How many rows of the same data come before these.
    start: int = 0
    # Where every file is named after one of JevBench's tiers, that of this file.
    tier: str | None = None
    # An object may stand as JSON text, as in a table's cell. Elsewhere, a state that is text stays text.
    spells_objects: bool = False
    # False once other rows of the file have shown that yes and no are two labels among more.
    may_be_noul: bool = True

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def names(self) -> dict[str, Any]:
        """Each field's key, under its name as text."""
        first = self.records[0] if self.records else {}
        others = sorted(set().union(*self.records) - first.keys(), key=str)
        return {to_text(plain(key)): key for key in (*first, *others)}

    def find(self, *names: str | None) -> str | None:
        matches = (name if name in self.names else self._folded.get(_fold(name)) for name in names if name)
        return next(filter(None, matches), None)

    def with_paths(self, names: Iterable[str]) -> "Rows":
        """Add a field for each of `names` that is a path into one of the fields."""
        rows = self
        for name in names:
            if not self.find(name) and (values := follow(name, lambda root: self.cells(self.find(root)))):
                records = [
                    {**record, name: value} for record, value in zip(rows.records, values, strict=True)
                ]
                rows = replace(rows, records=records)
        return rows

    def require(self, *names: str, flag: str) -> str:
        if found := self.find(*names):
            return found
        return Sheet(self.name, pa.table({name: [] for name in self.names})).require(*names, flag=flag)

    def cells(self, name: str | None) -> list[Any]:
        if name not in self.names:
            return [None] * len(self)
        return list(map(dict.get, self.records, repeat(self.names[name])))

    def nested(self, name: str | None) -> list[Any]:
        """Lists and records, which a cell may spell as text. Blank and NaN are None."""
        cells = self.cells(name)
        if name is None or (kinds := set(map(type, cells))) <= {dict, list, int, type(None)}:
            return cells
        if kinds == {str} and all(map(str.isidentifier, cells)):
            return cells
        return [self._parsed(cell, index, name) for index, cell in enumerate(cells)]

    def sheet(self, *names: str | None) -> Sheet:
        """Some of the fields as columns of text."""
        columns = {name: _to_column(self.cells(name)) for name in names if name}
        return Sheet(self.name, pa.table(columns or {VALUE: pa.nulls(len(self))}), self.place)

    def error(self, index: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.place(index)}: {problem}")

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {_fold(name): name for name in reversed(self.names)}

    def _parsed(self, cell: Any, index: int, name: str | None) -> Any:
        if not isinstance(cell := plain(cell), str):
            return None if cell != cell else cell
        value = parse_cell(cell)
        if isinstance(value, str) and value.lstrip().startswith(('{"', "{'", '["', "['", "[0")):
            raise self.error(index, f'"{name}" isn\'t valid JSON. Correct it.')
        return value


def distinct(values: Iterable[Hashable]) -> tuple[list[int], pa.Array]:
    """The row in which each distinct value first stands, and each row's place among those. Most rows repeat a few."""
    first_rows: dict[Hashable, int] = {}
    rows = as_array("i", list(map(first_rows.setdefault, values, count())), pa.int32())
    firsts = list(first_rows.values())
    return firsts, pc.index_in(rows, value_set=pa.array(firsts, pa.int32()))


def as_array(code: str, numbers: list[Any], kind: pa.DataType) -> pa.Array:
    """Convert numbers to Arrow through Python's `array`, which is several times faster than `pa.array`."""
    return pa.Array.from_buffers(kind, len(numbers), [None, pa.py_buffer(array(code, numbers))])


def _to_column(cells: list[Any]) -> pa.Array:
    try:
        return pa.array(cells, pa.string())
    except (pa.ArrowException, UnicodeError):
        return to_strings(
            to_array([to_text(cell) if isinstance(cell, dict | list) else cell for cell in cells])
        )
