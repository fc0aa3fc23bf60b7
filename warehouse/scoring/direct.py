"""Scores a run with the SQL that dbt compiled, importing neither dbt nor Dagster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.parallel import threaded_map, usable_cores
from evallake.warehouse.database import fetch, open_database
from evallake.warehouse.lake.rows import as_stored, with_column
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.scoring.outcomes import define_outcomes
from evallake.warehouse.scoring.own_metrics import error_in_own_model
from evallake.warehouse.scoring.project import (
    REPEATS,
    TIMING_MODEL,
    CompiledProject,
    point_models,
    scorer_models,
)
from evallake.warehouse.scoring.resampling import NO_REASONS, TableSink, interval_columns, with_intervals
from evallake.warehouse.scoring.scorable import (
    METRIC_COLUMNS,
    Scorable,
    observations,
    predictions_sql,
    with_slice_groups,
)
from evallake.warehouse.scoring.units import Clustering
from evallake.warehouse.tasks.base import Task

_COUNTED_IN_MEMORY = 5_000_000
_POINTS = "points"

# What `sum_chunk` returns.
Summed = tuple[pa.Table, pa.Table, dict[str, pa.Table]]
# Applies `sum_chunk` to each chunk in turn, somewhere other than in this process.
Summing = Callable[[CompiledProject, Scorable, bool, Iterable[pa.Table]], Iterator[Summed]]


def score(
    project: CompiledProject,
    run: Scorable,
    store_rows: TableSink | None = None,
    advance: Callable[[int], object] = lambda done: None,
    summing: Summing | None = None,
) -> pa.Table:
    """Return the run's metrics.

    Statistics add up, so chunks are summed separately and the metrics read all the sums.
    """
    _, sums_model, metrics_model = scorer_models(run.task.scorer)
    project = project.with_repeats(run.task.scorer) if run.repeats > 1 else project
    with (
        failing_clearly(run.task.scorer),
        sharing_the_machine(),
        scoring_database() as database,
    ):
        sums, points, found, billed, clustering = [], [], [], [], Clustering(run.task, run.group)
        chunks = map(clustering.note, run.chunks()) if run.bucket_count else run.chunks()
        is_stored = store_rows is not None
        if summing:
            results = summing(project, run, is_stored, chunks)
        else:
            results = threaded_map(
                partial(sum_chunk, database, project, run, is_stored), chunks, usable_cores()
            )
        for chunk, chunk_sums, derived in results:
            sums.append(chunk_sums)
            points += [derived.pop(_POINTS)] if _POINTS in derived else []
            for name, rows in derived.items():
                assert store_rows
                store_rows(name, rows)
            if "usage" in chunk.column_names and chunk["usage"].null_count < chunk.num_rows:
                billed.append(chunk.select(["input_digest", "sample", "usage"]))
            advance(chunk.num_rows)
        if any(points):
            points_model, point_sums = point_models(run.task.scorer)
            database.register(points_model, pa.concat_tables(points))
            sums.append(fetch(database, project.sql[point_sums]))
        if sums:
            database.register(sums_model, summed := pa.concat_tables(sums, promote_options="default"))
            figures = partial(fetch, database, interval_columns(project.sql[metrics_model]))
            found.append(
                with_intervals(database, project, run, clustering.is_clustered, summed, figures, store_rows)
            )
        if run.timings is not None:
            database.register("samples", run.timings)
            database.execute(f"create temp view lake_timings as select *, {run.run_columns()} from samples")
            found.append(fetch(database, f"select {METRIC_COLUMNS} from ({project.sql[TIMING_MODEL]}\n)"))
        if billed:
            database.register("billed", pa.concat_tables(billed))
            database.execute(
                f"create temp view lake_predictions as select *, {run.run_columns()} from billed"
            )
            found.append(fetch(database, f"select {METRIC_COLUMNS} from ({project.sql['usage_metrics']}\n)"))
        return pa.concat_tables([*found, NO_REASONS], promote_options="default")


def scoring_database() -> duckdb.DuckDBPyConnection:
    return open_database(preserve_insertion_order=False, temp_directory="")


def score_outcomes(project: CompiledProject, run: Scorable) -> pa.Table:
    """Each row's `run_id`, `example_id` and `score`, as `outcomes` would have them."""
    found = []
    with (
        failing_clearly(run.task.scorer),
        sharing_the_machine(),
        open_database(temp_directory="") as database,
    ):
        for chunk in run.chunks():
            with database.cursor() as cursor:
                _define_source(cursor, run, chunk)
                define_outcomes(
                    cursor, project, run, chunk, _example_scores(cursor, project, run.task.scorer)
                )
                found.append(fetch(cursor, "select run_id, example_id, score from outcomes"))
    return pa.concat_tables(found)


def count_problems(project: CompiledProject, task: Task, rows: pa.Table) -> dict[str, int]:
    """Count the failures, missing predictions and the like in a run's rows, with the model `counts`."""
    absent = {"is_retry": "false", "sample": "0"}
    added = "".join(f", {value} as {name}" for name, value in absent.items() if name not in rows.column_names)
    # Spelling out long lists as JSON takes time. The model reads a gold only beside an input, and of a
    # prediction that isn't text, only whether it is there.
    if rows["input"].null_count == rows.num_rows:
        rows = with_column(rows, "gold", pa.nulls(rows.num_rows, pa.string()))
    if task.reader.prediction_type != pa.string():
        rows = with_column(rows, "prediction", pc.if_else(rows["prediction"].is_valid(), True, None))
    # Finding the duplicates takes about 45 bytes a row, so a very long run does it on disk.
    limit = {"memory_limit": "200MiB"} if rows.num_rows > _COUNTED_IN_MEMORY else {}
    with (
        TemporaryDirectory() as folder,
        open_database(":memory:", temp_directory=folder, **limit) as database,
    ):
        database.register("run_rows", rows)
        shards = f"(select '' as run_id, *{added} from run_rows)"
        database.execute(f"create temp view lake_predictions as {predictions_sql(task, shards)}")
        return {problem: count for _, problem, count in database.execute(project.sql["counts"]).fetchall()}


@contextmanager
def failing_clearly(scorer: str) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        ours = EvallakeError(f"The SQL of the {scorer} models failed: {error}")
        raise (error_in_own_model(scorer, str(error)) or ours) from error


def sum_chunk(
    database: duckdb.DuckDBPyConnection,
    project: CompiledProject,
    run: Scorable,
    is_stored: bool,
    chunk: pa.Table,
) -> Summed:
    """Return the chunk, its sums, and by name its points and, if `is_stored`, its rows of the derived tables."""
    task = run.task
    (statistics, sums, _), source = scorer_models(task.scorer), f"lake_{task.scorer}"
    with database.cursor() as cursor:
        observed = _define_source(cursor, run, chunk)
        if own := project.own.get(task.scorer):
            for model, file in own.statistics.items():
                _require_independent(cursor, source, project.sql[model], file)
        points = _points(cursor, project, task.scorer)
        if not is_stored and run.repeats == 1:
            sql = f"with {statistics} as ({project.sql[statistics]}\n) select * from ({project.sql[sums]}\n)"
            return chunk, fetch(cursor, sql), points
        derived = {"example_scores": _example_scores(cursor, project, task.scorer)}
        if (seen := observations(task, observed)) is not None:
            derived["observations"] = seen
        summed = fetch(cursor, project.sql[sums])
        if run.repeats > 1:
            define_outcomes(cursor, project, run, chunk, derived["example_scores"])
            summed = pa.concat_tables([summed, _sum_repeats(cursor, project, source)])
        return chunk, summed, points | derived if is_stored else points


def _points(cursor: duckdb.DuckDBPyConnection, project: CompiledProject, scorer: str) -> dict[str, pa.Table]:
    """Return the chunk's points, if the scorer has any. They are summed later, so the chunk's own sums get none."""
    points, point_sums = point_models(scorer)
    if points not in project.sql:
        return {}
    cursor.execute(f"create temp view {point_sums} as select null::varchar as run_id where false")
    return {_POINTS: fetch(cursor, project.sql[points])}


def _define_source(cursor: duckdb.DuckDBPyConnection, run: Scorable, chunk: pa.Table) -> pa.Table:
    """Make the chunk its scorer's source, and return it with its observations."""
    observed = run.task.observe(as_stored(run.task, chunk), run.options)
    cursor.register("chunk", grouped := with_slice_groups(observed))
    cursor.execute(f"create temp view lake_{run.task.scorer} as {run.source_sql(grouped, 'chunk')}")
    return observed


def _example_scores(cursor: duckdb.DuckDBPyConnection, project: CompiledProject, scorer: str) -> pa.Table:
    """Return the chunk's `example_scores`. This leaves the scorer's statistics as a table in the cursor."""
    statistics, _, _ = scorer_models(scorer)
    cursor.execute(f"create temp table {statistics} as {project.sql[statistics]}")
    cursor.execute(f"""
        create temp view scored_statistics as from {statistics};
        create temp view lake_predictions as from lake_{scorer}
    """)
    return cursor.sql(project.sql["example_scores"]).to_arrow_table()


def _sum_repeats(cursor: duckdb.DuckDBPyConnection, project: CompiledProject, source: str) -> pa.Table:
    statistics, sums, _ = scorer_models(REPEATS)
    cursor.execute(f"create temp view lake_{REPEATS} as from {source} where sample = 0")
    cursor.execute(f"create temp table {statistics} as {project.sql[statistics]}")
    return fetch(cursor, project.sql[sums])


def _require_independent(cursor: duckdb.DuckDBPyConnection, source: str, sql: str, file: str) -> None:
    """Refuse statistics that change when half the examples are gone: slices and resamples would be wrong."""

    def statistics(condition: str) -> str:
        return f"""(
            with {source} as (from temp.main.{source} where {condition})
            select example_index, class, statistic, round(sum(value), 9) as value from ({sql}\n) group by all
        )"""

    whole = statistics("true")
    # One example is alone, since two halves can happen to be alike.
    part = f"if(example_index = (select min(example_index) from temp.main.{source}), 2, example_index % 2)"
    halves = f"({' union all '.join(statistics(f'{part} = {number}') for number in range(3))})"
    differing = f"select min(statistic) from (({whole} except {halves}) union all ({halves} except {whole}))"
    if name := cursor.sql(differing).fetchall()[0][0]:
        raise InputError(
            f'{file}: an example\'s "{name.partition(".")[2]}" changes with the other examples, so its sums would be '
            "wrong for slices and intervals. Compute it from that example alone, with no window, rank or mean "
            "over others, and combine the sums in the _metrics model."
        )
