"""Resamples a run's sums and scores each resample with the task's own metrics model."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.warehouse.database import fetch, literal
from evallake.warehouse.scoring.project import CompiledProject, scorer_models
from evallake.warehouse.scoring.scorable import METRIC_COLUMNS, Scorable
from evallake.warehouse.tasks.base import Task

# A model states a metric's interval as two more rows, whose names end so.
BOUNDS = ("_ci_low", "_ci_high")
RESAMPLES = 1000
# Gives a table of metrics the column in which those rows say why they are null.
NO_REASONS = pa.table({"no_interval": pa.array([], pa.string())})
# Limits on the rows of resampled sums: in all for one column of slices, and in memory at once.
_BUDGET = 250_000
_BATCH_ROWS = 300_000
# A column of slices with more sums than this gets only `_PROBES` resamples, which show what the classes don't affect.
MOST_CELLS = 25_000
_PROBES = 10
_MANY_CLASSES = 50
# What a metrics model may say about a figure for the sake of its interval. `metric_rows` explains them.
_HINTS = {
    "denominator": "double",
    "is_proportion": "boolean",
    "most_trials": "double",
    "noise": "double",
    "no_interval": "varchar",
}

# Stores some rows of a derived table, given the table's name and the rows.
TableSink = Callable[[str, pa.Table], object]


class ResamplingError(EvallakeError):
    """A metrics model failed on a resample, as it may on the logarithm of 0, though it scored the run."""


def interval_columns(model_sql: str) -> str:
    """Return SQL for a `_metrics` model's rows with every hint column, which is null where the model lacks it."""
    optional = ", ".join(f"null::{kind} as {name}" for name, kind in _HINTS.items())
    rows = f"from ({model_sql}\n) union all by name select {optional} where false"
    return f"select {METRIC_COLUMNS}, {', '.join(_HINTS)} from ({rows})"


def with_intervals(
    connection: duckdb.DuckDBPyConnection,
    project: CompiledProject,
    run: Scorable,
    is_clustered: bool,
    sums: pa.Table,
    get_metrics: Callable[[], pa.Table],
    store_rows: TableSink | None,
) -> pa.Table:
    """Return the metrics as the lake stores them, with the rows `<metric>_ci_low` and `<metric>_ci_high` added."""
    if not run.bucket_count or not sums.num_rows:
        return get_metrics().drop_columns(list(_HINTS))
    # A cursor has temporary tables and variables of its own.
    with connection.cursor() as database, ThreadPoolExecutor(1) as pool:
        # Each statement is planned on one core, which takes longer than running it.
        metrics = pool.submit(get_metrics)
        resampler = Resampler(database, project, run.task, run.bucket_count)
        resampler.set(is_clustered=is_clustered)
        database.register("run_sums", sums)
        resampler.build("bucket_totals", "resampling_totals")
        if store_rows:
            store_rows("bucket_totals", database.sql("from bucket_totals").to_arrow_table())
        resampler.load()
        estimates = metrics.result()
        if run.group and is_clustered:
            estimates = _without_intervals(estimates, run.task.resampled_in_groups)
        resampler.choose_figures(estimates)
        stored = estimates.drop_columns(list(_HINTS))
        try:
            resampler.replicate("replicates")
        except ResamplingError as error:
            log.warning("The run has no intervals. %s", error)
            return stored
        if store_rows:
            store_rows("replicates", fetch(database, project.sql["resampling_kept"]))
        intervals = fetch(database, project.sql["resampling_intervals"])
    return pa.concat_tables([stored, intervals], promote_options="default")


def _without_intervals(metrics: pa.Table, names: Sequence[str]) -> pa.Table:
    """Drop the rows in which the model states the intervals of these metrics."""
    bounds = pa.array([name + end for name in names for end in BOUNDS], pa.string())
    return metrics.filter(pc.invert(pc.is_in(metrics["metric"], bounds)))


class Resampler:
    """Resamples the table `bucket_totals`, and scores each resample.

    A bucket gets the same random draws in every run, so the resamples of two runs are paired.
    """

    def __init__(
        self,
        database: duckdb.DuckDBPyConnection,
        project: CompiledProject,
        task: Task,
        buckets: int,
        resamples: int = RESAMPLES,
    ) -> None:
        self.database, self.sql, self.task = database, project.sql, task
        self.resamples, budget = resamples, _BUDGET * resamples // RESAMPLES
        self.set(bucket_count=buckets, resamples=resamples, budget=budget)
        self.set(most_cells=MOST_CELLS, probes=_PROBES)

    def set(self, **variables: float) -> None:
        self.database.execute(";".join(f"set variable {name} = {value}" for name, value in variables.items()))

    def build(self, table: str, model: str) -> None:
        self.database.execute(f"create or replace temp table {table} as {self.sql[model]}")

    def load(self, totals: str = "from bucket_totals") -> None:
        """Choose the totals to resample, by a query."""
        self.database.execute(f"create or replace temp view resampled_totals as {totals}")
        self.build("cells", "resampling_cells")

    def choose_figures(self, metrics: pa.Table) -> None:
        """Create `figures`, the figures to resample: all but counts, exempt metrics and those that have an interval."""
        metrics = metrics.filter(pc.not_equal(metrics["kind"], "bootstrap"))
        names = set(metrics["metric"].unique().to_pylist())
        chosen = [
            name
            for name in names
            if not (name.endswith(BOUNDS) or name + BOUNDS[0] in names or self.task.why_not_resampled(name))
        ]
        ceilings = {name: self.task.ceiling(name) for name in chosen}
        self.database.register("estimates", metrics)
        self.build("units", "resampling_units")
        self.database.execute(f"""
            create or replace temp table figures as
            select
                estimates.*,
                row_number() over ()::integer as figure,
                ({literal(ceilings)}::map(varchar, double))[metric] as most,
                -- Common classes, and slices that a model makes up, draw on the whole run.
                coalesce(units.units, whole.units) as units,
                whole.is_clustered
            from estimates
            left join units using (slice_by, slice)
            cross join (select units, is_clustered from units where slice_by = 'all') as whole
            where kind != 'count' and metric in (select unnest({literal(chosen)}::varchar[]))
        """)

    def replicate(self, table: str) -> None:
        """Fill `table` with each figure's value in each resample of the loaded totals.

        Statistics with many classes use up the budget of rows, which leaves fewer resamples. They are then left
        out, and if that isn't enough, merged into one class. A figure that this doesn't change gets the rest of its
        resamples that way.
        """
        self._replicate(table)
        if self._count(f"cells where resamples < {self.resamples}"):
            self.set(most_classes=1 if self._count(f"cells where resamples = {_PROBES}") else _MANY_CLASSES)
            self.build("crowded", "resampling_crowded")
            if self._count("crowded"):
                self._extend(table, "from bucket_totals anti join crowded using (statistic)")
                if self._headline_lacks_resamples(table):
                    self._extend(table, self.sql["resampling_merged"])

    def _count(self, rows: str) -> int:
        return int(self.database.sql(f"select count(*) from {rows}").fetchall()[0][0])

    def _headline_lacks_resamples(self, table: str) -> bool:
        """Whether the headline has under half the resamples in the whole run, or only the probes in some slice."""
        short = f"""(
            select slice_by from {table} inner join figures using (figure)
            where metric = {literal(self.task.headline)}
            group by slice_by, slice
            having max(resample) < if(slice_by = 'all', {self.resamples // 2}, {_PROBES})
        )"""
        return self._count(short) > 0

    def _extend(self, table: str, totals: str) -> None:
        """Add the resamples of simplified `totals` to `table`, for the figures that simplifying doesn't change."""
        self.load(totals)
        self.database.execute(f"delete from cells where resamples = {_PROBES}")
        self._replicate("simplified")
        self.database.execute(f"create or replace temp view drawn as from {table}")
        self.database.execute(f"insert into {table} {self.sql['resampling_extension']}")

    def _replicate(self, table: str) -> None:
        _, sums, metrics = scorer_models(self.task.scorer)
        self.database.execute(
            f"create or replace temp table {table} (figure integer, resample integer, value double)"
        )
        for first, end in self._batches():
            self.set(first_resample=first, end_resample=end)
            self.build(sums, "resampling_sums")
            try:
                self.database.execute(f"""
                    insert into {table}
                    select figure, scored.run_id, scored.value
                    from ({self.sql[metrics]}\n) as scored inner join figures using (slice_by, slice, metric)
                    where isfinite(scored.value)
                """)
            except duckdb.Error as error:
                raise ResamplingError(f"The model {metrics} fails on a resample of it: {error}") from error

    def _batches(self) -> Iterator[tuple[int, int]]:
        """Yield ranges of resamples that fit in memory. A cell is in all of a range or none of it."""
        cells = dict(self.database.sql("select resamples, count(*) from cells group by all").fetchall())
        first = 0
        for limit in sorted(cells):
            size = max(1, _BATCH_ROWS // sum(count for most, count in cells.items() if most >= limit))
            yield from ((start, min(start + size, limit)) for start in range(first, limit, size))
            first = limit
