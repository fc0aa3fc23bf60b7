"""Each metric's difference between two runs, with its interval and p-value."""

from collections.abc import Collection
from fnmatch import fnmatchcase

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.warehouse.comparing.comparability import require_comparable, unshared_metrics
from evallake.warehouse.comparing.level import ALPHA, set_level
from evallake.warehouse.database import fetch, open_database
from evallake.warehouse.lake.records import Run
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.scoring.project import CompiledProject
from evallake.warehouse.scoring.resampling import RESAMPLES, Resampler
from evallake.warehouse.scoring.scorable import bucket_count
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task

_ALLOWED_RESAMPLES = range(200, 100_001)


def differences(
    scores: Scores,
    baseline: Run,
    candidate: Run,
    *,
    sliced: bool = True,
    resamples: int = RESAMPLES,
    alpha: float = ALPHA,
) -> pa.Table:
    """One row per slice and metric other than a count. Without `sliced`, only the whole run's, which is faster.

    The columns are `slice_by`, `slice`, `metric`, `kind`, `n`, `baseline`, `candidate`, `delta`, `ci_low`,
    `ci_high` (at the level `alpha`), `p_value`, `test`, which is "paired", "unpaired", or null where none is valid,
    `standard_error` and `units`.
    Raises InputError if the runs differ in their data or scoring settings.
    """
    if resamples not in _ALLOWED_RESAMPLES:
        raise InputError(f"resamples must be from {_ALLOWED_RESAMPLES[0]} to {_ALLOWED_RESAMPLES[-1]:,}.")
    runs, task = (baseline, candidate), get_task(baseline.task)
    require_comparable(scores.lake, *runs)
    unshared = unshared_metrics(baseline, candidate)
    metrics = [_comparable_metrics(scores.metrics(run), unshared, sliced) for run in runs]
    buckets = None if baseline.is_throughput else bucket_count(task, baseline.example_count)
    if not buckets:
        return unpaired_differences(scores.project, metrics[0], metrics[1], alpha)
    totals = [scores.read(run, "bucket_totals") for run in runs]
    project = scores.project.with_repeats(task.scorer) if baseline.repeats > 1 else scores.project
    if not sliced:
        found = _paired(project, task, buckets, resamples, alpha, metrics, [_whole_run(t) for t in totals])
        # A figure of the whole run may be made of its slices' figures, and then needs their totals after all.
        if not any(_lacks_paired_test(row, task) for row in found.to_pylist()):
            return found
    return _paired(project, task, buckets, resamples, alpha, metrics, totals)


def unpaired_differences(
    project: CompiledProject, baseline: pa.Table, candidate: pa.Table, alpha: float
) -> pa.Table:
    """Return the differences from two tables of metrics alone, testing them as if the runs were independent."""
    with open_database() as database:
        database.execute("""
            create table figures (figure int, slice_by text, slice text, metric text, units double);
            create table baseline_replicates (figure int, resample int, value double);
            create table candidate_replicates as from baseline_replicates
        """)
        return _differences(database, project, [baseline, candidate], alpha)


def _paired(
    project: CompiledProject,
    task: Task,
    buckets: int,
    resamples: int,
    alpha: float,
    metrics: list[pa.Table],
    totals: list[pa.Table],
) -> pa.Table:
    with sharing_the_machine(), open_database(temp_directory="") as database:
        resampler = Resampler(database, project, task, buckets, resamples)
        for side, own_totals in zip(("baseline", "candidate"), totals, strict=True):
            database.register("own_totals", own_totals)
            database.execute("create or replace temp table bucket_totals as from own_totals")
            if side == "baseline":
                resampler.choose_figures(metrics[0])
            resampler.load()
            resampler.replicate(f"{side}_replicates")
        return _differences(database, project, metrics, alpha)


def _differences(
    database: duckdb.DuckDBPyConnection, project: CompiledProject, metrics: list[pa.Table], alpha: float
) -> pa.Table:
    set_level(database, alpha)
    database.register("baseline_metrics", metrics[0])
    database.register("candidate_metrics", metrics[1])
    database.execute(f"create temp table sides as {project.sql['comparing_figures']}")
    return fetch(database, project.sql["comparing_differences"])


def _whole_run(rows: pa.Table) -> pa.Table:
    return rows.filter(pc.equal(rows["slice_by"], "all"))


def _comparable_metrics(metrics: pa.Table, unshared: Collection[str], sliced: bool) -> pa.Table:
    names = metrics["metric"].unique().to_pylist()
    kept = [name for name in names if not any(fnmatchcase(name, pattern) for pattern in unshared)]
    metrics = metrics.filter(pc.is_in(metrics["metric"], pa.array(kept, pa.string())))
    return metrics if sliced else _whole_run(metrics)


def _lacks_paired_test(row: dict[str, object], task: Task) -> bool:
    is_exempt = row["kind"] in ("seconds", "usage") or task.why_not_resampled(str(row["metric"]))
    return row["delta"] is not None and row["test"] != "paired" and not is_exempt
