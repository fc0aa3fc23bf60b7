"""What `compare` found, for programs. `wording` arranges it for people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from evallake.warehouse.comparing.changes import changed_examples
from evallake.warehouse.comparing.differences import differences
from evallake.warehouse.comparing.gate import Gate, Row, in_slices
from evallake.warehouse.lake.records import Run
from evallake.warehouse.report import headline_of, without_call_times
from evallake.warehouse.scoring.resampling import RESAMPLES
from evallake.warehouse.scoring.scores import Scores

KEYS = ("metric", "baseline", "candidate", "delta", "ci_low", "ci_high", "p_value")


@dataclass(frozen=True)
class Findings:
    """Iterating over it gives the rows of `compare --json`. Each part is computed when it is first read."""

    scores: Scores
    baseline: Run
    candidate: Run
    gate: Gate
    resamples: int = RESAMPLES

    @property
    def headline(self) -> str:
        return headline_of(self.baseline)

    @cached_property
    def slices(self) -> pa.Table:
        """Every metric of every slice and class that the runs share, and of the whole run."""
        return differences(self.scores, self.baseline, self.candidate, resamples=self.resamples)

    @cached_property
    def figures(self) -> pa.Table:
        """The whole run's metrics, and those of the slices that the gate names."""
        if self.gate.by:
            found = in_slices(self.slices, self.gate.by)
        else:
            found = differences(
                self.scores, self.baseline, self.candidate, sliced=False, resamples=self.resamples
            )
        return without_call_times(found, but=self.gate.metrics)

    @cached_property
    def verdicts(self) -> list[Row]:
        return self.gate.verdicts(self.scores.project, self.figures, self.headline)

    @property
    def passed(self) -> bool:
        return all(row["passes"] for row in self.verdicts)

    @cached_property
    def changes(self) -> pa.Table | None:
        """The examples whose headline differs, the largest change first. None for runs that only time."""
        kinds = {row["metric"]: row["kind"] for row in self.figures.to_pylist()}
        if self.baseline.is_throughput or kinds.get(self.headline) == "seconds":
            return None
        return changed_examples(self.scores, self.baseline, self.candidate)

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
