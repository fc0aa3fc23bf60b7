"""`evallake.compare`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, overload

from evallake.api.reporting import run_reference
from evallake.ingest.errors import InputError
from evallake.warehouse.comparing.comparison import Comparison
from evallake.warehouse.comparing.gate import Gate
from evallake.warehouse.comparing.level import ALPHA
from evallake.warehouse.comparing.ranking import Ranking
from evallake.warehouse.comparing.variants import as_compared
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
from evallake.warehouse.scoring.resampling import RESAMPLES
from evallake.warehouse.scoring.scores import Scores


@overload
def compare(baseline: str | Report, candidate: str | Report, **options: Any) -> Comparison: ...
@overload
def compare(
    baseline: str | Report, candidate: str | Report, /, *others: str | Report, **options: Any
) -> Comparison | Ranking: ...
def compare(  # type: ignore[misc]  # The overloads don't repeat the keywords.
    baseline: str | Report,
    candidate: str | Report,
    *others: str | Report,
    metrics: str | Sequence[str] = (),
    tolerance: float | str = 0.0,
    alpha: float = ALPHA,
    by: str | Sequence[str] = (),
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    strict: bool = False,
    group: str | None = None,
    common: bool = False,
    answered: bool = False,
    resamples: int = RESAMPLES,
    lake: str | os.PathLike[str] | None = None,
) -> Comparison | Ranking:
    """Compare two runs on the same examples, or rank more. Each is a run id, a name given to `save`, or its report.

        comparison = compare("main", "my-branch", tolerance=0.005)
        assert comparison.passed, comparison

    The arguments from `metrics` to `strict` are those of the `Gate` that `passed` applies. Examples with one value
    of the column `group` count as one. With `common`, runs on different examples are compared on those that they
    share, and with `answered`, on those that the baseline has an answer for.
    """
    gate = Gate(
        metrics=metrics, tolerance=tolerance, alpha=alpha, by=by, min=min or {}, max=max or {}, strict=strict
    )
    if others and (answered or resamples != RESAMPLES):
        raise InputError("--answered and --resamples are for two runs, not for a ranking.")
    opened = Lake(lake)
    runs = [opened.find_run(run_reference(run)) for run in (baseline, candidate, *others)]
    scores, runs = as_compared(Scores(opened), runs, common, gate.by, group)
    # A wrong call must raise here, not when the result is first read.
    if others:
        ranking = Ranking(scores, runs, gate)
        _ = ranking.standings, ranking.comparisons[0].passed
        return ranking
    comparison = Comparison(scores, runs[0], runs[1], gate, resamples)
    if answered:
        comparison = comparison.where_answered()
    _ = comparison.passed
    return comparison
