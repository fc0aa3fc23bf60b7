"""The zip archive of JSON files that an `.eval` log is."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.logs.base import parse

_ZSTANDARD = 93


@contextmanager
def json_members(path: Path) -> Iterator[dict[str, Callable[[], Any]]]:
    """Yield a function for each JSON member, by name, that reads it. An archive that unpacks too large is refused."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is written again, and the last one counts.
            members = {each.filename: each for each in archive.infolist() if each.filename.endswith(".json")}
            allowed = max(limits.FREE_UNPACKED_BYTES, path.stat().st_size * limits.MAX_COMPRESSION_RATIO)
            sizes = [each.file_size for each in members.values()]
            if sum(sizes) > allowed or max(sizes, default=0) > limits.MAX_FILE_BYTES:
                raise limits.too_large(str(path), min(allowed, limits.MAX_FILE_BYTES))

            def read(name: str) -> Any:
                return parse(_unpacked(archive, members[name]), f"{name} in {path}")

            yield {name: partial(read, name) for name in members}
    except (zipfile.BadZipFile, zlib.error, pa.ArrowException, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} isn't a whole .eval archive ({error}). Copy the log again.") from None


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member's bytes. `zipfile` lacks Zstandard before Python 3.14, so those are read raw and unpacked here."""
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as file:
            return file.read(member.file_size)
    stored = copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    data: bytes = pa.decompress(archive.read(stored), member.file_size, "zstd", asbytes=True)
    if zlib.crc32(data) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} fails its checksum")
    return data
