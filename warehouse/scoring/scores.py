"""Computes and stores runs' scores. They are derived, and filed under a digest of the run and of the code."""

import errno
import json
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.parallel import threaded_map, usable_cores
from evallake.ingest.progress import log, progress
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.storage import Listing, StorageError
from evallake.warehouse.lake.store import DamagedError, Lake
from evallake.warehouse.scoring.direct import Summing, score
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.scorable import Scorable
from evallake.warehouse.tasks import get_task

METRICS = pa.schema(
    [
        *((name, pa.string()) for name in ("run_id", "slice_by", "slice", "metric", "kind")),
        ("value", pa.float64()),
        ("n", pa.int64()),
        ("no_interval", pa.string()),
    ]
)
REPLICATES = pa.schema(
    [
        ("run_id", pa.string()),
        ("metric", pa.string()),
        ("units", pa.float64()),
        ("resample", pa.int32()),
        ("value", pa.float64()),
    ]
)
EXAMPLE_SCORES = pa.schema(
    [
        ("run_id", pa.string()),
        ("example_id", pa.string()),
        ("example_index", pa.int64()),
        ("statistic", pa.string()),
        ("class", pa.string()),
        ("value", pa.float64()),
    ]
)
# Lists the digests of a folder of scores. It is written last, so it also says that the folder is whole.
MANIFEST = "scores.json"
_LEAST_SCORED_BYTES = 4_000_000
# A run of more examples uses every core by itself.
_SMALL_RUN = 2048


class UnreadableRunError(EvallakeError):
    """A run is damaged, or can't be scored here. Whatever needs it fails, and nothing else does."""


@dataclass(frozen=True)
class StoredScores:
    """The folder of one run's scores."""

    lake: Lake
    folder: str

    def path(self, table: str) -> str:
        return f"{self.folder}/{table}.parquet"

    def pattern(self, table: str) -> str:
        return self.lake.storage.pattern(self.path(table))

    def damage(self) -> Iterator[DamagedError]:
        manifest = f"{self.folder}/{MANIFEST}"
        try:
            files = json.loads(self.lake.read_bytes(manifest))
        except (DamagedError, ValueError):
            yield DamagedError(self.lake.root, manifest, "can't be read")
        else:
            yield from self.lake.damage(files)

    def discard(self) -> None:
        """Delete the manifest, so that the run is scored again."""
        self.lake.storage.delete(f"{self.folder}/{MANIFEST}")


class Scores:
    """A lake's scores under the SQL as it is now. Those that are missing are computed when they are needed."""

    def __init__(self, lake: Lake) -> None:
        self.lake, self.project = lake, compiled_project()
        # By run id, once `ensure` has seen the run.
        self.stored: dict[str, StoredScores] = {}
        self.unreadable: dict[str, UnreadableRunError] = {}
        # If the lake is read-only, new scores go to the user's cache.
        self._stores = [lake] if lake.derived == lake.root else [lake, Lake(lake.derived)]

    def folder(self, run: Run) -> str:
        """`scores/<run_id>/<digest of the run and the built-in code>/<digest of the team's own metrics>`."""
        task = get_task(run.task)
        scored = [run.task, run.name, run.suite, run.scoring, run.example_count, run.files, run.group]
        scored += [run.stopped_early]
        digest = value_digest([self.project.version, *scored])[:12]
        return f"scores/{run.run_id}/{digest}/{self.project.own_version(task.scorer)}"

    def ensure(self, runs: Sequence[Run]) -> list[Run]:
        """Score those of `runs` that need it, and return those that have scores. The rest are `unreadable`."""
        unseen = [run for run in runs if run.run_id not in self.stored and run.run_id not in self.unreadable]
        files = self.lake.listing(*(posixpath.dirname(path) for run in unseen for path in run.files))
        listings = [
            _by_folder(store.listing(*(f"scores/{run.run_id}" for run in unseen))) for store in self._stores
        ]
        for run in unseen:
            self._catching_errors(partial(self._find, files, listings), run)
        pending = [
            run for run in unseen if run.run_id not in self.stored and run.run_id not in self.unreadable
        ]
        with progress("Scoring", sum(run.row_count for run in pending)) as advance:
            threads = usable_cores() if all(run.row_count <= _SMALL_RUN for run in pending) else 1
            list(
                threaded_map(
                    partial(self._catching_errors, partial(self.score, advance=advance)), pending, threads
                )
            )
        return [run for run in runs if run.run_id in self.stored]

    def of(self, run: Run) -> StoredScores:
        """Return the run's scores, computing them if need be. Raise UnreadableRunError if that fails."""
        if not self.ensure([run]):
            raise self.unreadable[run.run_id]
        return self.stored[run.run_id]

    def check(self, run: Run) -> None:
        """Check the run's files against their digests, which DuckDB doesn't do. Compute damaged scores again."""
        self.lake.require_undamaged(run.files)
        if any(self.of(run).damage()):
            self.score(run)

    def read(self, run: Run, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Read one of the run's derived tables, computing it again if it is damaged."""
        stored = self.of(run)
        with suppress(DamagedError):
            return stored.lake.read(stored.path(table), columns)
        del self.stored[run.run_id]
        self._catching_errors(self.score, run)
        stored = self.of(run)
        return stored.lake.read(stored.path(table), columns)

    def metrics(self, run: Run) -> pa.Table:
        return self.read(run, "metrics")

    def score(
        self, run: Run, advance: Callable[[int], object] = lambda done: None, summing: Summing | None = None
    ) -> None:
        """Compute and store the run's scores. It need not be committed yet."""
        for store in self._stores:
            try:
                self._write(stored := StoredScores(store, self.folder(run)), run, advance, summing)
            except OSError as error:
                is_refused = isinstance(error, PermissionError) or error.errno == errno.EROFS
                if store is self._stores[-1] or not is_refused:
                    raise
            else:
                self.stored[run.run_id] = stored
                return

    def _write(
        self, stored: StoredScores, run: Run, advance: Callable[[int], object], summing: Summing | None
    ) -> None:
        scorable = Scorable.of(run, _merge_small_shards(self.lake.predictions(run)), self.lake.timings(run))
        scorable.task.require(scorable.options)
        digests: dict[str, str] = {}
        writers: dict[str, Any] = {}
        with ExitStack() as stack:

            def store_rows(table: str, rows: pa.Table) -> None:
                if table not in writers:
                    opened = stored.lake.writer(stored.path(table), rows.schema, digests)
                    writers[table] = stack.enter_context(opened)
                writers[table].write_table(rows.cast(writers[table].schema))

            store_rows("example_scores", EXAMPLE_SCORES.empty_table())
            store_rows("replicates", REPLICATES.empty_table())
            metrics = score(self.project, scorable, store_rows, advance, summing).cast(METRICS)
            store_rows(
                "metrics", metrics.sort_by([(name, "ascending") for name in ("slice_by", "slice", "metric")])
            )
        stored.lake.write_text(f"{stored.folder}/{MANIFEST}", json.dumps(digests))

    def _find(self, files: Listing, listings: Sequence[dict[str, Listing]], run: Run) -> None:
        """Add the run's scores to `stored` if it has whole ones. Only files newer than their manifest are checked."""
        folder = self.folder(run)
        for store, listing in zip(self._stores, listings, strict=True):
            derived, stored = listing.get(folder, {}), StoredScores(store, folder)
            if not (manifest := derived.get(f"{folder}/{MANIFEST}")):
                continue
            touched = {
                path: digest
                for path, digest in run.files.items()
                if path not in files or files[path].modified > manifest.modified
            }
            self.lake.require_undamaged(touched)
            paths = list(map(stored.path, _derived_tables(run)))
            is_whole = all(path in derived for path in paths)
            is_untouched = is_whole and all(derived[path].modified <= manifest.modified for path in paths)
            if is_untouched or (is_whole and not any(stored.damage())):
                self.stored[run.run_id] = stored
                return

    def _catching_errors(self, work: Callable[[Run], object], run: Run) -> None:
        """Call `work(run)`. If it fails, mark that run as unreadable, so that the other runs aren't affected."""
        try:
            work(run)
        except StorageError:
            raise
        except DamagedError as damage:
            self.unreadable[run.run_id] = UnreadableRunError(f"Run {run.run_id} is damaged. {damage}")
        except (EvallakeError, MemoryError) as error:
            problem = f"Run {run.run_id} can't be scored here. {str(error) or 'There is too little memory.'}"
            self.unreadable[run.run_id] = UnreadableRunError(problem)
        else:
            return
        log.warning("%s", self.unreadable[run.run_id])


def _derived_tables(run: Run) -> list[str]:
    """The derived tables that scoring leaves."""
    task, tables = get_task(run.task), ["metrics", "example_scores", "replicates"]
    if not run.is_throughput and task.has_observer:
        tables.append("observations")
    if not run.is_throughput and Scorable.of(run).bucket_count:
        tables.append("bucket_totals")
    return tables


def _by_folder(listing: Listing) -> dict[str, Listing]:
    folders: dict[str, Listing] = {}
    for path, info in listing.items():
        folders.setdefault(posixpath.dirname(path), {})[path] = info
    return folders


def _merge_small_shards(shards: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield the shards with small ones merged, since each would take far longer to plan than to score."""
    waiting, size = [], 0
    for shard in shards:
        waiting.append(shard)
        if (size := size + shard.nbytes) >= _LEAST_SCORED_BYTES:
            yield shard if len(waiting) == 1 else pa.concat_tables(waiting).combine_chunks()
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
