"""A text file in blocks that end at blank lines, so that a large one is never in memory whole."""

import codecs
import io
import os
from collections.abc import Iterator
from itertools import takewhile
from typing import BinaryIO, NamedTuple

from evallake.ingest.files import limits
from evallake.ingest.files.content import GZIP_MAGIC, to_utf8
from evallake.ingest.files.source import TABLE_SUFFIXES, Source

BLOCK_BYTES = 2 * limits.MIB
_HEAD_BYTES = 64 * 1024
_HEAD_LINES = 500
# A smaller file is decoded whole, which tells its encoding more surely.
_STREAMED_BYTES = 8 * limits.MIB
_NEEDS_WHOLE_FILE = (GZIP_MAGIC, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Block(NamedTuple):
    first_line: int
    # UTF-8 in which every line ends with LF alone.
    text: bytes


def head_lines(source: Source) -> list[str]:
    """The first lines of a text file. JSON, Parquet, a workbook and data in memory have none."""
    is_typed = source.suffix in TABLE_SUFFIXES and source.suffix not in (".csv", ".tsv", ".tab")
    if source.path is None or is_typed or os.path.isdir(source.path):  # noqa: PTH112 - it never raises
        return []
    streamed = _is_streamed(source)
    if not streamed and source.is_binary_table():
        return []
    with _open(source, streamed) as file:
        head = file.read(_HEAD_BYTES) + file.readline()
    if b"\0" in head and streamed:
        return []
    return (
        head.removeprefix(codecs.BOM_UTF8)
        .replace(b"\r", b"")
        .decode(errors="replace")
        .split("\n")[:_HEAD_LINES]
    )


def paragraph_blocks(source: Source) -> Iterator[Block]:
    streamed, first_line = _is_streamed(source), 1
    with _open(source, streamed) as file:
        while text := file.read(BLOCK_BYTES):
            text = b"".join([text, file.readline(), *takewhile(bytes.strip, file)])
            text = (to_utf8(text, source.name) if streamed else text).replace(b"\r", b"")
            # The blank line that ended the block was consumed, and the file's last line end is optional.
            text += b"\n" if text.endswith(b"\n") else b"\n\n"
            yield Block(first_line, text)
            first_line += text.count(b"\n")
    source.release()


def _is_streamed(source: Source) -> bool:
    path = source.path
    if path is None or not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    if not _STREAMED_BYTES < path.stat().st_size <= limits.MAX_FILE_BYTES:
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return b"\n" in head and not head.startswith(_NEEDS_WHOLE_FILE)


def _open(source: Source, streamed: bool) -> BinaryIO:
    return source.path.open("rb") if streamed and source.path else io.BytesIO(source.utf8())
