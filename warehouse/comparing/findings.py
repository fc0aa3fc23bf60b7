"""What `compare` found, as data. `wording` turns it into text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.warehouse.comparing.changes import changed_examples, changed_slices, paired_examples, unanswered
from evallake.warehouse.comparing.differences import differences
from evallake.warehouse.comparing.gate import MOST_UNANSWERED, Gate, Row, figure_key, in_slices
from evallake.warehouse.comparing.variants import without_examples
from evallake.warehouse.lake.records import Run
from evallake.warehouse.report import headline_of, without_call_times
from evallake.warehouse.scoring.resampling import RESAMPLES
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task

KEYS = ("metric", "baseline", "candidate", "delta", "ci_low", "ci_high", "p_value")


@dataclass(frozen=True)
class Findings:
    """The comparison of two runs. Iterating gives the rows of `compare --json`. Each part is computed on first use."""

    scores: Scores
    baseline: Run
    candidate: Run
    gate: Gate
    resamples: int = RESAMPLES

    @property
    def headline(self) -> str:
        return headline_of(self.baseline)

    @property
    def example_metric(self) -> str:
        """The name of the metric that one example is scored by. A corrected headline exists only for a whole run."""
        task = get_task(self.baseline.task)
        return task.example_metric or task.headline

    @cached_property
    def slices(self) -> pa.Table:
        """Every metric of every slice and class that the runs share, and of the whole run."""
        return self._differences(sliced=True)

    @cached_property
    def figures(self) -> pa.Table:
        """The whole run's metrics, and those of the slices that the gate names."""
        found = in_slices(self.slices, self.gate.by) if self.gate.by else self._differences(sliced=False)
        return without_call_times(found, but=self.gate.metrics)

    def _differences(self, sliced: bool) -> pa.Table:
        runs = self.baseline, self.candidate
        return differences(self.scores, *runs, sliced=sliced, resamples=self.resamples, alpha=self.gate.alpha)

    @cached_property
    def verdicts(self) -> list[Row]:
        """A row for each figure that may not get worse."""
        return self.gate.verdicts(self.scores.project, self.figures, self.headline, self._conclusiveness())

    @cached_property
    def limits(self) -> list[Row]:
        """A row for each of the gate's `min` and `max`."""
        task = get_task(self.candidate.task)
        return self.gate.limits(self.scores.project, task, self.scores.metrics(self.candidate))

    @cached_property
    def passed(self) -> bool:
        holds = all(row["passes"] for row in [*self.verdicts, *self.limits])
        if self.gate.strict and not self._paired:
            raise InputError(
                "These runs' examples have no scores of their own, so --strict can't tell a broken one."
            )
        return holds and not (self.gate.strict and self.broken)

    @cached_property
    def unanswered(self) -> tuple[list[str], float]:
        """The ids of the examples that only the candidate has an answer for, and their share of all."""
        return unanswered(self.scores, self.baseline, self.candidate)

    def where_answered(self) -> Self:
        """Return the same comparison without the examples that only the candidate answered."""
        if not (ids := self.unanswered[0]):
            return self
        scores, (baseline, candidate) = without_examples(self.scores, (self.baseline, self.candidate), ids)
        return replace(self, scores=scores, baseline=baseline, candidate=candidate)

    def _conclusiveness(self) -> Callable[[Row], bool]:
        """Return a test of whether a figure's verdict can be trusted, given the baseline's missing answers.

        Few may be missing, and the figure must also pass on the examples that the baseline answered.
        """
        ids, share = self.unanswered
        if not ids or share > MOST_UNANSWERED:
            return lambda row: not ids
        passing = {figure_key(row) for row in self.where_answered().verdicts if row["passes"]}
        return lambda row: figure_key(row) in passing

    @cached_property
    def _paired(self) -> pa.Table | None:
        """Each example's headline in both runs. None for runs that only time, or whose scores are only ranked."""
        kinds = {row["metric"]: row["kind"] for row in self.figures.to_pylist()}
        if self.baseline.is_throughput or kinds.get(self.headline) == "seconds":
            return None
        paired = paired_examples(self.scores, self.baseline, self.candidate)
        return paired if paired.num_rows or not get_task(self.baseline.task).example_metric else None

    @cached_property
    def changes(self) -> pa.Table | None:
        """The examples whose headline differs, the largest change first. None for runs that only time."""
        return None if self._paired is None else changed_examples(self.scores, self._paired)

    @cached_property
    def changed_slices(self) -> list[Row]:
        """The slices of the gold's columns, classes and input lengths that changed. Losses come first."""
        if not self.changes:
            return []
        found = changed_slices(self.scores, self.baseline, self.candidate, self._paired, self.gate.alpha)
        return list(found.to_pylist())

    @property
    def fixed(self) -> list[str]:
        """The ids of the examples that the candidate scores better on."""
        return self._ids("fixed")

    @property
    def broken(self) -> list[str]:
        return self._ids("broken")

    def _ids(self, change: str) -> list[str]:
        if self.changes is None:
            return []
        return list(self.changes["example_id"].filter(pc.equal(self.changes["change"], change)).to_pylist())

    def to_list(self) -> list[Row]:
        keys: Sequence[str] = ("slice_by", "slice", *KEYS) if self.gate.by else KEYS
        return list(self.figures.select(keys).to_pylist())

    def __iter__(self) -> Iterator[Row]:
        return iter(self.to_list())

    def __len__(self) -> int:
        return int(self.figures.num_rows)

    def __getitem__(self, key: int | str) -> Row:
        """A row by its place, or the whole run's row for a metric."""
        rows = self.to_list()
        return rows[key] if isinstance(key, int) else {row["metric"]: row for row in reversed(rows)}[key]
