"""Defines the model `outcomes` over rows that aren't in a lake yet."""

import dataclasses
import json

import duckdb
import pyarrow as pa

from evallake.warehouse.database import literal
from evallake.warehouse.lake.records import as_json
from evallake.warehouse.lake.rows import as_stored
from evallake.warehouse.scoring.project import CompiledProject
from evallake.warehouse.scoring.scorable import Scorable, predictions_sql


def define_outcomes(
    cursor: duckdb.DuckDBPyConnection,
    project: CompiledProject,
    run: Scorable,
    chunk: pa.Table,
    scores: pa.Table,
) -> None:
    """Create the view `outcomes` and those that it reads, from a chunk and its `example_scores`."""
    cursor.register("stored_rows", as_stored(run.task, chunk))
    cursor.register("example_scores", scores)
    run_id, scoring = literal(run.run_id), json.dumps(as_json(dataclasses.asdict(run.options)))
    shards = f"(select {run_id} as run_id, * from stored_rows)"
    cursor.execute(f"""
        create or replace temp view lake_predictions as {predictions_sql(run.task, shards)};
        create temp view lake_runs as select
            {run_id} as run_id,
            {literal(run.name)}::varchar as name,
            {literal(run.task.scorer)} as scorer,
            {literal(scoring)}::json as scoring,
            {run.repeats} as repeats
    """)
    for model in ("predictions", "example_headlines", "outcomes"):
        cursor.execute(f"create temp view {model} as {project.sql[model]}")
