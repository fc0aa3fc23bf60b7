"""The saved results that figures are drawn from: the page as it would be published now."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from evallake.ingest.digests import file_digest
from evallake.warehouse.figures.systems import System, published_system
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake, record_path
from evallake.warehouse.publishing.carrying import with_past
from evallake.warehouse.publishing.choosing import next_snapshot
from evallake.warehouse.publishing.dropping import is_dropped
from evallake.warehouse.publishing.format_1 import upgraded
from evallake.warehouse.publishing.guarding import runs_that_pass
from evallake.warehouse.publishing.history import LatestSnapshot
from evallake.warehouse.publishing.sections import key_of
from evallake.warehouse.results.snapshot import PublishedClaim, Section, read_snapshot, sliced
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.config import read_page_settings

_TASKS = ("decision", "latency")
_OUTCOMES = "same-public-ids.csv"
_UNDRAWN = "so nothing was drawn. Restore the file, or name another with --sidecar."


@dataclass(frozen=True)
class Results:
    sections: list[Section]
    claims: list[PublishedClaim]
    suites: Mapping[str, Suite]
    scores: Scores
    runs: list[Run]
    # The sidecar and the lake's last snapshot, by name, where they exist.
    snapshot_digests: dict[str, str]

    def run_of(self, section: Section) -> Run | None:
        """Return the section's run, or None if the section was carried forward without it."""
        return next((run for run in self.runs if key_of(run) == section.key), None)

    def references(self, section: Section) -> dict[str, System]:
        """The systems of JevBench's outcomes file, by key. One that is among the claims has the same name in both."""
        keys, rows = (
            sliced(section.claimed_outcomes, "published"),
            section.appendix.exports.get(_OUTCOMES, []),
        )
        claimed = [claim.system for claim in self.claims if claim.suite == section.suite]
        displays = {str(row["model"]): str(row["display"]) for row in rows if row["model"] in keys}
        names = [
            next((each for each in claimed if display.startswith((f"{each} (", f"{each},"))), display)
            for display in displays.values()
        ]
        return {
            key: published_system(name if names.count(name) == 1 else f"{display} [{key}]")
            for (key, display), name in zip(displays.items(), names, strict=True)
        }

    def published_names(self) -> list[str]:
        decisions = {name for name, suite in self.suites.items() if suite.task == "decision"}
        names = [claim.system for claim in self.claims if claim.suite in decisions]
        return names + [system.name for each in self.sections for system in self.references(each).values()]

    def checksums(self, sections: Iterable[Section]) -> dict[str, str]:
        """The SHA-256 of each file behind these sections. No name holds a folder of this machine."""
        found = dict(self.snapshot_digests)
        for run in filter(None, map(self.run_of, sections)):
            stored = self.scores.of(run)
            read = {record_path(run.run_id): self.scores.lake, stored.path("metrics"): stored.lake}
            digests = {path: _digest(lake.read_bytes(path)) for path, lake in read.items()}
            found |= {f"lake/{path}": digest for path, digest in (digests | run.files).items()}
        return dict(sorted(found.items()))


def load_results(lake: Lake, suites: Mapping[str, Suite], sidecar: Path) -> Results:
    latest = LatestSnapshot.of(lake)
    earlier = [upgraded(latest.snapshot()), upgraded(read_snapshot(sidecar, _UNDRAWN))]
    runs, scores = [run for run in lake.runs() if run.suite and run.task in _TASKS], refresh(lake)
    runs = scores.ensure(runs)
    if any(suite.gate for suite in suites.values()):
        runs = runs_that_pass(scores, runs, earlier, suites)
    digests = {f"lake/{latest.path}": _digest(latest.content)} if latest.content else {}
    digests |= {sidecar.name: file_digest(sidecar)} if sidecar.exists() else {}
    snapshot = next_snapshot(scores, runs, earlier, suites, listed=["all"])
    settings, past = (
        read_page_settings(suites),
        [section for each in earlier for section in each.every_section],
    )
    sections = [
        with_past(scores, section, None, past, settings.caveats)
        for section in snapshot.sections
        if section.task in _TASKS and not is_dropped(section, settings.dropped)
    ]
    return Results(sections, snapshot.claims, suites, scores, runs, digests)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
