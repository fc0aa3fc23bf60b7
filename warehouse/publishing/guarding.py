"""Keeps a regression off the page, for the suites that ask for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.warehouse.comparing.changes import unanswered_count
from evallake.warehouse.comparing.comparability import scoring_differences
from evallake.warehouse.comparing.comparison import Comparison
from evallake.warehouse.comparing.differences import unpaired_differences
from evallake.warehouse.comparing.gate import MOST_UNANSWERED, Gate, Row
from evallake.warehouse.comparing.variants import as_compared
from evallake.warehouse.comparing.verdicts import limit_lines, verdict_lines
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.sections import described_section, key_of
from evallake.warehouse.results.snapshot import Section, Snapshot
from evallake.warehouse.scoring.resampling import BOUNDS
from evallake.warehouse.scoring.scores import METRICS, Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import was_default
from evallake.warehouse.tasks import get_task

HELD_BACK = "It is not published. To publish it all the same, add --accept-regression."
_UNPAIRED = (
    "This lake lacks that run, so the test is unpaired, from the published intervals, and sees only larger "
    "losses. Keep the lake between runs for the paired test."
)


@dataclass(frozen=True)
class GateResult:
    run: Run
    passes: bool
    explanation: str


class SuiteGate:
    """Applies a suite's regression gate to its runs, given what was published before."""

    def __init__(self, scores: Scores, suite: Suite, earlier: Sequence[Snapshot]) -> None:
        assert suite.gate
        self.scores, self.suite, self.gate = scores, suite, suite.gate
        sections = (
            each for snapshot in earlier for each in snapshot.every_section if each.suite == suite.name
        )
        self.published = sorted(sections, key=lambda section: section.committed_at)
        # By the ids of the baseline and the run.
        self._results: dict[tuple[str, str], GateResult] = {}

    def check(self, run: Run) -> GateResult:
        """Compare the run with the section in its place on the page, or failing that with the last run that passed."""
        section = described_section(run, self.suite)
        if self._is_published_or_older(section):
            return GateResult(run, True, f"Run {run.run_id} is the published one, or older than that.")
        if baseline := _baseline(section, self.published):
            return self._against(baseline, run, "published")
        passed = None
        for each in self._predecessors(run, section):
            if self._against(passed, each, "unpublished").passes:
                passed = described_section(each, self.suite)
        return self._against(passed, run, "unpublished")

    def unpublished(self, runs: Sequence[Run]) -> Iterator[GateResult]:
        """Yield the results of each place's unpublished runs, from the newest back to one that passes."""
        passed_places = set()
        for run in (run for run in reversed(runs) if run.suite == self.suite.name):
            section = described_section(run, self.suite)
            if section.place in passed_places or section.pin != self.suite.dataset.pin:
                continue
            if (result := self.check(run)).passes:
                passed_places.add(section.place)
            if not self._is_published_or_older(section):
                yield result

    def _is_published_or_older(self, section: Section) -> bool:
        baseline = _baseline(section, self.published)
        return bool(
            baseline and baseline.place == section.place and baseline.committed_at >= section.committed_at
        )

    def _predecessors(self, run: Run, section: Section) -> list[Run]:
        """The earlier runs on the same examples and scoring, of its provider or of the default before it."""

        def measured(each: Run) -> tuple[Any, ...]:
            return each.suite, each.pin, each.revision, each.row_limit, each.example_count, each.signature

        return self.scores.ensure(
            [
                each
                for each in self.scores.lake.runs()
                if each.committed_at < run.committed_at
                and measured(each) == measured(run)
                and (
                    described_section(each, self.suite).place == section.place
                    or (section.is_default and was_default(each))
                )
            ]
        )

    def _against(self, baseline: Section | None, run: Run, standing: str) -> GateResult:
        if (pair := (baseline.run_id if baseline else "", run.run_id)) not in self._results:
            self._results[pair] = _apply_gate(self.scores, self.gate, baseline, run, standing)
        return self._results[pair]


def runs_that_pass(
    scores: Scores, runs: Sequence[Run], earlier: Sequence[Snapshot], suites: Mapping[str, Suite]
) -> list[Run]:
    """Return the runs without those that their suite's gate holds back.

    A run that failed stays in the lake, so every later publication has to leave it out again.
    """
    gates = (SuiteGate(scores, suite, earlier) for suite in suites.values() if suite.gate)
    held = set()
    for each in (each for gate in gates for each in gate.unpublished(runs)):
        if each.passes:
            log.info("%s", each.explanation)
        else:
            log.warning("%s %s", each.explanation, HELD_BACK)
            held.add(each.run.run_id)
    return [run for run in runs if run.run_id not in held]


def _baseline(section: Section, published: Sequence[Section]) -> Section | None:
    """Return the published section in the same place. A suite's new default provider is compared with the old one."""
    alike = [
        each
        for each in published
        if (each.pin, each.row_limit, each.is_verified)
        == (section.pin, section.row_limit, section.is_verified)
        and each.is_comparable == section.is_comparable
    ]
    own = [each for each in alike if each.place == section.place]
    if not own and section.is_default:
        own = [each for each in alike if each.is_default] or alike
    return own[-1] if own else None


def _apply_gate(scores: Scores, gate: Gate, baseline: Section | None, run: Run, standing: str) -> GateResult:
    try:
        passes, lines = _findings(scores, gate, baseline, run, standing)
    except InputError as refusal:
        return GateResult(run, False, f"Run {run.run_id} can't be shown to be no worse. {refusal}")
    return GateResult(run, passes, " ".join(lines))


def _findings(
    scores: Scores, gate: Gate, baseline: Section | None, run: Run, standing: str
) -> tuple[bool, list[str]]:
    """Whether the run passes, and the sentences that say why."""
    stored = baseline and next((each for each in scores.lake.runs() if key_of(each) == baseline.key), None)
    if baseline and stored:
        compared, (first, second) = as_compared(scores, [stored, run], False, (), run.group)
        comparison = Comparison(compared, first, second, gate)
        opening = (
            f"Run {run.run_id} against the {standing} run {baseline.run_id} of {baseline.measured_at[:10]}:"
        )
        return comparison.passed, [opening, *comparison.gate_lines()]
    rows = gate.limits(scores.project, get_task(run.task), scores.metrics(run))
    if baseline is None:
        lines = [
            f"There is nothing on these examples to compare run {run.run_id} with.",
            *limit_lines(rows),
        ]
    else:
        verdicts = _verdicts_from_page(scores, gate, baseline, run)
        opening = f"Run {run.run_id} against the {standing} run of {baseline.measured_at[:10]}:"
        lines = [opening, *verdict_lines(verdicts, gate, get_task(run.task)), *limit_lines(rows), _UNPAIRED]
        rows += verdicts
    return all(row["passes"] for row in rows), lines


def _verdicts_from_page(scores: Scores, gate: Gate, baseline: Section, run: Run) -> list[Row]:
    """Return the gate's verdicts from published figures alone, by an unpaired test.

    Runs on the same examples rise and fall together, so a test that ignores this errs towards passing.
    """
    task = get_task(run.task)
    problems = scoring_differences(baseline, run)
    if (baseline.revision, baseline.example_count) != (run.revision, run.example_count):
        problems.append(f"The published run {baseline.run_id} read other data.")
    if gate.strict:
        problems.append(
            f"This lake lacks the published run {baseline.run_id}, so nothing shows which examples broke."
        )
    if problems:
        raise InputError(" ".join(problems))
    rows = [
        {**figure.model_dump(), "metric": figure.metric + ending, "value": value}
        for figure in baseline.metrics
        for ending, value in zip(("", *BOUNDS), (figure.value, figure.ci_low, figure.ci_high), strict=True)
    ]
    found = unpaired_differences(
        scores.project, pa.Table.from_pylist(rows, METRICS), scores.metrics(run), gate.alpha
    )
    gap = unanswered_count(baseline.counts) - unanswered_count(run.counts)
    is_conclusive = gap <= MOST_UNANSWERED * run.example_count
    return gate.verdicts(scores.project, found, task.headline_for(run.scoring), lambda row: is_conclusive)
