"""The columns of one of a dataset's files, as the Python values that builders work on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import as_keys, as_text, first_true
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source

_BOOLEANS = {"false": 0, "true": 1}


@dataclass(frozen=True)
class Rows:
    sheet: Sheet
    # The builder's name for each column, to the file's.
    columns: Mapping[str, str]

    @classmethod
    def read(cls, path: Path, wanted: Sequence[str], renamed: Mapping[str, str]) -> "Rows":
        """Read the `wanted` columns of the test split. `renamed` has the file's own names for them."""
        names = {name: renamed.get(name, name) for name in wanted}
        sheet, columns = Source(path).sheet(list(names.values())), {}
        for name, theirs in names.items():
            if (found := sheet.find(theirs)) is None:
                raise InputError(f'{path} has no column "{theirs}". Use the file as its makers published it.')
            columns[name] = found
        # MASSIVE's own files hold all three splits.
        if partition := sheet.find("partition"):
            sheet = sheet.take(pc.indices_nonzero(pc.equal(as_keys(sheet, partition), "test")))
        return cls(sheet, columns)

    def texts(self, name: str) -> list[str]:
        """The column as text. A missing value is empty."""
        return as_text(self.sheet, self.columns[name]).fill_null("").to_pylist()

    def labels(self, name: str) -> list[str]:
        """The column as labels. A missing value is an error."""
        labels = as_keys(self.sheet, self.columns[name])
        if (index := first_true(labels.is_null())) is not None:
            raise self.error(index, f'"{self.columns[name]}" is empty.')
        return labels.to_pylist()

    def indices(self, name: str, candidates: int) -> list[int]:
        """The column as indices into so many `candidates`."""
        known = {str(index): index for index in range(candidates)} | (_BOOLEANS if candidates == 2 else {})
        return self.look_up(name, known, f"a number from 0 to {candidates - 1}")

    def look_up(self, name: str, known: Mapping[str, int], wanted: str) -> list[int]:
        """The index in `known` of each of the column's labels. `wanted` says in an error what they should be."""
        labels = self.labels(name)
        for index, label in enumerate(labels):
            if label not in known:
                raise self.error(index, f'"{self.columns[name]}" is "{label}", but it takes {wanted}.')
        return [known[label] for label in labels]

    def value(self, name: str, index: int) -> Any:
        return self.sheet.table[self.columns[name]][index].as_py()

    def parsed(self, name: str, index: int) -> Any:
        """Parse a cell of JSON text. Text that isn't JSON stays text."""
        value = self.value(name, index)
        try:
            return json.loads(value) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            return value

    def error(self, index: int, problem: str) -> InputError:
        return self.sheet.error(index, f"{problem} Use the file as its makers published it.")
