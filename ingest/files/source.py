"""Gold or predictions as the user gave them: a path, or a table in memory."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.content import read_bytes, split_lines, to_utf8
from evallake.ingest.files.query import is_query, run_query
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.sheet import Sheet, match_name

_PARQUET_MAGIC = b"PAR1\x15"
_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_PARQUET_SUFFIXES = (".parquet", ".pq")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# Read line by line, their markup or timings would be scored as text.
_MARKUP_SUFFIXES = (".sgm", ".sgml", ".xml", ".ctm", ".stm", ".srt", ".vtt")
STREAMED_JSON_BYTES = 64 * limits.MIB
TABLE_SUFFIXES = (*_DELIMITERS, *_JSON_SUFFIXES, *_PARQUET_SUFFIXES, *_WORKBOOK_SUFFIXES)


class Source:
    """Read at most once, so that one file can serve as both gold and predictions."""

    def __init__(self, data: Any, role: str = "the data", reading: Reading | None = None) -> None:
        self.reading = reading or Reading()
        if isinstance(data, str) and is_query(data):
            data = run_query(data, role)
        self.data = data
        self.path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
        self.name = os.fspath(data) if self.path else role
        self._sheets: dict[tuple[bool | str, ...], Sheet] = {}

    @property
    def suffix(self) -> str:
        """The extension in lower case, without `.gz`. Empty for data in memory."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix if self.path else ""

    @cached_property
    def text(self) -> str:
        """The file's text, with its line ends as they are."""
        return self.utf8().decode()

    def utf8(self) -> bytes:
        """The file's text as UTF-8, unpacked and with no byte-order mark."""
        return self._utf8

    def lines(self) -> pa.Array:
        """The file's lines without their ends, empty ones included: line N is at index N - 1."""
        return split_lines(self.utf8(), self.name)

    def json(self) -> Any:
        """The parsed file; for JSON Lines, a list of each line's value. Data in memory is left as it is."""
        return self._json if self.path else self.data

    def sheet(self, expected: Sequence[str] = (), free_text: bool = False) -> Sheet:
        """The data as a table. `expected` lists column names that may mark its header row.

        With `free_text`, a file of no stated format is a table only if it names an expected column.
        Otherwise each line is a value, whatever tabs or brackets it holds.
        """
        key: tuple[bool | str, ...] = (free_text, *expected)
        if key not in self._sheets:
            try:
                self._sheets[key] = self._read(expected, free_text)
            except RecursionError:
                raise limits.too_deep(self.name) from None
            self.release()
        return self._sheets[key]

    def release(self) -> None:
        """Free the content once a table holds it. An error that needs a line number reads the file again."""
        if self.path and self.path.is_file():
            for cached in ("_bytes", "_utf8", "_json"):
                vars(self).pop(cached, None)

    def forget(self) -> None:
        """Free the tables too, once the columns that are needed have been taken from them."""
        self._sheets.clear()

    def is_binary_table(self) -> bool:
        """Whether the file's content is Parquet or a workbook, whatever its name."""
        return self._bytes.startswith((_PARQUET_MAGIC, _ZIP_MAGIC, _OLD_EXCEL_MAGIC))

    @cached_property
    def _bytes(self) -> bytes:
        if self.path is None:
            raise InputError(f"{self.name} has to be a file in this format, not data in memory.")
        return read_bytes(self.path, self.name)

    @cached_property
    def _utf8(self) -> bytes:
        return to_utf8(self._bytes, self.name)

    @cached_property
    def _json(self) -> Any:
        from evallake.ingest.files.json_files import json_lines, parse_json

        return (json_lines if self._is_json_lines() else parse_json)(self.utf8(), self.name)

    def _is_json_lines(self) -> bool:
        """The content decides: either kind of JSON is often saved under the other's extension."""
        from evallake.ingest.files.json_files import is_json_lines

        if is_json_lines(self.utf8()):
            return True
        return self.suffix != ".json" and not re.match(rb"\s*(\[\s*\{|[\[{]\s*\n)", self.utf8())

    def _read(self, expected: Sequence[str], free_text: bool) -> Sheet:
        # Each format's module is imported when it is needed, since start-up time counts.
        if self.path is None:
            from evallake.ingest.files.frames import sheet_from_memory

            return sheet_from_memory(self.name, self.data, expected)
        if self.suffix in _JSON_SUFFIXES and (streamed := self._stream_json(self.path)) is not None:
            return streamed
        if parts := self._parquet_parts(self.path):
            from evallake.ingest.files.frames import read_parquet

            return read_parquet(parts, self.name)
        if self._bytes.startswith(_OLD_EXCEL_MAGIC):
            raise InputError(f"{self.name} is an old or password-protected workbook. Save it as plain xlsx.")
        if self.suffix in _WORKBOOK_SUFFIXES or self._bytes.startswith(_ZIP_MAGIC):
            from evallake.ingest.files.workbook import read_workbook

            return read_workbook(self._bytes, self.name, expected)
        if self.suffix in _JSON_SUFFIXES or self._starts_with_record(expected if free_text else None):
            return self._read_json(expected)
        return self._read_text(expected, free_text)

    def _starts_with_record(self, needed: Sequence[str] | None) -> bool:
        """Whether the text opens with a JSON object, which has one of the keys in `needed` if it is given."""
        if not re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', self.utf8()):
            return False
        keys = re.findall(r'"([^"\n]*)"\s*:', self.utf8()[: limits.MIB // 16].decode(errors="ignore"))
        return needed is None or match_name(needed, keys) is not None

    def _parquet_parts(self, path: Path) -> Sequence[Path | bytes]:
        if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
            return sorted(path.glob("[!._]*.parquet"))
        is_parquet = self.suffix in _PARQUET_SUFFIXES or self._bytes.startswith(_PARQUET_MAGIC)
        return [self._bytes] if is_parquet else []

    def _stream_json(self, path: Path) -> Sheet | None:
        from evallake.ingest.files.json_files import stream_json_lines

        is_readable = os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113 - it never raises
        is_large = is_readable and STREAMED_JSON_BYTES < path.stat().st_size <= limits.MAX_FILE_BYTES
        return stream_json_lines(path, self.name) if is_large else None

    def _read_json(self, expected: Sequence[str]) -> Sheet:
        from evallake.ingest.files.json_files import is_json_lines, read_json_lines
        from evallake.ingest.files.records import sheet_from_list, sheet_from_mapping

        if self._is_json_lines():
            lone = None if is_json_lines(self.utf8()) else next(iter(self.json()), None)
            # One line with none of the expected columns is no record, but a whole document, as from a pipe.
            if expected and isinstance(lone, dict) and not match_name(expected, list(lone)):
                return sheet_from_mapping(self.name, lone, expected)
            return read_json_lines(self.utf8, self.name)
        if isinstance(data := self.json(), dict):
            return sheet_from_mapping(self.name, data, expected)
        return sheet_from_list(self.name, data if isinstance(data, list) else [data])

    def _read_text(self, expected: Sequence[str], free_text: bool) -> Sheet:
        from evallake.ingest.files.delimited import find_layout, read_delimited
        from evallake.ingest.files.plain_text import has_header, sheet_from_lines

        if self.suffix in _MARKUP_SUFFIXES:
            raise InputError(
                f"{self.name} is in a format ({self.suffix}) that isn't read. Save the texts alone, one on each "
                "line of a .txt file, or as a table."
            )
        layout = find_layout(self.utf8(), expected, _DELIMITERS.get(self.suffix, "\t"))
        if self.suffix in _DELIMITERS or has_header(layout, expected, free_text):
            return read_delimited(self.utf8, self.name, layout, expected)
        return sheet_from_lines(self.name, self.lines(), free_text)
