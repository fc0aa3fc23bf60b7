"""The regression gate: which figures may not get worse, and by how much."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError, unknown_name
from evallake.warehouse.comparing.bounds import check_bound
from evallake.warehouse.comparing.level import ALPHA, critical_value, set_level
from evallake.warehouse.database import fetch, literal, open_database
from evallake.warehouse.scoring.project import CompiledProject
from evallake.warehouse.tasks.base import Task

Row = dict[str, Any]
# The metrics to test in place of the headline in slices that lack it, such as classes.
HEADLINE_FALLBACKS = ("f1", "p50_seconds", "items_per_second")
# If the baseline lacks answers for a larger share of the examples, every verdict is inconclusive.
MOST_UNANSWERED = 0.05


@dataclass(frozen=True, kw_only=True)
class Gate:
    """The settings of the gate.

    A figure fails if it is undefined, or significantly worse by more than the tolerance.
    """

    # Default: the task's headline.
    metrics: Sequence[str] = ()
    # In the metric's own unit, or with "%" as a share of the baseline's value.
    tolerance: float | str = 0.0
    # The level for two-sided p-values, after Holm's correction for all the figures that are tested.
    alpha: float = ALPHA
    # Each slice of these columns is tested too.
    by: Sequence[str] = ()
    # A metric's name, to the least or the most that the candidate may have of it.
    min: Mapping[str, float] = field(default_factory=dict)
    max: Mapping[str, float] = field(default_factory=dict)
    # Whether one broken example fails.
    strict: bool = False

    def __post_init__(self) -> None:
        for name in ("metrics", "by"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        for side in ("min", "max"):
            bounds = {name: _bound(side, name, given) for name, given in getattr(self, side).items()}
            object.__setattr__(self, side, bounds)
        if not 0 <= self.allowed_loss < math.inf:
            raise InputError(
                f'The tolerance "{self.tolerance}" must be a number from 0 up, such as 0.01, or a share of '
                "the baseline, such as 5%."
            )
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must be between 0 and 1, and is {self.alpha}.")

    @property
    def is_relative(self) -> bool:
        return str(self.tolerance).strip().endswith("%")

    @property
    def allowed_loss(self) -> float:
        try:
            return float(str(self.tolerance).strip().removesuffix("%")) / (100 if self.is_relative else 1)
        except ValueError:
            return math.nan

    def verdicts(
        self,
        project: CompiledProject,
        differences: pa.Table,
        headline: str,
        is_conclusive: Callable[[Row], bool] = lambda row: True,
    ) -> list[Row]:
        """The tested rows of `differences`, with the columns of `comparing_verdicts`.

        A row that isn't conclusive can't pass.
        """
        differences = in_slices(differences, self.by)
        metrics_by_column = self._gated_metrics(differences, headline)
        self._check_tolerance(differences, metrics_by_column["all"])
        with open_database() as database:
            database.register("differences", differences)
            gated = database.sql(f"""
                from differences
                where list_contains(({literal(metrics_by_column)})[slice_by], metric)
                    -- A class that the gold lacks is only a wrong answer, which the other figures count.
                    and not (slice_by = 'class' and n = 0)
                    -- A metric doesn't apply to a slice on which neither run has it.
                    and (coalesce(baseline, candidate) is not null or slice_by = 'all' or not exists (
                        from differences as other where other.metric = differences.metric and other.delta is not null
                    ))
            """).to_arrow_table()
            conclusive = pa.array(map(is_conclusive, gated.to_pylist()), pa.bool_())
            database.register("gated", gated.append_column("is_conclusive", conclusive))
            tests = len(gated["p_value"].drop_null()) or 1
            set_level(database, self.alpha)
            database.execute(f"""
                set variable tolerance = {self.allowed_loss}::double;
                set variable is_relative = {self.is_relative};
                set variable z_corrected = {critical_value(self.alpha / tests)}::double
            """)
            rows: list[Row] = fetch(database, project.sql["comparing_verdicts"]).to_pylist()
        return rows

    def limits(self, project: CompiledProject, task: Task, metrics: pa.Table) -> list[Row]:
        """A row of `comparing_limits` for each of `min` and `max`, given the candidate's metrics."""
        limits: list[Row] = [
            {"metric": name, "side": side, "bound": bound}
            for side, bounds in (("min", self.min), ("max", self.max))
            for name, bound in bounds.items()
        ]
        if not limits:
            return []
        whole_run = metrics.filter((pc.field("slice_by") == "all") & (pc.field("kind") != "bootstrap"))
        figures = {row["metric"]: row for row in whole_run.to_pylist()}
        for limit in limits:
            if limit["metric"] not in figures:
                raise unknown_name("metric", limit["metric"], figures)
            check_bound(task, figures[limit["metric"]], limit["side"], limit["bound"])
        with open_database() as database:
            database.register("limits", pa.Table.from_pylist(limits))
            database.register("candidate_metrics", whole_run)
            rows: list[Row] = fetch(database, project.sql["comparing_limits"]).to_pylist()
        return rows

    def _check_tolerance(self, differences: pa.Table, metrics: Sequence[str]) -> None:
        """Refuse a tolerance of 1 or more for a score from 0 to 1. It was meant in points, and would pass any loss."""
        if self.allowed_loss < 1:
            return
        scores = differences.filter((pc.field("slice_by") == "all") & (pc.field("kind") == "score"))
        for row in scores.to_pylist():
            if row["metric"] in metrics and 0 < (row["baseline"] or 0) <= 1:
                raise InputError(
                    f"The tolerance {self.tolerance} allows any {row['metric']}. One point is 0.01."
                )

    def _gated_metrics(self, differences: pa.Table, headline: str) -> dict[str, list[str]]:
        """Return the metrics that the gate tests, for "all" and for each column of `by`. Refuse a column with none."""
        named, known = list(self.metrics or [headline]), set(differences["metric"].to_pylist())
        for name in named:
            if name not in known:
                raise unknown_name("metric", name, known)
        metrics_by_column = {"all": named}
        for column in self.by:
            present = metrics_by(differences, column)
            wanted = named if self.metrics else [headline, *HEADLINE_FALLBACKS]
            if not (found := [name for name in wanted if name in present]):
                raise InputError(
                    f"The slices of {column} have no {' or '.join(named)}. "
                    f"Add one of their metrics to the gate: {', '.join(sorted(present))}."
                )
            metrics_by_column[column] = found if self.metrics else found[:1]
        return metrics_by_column


def _bound(side: str, metric: str, given: Any) -> float:
    try:
        bound = float(given)
    except (TypeError, ValueError):
        bound = math.nan
    if not math.isfinite(bound):
        raise InputError(f'The {side} of {metric} must be a number, such as 0.9, and is "{given}".')
    return bound


def figure_key(row: Row) -> tuple[str, str, str]:
    return row["slice_by"], row["slice"], row["metric"]


def metrics_by(differences: pa.Table, column: str) -> list[str]:
    return list(differences["metric"].filter(pc.equal(differences["slice_by"], column)).unique().to_pylist())


def in_slices(differences: pa.Table, by: Sequence[str]) -> pa.Table:
    """The whole run's rows, and those of the slices of the columns in `by`."""
    shared = set(differences["slice_by"].unique().to_pylist())
    for name in by:
        if name not in shared:
            raise unknown_name("column that both runs were sliced by:", name, shared - {"all"})
    return differences.filter(pc.is_in(differences["slice_by"], pa.array(["all", *by])))
