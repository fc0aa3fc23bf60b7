"""`evallake.compare`."""

import os
from collections.abc import Sequence

from evallake.api.reporting import run_reference
from evallake.warehouse.comparing.comparison import Comparison
from evallake.warehouse.comparing.gate import Gate
from evallake.warehouse.comparing.variants import as_compared
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
from evallake.warehouse.scoring.resampling import RESAMPLES
from evallake.warehouse.scoring.scores import Scores


def compare(
    baseline: str | Report,
    candidate: str | Report,
    *,
    metrics: str | Sequence[str] = (),
    tolerance: float | str = 0.0,
    alpha: float = 0.05,
    by: str | Sequence[str] = (),
    common: bool = False,
    resamples: int = RESAMPLES,
    lake: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Compare two runs on the same examples. Each is a run id, a name given to `save`, or that call's report.

        comparison = compare("main", "my-branch", tolerance=0.005)
        assert comparison.passed, comparison

    `metrics`, `tolerance`, `alpha` and `by` are those of the `Gate` that `passed` applies. With `common`,
    runs on different examples are compared on those that they share.
    """
    gate, opened = Gate(metrics=metrics, tolerance=tolerance, alpha=alpha, by=by), Lake(lake)
    runs = [opened.find_run(run_reference(run)) for run in (baseline, candidate)]
    scores, (first, second) = as_compared(Scores(opened), runs, common, gate.by)
    comparison = Comparison(scores, first, second, gate, resamples)
    # A wrong call must raise here, not when the result is first read.
    _ = comparison.verdicts
    return comparison
