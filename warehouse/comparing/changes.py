"""The examples on which a candidate does better or worse than the baseline."""

import json
from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.warehouse.database import fetch, literal
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.relations import INTERNAL, connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task


def changed_examples(scores: Scores, baseline: Run, candidate: Run) -> pa.Table:
    """`example_id`, `change` ("fixed" or "broken"), and the example's headline in `baseline` and `candidate`.

    For runs that `differences` has accepted. The largest changes come first.
    """
    return _of_both(scores, baseline, candidate, "comparing_changes")


def agreement(scores: Scores, baseline: Run, candidate: Run) -> dict[str, int]:
    """For two runs of decisions, the row of `comparing_agreement`."""
    return dict(_of_both(scores, baseline, candidate, "comparing_agreement").to_pylist()[0])


def _of_both(scores: Scores, baseline: Run, candidate: Run, model: str) -> pa.Table:
    with connect_to(scores, list({run.run_id: run for run in (baseline, candidate)}.values())) as database:
        database.execute(f"""
            set variable baseline = {literal(baseline.run_id)};
            set variable candidate = {literal(candidate.run_id)};
            use {INTERNAL}
        """)
        return fetch(database, scores.project.sql[model])


def texts_of(lake: Lake, run: Run, column: str, ids: Collection[str]) -> dict[str, str]:
    """The gold or the prediction of a few examples, as text."""
    wanted = pa.array(ids, pa.string())
    tables = lake.predictions(run, ["example_id", column]) if ids else ()
    rows = (row for each in tables for row in each.filter(pc.is_in(each["example_id"], wanted)).to_pylist())
    brief = get_task(run.task).brief
    # An example's samples may differ, and each text is shown once.
    texts: dict[str, dict[str, None]] = {}
    for row in rows:
        texts.setdefault(row["example_id"], {})[_as_text(row[column] and brief(row[column]))] = None
    return {example_id: " | ".join(distinct) for example_id, distinct in texts.items()}


def _as_text(value: Any) -> str:
    if value is None:
        return "(none)"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
