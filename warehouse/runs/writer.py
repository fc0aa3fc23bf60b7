"""Commits every kind of run to the lake: first its files, then its scores, then its record."""

import dataclasses
import gc
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import pyarrow as pa

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.progress import log
from evallake.warehouse.cluster import Cluster
from evallake.warehouse.lake.records import Origin, Run, as_json, new_run_id, now
from evallake.warehouse.lake.rows import as_stored, columns_digest, inputs_digest, with_ids
from evallake.warehouse.lake.samples import first_samples, repeats_of
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.direct import Summing, count_problems
from evallake.warehouse.scoring.project import CompiledProject, compiled_project
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task

SHARD_ROWS = 100_000
GIT_COMMIT = "git_commit"
# Ends the name of a hidden file in `runs/`, which shows that a run's files were never committed.
UNCOMMITTED = ".uncommitted"
_LARGE_RUN = 500_000
# Two records that differ only in these are the same run.
_INCIDENTAL_FIELDS = ("run_id", "prediction_id", "measured_at", "committed_at", "evallake_version", "command")


@dataclass(kw_only=True)
class Draft:
    """A run that is ready to be scored or saved, and isn't in a lake yet."""

    task: Task
    # A table from `run_table`. `save` empties this field, to free the memory before the run is scored.
    rows: pa.Table
    timings: pa.Table | None = None
    # The scoring options, after `Task.settle`.
    scoring: Any
    provider: str
    options: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    # Default: a digest of the provider, options and details.
    fingerprint: str | None = None
    scored_columns: Sequence[str] = ()
    # The counts that can't be derived from the rows, such as how many predictions had no example.
    counts: Mapping[str, int] = field(default_factory=dict)
    notes: Sequence[str] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    measured_at: datetime = field(default_factory=now)
    # Set for a throughput run, whose rows are only the inputs that were timed and aren't stored.
    timed_signature: str | None = None
    against: Mapping[str, Any] = field(default_factory=dict)
    # If it has a Dask scheduler, that one's workers score the run.
    cluster: Cluster | None = None

    @property
    def summing(self) -> Summing | None:
        """Where the run's chunks are summed, if not in this process."""
        if not (self.cluster and self.cluster.address):
            return None
        # Dask is an extra.
        from evallake.warehouse.scoring.remote import sum_on_cluster

        return partial(sum_on_cluster, self.cluster.address)

    @property
    def repeats(self) -> int:
        return repeats_of(self.rows)

    @property
    def example_count(self) -> int:
        return int(self.rows.num_rows // self.repeats)

    @property
    def signature(self) -> str:
        return self.timed_signature or self.task.signature(self.scoring)

    def all_counts(self, project: CompiledProject) -> dict[str, int]:
        """Count what was lost or left over between the files and the score. Zeros are left out."""
        found = {} if self.timed_signature else count_problems(project, self.task, self.rows)
        return {name: count for name, count in sorted({**self.counts, **found}.items()) if count}


@dataclass(frozen=True)
class Recorded:
    run: Run
    # How many inputs were answered by this call. The others' answers were in the lake.
    answered: int


def check_name(name: str | None) -> None:
    if name is not None and not name.strip():
        raise InputError("--save needs a name for the run.")


def save(lake: Lake, origin: Origin, draft: Draft, force: bool = False, is_last: bool = True) -> Run:
    """Commit the draft and return its run, or return the latest run of that name if it is the same.

    A run that can't be scored is not committed. A command that saves several runs under one name passes
    `is_last=False` for all but the last, which are then compared with the latest run of the same provider and
    options.
    """
    run_id, tags = new_run_id(origin.name), _git_commit() | origin.tags
    with _uncommitted(lake, run_id) as marker:
        run = _write_files(
            lake, run_id, replace(origin, tags={key: value for key, value in tags.items() if value}), draft
        )
        draft.rows = pa.table({})
        if run.row_count > _LARGE_RUN:
            gc.collect()
            pa.default_memory_pool().release_unused()
        if not force and (same := _already_saved(lake, run, is_last)):
            return same
        (scores := Scores(lake)).score(run, summing=draft.summing)
        draft.task.accept(scores.metrics(run), draft.scoring)
        with lake.lock("commit"):
            if not force and (same := _already_saved(lake, run, is_last)):
                return same
            if (
                missing := run.files.keys()
                - lake.listing(f"predictions/{run_id}", f"timings/{run_id}").keys()
            ):
                raise EvallakeError(
                    f"{lake.root}/{min(missing)} was deleted meanwhile, so nothing was committed."
                )
            # Later than the name's other runs, even if the clock of their machine was ahead.
            earlier = (
                each.committed_at + timedelta(microseconds=1) for each in lake.runs() if each.name == run.name
            )
            run = replace(run, committed_at=max([now(), *earlier]))
            lake.storage.delete(marker)
            lake.commit(run)
    return run


def save_again(lake: Lake, run: Run) -> Run:
    """Make the run's name mean it again, by saving a copy if another run has had that name since."""
    if [each for each in lake.runs() if each.name == run.name][-1] == run:
        return run
    return save(lake, origin_of(run), draft_of(lake, run), force=True)


def origin_of(run: Run) -> Origin:
    return Origin(**{each.name: getattr(run, each.name) for each in dataclasses.fields(Origin)})


def draft_of(lake: Lake, run: Run) -> Draft:
    """Read a stored run back as a draft, from which another run can be made."""
    if run.is_throughput:
        raise InputError(f"The run {run.run_id} was only timed, so it has no examples.")
    task = get_task(run.task)
    rows = pa.concat_tables(as_stored(task, shard) for shard in lake.predictions(run))
    if run.prediction_id != run.run_id:
        # Format 1 has them in the order in which they were answered.
        rows = rows.sort_by("example_index")
    from_rows = count_problems(compiled_project(), task, rows)
    return Draft(
        task=task,
        rows=rows,
        timings=lake.timings(run),
        scoring=task.parse_scoring(run.scoring),
        provider=run.provider,
        options=run.options,
        details=run.provider_details,
        fingerprint=run.fingerprint,
        scored_columns=run.scored_columns,
        counts={name: count for name, count in run.counts.items() if name not in from_rows},
        notes=run.notes,
        arguments=run.arguments,
        measured_at=run.measured_at,
        against=run.against,
    )


def rewrite_run(lake: Lake, run: Run, draft: Draft) -> Run:
    """Write the draft's files under the run's id, and return the new record. The caller commits it."""
    origin = origin_of(run) if run.suite else replace(origin_of(run), revision=None)
    return replace(_write_files(lake, run.run_id, origin, draft), committed_at=run.committed_at)


def _write_files(lake: Lake, run_id: str, origin: Origin, draft: Draft) -> Run:
    """Write the draft's files, and return the record that would commit them."""
    from importlib.metadata import version

    task, rows, attempt = draft.task, draft.rows, uuid.uuid4().hex[:8]
    files: dict[str, str] = {}
    # A shard is scored alone, so it has all of an example's samples.
    size = max(1, SHARD_ROWS // draft.repeats) * draft.repeats
    for number, start in enumerate(range(0, 0 if draft.timed_signature else rows.num_rows, size)):
        # In one piece, so that equal rows make equal files.
        shard = with_ids(as_stored(task, rows.slice(start, size))).combine_chunks()
        files |= lake.write(f"predictions/{run_id}/{attempt}-{number:05}.parquet", shard)
    if draft.timings is not None:
        files |= lake.write(f"timings/{run_id}/{attempt}.parquet", draft.timings.combine_chunks())
    options, details = as_json(draft.options), as_json(draft.details)
    examples = first_samples(rows)
    # People label each run's own answers, so such labels are no part of the test that the runs share.
    shared = ["example_id"] if task.reader.gold_is_optional else ["example_id", "gold"]
    gold = "" if draft.timed_signature else columns_digest(with_ids(examples), *shared)[:16]
    inputs = inputs_digest(task, examples)[:16]
    return Run(
        **vars(replace(origin, revision=origin.revision or gold or inputs)),
        run_id=run_id,
        task=task.name,
        provider=draft.provider,
        options=options,
        fingerprint=draft.fingerprint or value_digest([draft.provider, options, details])[:16],
        provider_details=details,
        is_subset=origin.row_limit is not None,
        gold_digest=gold,
        inputs_digest=inputs,
        scoring={} if draft.timed_signature else as_json(dataclasses.asdict(draft.scoring)),
        signature=draft.signature,
        scored_columns=list(draft.scored_columns),
        example_count=draft.example_count,
        repeats=draft.repeats,
        against=as_json(draft.against),
        counts=draft.all_counts(compiled_project()),
        prediction_id=run_id,
        files=files,
        measured_at=draft.measured_at,
        committed_at=now(),
        evallake_version=version("evallake"),
        notes=list(draft.notes),
        arguments=as_json(draft.arguments),
    )


@contextmanager
def _uncommitted(lake: Lake, run_id: str) -> Iterator[str]:
    """Write a marker that says the run is uncommitted, and yield its path.

    If the marker is still there when the block ends, the run's files are deleted.
    """
    marker = f"runs/.{run_id}{UNCOMMITTED}"
    with writing_to(lake):
        lake.write_text(marker, "")
        try:
            yield marker
        finally:
            # Whatever can't be deleted now is left to `verify --clear`.
            with suppress(OSError, EvallakeError):
                if marker in lake.storage.listing("runs"):
                    lake.delete(files_under(lake, run_id))
                    lake.storage.delete(marker)


@contextmanager
def writing_to(lake: Lake) -> Iterator[None]:
    """Create the lake if need be, and say plainly if it can't be written."""
    try:
        lake.create()
        yield
    except EvallakeError:
        raise
    except OSError as error:
        raise EvallakeError(
            f"The lake at {lake.root} can't be written: {error.strerror or error}."
        ) from error


def files_under(lake: Lake, run_id: str) -> list[str]:
    """List every file in the run's folders, half-written ones too."""
    return [
        path
        for top in ("predictions", "timings", "scores")
        for path in lake.storage.listing(f"{top}/{run_id}")
    ]


def _already_saved(lake: Lake, run: Run, is_last: bool) -> Run | None:
    """Return the saved run that is the same as this one and is undamaged, if there is one."""

    def setting(each: Run) -> tuple[Any, ...]:
        return each.provider, each.options, each.row_limit, each.is_verified

    named = [
        each for each in lake.runs() if each.name == run.name and (is_last or setting(each) == setting(run))
    ]
    if not named or _identifying_fields(latest := named[-1]) != _identifying_fields(run):
        return None
    if any(latest.tags.get(key) != value for key, value in run.tags.items() if key != GIT_COMMIT):
        return None
    if damage := next(lake.damage(latest.files), None):
        log.warning("Run %s is damaged, so it is saved again. %s", latest.run_id, damage)
        return None
    return latest


def _identifying_fields(run: Run) -> dict[str, Any]:
    fields = {name: value for name, value in vars(run).items() if name not in _INCIDENTAL_FIELDS}
    return fields | {"files": list(run.files.values()), "tags": None}


def _git_commit() -> dict[str, str]:
    """The commit of the current folder's repository, as a tag."""
    with suppress(OSError, subprocess.CalledProcessError):
        found = subprocess.run(
            ["git", "rev-parse", "--verify", "HEAD"], capture_output=True, text=True, check=True
        )
        return {GIT_COMMIT: found.stdout.strip()}
    return {}
