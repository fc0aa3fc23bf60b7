"""The lake's folder: where each file goes, and the one write that makes a run visible."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from evallake.ingest.digests import file_digest
from evallake.ingest.errors import EvallakeError, InputError
from evallake.warehouse.lake.atomic import atomic_file, write_text
from evallake.warehouse.lake.records import TIMINGS, Run

FORMAT = 1


class Lake:
    """Opening a lake writes nothing. The first write creates it."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        location = location or os.environ.get("EVALLAKE_LAKE") or "lake"
        if "://" in str(location):
            raise InputError(f"A lake must be a folder, and {location} is a URL.")
        self.root = Path(location).expanduser().resolve()
        self._marker = self.root / "lake.json"
        if self.root.is_file():
            raise InputError(f"A lake must be a folder, and {location} is a file.")
        if self.exists():
            self._check_format()

    def exists(self) -> bool:
        return self._marker.exists()

    def create(self) -> None:
        if not self.exists():
            write_text(self._marker, json.dumps({"format": FORMAT}) + "\n")

    def lock(self, name: str) -> AbstractContextManager[Any]:
        """Held by one process at a time, and released by the system if that process dies."""
        from filelock import FileLock

        self.create()
        return FileLock(self.root / "locks" / f"{name}.lock")

    def names_in(self, folder: str, suffix: str) -> list[str]:
        """The folder's files that end in `suffix`, without it. macOS leaves hidden ones in a copied lake."""
        path = self.root / folder
        names = (entry.name for entry in os.scandir(path)) if path.is_dir() else ()
        return sorted(name.removesuffix(suffix) for name in names if name.endswith(suffix) and name[0] != ".")

    def read(self, path: str, columns: list[str] | None = None) -> pa.Table:
        try:
            with pq.ParquetFile(self.root / path) as file:
                return file.read(columns)
        except (OSError, pa.ArrowException) as error:
            raise EvallakeError(f"The lake's file {self.root / path} can't be read: {error}") from error

    def write(self, path: str, table: pa.Table, *, replace: bool = True) -> None:
        self.create()
        with atomic_file(self.root / path, replace=replace) as draft:
            pq.write_table(table, draft, compression="zstd")

    def run_ids(self) -> list[str]:
        return self.names_in("runs", ".parquet")

    def run(self, run_id: str) -> Run:
        return Run.from_row(self.read(f"runs/{run_id}.parquet").to_pylist()[0])

    def runs(self) -> list[Run]:
        return sorted(map(self.run, self.run_ids()), key=lambda run: run.committed_at)

    def require_files(self, run: Run) -> None:
        for path in (path for path in run.files if not (self.root / path).exists()):
            raise EvallakeError(
                f"The lake at {self.root} lacks {path}, which belongs to the run {run.run_id}. "
                f"Restore it, or drop that run by deleting runs/{run.run_id}.parquet."
            )

    def commit(self, run: Run) -> bool:
        """False if another writer took the run's id first."""
        try:
            self.write(f"runs/{run.run_id}.parquet", run.to_table(), replace=False)
        except FileExistsError:
            return False
        return True

    def write_shard(
        self, prediction_id: str, rows: pa.Table | None, timings: pa.Table | None
    ) -> dict[str, str]:
        """Returns the files and their digests. Timings go first, since it is the rows that a resumed run finds."""
        name = f"{prediction_id}/{uuid.uuid4().hex[:12]}.parquet"
        files = {}
        for folder, table in (("timings", timings), ("predictions", rows)):
            if table is not None:
                self.write(f"{folder}/{name}", table)
                files[f"{folder}/{name}"] = file_digest(self.root / folder / name)
        return files

    def unfinished_shards(self, prediction_id: str) -> Iterator[tuple[pa.Table, dict[str, str]]]:
        """What earlier attempts left: each shard's rows, and its files with their digests."""
        for name in self.names_in(f"predictions/{prediction_id}", ".parquet"):
            paths = [f"{folder}/{prediction_id}/{name}.parquet" for folder in ("predictions", "timings")]
            files = {path: file_digest(self.root / path) for path in paths if (self.root / path).exists()}
            yield self.read(paths[0]), files

    def predictions(self, run: Run, columns: list[str] | None = None) -> Iterator[pa.Table]:
        return (self.read(path, columns) for path in run.files_in("predictions"))

    def timings(self, files: list[str]) -> pa.Table | None:
        tables = [self.read(path) for path in files if path.startswith("timings/")]
        return (
            pa.concat_tables([TIMINGS.empty_table(), *tables], promote_options="default") if tables else None
        )

    def _check_format(self) -> None:
        try:
            found = int(json.loads(self._marker.read_bytes())["format"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f'{self._marker} is damaged. It should read {{"format": {FORMAT}}}.') from None
        if found > FORMAT:
            raise InputError(
                f"The lake at {self.root} has format {found}, and this evallake reads up to {FORMAT}. "
                "Nothing was changed. Upgrade evallake."
            )
