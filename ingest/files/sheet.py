"""A table as the user gave it, which can say where each of its rows came from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from evallake.ingest.errors import InputError


def fold_name(name: str) -> str:
    """The form in which column and field names are compared: `Doc ID ` is `doc_id`."""
    return re.sub(r"[\s_-]+", "_", name.strip()).casefold()


def match_name(wanted: Sequence[str], present: Sequence[str]) -> str | None:
    """The first of `wanted` that is present, as it is spelled there."""
    folded = {fold_name(name): name for name in reversed(present)}
    for name in wanted:
        if name in present:
            return name
        if fold_name(name) in folded:
            return folded[fold_name(name)]
    return None


@dataclass(frozen=True)
class Sheet:
    name: str
    table: pa.Table
    # Turns a row's index in `table` into its place in the file, as an editor would show it.
    place: Callable[[int], str] = lambda index: f"row {index + 1}"

    def __len__(self) -> int:
        return self.table.num_rows

    def find(self, *names: str) -> str | None:
        return match_name(names, self.table.column_names)

    def require(self, *names: str, flag: str) -> str:
        """Like `find`, but a missing column is an error that points to `flag`."""
        if (found := self.find(*names)) is None:
            raise InputError(
                f'{self.name} has no column "{names[0]}". Its columns are: '
                f"{', '.join(self.table.column_names) or 'none'}. Name the right one with {flag}."
            )
        return found

    def error(self, index: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.place(index)}: {problem}")
