"""`warehouse.duckdb`: the lake's documented relations, in a file that is derived and replaced by rename."""

import os
from collections.abc import Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from evallake.ingest.digests import value_digest
from evallake.ingest.progress import log
from evallake.warehouse.database import literal, open_database
from evallake.warehouse.lake.atomic import atomic_file
from evallake.warehouse.lake.parse_verdicts import PARSE_VERDICTS
from evallake.warehouse.lake.records import JSON_FIELDS, RUNS, TIMINGS, Run
from evallake.warehouse.lake.scores import EXAMPLE_SCORES, METRICS, Scores
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.project import compiled_project

WAREHOUSE = "warehouse.duckdb"
_PREDICTIONS = pa.schema(
    [
        *((name, pa.string()) for name in ("run_id", "example_id")),
        ("example_index", pa.int64()),
        *((name, pa.string()) for name in ("input", "gold", "prediction", "failure", "error", "details")),
        ("slices", pa.map_(pa.string(), pa.string())),
    ]
)
_MOVED = "This lake was moved or copied, and its warehouse.duckdb points to the old place. Run `evallake sql \"select 1\"` on it once."  # noqa: E501  # fmt: skip


def connect(lake: Lake) -> duckdb.DuckDBPyConnection:
    """A connection to the lake as it is now. Holding it blocks nobody."""
    connection = open_database()
    if lake.exists() and os.access(lake.root, os.W_OK):
        refresh(lake)
        connection.execute(f"attach {literal(lake.root / WAREHOUSE)} as warehouse (read_only)")
        connection.execute("set search_path = 'memory.main,warehouse.main'")
    else:
        if not lake.exists():
            log.info("There is no lake at %s yet, so every relation is empty.", lake.root)
        _define(connection, Scores(lake, compiled_project()), _whole_runs(lake), guard="true")
    return connection


def refresh(lake: Lake) -> Scores:
    """Score what the current SQL hasn't, and rebuild `warehouse.duckdb` if anything it shows has changed."""
    scores = Scores(lake, compiled_project())
    # A run committed while we build would be missing from the file that we put in place, so look again.
    while _stamp_on_file(lake) != (stamp := _stamp(scores)):
        runs = _whole_runs(lake)
        scores.score_pending(runs)
        lake.create()
        with (
            atomic_file(lake.root / WAREHOUSE) as draft,
            open_database(str(draft), storage_compatibility_version="v1.2.0") as connection,
        ):
            _define(connection, scores, runs, guard=_location_guard(lake, draft))
            # With no stamp, the next call tries the postponed runs again.
            kept = literal(None if scores.postponed else stamp)
            connection.execute(
                f"create schema evallake; create table evallake.stamp as select {kept} as stamp"
            )
        if scores.postponed and stamp == _stamp(scores):
            break
    return scores


def _whole_runs(lake: Lake) -> list[Run]:
    runs = lake.runs()
    for run in runs:
        lake.require_files(run)
    return runs


def _stamp(scores: Scores) -> str:
    lake = scores.lake
    code = [
        path.stat().st_mtime_ns for path in (Path(__file__), *Path(__file__).parents[1].glob("tasks/*.py"))
    ]
    scored = [len(lake.names_in(f"scores/{digest}", "")) for digest in lake.names_in("scores", "")]
    return value_digest([str(lake.root), scores.project.digest, lake.run_ids(), scored, code])


def _stamp_on_file(lake: Lake) -> str | None:
    try:
        with open_database() as connection:
            connection.execute(f"attach {literal(lake.root / WAREHOUSE)} as warehouse (read_only)")
            return str(connection.sql("select stamp from warehouse.evallake.stamp").fetchall()[0][0])
    except duckdb.Error:
        # Missing, damaged or locked by a writer: in each case a new file takes its place.
        return None


def _location_guard(lake: Lake, draft: Path) -> str:
    """Views hold absolute paths. This makes them fail when the file is opened from anywhere else."""
    homes = literal([lake.root / WAREHOUSE, draft])
    at_home = f"(select count(*) from duckdb_databases() where list_contains({homes}, path)) > 0"
    return f"case when {at_home} then true else error({literal(_MOVED)}) end"


def _define(connection: duckdb.DuckDBPyConnection, scores: Scores, runs: Sequence[Run], guard: str) -> None:
    def files(paths: Sequence[str], options: str = "") -> str:
        # DuckDB reads each path as a glob.
        root = "".join(f"[{char}]" if char in "[*?" else char for char in str(scores.lake.root))
        return f"read_parquet({literal([f'{root}/{path}' for path in paths])}, hive_partitioning = false{options})"

    def union(schema: pa.Schema, queries: Sequence[str]) -> str:
        shape = connection.from_arrow(schema.empty_table())
        nothing = ", ".join(
            f'null::{kind} as "{name}"' for name, kind in zip(shape.columns, shape.types, strict=True)
        )
        return " union all by name ".join([f"select {nothing} where false", *queries])

    def of_runs(paths: Sequence[str], columns: str) -> list[str]:
        source = files(sorted(set(paths)), ", union_by_name = true, filename = true")
        link = "on runs.prediction_id = parse_path(shards.filename)[-2]"
        return (
            [f"select runs.run_id, {columns} from {source} as shards inner join runs {link}"] if paths else []
        )

    def scored(table: str) -> list[str]:
        paths = [path for run in runs if (path := scores.stored(run, table))]
        return [f"select * from {files(paths)}"] if paths else []

    connection.register("records", pa.concat_tables([RUNS.empty_table(), *(run.to_table() for run in runs)]))
    as_json = ", ".join(f"{name}::json as {name}" for name in JSON_FIELDS)
    connection.execute(f"create table runs as select * replace ({as_json}) from records")
    connection.unregister("records")
    connection.execute(f"""
        create table metrics as
        with stored as materialized ({union(METRICS, scored("metrics"))}),
        -- A model states a metric's interval as two more rows, `<metric>_ci_low` and `<metric>_ci_high`.
        intervals as (
            select
                run_id, slice_by, slice, regexp_replace(metric, '_ci_(low|high)$', '') as metric,
                max(value) filter (suffix(metric, '_ci_low')) as ci_low,
                max(value) filter (suffix(metric, '_ci_high')) as ci_high
            from stored where regexp_matches(metric, '_ci_(low|high)$') group by all
        )
        select
            run_id, runs.name, runs.suite, runs.task, runs.provider, slice_by, slice, metric, kind, value,
            ci_low, ci_high, n
        from stored inner join runs using (run_id) left join intervals using (run_id, slice_by, slice, metric)
        where not regexp_matches(metric, '_ci_(low|high)$')
        order by runs.committed_at, slice_by, slice, metric
    """)

    # Each task has types of its own, so lists and records are shown as JSON.
    shown = ", ".join(f"to_json(shards.{name}) ->> '$' as {name}" for name in ("input", "gold", "prediction"))
    by_task = [
        query
        for task in sorted({run.task for run in runs})
        for query in of_runs(
            [path for run in runs if run.task == task for path in run.files_in("predictions")],
            f"example_id, example_index, {shown}, failure, error, details, slices",
        )
    ]
    timing_files = [path for run in runs for path in run.files_in("timings")]
    views = {
        "predictions": union(_PREDICTIONS, by_task),
        "examples": "select run_id, example_id, example_index, input, gold, slices from predictions",
        "example_scores": union(EXAMPLE_SCORES, scored("example_scores")),
        "timings": union(
            TIMINGS.insert(0, pa.field("run_id", pa.string())),
            of_runs(timing_files, "shards.* exclude (filename)"),
        ),
    }
    for name, query in views.items():
        connection.execute(f"create view {name} as select * from ({query}) where {guard}")
    connection.execute(f"create view parse_verdicts as {PARSE_VERDICTS}")
