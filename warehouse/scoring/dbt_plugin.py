"""The dbt-duckdb plugin that shows dbt a lake: it creates the project's sources, in the schema `lake`."""

import os

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin

from evallake.warehouse.database import identifier
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.dbt_command import ONLY_RUNS
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.scoring.sources import Sources
from evallake.warehouse.tasks import ALL_TASK_NAMES, get_task


class Plugin(BasePlugin):
    """Creates the sources for the lake that `EVALLAKE_LAKE` names."""

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        lake, only = Lake(), os.environ.get(ONLY_RUNS, "").split()
        scores, runs = Scores(lake), [run for run in lake.runs() if not only or run.run_id in only]
        if not only:
            lake.require_readable_records()
        scores.ensure(runs)
        sources = Sources(conn, lake, runs, {run.run_id: scores.of(run) for run in runs})
        tasks = map(get_task, {run.task for run in runs} if only else ALL_TASK_NAMES)

        lake.storage.serve(conn)
        conn.execute("create schema if not exists lake; set schema = 'lake'")
        sources.load("runs")
        views = {"predictions": sources.predictions(), "timings": sources.timings(), "bills": sources.bills()}
        views["stored_metrics"] = sources.scores("metrics")
        views["repeats"] = sources.repeats()
        views |= {
            scorer: sources.examples(task) for scorer, task in {task.scorer: task for task in tasks}.items()
        }
        views["stored_replicates"] = sources.scores("replicates")
        for name, query in views.items():
            conn.execute(f"create or replace view {identifier(name)} as {query}")
        conn.execute("set schema = 'main'")
