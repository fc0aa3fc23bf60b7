"""Comparing runs and gating on them: `evallake.compare`."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

from evallake.api import Location
from evallake.api.arguments import run_reference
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
    lake: Location = None,
) -> Comparison | Ranking:
    """Test the run `candidate` against the run `baseline` on the same examples, and return a `Comparison`.

        comparison = compare("main", "my-branch", tolerance=0.005)
        assert comparison.passed, comparison

    With `others`, it ranks all the runs, and returns a `Ranking`. Either has `passed`, which is false if a gated
    metric is significantly worse. The gate is set by:

    - `metrics`: the metrics to gate, in place of the task's headline.
    - `tolerance`: a loss to let pass, as 0.01, or as "5%" of the baseline.
    - `alpha`: the significance level of every test.
    - `by`: columns of the gold, each value of which is gated too.
    - `min`, `max`: the least score and the most error that the candidate may have, as in `min={"accuracy": 0.9}`
      or `max={"wer": 0.1}`.
    - `strict`: also fails if any example got worse.

    What is tested:

    - `group`: a column. Examples that share a value of it count as one.
    - `common`: only the examples that all the runs have.
    - `answered`: only the examples that the baseline has an answer for.
    - `resamples`: how many resamples the paired tests draw.
    """
    gate = Gate(
        metrics=metrics, tolerance=tolerance, alpha=alpha, by=by, min=min or {}, max=max or {}, strict=strict
    )
    if others and (answered or resamples != RESAMPLES):
        raise InputError("--answered and --resamples are for two runs, not for a ranking.")
    opened = Lake(lake)
    runs = [opened.find_run(run_reference(run)) for run in (baseline, candidate, *others)]
    scores, runs = as_compared(Scores(opened), runs, common, gate.by, group)
    # The results are lazy. Read them now, so that a wrong call raises here and not later.
    if others:
        ranking = Ranking(scores, runs, gate)
        _ = ranking.standings, ranking.comparisons[0].passed
        return ranking
    comparison = Comparison(scores, runs[0], runs[1], gate, resamples)
    if answered:
        comparison = comparison.where_answered()
    _ = comparison.passed
    return comparison
