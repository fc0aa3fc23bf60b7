"""A file's bytes, its text as UTF-8, and its lines."""

import codecs
import io
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits

GZIP_MAGIC = b"\x1f\x8b"
BLOCK_BYTES = 2 * limits.MIB
# The size of a block that is the whole file.
WHOLE = -1
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class Block:
    first_line: int
    # Whole lines, in UTF-8.
    text: bytes

    @cached_property
    def line_count(self) -> int:
        return self.text.count(b"\n") + (not self.text.endswith(b"\n"))


def open_bytes(path: Path, name: str) -> BinaryIO:
    """The file's content, in a stream that can seek. A pipe or a gzipped file is read into memory."""
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise limits.too_large(name, limits.MAX_FILE_BYTES)
        file: BinaryIO = path.open("rb")
        if not path.is_file():
            file = _in_memory(file, limits.MAX_FILE_BYTES, name)
        is_packed = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    except FileNotFoundError:
        raise InputError(f"{name} doesn't exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"{name} can't be read: {error.strerror}.") from None
    file.seek(0)
    return _gunzip(file, name) if is_packed else file


def read_bytes(path: Path, name: str) -> bytes:
    with open_bytes(path, name) as file:
        return file.read()


def _gunzip(file: BinaryIO, name: str) -> io.BytesIO:
    import gzip
    import zlib

    with file:
        packed = file.read()
    try:
        return _in_memory(gzip.open(io.BytesIO(packed)), limits.unpacked_limit(len(packed)), name)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Compress or fetch it again.") from None


def _in_memory(file: BinaryIO | io.BufferedIOBase, limit: int, name: str) -> io.BytesIO:
    data = io.BytesIO()
    with file:
        while block := file.read(limits.MIB):
            data.write(block)
            if data.tell() > limit:
                raise limits.too_large(name, limit)
    data.seek(0)
    return data


def as_utf8(file: BinaryIO, name: str, encoding: str | None) -> BinaryIO:
    """Return a stream of the file's text in UTF-8: `file` itself, or else a converted copy in memory.

    A file in UTF-8 ignores `encoding`, since a spreadsheet's gold is often scored against a program's output.
    """
    is_marked = file.read(2) in _UTF16_MARKS
    file.seek(0)
    if not (encoding or is_marked):
        return file
    with file:
        data = file.read()
    # NUL and `ESC $` belong to encodings that use only ASCII's bytes.
    if not is_marked and _is_utf8(data) and not re.search(rb"\0|\x1b\$", data):
        return io.BytesIO(data)
    encoding = "utf-16" if is_marked else str(encoding)
    try:
        return io.BytesIO(data.decode(encoding).encode())
    except UnicodeError:
        raise _not_text(name, encoding) from None


def text_blocks(file: BinaryIO, name: str, sizes: Iterable[int], paragraphs: bool = False) -> Iterator[Block]:
    """A file of UTF-8 in blocks of about these sizes. With `paragraphs`, each ends at a blank line."""
    block: Block | None = None
    with file:
        for size in sizes:
            if not (text := file.read(size)):
                return
            text += file.readline()
            rest = b"".join([*takewhile(bytes.strip, file), b"\n"]) if paragraphs else b""
            is_start = block is None
            text = (tidy_start(text) if is_start else text) + rest
            if not _is_utf8(text) or (is_start and text.count(b"\0", 0, 1024) * 4 > len(text[:1024])):
                raise _not_text(name, "utf-8")
            yield (block := Block(block.first_line + block.line_count if block else 1, text))


def tidy_start(text: bytes) -> bytes:
    """Remove a byte-order mark, and convert the bare CRs with which Excel for Mac may end each row."""
    text = text.removeprefix(codecs.BOM_UTF8)
    end = text.find(b"\n")
    if end < 0 or (b"\r" in text[:end].rstrip(b"\r") and text.count(b'"', 0, end) % 2):
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text


def to_utf8(data: bytes, name: str) -> bytes:
    """Text as valid UTF-8 with no byte-order mark."""
    return b"".join(block.text for block in text_blocks(as_utf8(io.BytesIO(data), name, None), name, [WHOLE]))


def _is_utf8(data: bytes) -> bool:
    try:
        as_one_string(data).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _not_text(name: str, encoding: str) -> InputError:
    return InputError(
        f"{name} isn't text in {encoding.upper()}. Save it as UTF-8, or name its encoding, "
        "as in --encoding cp1252 (Western Windows) or --encoding gbk (Chinese)."
    )


def as_one_string(data: bytes, start: int = 0) -> pa.Array:
    """An array of one string that shares the memory of `data`."""
    offsets = pa.py_buffer(struct.pack("=2i", start, len(data)))
    return pa.Array.from_buffers(pa.string(), 1, [None, offsets, pa.py_buffer(data)])


def split_lines(text: bytes) -> pa.Array:
    """Split at LF and CRLF only: a segment may hold U+0085 or U+2028. The last line end is optional."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
    lines = pc.split_pattern(as_one_string(text), "\n").flatten()
    return lines if text and not text.endswith(b"\n") else lines[:-1]
