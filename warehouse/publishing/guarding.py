"""Keeps a regression off the page, for the suites that ask for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.warehouse.comparing.changes import unanswered_count
from evallake.warehouse.comparing.comparison import Comparison
from evallake.warehouse.comparing.differences import unpaired_differences
from evallake.warehouse.comparing.gate import MOST_UNANSWERED, Gate, Row
from evallake.warehouse.comparing.pairing import scoring_differences
from evallake.warehouse.comparing.variants import as_compared
from evallake.warehouse.comparing.verdicts import limit_lines, verdict_lines
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.choosing import described_section, is_run_of, is_system
from evallake.warehouse.results.snapshot import Section, Snapshot
from evallake.warehouse.scoring.resampling import BOUNDS
from evallake.warehouse.scoring.scores import METRICS, Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.tasks import get_task

_OVERRIDE = "It is not published. To publish it all the same, add --accept-regression."
_UNPAIRED = (
    "This lake lacks that run, so the test is unpaired, from the published intervals, and sees only larger "
    "losses. Keep the lake between runs for the paired test."
)


@dataclass(frozen=True)
class Judgement:
    run: Run
    passes: bool
    explanation: str


def judgements(
    scores: Scores,
    runs: Sequence[Run],
    earlier: Sequence[Snapshot],
    suite: Suite,
) -> Iterator[Judgement]:
    """For each place on the page, its unpublished runs from the newest back to one that passes."""
    if not (gate := suite.gate):
        return
    published = [each for snapshot in earlier for each in snapshot.every_section if each.suite == suite.name]
    published.sort(key=lambda section: section.committed_at)
    settled = set()
    for run in (run for run in reversed(runs) if run.suite == suite.name):
        section = described_section(run, suite)
        if section.place in settled or section.pin != suite.dataset.pin:
            continue
        baseline = _baseline(section, published)
        if baseline and baseline.place == section.place and baseline.committed_at >= section.committed_at:
            settled.add(section.place)
            continue
        yield (judgement := _judge(scores, gate, baseline, run))
        if judgement.passes:
            settled.add(section.place)


def newest_judgement(
    scores: Scores,
    runs: Sequence[Run],
    earlier: Sequence[Snapshot],
    suite: Suite,
    provider: Any,
    options: Mapping[str, Any],
    limit: int | None,
) -> Judgement | None:
    """Of the latest run that a call with these choices made. None if that is already published."""
    own = [
        run
        for run in runs
        if run.row_limit == limit and is_system(described_section(run, suite), provider, options)
    ]
    return next(judgements(scores, own[-1:], earlier, suite), None)


def admitted(
    scores: Scores, runs: Sequence[Run], earlier: Sequence[Snapshot], suites: Mapping[str, Suite]
) -> list[Run]:
    """A failed check stops one publication. The run stays in the lake, so each later one must leave it out."""
    found = [each for suite in suites.values() for each in judgements(scores, runs, earlier, suite)]
    for each in found:
        (log.info if each.passes else log.warning)("%s", each.explanation)
    held = {each.run.run_id for each in found if not each.passes}
    return [run for run in runs if run.run_id not in held]


def _baseline(section: Section, published: Sequence[Section]) -> Section | None:
    """What stands in the run's place. A suite's new default provider answers to the one before it."""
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


def _judge(scores: Scores, gate: Gate, baseline: Section | None, run: Run) -> Judgement:
    try:
        passes, lines = _findings(scores, gate, baseline, run)
    except InputError as refusal:
        return Judgement(run, False, f"Run {run.run_id} can't be shown to be no worse. {refusal} {_OVERRIDE}")
    return Judgement(run, passes, " ".join(lines if passes else [*lines, _OVERRIDE]))


def _findings(scores: Scores, gate: Gate, baseline: Section | None, run: Run) -> tuple[bool, list[str]]:
    """Whether the run passes, and the sentences that say why."""
    stored = baseline and next((each for each in scores.lake.runs() if is_run_of(baseline, each)), None)
    if baseline and stored:
        compared, (first, second) = as_compared(scores, [stored, run], False, (), run.group)
        comparison = Comparison(compared, first, second, gate)
        opening = (
            f"Run {run.run_id} against the published run {baseline.run_id} of {baseline.measured_at[:10]}:"
        )
        return comparison.passed, [opening, *comparison.gate_lines()]
    judged = gate.limits(scores.project, scores.metrics(run))
    if baseline is None:
        lines = [
            f"Nothing is published on these examples to compare run {run.run_id} with.",
            *limit_lines(judged),
        ]
    else:
        verdicts = _verdicts_from_page(scores, gate, baseline, run)
        opening = f"Run {run.run_id} against the published run of {baseline.measured_at[:10]}:"
        lines = [opening, *verdict_lines(verdicts, gate, get_task(run.task)), *limit_lines(judged), _UNPAIRED]
        judged += verdicts
    return all(row["passes"] for row in judged), lines


def _verdicts_from_page(scores: Scores, gate: Gate, baseline: Section, run: Run) -> list[Row]:
    """Runs on the same examples rise and fall together, so a test that ignores that errs towards passing."""
    task = get_task(run.task)
    problems = scoring_differences(task, baseline.signature, run.signature)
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
    return gate.verdicts(scores.project, found, task.headline, lambda row: is_conclusive)
