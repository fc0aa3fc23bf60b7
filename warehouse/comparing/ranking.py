"""What `compare` returns for more than two runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.warehouse.comparing.blocks import Block, Table, as_markdown, as_text, number, p_value
from evallake.warehouse.comparing.comparability import require_comparable, unshared_metrics
from evallake.warehouse.comparing.comparison import Comparison
from evallake.warehouse.comparing.gate import Gate, Row
from evallake.warehouse.comparing.level import set_level
from evallake.warehouse.comparing.verdicts import gate_lines
from evallake.warehouse.comparing.wording import describe_examples, describe_run
from evallake.warehouse.database import fetch
from evallake.warehouse.lake.records import Run
from evallake.warehouse.report import amount, headline_of, without_call_times
from evallake.warehouse.scoring.relations import INTERNAL, connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task
from evallake.warehouse.terminal import printable

KEYS = (
    "metric",
    "rank",
    "name",
    "run_id",
    "value",
    "ci_low",
    "ci_high",
    "verdict",
    "p_value",
    "p_value_above",
)
# The usage metrics that are shown beside the runs' quality.
_USAGE = ("cost", "prompt_tokens", "completion_tokens")


@dataclass(frozen=True)
class Ranking:
    """The ranking of several runs.

    Iterating gives the rows of `compare --json`: those of `standings` for these runs.
    """

    scores: Scores
    runs: Sequence[Run]
    gate: Gate

    @cached_property
    def standings(self) -> list[Row]:
        first, *others = self.runs
        if len({run.run_id for run in self.runs}) < len(self.runs):
            raise InputError("A run is given twice. Each has one place in a ranking.")
        for run in others:
            require_comparable(self.scores.lake, first, run)
        with connect_to(self.scores, self.runs) as database:
            set_level(database, self.gate.alpha)
            database.execute(f"""
                use {INTERNAL};
                create or replace view leaderboards as select '' as leaderboard, run_id from runs
            """)
            found = without_call_times(fetch(database, "from standings"), but=self.gate.metrics)
        unshared = [each for run in others for each in unshared_metrics(first, run)]
        rows = [
            row
            for row in found.select(KEYS).to_pylist()
            if not any(fnmatchcase(row["metric"], pattern) for pattern in unshared)
        ]
        known = {row["metric"] for row in rows}
        for name in self.gate.metrics:
            if name not in known:
                raise unknown_name("metric", name, known)
        return rows

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each later run against the first. They share the gate's level, by Bonferroni's correction."""
        first, *others = self.runs
        gate = replace(self.gate, alpha=self.gate.alpha / len(others))
        return [Comparison(self.scores, first, run, gate) for run in others]

    @property
    def passed(self) -> bool:
        return all(comparison.passed for comparison in self.comparisons)

    def gate_lines(self, hides_classes: bool = False) -> list[str]:
        return [
            f"{each.candidate.name} against {each.baseline.name}: {line}"
            for each in self.comparisons
            for line in gate_lines(each, hides_classes)
        ]

    def to_list(self) -> list[Row]:
        return self.standings

    def __iter__(self) -> Iterator[Row]:
        return iter(self.standings)

    def __len__(self) -> int:
        return len(self.standings)

    def __getitem__(self, metric: str) -> list[Row]:
        """A metric's rows, the best first."""
        if rows := [row for row in self.standings if row["metric"] == metric]:
            return rows
        raise KeyError(metric)

    def __repr__(self) -> str:
        return f"Ranking({', '.join(repr(run.run_id) for run in self.runs)})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def __str__(self) -> str:
        return as_text(self._blocks(is_public=False))

    def to_markdown(self) -> str:
        title = f"{len(self.runs)} runs ranked" if self.passed else "the gate fails"
        return as_markdown(title, self._blocks(is_public=True))

    def _blocks(self, is_public: bool) -> Iterator[Block]:
        first = self.runs[0]
        yield [describe_examples(first), *map(describe_run, self.runs)]
        for metric in self.gate.metrics or [headline_of(first)]:
            headings = ["rank", "run", metric, "95% interval", "p, against best", "p, against above", ""]
            yield Table(headings, [_cells(row) for row in self[metric]], text_columns=2)
        yield from self._usage_table()
        pairs = len(self.runs) * (len(self.runs) - 1) // 2
        yield [
            f"The level is {self.gate.alpha:g}, after Holm's correction for the {pairs:,} pairs of runs.",
            f"The gate tests each run against {first.name} at {self.comparisons[0].gate.alpha:.2g}.",
        ]
        yield self.gate_lines(hides_classes=is_public and get_task(first.task).layout.class_heading is None)

    def _usage_table(self) -> Iterator[Table]:
        """Yield a table of each run's cost and tokens, if any run has them."""
        used = {(row["run_id"], row["metric"]): row["value"] for row in self if row["metric"] in _USAGE}
        if used:
            rows = [
                [printable(run.name), *(amount(name, used.get((run.run_id, name))) for name in _USAGE)]
                for run in self.runs
            ]
            yield Table(["run", *_USAGE], rows)


def _cells(row: Row) -> list[str]:
    interval = "n/a" if row["ci_low"] is None else f"[{number(row['ci_low'])}, {number(row['ci_high'])}]"
    tests = ["" if row["rank"] == 1 else p_value(row[name]) for name in ("p_value", "p_value_above")]
    return [
        str(row["rank"] or ""),
        printable(row["name"]),
        amount(row["metric"], row["value"]) if row["metric"] in _USAGE else number(row["value"]),
        interval,
        *tests,
        row["verdict"],
    ]
