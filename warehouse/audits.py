"""Checks of what the lake holds, made by reading it back."""

from collections.abc import Sequence

from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task


def unaccounted_examples(lake: Lake, run: Run) -> int:
    """How many of the run's examples have no row, and how many rows are one too many."""
    has_row, stored = bytearray(run.row_count), 0
    for table in lake.predictions(run, ["example_index"]):
        stored += table.num_rows
        for index in table[0].to_pylist():
            if 0 <= index < len(has_row):
                has_row[index] = True
    accounted = has_row.count(True)
    return (run.row_count - accounted) + (stored - accounted)


def unscored_runs(scores: Scores, runs: Sequence[Run]) -> list[str]:
    """The ids of the runs that lack their task's headline metric under the current SQL."""
    # Which metrics there are depends on the SQL and the signature, so one run speaks for many.
    latest = {run.signature: run for run in runs}
    lacking = {
        signature
        for signature, run in latest.items()
        if get_task(run.task).headline not in scores.metrics(run)["metric"].to_pylist()
    }
    return [run.run_id for run in runs if run.signature in lacking]
