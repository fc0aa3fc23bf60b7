"""A table as the user gave it, which can say where each of its rows came from."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.reading import Reading

# What the values of a sheet with no header are called, unless it has several columns.
VALUE = "value"
# A table with all of these was written by `evallake export`.
EXPORT_NAMES = frozenset(("run_id", "example_id", "gold", "prediction"))
_LISTED_COLUMNS = 20


def fold_name(name: str) -> str:
    """The form in which column and field names are compared: `Doc ID ` is `doc_id`."""
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()


def column_at(position: int) -> str:
    """What a column is called if the file gives it no name."""
    return f"column_{position + 1}"


def match_name(wanted: Sequence[str], present: Sequence[str]) -> str | None:
    """The first of `wanted` that is present, as it is spelled there."""
    folded = {fold_name(name): name for name in reversed(present)}
    for name in wanted:
        if name in present:
            return name
        if fold_name(name) in folded:
            return folded[fold_name(name)]
    return None


def take_rows(rows: Any, indices: pa.Array | pa.ChunkedArray) -> Any:
    """Take rows of a column or table. Arrow's own `take` first joins all the chunks, however few rows are wanted."""
    low, high = pc.min_max(indices).as_py().values()
    if low is None:
        return rows.take(indices)
    return rows.slice(low, high - low + 1).take(pc.subtract(indices, pa.scalar(low, indices.type)))


@dataclass(frozen=True)
class Sheet:
    name: str
    table: pa.Table
    # Turns a row's index in `table` into its place in the file, as an editor would show it.
    place: Callable[[int], str] = lambda index: f"row {index + 1}"
    # The data gave its values no name, as a file of lines does. They are in its last column.
    unnamed: bool = False
    # For a column that was a Hugging Face ClassLabel, or a list of them, the names of its classes in order.
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Numbers stand as text, as in a CSV file.
    untyped: bool = False
    # The columns in which whole numbers stood among texts, and became texts too.
    mixed: frozenset[str] = frozenset()
    # The schema of a Spark table, whose column metadata and vector types are lost in Arrow.
    spark_schema: Any = None
    # Where the blank rows stood that were skipped inside a single column. They may have been empty cells.
    blank_rows: Sequence[int] = ()
    # The first row was read as data, but may be a header that gives the last column this name.
    doubtful_header: str | None = None
    # pandas' index, which is no column but may show that the rows were moved.
    index: pa.Array | None = None
    reading: Reading = field(default_factory=Reading)
    # Whether it came from a file. Data in memory has not been through an editor or a spreadsheet.
    is_file: bool = False

    def __len__(self) -> int:
        return self.table.num_rows

    @property
    def names(self) -> list[str]:
        return list(self.table.column_names)

    def find(self, *names: str | None) -> str | None:
        return match_name([name for name in names if name], self.names)

    def require(self, *names: str, flag: str) -> str:
        """Like `find`, but a missing column is an error that points to `flag`."""
        if (found := self.find(*names)) is not None:
            return found
        if self.unnamed and VALUE in self.names:
            raise InputError(
                f'{self.name} has no header, so it has no column "{names[0]}". Leave out {flag}, or add a header.'
            )
        listed = ", ".join(name[:60] for name in self.names[:_LISTED_COLUMNS]) or "none"
        more = f" and {len(self.names) - _LISTED_COLUMNS:,} more" if len(self.names) > _LISTED_COLUMNS else ""
        raise InputError(
            f'{self.name} has no column "{names[0]}". Its columns are: {listed}{more}. '
            f"Name the right one with {flag}."
        )

    def take(self, indices: pa.Array | pa.ChunkedArray) -> "Sheet":
        """Some of the rows, which still know their places."""
        place = self.place
        return replace(
            self,
            table=take_rows(self.table, indices),
            place=lambda index: place(indices[index].as_py()),
            index=None if self.index is None else take_rows(self.index, indices),
        )

    def error(self, index: int, problem: str) -> InputError:
        # The user's file has no column of that name.
        problem = problem.replace(f'"{VALUE}"', "the value") if self.unnamed else problem
        return InputError(f"{self.name}, {self.place(index)}: {problem}")


def unnamed_sheet(name: str, values: pa.Array | pa.ChunkedArray) -> Sheet:
    return Sheet(name, pa.table({VALUE: values}), unnamed=True)
