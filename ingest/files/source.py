"""Gold or predictions as the user gave them: a path, a query, or a table in memory."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import Path
from textwrap import shorten
from typing import Any, BinaryIO, Literal

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files import content, limits
from evallake.ingest.files.content import Block
from evallake.ingest.files.paths import root_of, with_paths
from evallake.ingest.files.query import is_query, run_query
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.parallel import threaded_map, usable_cores

_PARQUET_MAGIC = b"PAR1\x15"
_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# Read line by line, their markup or timings would be scored as text.
_MARKUP_SUFFIXES = (".sgm", ".sgml", ".xml", ".ctm", ".stm", ".srt", ".vtt")
TABLE_SUFFIXES = (*_DELIMITERS, *_JSON_SUFFIXES, *_PARQUET_SUFFIXES, *_WORKBOOK_SUFFIXES)
_HEAD_BYTES = 64 * 1024
_HEAD_LINES = 500


class Source:
    """Data to be read. A pipe or a query is read only once, so that it can serve as both gold and predictions."""

    def __init__(self, data: Any, role: str = "the data", reading: Reading | None = None) -> None:
        self.reading, self.path, self.name = reading or Reading(), None, role
        if isinstance(data, str) and is_query(data):
            self.name = f'the query "{shorten(data, 60)}"'
            data = run_query(data, self.name)
        elif isinstance(data, str | os.PathLike):
            self.path, self.name = Path(data).expanduser(), os.fspath(data)
        self.data = data
        self._sheets: dict[tuple[object, ...], Sheet] = {}
        # The content of a file that is packed, is in another encoding, or can't be opened twice.
        self._held: bytes | None = None
        self._held_text: bytes | None = None

    @property
    def suffix(self) -> str:
        """The extension in lower case, without `.gz`. Empty for data in memory."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix if self.path else ""

    @property
    def is_folder(self) -> bool:
        return self.path is not None and os.path.isdir(self.path)  # noqa: PTH112 - it never raises

    @cached_property
    def format(self) -> Literal["memory", "parquet", "workbook", "json", "text"]:
        """The data's format, by its content where that shows it, and else by the file's name."""
        if self.path is None:
            return "memory"
        if self.suffix in _PARQUET_SUFFIXES or self.is_folder:
            return "parquet"
        with self._open() as file:
            magic = file.read(len(_PARQUET_MAGIC))
        if magic.startswith(_OLD_EXCEL_MAGIC):
            raise InputError(f"{self.name} is an old or password-protected workbook. Save it as plain xlsx.")
        if self.suffix in _WORKBOOK_SUFFIXES or magic.startswith(_ZIP_MAGIC):
            return "workbook"
        return "parquet" if magic == _PARQUET_MAGIC else "json" if self.suffix in _JSON_SUFFIXES else "text"

    def part(self, path: Path) -> "Source":
        """A file of this folder, to be read in the same way."""
        return Source(path, reading=self.reading)

    def blocks(self, sizes: Iterable[int] | None = None, paragraphs: bool = False) -> Iterator[Block]:
        """The file's text as UTF-8, unpacked and with no byte-order mark, some lines at a time."""
        sizes = sizes or repeat(content.BLOCK_BYTES)
        return content.text_blocks(self._open_text(), self.name, sizes, paragraphs)

    def utf8(self) -> bytes:
        return b"".join(block.text for block in self.blocks([content.WHOLE]))

    @property
    def text(self) -> str:
        """The file's text, with its line ends as they are."""
        return self.utf8().decode()

    def head(self, size: int = _HEAD_BYTES) -> bytes:
        """The start of the file's text, up to a line's end if it has one. It may end in half a character."""
        with self._open_text() as file:
            head, goes_on = content.tidy_start(file.read(size) + file.readline(size)), bool(file.read(1))
        return head[: head.rfind(b"\n") + 1 or None] if goes_on else head

    def head_lines(self) -> list[str]:
        """The first lines of plain or delimited text. Other formats have none."""
        head = self.head() if self.format == "text" else b""
        return (
            head.replace(b"\r", b"").decode(errors="replace").split("\n", _HEAD_LINES)[:_HEAD_LINES]
            if head
            else []
        )

    def lines(self) -> pa.ChunkedArray:
        """The file's lines without their ends, empty ones included: line N is at index N - 1."""
        blocks = list(self.blocks())
        limits.check_count(self.name, sum(block.line_count for block in blocks), limits.MAX_ROWS, "lines")
        texts = [block.text for block in blocks]
        return pa.chunked_array(threaded_map(content.split_lines, texts, usable_cores()), pa.string())

    def json(self) -> Any:
        """The parsed file; for JSON Lines, a list of each line's value. Data in memory is left as it is."""
        from evallake.ingest.files.json_files import read_values

        return read_values(self) if self.path else self.data

    def is_json(self, keys: Sequence[str] | None = None) -> bool:
        """Whether the file is named as JSON, or opens with an object, which has one of `keys` if given."""
        if self.format != "text" or not re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head := self.head()):
            return self.format == "json"
        present = re.findall(r'"([^"\n]*)"\s*:', head[:_HEAD_BYTES].decode(errors="ignore"))
        return keys is None or match_name(keys, present) is not None

    def sheet(
        self, expected: Sequence[str] = (), free_text: bool = False, named: Sequence[str] = ()
    ) -> Sheet:
        """The data as a table. `expected` lists the usual column names, and `named` the user's own.

        With `free_text`, a file of no stated format is a table only if it has one of those columns.
        Otherwise each line is a value, whatever tabs or brackets it holds.
        """
        key = (free_text, tuple(expected), tuple(named))
        if key not in self._sheets:
            try:
                sheet = self._read([*named, *map(root_of, named), *expected], free_text, named)
                self._sheets[key] = with_paths(sheet, named)
            except RecursionError:
                raise limits.too_deep(self.name) from None
            self.release()
        return self._sheets[key]

    def release(self) -> None:
        """Free the file's content once a table holds it. An error that needs a line reads it again."""
        if self.path and self.path.is_file():
            self._held = self._held_text = None

    def forget(self) -> None:
        """Free the tables too, once the columns that are needed have been taken from them."""
        self._sheets.clear()

    def parquet_parts(self) -> Sequence[Path | bytes]:
        parts = sorted(self.path.glob("[!._]*.parquet")) if self.path and self.is_folder else []
        return parts or [self._bytes()]

    def _open(self) -> BinaryIO:
        if self.path is None:
            raise InputError(f"{self.name} has to be a file in this format, not data in memory.")
        if self._held is not None:
            return io.BytesIO(self._held)
        if isinstance(file := content.open_bytes(self.path, self.name), io.BytesIO):
            self._held = file.getvalue()
        return file

    def _bytes(self) -> bytes:
        with self._open() as file:
            return file.read()

    def _open_text(self) -> BinaryIO:
        if self._held_text is not None:
            return io.BytesIO(self._held_text)
        if isinstance(file := content.as_utf8(self._open(), self.name, self.reading.encoding), io.BytesIO):
            self._held_text = file.getvalue()
        return file

    def _read(self, expected: Sequence[str], free_text: bool, named: Sequence[str]) -> Sheet:
        # Each format's module is imported when it is needed, since start-up time counts.
        if self.format in ("memory", "parquet"):
            from evallake.ingest.files.frames import read_parquet, sheet_from_memory

            if self.path is None:
                return sheet_from_memory(self.name, self.data, expected)
            return read_parquet(self.parquet_parts(), self.name)
        if self.format == "workbook":
            from evallake.ingest.files.workbook import read_workbook

            return read_workbook(self._bytes(), self.name, expected, self.reading)
        if self.is_json(expected if free_text else None):
            from evallake.ingest.files.json_files import read_json

            return read_json(self, expected)
        return self._read_text(expected, free_text, named)

    def _read_text(self, expected: Sequence[str], free_text: bool, named: Sequence[str]) -> Sheet:
        from evallake.ingest.files.delimited import find_layout, read_delimited
        from evallake.ingest.files.plain_text import has_header, sheet_from_lines

        if self.suffix in _MARKUP_SUFFIXES:
            raise InputError(
                f"{self.name} is in a format ({self.suffix}) that isn't read. Save the texts alone, one on each "
                "line of a .txt file, or as a table."
            )
        layout = find_layout(self.head(limits.MIB), expected, _DELIMITERS.get(self.suffix, "\t"))
        if self.suffix in _DELIMITERS or has_header(layout, expected, free_text, named):
            return read_delimited(self.utf8, self.name, layout, expected, self.reading)
        return sheet_from_lines(self.name, self.lines(), free_text, named, self.reading)
