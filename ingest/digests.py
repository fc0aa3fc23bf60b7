"""SHA-256 digests of files and of JSON values."""

import hashlib
import json
import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

# Some file systems keep times to two seconds, so a younger file could change again and look the same.
_SETTLING_NANOSECONDS = 2_000_000_000


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def value_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def remembered_digest(path: Path, digest: Callable[[Path], str] = file_digest) -> str:
    """The file's digest, cached in this process until the file changes."""
    state = path.stat()
    if time.time_ns() - max(state.st_mtime_ns, state.st_ctime_ns) < _SETTLING_NANOSECONDS:
        return digest(path)
    return _digest_at(path.absolute(), digest, file_version(state))


def file_version(state: os.stat_result) -> tuple[int, ...]:
    """What changes whenever a file does. It has the ctime, since a copy can keep the mtime."""
    return state.st_dev, state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns


@cache
def _digest_at(path: Path, digest: Callable[[Path], str], version: tuple[int, ...]) -> str:
    return digest(path)
