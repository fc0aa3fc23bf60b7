"""Reads a whole lake back, names what is damaged, and rebuilds what is derived."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.progress import progress
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import MARKER, DamagedError, DamagedMarkerError, Lake
from evallake.warehouse.results.snapshot import parse_snapshot
from evallake.warehouse.runs.answers import UNFINISHED
from evallake.warehouse.runs.writer import UNCOMMITTED
from evallake.warehouse.scoring.querying import WAREHOUSE, refresh
from evallake.warehouse.scoring.scores import MANIFEST, StoredScores

# A run that is being written or scored takes far less than this.
ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Leftovers:
    """The files that no record lists."""

    # The folders in `predictions/` and `timings/` whose record is lost, or has yet to be copied.
    unrecorded: list[str]
    # The files of runs that were never committed, and drafts. A writer may still be at work on some.
    uncommitted: list[str]
    # Those of them that nobody has touched for long.
    abandoned: list[str]

    @classmethod
    def of(cls, lake: Lake) -> "Leftovers":
        # A run has its marker before its first file, and its record just after that goes.
        tops = ("predictions", "timings", "scores", "snapshots", "runs")
        files = {path: info for top in tops for path, info in lake.storage.listing(top).items()}
        markers = {
            path.removeprefix("runs/.").removesuffix(UNCOMMITTED): path
            for path in files
            if path.endswith(UNCOMMITTED)
        }
        known = {*lake.records(), *(run.prediction_id for run in lake.runs())}
        ages = {
            path: time.time() - files[path].modified
            for path in files
            if path.endswith((".draft", UNCOMMITTED))
        }
        unrecorded = set()
        for path in files:
            top, folder, *_ = path.split("/")
            if folder in known or top not in tops[:3]:
                continue
            if folder in markers:
                ages[path] = ages[markers[folder]]
            elif top != "scores" and path.endswith(".parquet") and "/." not in path:
                unrecorded.add(folder)
        # Markers come last, so that deleting these in order never leaves files without theirs.
        paths = sorted(ages, key=lambda path: (path.endswith(UNCOMMITTED), path))
        return cls(sorted(unrecorded), paths, [path for path in paths if ages[path] > ABANDONED_SECONDS])


@dataclass(frozen=True)
class Finding:
    # Within the lake.
    path: str
    problem: str
    run_id: str | None = None

    def advice(self) -> str:
        if self.run_id is None:
            return "Restore it, or delete it."
        return f"Restore it, or remove the run with: evallake drop {self.run_id}"


@dataclass(frozen=True)
class Verification:
    lake: str
    run_count: int
    # What can't be made again from the rest of the lake.
    damaged: list[Finding]
    # Derived files that were damaged, and have been made again.
    rebuilt: list[Finding]
    # The answers of unfinished runs, and what killed writers left: those left, and those deleted.
    abandoned: list[str]
    cleared: list[str]
    # The folders of predictions or timings that no record lists. They are never cleared.
    unrecorded: list[str]
    warehouse: Path

    @property
    def is_sound(self) -> bool:
        return not self.damaged

    def __str__(self) -> str:
        lines = [f"damaged: {each.path} {each.problem}. {each.advice()}" for each in self.damaged]
        lines += [f"rebuilt: {each.path}, which {each.problem}" for each in self.rebuilt]
        if self.unrecorded:
            lines.append(
                f"Runs without a record: {', '.join(self.unrecorded)}. Restore their files in runs/, "
                "or remove them with `evallake drop`."
            )
        if self.abandoned:
            lines.append(
                f"Abandoned files: {len(self.abandoned):,}. Stopped runs continue from them. --clear deletes them."
            )
        if self.cleared:
            lines.append(f"Abandoned files cleared: {len(self.cleared):,}.")
        verdict = "No file is damaged." if self.is_sound else f"Damaged files: {len(self.damaged):,}."
        return "\n".join(
            [*lines, f"Rebuilt {self.warehouse}", f"Runs checked: {self.run_count:,}. {verdict}"]
        )


def verify(*, lake: str | os.PathLike[str] | None = None, clear: bool = False) -> Verification:
    """Check every file against its recorded digest, and rebuild what is derived. Runs may go on meanwhile.

    With `clear`, also delete what stopped runs left behind. No committed answer is ever deleted.
    """
    try:
        opened = Lake(lake)
    except DamagedMarkerError as damage:
        raise EvallakeError(str(damage)) from None
    if not opened.exists():
        raise InputError(f"There is no lake at {opened.root}.")
    rebuilt = [] if opened.format() else [Finding(MARKER, "is missing")]
    if rebuilt:
        opened.create()
    records, damaged = opened.records(), list(_check_runs(opened))
    rebuilt += _discard_scores(opened, {each.run_id for each in damaged})
    (opened.derived / WAREHOUSE).unlink(missing_ok=True)
    refresh(opened)
    leftovers = Leftovers.of(opened)
    abandoned = [*opened.storage.listing(UNFINISHED), *leftovers.abandoned]
    if clear:
        for path in abandoned:
            opened.storage.delete(path)
    return Verification(
        lake=str(opened.root),
        run_count=len(records),
        damaged=[*damaged, *_check_snapshots(opened)],
        rebuilt=rebuilt,
        abandoned=[] if clear else abandoned,
        cleared=abandoned if clear else [],
        unrecorded=leftovers.unrecorded,
        warehouse=opened.derived / WAREHOUSE,
    )


def _check_runs(lake: Lake) -> Iterator[Finding]:
    def check(record: Run | DamagedError) -> list[DamagedError]:
        return list(lake.damage(record.files)) if isinstance(record, Run) else [record]

    records = lake.records()
    with progress("Verifying", len(records), "runs") as advance:
        for run_id, damage in zip(records, lake.each(check, records.values()), strict=True):
            yield from (Finding(each.path, each.problem, run_id) for each in damage)
            advance(1)


def _discard_scores(lake: Lake, damaged_runs: set[str | None]) -> Iterator[Finding]:
    """Discard damaged scores, and the scores of damaged runs, so that no query takes such a run for sound."""
    manifests = [path for path in lake.listing("scores") if path.endswith(MANIFEST)]
    folders = [StoredScores(lake, path.removesuffix(f"/{MANIFEST}")) for path in manifests]
    for stored, damage in zip(folders, lake.each(lambda each: list(each.damage()), folders), strict=True):
        if damage or stored.folder.split("/")[1] in damaged_runs:
            with suppress(PermissionError):
                stored.discard()
        yield from (Finding(each.path, each.problem) for each in damage)


def _check_snapshots(lake: Lake) -> Iterator[Finding]:
    def check(name: str) -> Finding | None:
        path = f"snapshots/{name}.json"
        with suppress(InputError):
            if (content := lake.read_bytes(path)) and parse_snapshot(content, path):
                return None
        return Finding(path, "can't be read as a snapshot")

    return filter(None, lake.each(check, lake.names_in("snapshots", ".json")))
