"""The lake: where each file goes, and the writes that make a run appear, change or go."""

import hashlib
import json
import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import file_digest, value_digest
from evallake.ingest.errors import EvallakeError, InputError, unknown_name
from evallake.ingest.parallel import threaded_map
from evallake.warehouse.lake.records import TIMINGS, Run, id_prefix, runs_table
from evallake.warehouse.lake.storage import Folder, Listing, Storage

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetWriter

T = TypeVar("T")
R = TypeVar("R")

FORMAT = 2
MARKER = "lake.json"
# Describes a change of several files, before it is made. Any process that finds it finishes the change.
_JOURNAL = "change.json"
# Beyond this many folders, one listing of their parents is quicker than one of each.
_FEW_FOLDERS = 32


class DamagedError(EvallakeError):
    """One of the lake's files is not what was written."""

    def __init__(self, root: Path | str, path: str, problem: str) -> None:
        super().__init__(root, path, problem)
        self.root, self.path, self.problem = root, path, problem

    def __str__(self) -> str:
        return f"The lake's file {self.root}/{self.path} {self.problem}. `evallake verify` says what to do."


class DamagedMarkerError(InputError):
    """`lake.json` can't be read, so the lake's format is unknown and none of its files can be trusted."""


class Lake:
    """A lake in a folder or on S3. Opening one creates nothing: the first write does."""

    def __init__(self, location: str | os.PathLike[str] | None = None) -> None:
        self.storage = _open_storage(location or os.environ.get("EVALLAKE_LAKE") or "lake")
        # A Path, or the URL of a lake on S3. Either opens the lake again.
        self.root = self.storage.root
        self._is_writable = False
        # By path, each record that has been read, with the version of its file.
        self._records: dict[str, tuple[str, Run | DamagedError]] = {}
        if self.format() and self._journal():
            # The process that began the change may be alive, and then holds this lock until it is done.
            with self.lock("change"):
                self._finish_change()

    def format(self) -> int | None:
        """Return the lake's format, or None if it has no marker. Raise InputError if this version can't read it."""
        try:
            content = self.read_bytes(MARKER)
        except DamagedError:
            return None
        try:
            found = int(json.loads(content)["format"])
        except (ValueError, KeyError, TypeError):
            raise DamagedMarkerError(
                f'{self.root}/{MARKER} is damaged. It should read {{"format": {FORMAT}}}.'
            ) from None
        if found > FORMAT:
            raise InputError(
                f"The lake at {self.root} has format {found}, and this evallake reads up to {FORMAT}. "
                "Nothing was changed. Upgrade evallake."
            )
        return found

    def exists(self) -> bool:
        return bool(self.format() or self.listing("runs"))

    def create(self) -> None:
        """Make the lake if need be, and refuse storage on which writers could overwrite each other.

        The files of format 1 are read as they are, so only its marker has to change.
        """
        if self._is_writable:
            return
        if self.format() != FORMAT:
            self.write_text(MARKER, json.dumps({"format": FORMAT}) + "\n")
        self.storage.check_exclusive_writes(MARKER)
        self._is_writable = True

    @property
    def derived(self) -> Path:
        """The local folder of `warehouse.duckdb`: the lake's own if it can be written, else one in the cache."""
        return self.storage.local_folder or cache_folder("lakes") / value_digest(str(self.root))[:16]

    def lock(self, name: str) -> AbstractContextManager[Any]:
        """Return a lock that one of this machine's processes can hold at a time.

        It is released if that process dies.
        """
        from filelock import FileLock

        return FileLock(self.derived / "locks" / f"{name}.lock")

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Map `function` over the items, on several threads if the lake is remote."""
        return threaded_map(function, items, 1 if isinstance(self.root, Path) else 8)

    def listing(self, *folders: str) -> Listing:
        """The files in these folders, but for hidden ones: drafts, and what macOS leaves in a copied lake."""
        many = len(set(folders)) > _FEW_FOLDERS
        listed = dict.fromkeys(folder.partition("/")[0] if many else folder for folder in folders)
        found = (entry for each in self.each(self.storage.listing, listed) for entry in each.items())
        return {path: info for path, info in found if "/." not in path}

    def names_in(self, folder: str, suffix: str) -> list[str]:
        """The sorted names of the folder's files that end in `suffix`, without it."""
        names = map(posixpath.basename, self.listing(folder))
        return sorted(name.removesuffix(suffix) for name in names if name.endswith(suffix))

    def read_bytes(self, path: str, digest: str | None = None) -> bytes:
        try:
            content = self.storage.read(path)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise DamagedError(self.root, path, "is missing") from None
        if digest and hashlib.sha256(content).hexdigest() != digest:
            raise DamagedError(self.root, path, "differs from its recorded digest")
        return content

    def read(self, path: str, columns: Sequence[str] | None = None, digest: str | None = None) -> pa.Table:
        """Read a Parquet file: those of `columns` that it has, or all.

        Raise DamagedError if it is missing or damaged.
        """
        # Imported late, since scoring a file without saving it needs no Parquet.
        import pyarrow.parquet as pq

        content = self.read_bytes(path, digest)
        try:
            with pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True) as file:
                # Threads cost more than they save on a small file.
                return file.read(columns, use_threads=len(content) > 100_000).replace_schema_metadata()
        except (OSError, ValueError, pa.ArrowException):
            raise DamagedError(self.root, path, "can't be read as Parquet") from None

    def damage(self, files: Mapping[str, str]) -> Iterator[DamagedError]:
        """Read the files back, and yield those that differ from their digests."""
        for path, digest in files.items():
            try:
                self.read_bytes(path, digest)
            except DamagedError as damage:
                yield damage

    def require_undamaged(self, files: Mapping[str, str]) -> None:
        """Raise DamagedError for the first of the files that differs from its digest."""
        for path, digest in files.items():
            self.read_bytes(path, digest)

    @contextmanager
    def writer(self, path: str, schema: pa.Schema, digests: dict[str, str]) -> Iterator["ParquetWriter"]:
        """Write a Parquet file in parts, and add its digest to `digests`."""
        import pyarrow.parquet as pq

        with self.storage.writing(path) as draft:
            with pq.ParquetWriter(draft, schema, compression="zstd", write_page_checksum=True) as writer:
                yield writer
            digests[path] = file_digest(draft)

    def write(self, path: str, table: pa.Table) -> dict[str, str]:
        """Write a Parquet file, and return its path with its digest."""
        digests: dict[str, str] = {}
        with self.writer(path, table.schema, digests) as writer:
            writer.write_table(table)
        return digests

    def write_text(self, path: str, text: str, *, replace: bool = True) -> None:
        with self.storage.writing(path, replace=replace) as draft:
            draft.write_bytes(text.encode())

    def delete(self, paths: Iterable[str]) -> None:
        list(self.each(self.storage.delete, paths))

    def records(self) -> dict[str, Run | DamagedError]:
        """Each run by its id, or why its record can't be read."""
        found = {path: info for path, info in self.listing("runs").items() if path == record_path(_id(path))}
        new = [path for path, info in found.items() if self._records.get(path, [None])[0] != info.version]
        for path, record in zip(new, self.each(self._read_record, new), strict=True):
            self._records[path] = found[path].version, record
        return {_id(path): self._records[path][1] for path in found}

    def require_readable_records(self) -> None:
        """Raise DamagedError if any run's record can't be read."""
        for record in self.records().values():
            if isinstance(record, DamagedError):
                raise record

    def runs(self) -> list[Run]:
        """Return the runs whose records can be read, oldest first."""
        runs = (run for run in self.records().values() if isinstance(run, Run))
        return sorted(runs, key=lambda run: (run.committed_at, run.run_id))

    def find_run(self, reference: str) -> Run:
        """The run with this id, or else the one that was last saved under this name."""
        records = self.records()
        if isinstance(run := records.get(reference), Run):
            return run
        for run_id, damage in records.items():
            # A damaged record has no name, but the start of its id shows that it may be the run that is meant.
            may_be_meant = reference == run_id or run_id.startswith(f"{id_prefix(reference)}-")
            if isinstance(damage, DamagedError) and may_be_meant:
                raise damage
        if not (runs := self.runs()):
            raise InputError(f"The lake at {self.root} has no runs. Save some with `evaluate --save NAME`.")
        if not (named := [run for run in runs if run.name == reference]):
            raise unknown_name("run", reference, {run.name for run in runs})
        return named[-1]

    def predictions(self, run: Run, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The run's rows, a shard at a time. Raises DamagedError at one that differs from the record."""
        return (self.read(path, columns, run.files[path]) for path in run.files_in("predictions"))

    def timings(self, run: Run) -> pa.Table | None:
        tables = [self.read(path, digest=run.files[path]) for path in run.files_in("timings")]
        return (
            pa.concat_tables([TIMINGS.empty_table(), *tables], promote_options="default") if tables else None
        )

    def commit(self, run: Run) -> None:
        """Make the run visible, by writing its record."""
        self.write(record_path(run.run_id), runs_table([run]))

    def change(self, records: Collection[Run], deleted: Sequence[str]) -> None:
        """Replace these records and delete these files in order: all of that or none, even across a kill.

        The caller holds the lock "change".
        """
        journal = {"records": [run.to_row() for run in records], "deleted": deleted}
        try:
            self.write_text(_JOURNAL, json.dumps(journal, default=datetime.isoformat), replace=False)
        except FileExistsError:
            raise EvallakeError(
                "Someone else is changing the lake. Nothing was changed: try again."
            ) from None
        self._finish_change()

    def _journal(self) -> dict[str, Any] | None:
        with suppress(DamagedError):
            return dict(json.loads(self.read_bytes(_JOURNAL)))
        return None

    def _finish_change(self) -> None:
        if not (journal := self._journal()):
            return
        for row in journal["records"]:
            dates = {name: datetime.fromisoformat(row[name]) for name in ("measured_at", "committed_at")}
            self.commit(Run.from_row(row | dates))
        # A journal may have come with a copied lake, so no path may lead out of it.
        deleted = [path for path in journal["deleted"] if ".." not in path.split("/") and path[0] != "/"]
        # Records go first, so that no reader finds one whose files are gone.
        self.delete(path for path in deleted if path.startswith("runs/"))
        self.delete(deleted)
        self.storage.delete(_JOURNAL)

    def _read_record(self, path: str) -> Run | DamagedError:
        try:
            with suppress(LookupError, ValueError, TypeError, OverflowError):
                if (run := Run.from_row(self.read(path).to_pylist()[0])).run_id == _id(path):
                    return run
        except DamagedError as damage:
            return damage
        return DamagedError(self.root, path, "is not this run's record")


def record_path(run_id: str) -> str:
    return f"runs/{run_id}.parquet"


def _id(path: str) -> str:
    return posixpath.basename(path).removesuffix(".parquet")


def _open_storage(location: str | os.PathLike[str]) -> Storage:
    scheme, is_url, rest = str(location).partition("://")
    if is_url and scheme.lower() == "s3":
        from evallake.warehouse.lake.bucket import Bucket

        return Bucket(rest)
    if is_url:
        # The rest of a URL may hold a password.
        raise InputError(f"A lake must be a folder or s3://BUCKET/PREFIX, and this is a {scheme}:// URL.")
    if str(location).lower().startswith("s3:/"):
        raise InputError(
            "A lake on S3 starts with s3:// and is given as text, because a Path drops one slash."
        )
    if (root := Path(location).expanduser().resolve()).is_file():
        raise InputError(f"A lake must be a folder, and {location} is a file.")
    return Folder(root)
