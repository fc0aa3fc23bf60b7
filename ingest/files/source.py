"""Gold or predictions as the user gave them: a path, or a table in memory."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallake.ingest.files.sheet import Sheet


class Source:
    """Read at most once, so that one file can serve as both gold and predictions."""

    def __init__(self, data: Any, role: str = "the data") -> None:
        self.data = data
        self.path = Path(data) if isinstance(data, str | os.PathLike) else None
        self.name = str(data) if self.path else role

    @cached_property
    def text(self) -> str:
        assert self.path
        return self.path.read_text()

    def sheet(self, expected: Sequence[str] = ()) -> Sheet:
        """The data as a table. `expected` lists column names that may mark its header row."""
        if not self.path:
            return Sheet(self.name, pa.Table.from_pylist(self.data))
        if self.path.suffix == ".json":
            return Sheet(self.name, pa.Table.from_pylist(json.loads(self.text)))
        return Sheet(self.name, pa.Table.from_pylist([json.loads(line) for line in self.text.split("\n") if line]))
