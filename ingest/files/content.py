"""A file's bytes, its text as UTF-8, and its lines."""

import codecs
import io
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits

GZIP_MAGIC = b"\x1f\x8b"
BLOCK_BYTES = 2 * limits.MIB
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Block(NamedTuple):
    first_line: int
    # Whole lines, in UTF-8.
    text: bytes
    line_count: int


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


def is_unicode(data: bytes) -> bool:
    """Whether `--encoding` doesn't apply, since the file is UTF-8 or has a byte-order mark.

    Gold from a spreadsheet is often scored against predictions in UTF-8. NUL and `ESC $` belong to encodings
    that use only ASCII's bytes.
    """
    is_utf8 = data.decode(errors="ignore").encode() == data and not re.search(rb"\0|\x1b\$", data)
    return is_utf8 or data.startswith(_UTF16_MARKS)


def text_blocks(
    file: BinaryIO, name: str, encoding: str | None, sizes: Iterable[int], paragraphs: bool = False
) -> Iterator[Block]:
    """Decode `file` in blocks of about these sizes. With `paragraphs`, each ends at a blank line."""
    encoding = encoding or ("utf-16" if file.read(2) in _UTF16_MARKS else "utf-8-sig")
    file.seek(0)
    first_line = 1
    with io.TextIOWrapper(file, encoding, newline="\n") as decoded:
        for size in sizes:
            try:
                text = decoded.read(size) + decoded.readline()
                if text and paragraphs:
                    text += "".join(takewhile(lambda line: line.strip(" \t\r\n"), decoded)) + "\n"
                block = text.encode()
            except UnicodeError:
                raise _not_text(name, encoding) from None
            if not block:
                return
            if first_line == 1 and block.count(b"\0", 0, 1024) * 4 > len(block[:1024]):
                raise _not_text(name, encoding)
            # Excel for Mac can end every line with a bare carriage return.
            if first_line == 1 and block.find(b"\n", 0, len(block) - paragraphs) < 0:
                block = block.replace(b"\r", b"\n")
            line_count = block.count(b"\n") + (not block.endswith(b"\n"))
            yield Block(first_line, block, line_count)
            first_line += line_count


def to_utf8(data: bytes, name: str) -> bytes:
    """Text as valid UTF-8 with no byte-order mark."""
    return b"".join(block.text for block in text_blocks(io.BytesIO(data), name, None, [len(data)]))


def _not_text(name: str, encoding: str) -> InputError:
    return InputError(
        f"{name} isn't text in {encoding.removesuffix('-sig').upper()}. Save it as UTF-8, or name its encoding, "
        "as in --encoding cp1252 (Western Windows) or --encoding gbk (Chinese)."
    )


def as_one_string(data: bytes, start: int = 0) -> pa.Array:
    """An array of one string that shares the memory of `data`."""
    offsets = pa.py_buffer(struct.pack("=2i", start, len(data)))
    return pa.Array.from_buffers(pa.string(), 1, [None, offsets, pa.py_buffer(data)])


def split_lines(text: bytes, name: str) -> pa.Array:
    """Split at LF and CRLF only: a segment may hold U+0085 or U+2028. The last line end is optional."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
    if len(text) > limits.MAX_ROWS:
        limits.check_count(name, text.count(b"\n") + (not text.endswith(b"\n")), limits.MAX_ROWS, "lines")
    lines = pc.split_pattern(as_one_string(text), "\n").flatten()
    return lines if text and not text.endswith(b"\n") else lines[:-1]
