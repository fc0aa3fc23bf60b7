"""Where a lake's bytes are kept. Paths are relative to the lake, with `/` between their parts."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from evallake.ingest.errors import EvallakeError
from evallake.warehouse.lake.atomic import atomic_file

if TYPE_CHECKING:
    import duckdb


class StorageError(EvallakeError):
    """The server failed or refused, which says nothing about the files that it holds."""


class FileInfo(NamedTuple):
    size: int
    # In seconds since 1970.
    modified: float
    # Changes whenever the file does.
    version: str


# Files by their paths within the lake.
Listing = dict[str, FileInfo]


class Storage(Protocol):
    @property
    def root(self) -> Path | str: ...

    @property
    def local_folder(self) -> Path | None:
        """The lake's own folder, if it has one that this process may write in."""

    def read(self, path: str) -> bytes:
        """Return the file's content. Raise FileNotFoundError if there is none."""

    def writing(self, path: str, *, replace: bool = True) -> AbstractContextManager[Path]:
        """Yield a local file to write, which appears whole at `path` if the block ends well.

        With `replace=False`, only one of several writers wins. The others get FileExistsError.
        """

    def check_exclusive_writes(self, existing: str) -> None:
        """Raise unless `replace=False` can be relied on. `existing` is a small file that never changes."""

    def delete(self, path: str) -> None:
        """Delete the file, if it exists."""

    def listing(self, folder: str) -> Listing:
        """The folder's files, at any depth."""

    def pattern(self, path: str) -> str:
        """Return the path by which DuckDB reads the file, on a connection that was given to `serve`."""

    def serve(self, connection: "duckdb.DuckDBPyConnection") -> None: ...


class Folder:
    """The `Storage` of a lake in a local folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        # DuckDB reads each path as a glob.
        self._escaped = "".join(f"[{char}]" if char in "[*?" else char for char in str(root))

    @property
    def local_folder(self) -> Path | None:
        # DuckDB takes a "?" in a database's path for the start of a URL's query, and misplaces its log.
        return self.root if os.access(self.root, os.W_OK) and "?" not in str(self.root) else None

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def writing(self, path: str, *, replace: bool = True) -> AbstractContextManager[Path]:
        return atomic_file(self.root / path, replace=replace)

    def check_exclusive_writes(self, existing: str) -> None:
        """Do nothing: `replace=False` uses a hard link, which never replaces a file."""

    def delete(self, path: str) -> None:
        (self.root / path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(path).parents[:-2]:
                (self.root / folder).rmdir()

    def listing(self, folder: str) -> Listing:
        return dict(_files(f"{self.root}/{folder}", folder))

    def pattern(self, path: str) -> str:
        return f"{self._escaped}/{path}"

    def serve(self, connection: "duckdb.DuckDBPyConnection") -> None:
        """Do nothing: DuckDB reads local files by itself."""


def _files(folder: str, shown_as: str) -> Iterator[tuple[str, FileInfo]]:
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        path = f"{shown_as}/{entry.name}"
        if entry.is_dir():
            yield from _files(entry.path, path)
            continue
        # Another writer's draft may have taken its final name since.
        with suppress(FileNotFoundError):
            stat = entry.stat()
            yield path, FileInfo(stat.st_size, stat.st_mtime, f"{stat.st_size}-{stat.st_mtime_ns}")
