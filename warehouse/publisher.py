"""Writes the page, its sidecar and its dashboard, and keeps a snapshot in the lake."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evallake.ingest.errors import InputError
from evallake.warehouse.dashboard.published import publish_dashboard
from evallake.warehouse.lake.atomic import write_text
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.carrying import with_past
from evallake.warehouse.publishing.choosing import next_snapshot
from evallake.warehouse.publishing.dropping import without_dropped
from evallake.warehouse.publishing.format_1 import upgraded
from evallake.warehouse.publishing.guarding import runs_that_pass
from evallake.warehouse.publishing.history import LatestSnapshot
from evallake.warehouse.publishing.sections import key_of
from evallake.warehouse.publishing.standings import standings
from evallake.warehouse.results.appendix import export_files
from evallake.warehouse.results.page import render_page, suites_on
from evallake.warehouse.results.snapshot import Snapshot, read_snapshot
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.config import read_page_settings

MARKDOWN_OUT = "docs/BENCHMARKS.md"
JSON_OUT = "docs/benchmarks/results.json"


@dataclass(frozen=True)
class Destination:
    markdown: Path
    sidecar: Path
    carry_forward: bool = True
    # Publishes the runs that a suite's gate would hold back.
    accept_regression: bool = False

    @property
    def dashboard(self) -> Path:
        return self.sidecar.with_name("index.html")

    def check(self) -> None:
        """Raise if publishing here would overwrite something that isn't ours to lose."""
        if self.markdown.resolve() == self.sidecar.resolve():
            raise InputError("--markdown-out and --json-out must be two files.")
        for path in (self.markdown, self.sidecar):
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name the file to write.")
        if self.carry_forward:
            read_snapshot(self.sidecar)
            if self.published_suites() is None:
                raise InputError(
                    f"{self.markdown} was not written by evallake, so it is left alone. "
                    "Move it, choose another file with --markdown-out, or replace it with --no-carry-forward."
                )

    def published_suites(self) -> list[str] | None:
        """Return the suites that the existing page names, or None if evallake didn't write that page."""
        page = self.markdown.read_text(encoding="utf-8", errors="replace") if self.markdown.exists() else ""
        return suites_on(page) if page.strip() else []


def publish(
    lake: Lake,
    suites: Mapping[str, Suite],
    to: Destination,
    only_runs: Collection[str] | None = None,
    left_out: Collection[str] = (),
) -> Snapshot:
    """Build the next snapshot, store it in the lake, and write the published files.

    Publishers on different machines need no lock: one that is overtaken builds again on the other's snapshot.
    """

    def build(latest: LatestSnapshot) -> Snapshot:
        # The page is written last, so it is read first.
        on_page = to.published_suites() if to.carry_forward else None
        runs = [run for run in lake.runs() if run.suite and (only_runs is None or run.run_id in only_runs)]
        runs = refresh(lake, scores).ensure([run for run in runs if run.run_id not in left_out])
        found = [latest.snapshot(), read_snapshot(to.sidecar)] if to.carry_forward else []
        earlier = [upgraded(each, to.dashboard) for each in found]
        # A snapshot of format 1 has no history, so that lies in the snapshots before it.
        older = map(upgraded, latest.all_snapshots()) if found and found[0].format == 1 else ()
        past = [section for each in (*older, *earlier) for section in each.every_section]
        if not to.accept_regression and any(suite.gate for suite in suites.values()):
            runs = runs_that_pass(scores, runs, last_published(lake, to), suites)
        snapshot = next_snapshot(scores, runs, earlier, suites, settings.suites)
        _refuse_to_lose_sections(snapshot, on_page or [], to)
        stored = {key_of(run): run for run in runs}
        sections = [
            with_past(scores, each, stored.get(each.key), past, settings.caveats)
            for each in snapshot.sections
        ]
        snapshot = without_dropped(snapshot.model_copy(update={"sections": sections}), settings.dropped)
        tested = standings(scores, snapshot.sections, stored, earlier)
        return snapshot.model_copy(update={"standings": list(tested)})

    to.check()
    settings, scores = read_page_settings(suites), Scores(lake)
    lake.create()
    # Those on one machine take turns all the same, so that their page never goes back, even for a moment.
    with lake.lock("publish"):
        stored = None
        while not stored:
            snapshot = build(latest := LatestSnapshot.of(lake))
            page = render_page(snapshot)
            stored = latest.append(snapshot)
        _write_files(snapshot, page, to)
        # A later publisher on another machine may share these files, and have written them before we did.
        while to.carry_forward and (latest := LatestSnapshot.of(lake)).number > stored.number:
            snapshot, stored = build(latest), latest
            _write_files(snapshot, render_page(snapshot), to)
    return snapshot


def last_published(lake: Lake, to: Destination) -> list[Snapshot]:
    """Return the snapshots that a gate compares with. With --no-carry-forward, a damaged one is skipped."""
    found = []
    for read in (LatestSnapshot.of(lake).snapshot, partial(read_snapshot, to.sidecar)):
        with nullcontext() if to.carry_forward else suppress(InputError):
            found.append(upgraded(read()))
    return found


def _write_files(snapshot: Snapshot, page: str, to: Destination) -> None:
    write_text(to.sidecar, snapshot.to_json())
    write_text(to.markdown, page)
    for path, rows in export_files(snapshot.sections, to.sidecar):
        write_text(path, rows)
    publish_dashboard(snapshot, to.dashboard)


def _refuse_to_lose_sections(snapshot: Snapshot, on_page: Sequence[str], to: Destination) -> None:
    kept = {entry.suite for entry in (*snapshot.sections, *snapshot.withdrawn)}
    if lost := [suite for suite in on_page if suite not in kept]:
        raise InputError(
            f"{to.markdown} has numbers for {', '.join(lost)} that are neither in the lake nor in {to.sidecar}, "
            "so nothing was published. Restore that file, or pass --no-carry-forward to drop them."
        )
