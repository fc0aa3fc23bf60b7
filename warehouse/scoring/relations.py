"""Defines the relations that users query, from the compiled dbt models and the stored scores."""

from collections.abc import Mapping, Sequence

import duckdb
import pyarrow as pa

from evallake.warehouse.database import identifier, open_database
from evallake.warehouse.lake.records import Run, id_prefix
from evallake.warehouse.lake.store import DamagedError
from evallake.warehouse.scoring.scores import METRICS, Scores, StoredScores
from evallake.warehouse.scoring.sources import Sources, empty_sql

# The dbt models, each after those that it reads.
_TABLES = ("runs", "latest_runs", "metrics")
_VIEWS = (
    *("predictions", "examples", "timings", "counts", "example_headlines", "outcomes"),
    *("label_pairs", "confusions", "curves", "parse_verdicts", "usage", "leaderboards", "standings"),
    "slice_examples",
)
_INTERNAL_VIEWS = ("example_headlines", "leaderboards")
PUBLIC = (*_TABLES, "example_scores", *(name for name in _VIEWS if name not in _INTERNAL_VIEWS))
# The schema of the internal relations. Its name is one that no client will attach the file under, which would be
# ambiguous.
INTERNAL = "_evallake"
_KNOWN = ("run_id", "name", "suite", "task")
_UNREADABLE = pa.schema([*((name, pa.string()) for name in (*_KNOWN, "problem")), ("has_record", pa.bool_())])
# Unlike `error`, a cast that fails lets a query's filters and joins pass the row by.
_FAIL = "problem::boolean"
# Such a view is planned when it is first read. Until then, the catalogue doesn't list its columns.
_DEFERRED = "with (defer_binding)"


def connect_to(scores: Scores, runs: Sequence[Run]) -> duckdb.DuckDBPyConnection:
    """Return a connection with the relations of only these runs, so that no other run's files are opened."""
    connection = open_database(temp_directory="")
    scores.lake.storage.serve(connection)
    define_relations(
        connection, scores, runs, {run.run_id: scores.of(run) for run in runs}, lists_columns=False
    )
    return connection


def define_relations(
    connection: duckdb.DuckDBPyConnection,
    scores: Scores,
    runs: Sequence[Run],
    stored: Mapping[str, StoredScores],
    unreadable: Sequence[Mapping[str, object]] = (),
    guard: str = "true",
    lists_columns: bool = True,
) -> None:
    """Create the relations in the connection's database. Each view over files is filtered by the SQL `guard`.

    The lake stores the rows of the models `scored_metrics` and `example_scores`, so those aren't run. Planning the
    views takes most of the time, so it is deferred unless `lists_columns` asks for their columns in the catalogue.
    """
    sources, sql = Sources(connection, scores.lake, runs, stored), scores.project.sql
    database = identifier(connection.sql("select current_database()").fetchall()[0][0])
    connection.execute(f"create schema {INTERNAL}; use {database}.{INTERNAL}")
    sources.load("lake_runs")
    metrics = (
        each.lake.read(each.path("metrics")) for each in [stored[run.run_id] for run in sources.scored]
    )
    connection.register(
        "scored_metrics", pa.concat_tables([METRICS.empty_table(), *metrics]).combine_chunks()
    )
    for name in _TABLES:
        connection.execute(f"create table {name} as {sql[name]}")
    connection.unregister("scored_metrics")

    # Creating a view opens files. So the models are created over empty sources, which are then replaced.
    views = {
        "lake_predictions": ("predictions", sources.predictions()),
        "lake_timings": ("timings", sources.timings()),
        "lake_bills": ("bills", sources.bills()),
        "example_scores": ("example_scores", sources.scores("example_scores")),
        "lake_stored_replicates": ("replicates", sources.scores("replicates")),
    }
    for name, (source, _) in views.items():
        connection.execute(f"create view {name} as {empty_sql(connection, source)}")
    for name in _VIEWS:
        connection.execute(f"create view {name} {_DEFERRED} as {sql[name]}")
    if unreadable:
        connection.register("problems", pa.Table.from_pylist(unreadable, _UNREADABLE))
        connection.execute("create table unreadable_runs as from problems")
    for name in PUBLIC:
        failing = f"union all {_failing_rows(connection, name)}" if unreadable else ""
        binding = "" if lists_columns else _DEFERRED
        connection.execute(f"create view main.{name} {binding} as from {INTERNAL}.{name} {failing}")
    for name, (_, query) in views.items():
        connection.execute(f"create or replace view {name} as from ({query}) where {guard}")
    connection.execute(f"use {database}.main")


def unreadable_runs(scores: Scores) -> list[dict[str, object]]:
    """A row for each run that is damaged or can't be scored, with what is known of it."""
    rows: list[dict[str, object]] = []
    records = scores.lake.records()
    names = {record.name for record in records.values() if isinstance(record, Run)}
    for run_id, record in records.items():
        if isinstance(record, DamagedError):
            # Its name is lost, but its id starts as all those of that name do.
            prefix, problem = run_id.partition("-")[0], f"Run {run_id} is damaged. {record}"
            likely = [name for name in names if id_prefix(name) == prefix] or [prefix]
            rows += [
                {"run_id": run_id, "name": name, "problem": problem, "has_record": False} for name in likely
            ]
        elif run_id in scores.unreadable:
            known = {name: getattr(record, name) for name in _KNOWN}
            rows.append({**known, "problem": str(scores.unreadable[run_id]), "has_record": True})
    return rows


def _failing_rows(connection: duckdb.DuckDBPyConnection, relation: str) -> str:
    """Return SQL with a row for each unreadable run. Reading such a row raises that run's problem."""
    shape = connection.sql(f"from {INTERNAL}.{relation}")

    def column(name: str, kind: object) -> str:
        if name in ("run_id", "name"):
            return name
        failure = f"({_FAIL}::varchar || '')::{kind}"
        return f"if(has_record, {name}, {failure})" if name in _KNOWN else failure

    needed = "not has_record" if relation in ("runs", "latest_runs") else "true"
    return f"""
        select {", ".join(map(column, shape.columns, shape.types))}
        from {INTERNAL}.unreadable_runs where {needed} and {_FAIL}
    """
