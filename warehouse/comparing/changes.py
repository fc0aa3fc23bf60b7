"""The examples and slices on which a candidate does better or worse than the baseline."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from evallake.warehouse.comparing.level import set_level
from evallake.warehouse.database import fetch, literal, open_database
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.relations import INTERNAL, connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.scoring.units import has_wider_units, units_of
from evallake.warehouse.tasks import get_task

NO_TEXT = "(none)"
# The counts of a run's examples that have no answer, through no doing of the model.
_UNANSWERED = ("failures_error", "failures_timeout", "missing_predictions")
_NO_UNITS = pa.schema([("example_id", pa.string()), ("unit", pa.string())]).empty_table()


def paired_examples(scores: Scores, baseline: Run, candidate: Run) -> pa.Table:
    """The rows of `comparing_examples`, for runs that `differences` has accepted."""
    return _run_model(scores, baseline, candidate, "comparing_examples")


def changed_examples(scores: Scores, paired: pa.Table) -> pa.Table:
    """`example_id`, `change` ("fixed" or "broken"), and the example's headline in `baseline` and `candidate`.

    The largest changes come first.
    """
    with open_database() as database:
        database.register("paired_examples", paired)
        return fetch(database, scores.project.sql["comparing_changes"])


def changed_slices(scores: Scores, baseline: Run, candidate: Run, paired: pa.Table, alpha: float) -> pa.Table:
    """The rows of `comparing_slices`: those that changed, at a false discovery rate of `alpha`."""
    with _connected(scores, baseline, candidate) as database:
        found = search_slices(database, scores, baseline, paired, alpha)
    return found.drop_columns(["comparison", "low", "high"])


def search_slices(
    database: duckdb.DuckDBPyConnection, scores: Scores, baseline: Run, paired: pa.Table, alpha: float
) -> pa.Table:
    """`comparing_slices` for the pair that `choose_pair` chose, on a connection that may hold other runs."""
    task, sql = get_task(baseline.task), scores.project.sql
    shards = scores.lake.predictions(baseline) if has_wider_units(task, baseline.group) else ()
    units = [units_of(task, baseline.group, shard) for shard in shards]
    set_level(database, alpha)
    database.register("paired_examples", paired)
    database.register("row_units", pa.concat_tables([_NO_UNITS, *units]))
    database.execute(f"""
        set variable input_is_path = {task.input_is_path};
        create or replace temp view example_units as select distinct * from row_units;
        create or replace temp view members as {sql["comparing_members"]}
    """)
    return fetch(database, sql["comparing_slices"])


def choose_pair(database: duckdb.DuckDBPyConnection, baseline: Run, candidate: Run) -> None:
    """Set the variables from which the comparing models read the two runs' ids."""
    database.execute(f"""
        set variable baseline = {literal(baseline.run_id)};
        set variable candidate = {literal(candidate.run_id)};
        use {INTERNAL}
    """)


def unanswered_count(counts: dict[str, int]) -> int:
    """Sum a run's counts of errors, time-outs and missing predictions."""
    return sum(counts.get(name, 0) for name in _UNANSWERED)


def unanswered(scores: Scores, baseline: Run, candidate: Run) -> tuple[list[str], float]:
    """The ids of the examples that only the candidate has an answer for, and their share of all."""
    if baseline.is_throughput or not unanswered_count(baseline.counts):
        return [], 0
    [row] = _run_model(scores, baseline, candidate, "comparing_unanswered").to_pylist()
    return row["example_ids"], row["share"]


def agreement(scores: Scores, baseline: Run, candidate: Run) -> dict[str, int]:
    """For two runs of decisions, the row of `comparing_agreement`."""
    return dict(_run_model(scores, baseline, candidate, "comparing_agreement").to_pylist()[0])


def _run_model(scores: Scores, baseline: Run, candidate: Run, model: str) -> pa.Table:
    with _connected(scores, baseline, candidate) as database:
        return fetch(database, scores.project.sql[model])


@contextmanager
def _connected(scores: Scores, baseline: Run, candidate: Run) -> Iterator[duckdb.DuckDBPyConnection]:
    with connect_to(scores, list({run.run_id: run for run in (baseline, candidate)}.values())) as database:
        choose_pair(database, baseline, candidate)
        yield database


def texts_of(lake: Lake, run: Run, column: str, ids: Collection[str]) -> dict[str, str]:
    """The input, gold or prediction of a few examples, as text."""
    wanted = pa.array(ids, pa.string())
    tables = lake.predictions(run, ["example_id", column]) if ids else ()
    rows = (row for each in tables for row in each.filter(pc.is_in(each["example_id"], wanted)).to_pylist())
    brief = get_task(run.task).brief if column != "input" else lambda value: value
    # An example's samples may differ, and each text is shown once.
    texts: dict[str, dict[str, None]] = {}
    for row in rows:
        texts.setdefault(row["example_id"], {})[_as_text(row[column] and brief(row[column]))] = None
    return {example_id: " | ".join(distinct) for example_id, distinct in texts.items()}


def _as_text(value: Any) -> str:
    if value is None:
        return NO_TEXT
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
