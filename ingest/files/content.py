"""A file's bytes, its text as UTF-8, and its lines."""

import codecs
import io
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.progress import log

GZIP_MAGIC = b"\x1f\x8b"


def read_bytes(path: Path, name: str) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise limits.too_large(name, limits.MAX_FILE_BYTES)
        with path.open("rb") as file:
            # A pipe doesn't state its size.
            data = file.read() if path.is_file() else _read_at_most(file, limits.MAX_FILE_BYTES, name)
    except FileNotFoundError:
        raise InputError(f"{name} doesn't exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"{name} can't be read: {error.strerror}.") from None
    return _gunzip(data, name) if data.startswith(GZIP_MAGIC) else data


def _gunzip(packed: bytes, name: str) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.open(io.BytesIO(packed)) as file:
            return _read_at_most(file, limits.unpacked_limit(len(packed)), name)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Compress or fetch it again.") from None


def _read_at_most(file: io.BufferedIOBase, limit: int, name: str) -> bytes:
    data = io.BytesIO()
    while block := file.read(limits.MIB):
        data.write(block)
        if data.tell() > limit:
            raise limits.too_large(name, limit)
    return data.getvalue()


def to_utf8(data: bytes, name: str) -> bytes:
    """Text as valid UTF-8 with no byte-order mark."""
    try:
        as_one_string(data).validate(full=True)
    except pa.ArrowInvalid:
        data = _recode(data, name)
    if data.count(b"\0", 0, 1024) * 4 > len(data[:1024]):
        raise _not_text(name)
    data = data.removeprefix(codecs.BOM_UTF8)
    # Excel for Mac can end every line with a bare carriage return.
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def _recode(data: bytes, name: str) -> bytes:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise _not_text(name)
    if match.encoding == "cp1252":
        log.warning("%s isn't UTF-8, so it was read as Windows-1252.", name)
    return str(match).encode()


def _not_text(name: str) -> InputError:
    return InputError(f"{name} isn't text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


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
