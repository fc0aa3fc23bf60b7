"""Timing a decision model. It has no gold, so only its suite and `evallake latency` use it."""

from evallake.ingest.readers.latency import WorkloadReader
from evallake.warehouse.tasks.base import Layout, Task

TASK = Task(
    name="latency",
    summary="Time per call of a decision model, and the resources that it uses",
    reader=WorkloadReader,
    scorer="latency",
    headline="one_question_p50_seconds",
    why_no_repeats="Its protocol says how often each case is timed.",
    answered_by="decision",
    layout=Layout(
        columns={
            "p50 of one question": "one_question_p50_seconds",
            "Loading": "load_seconds",
            "Cases timed": "cases_timed",
            "Skipped": "cases_skipped",
            "With failed calls": "cases_failed",
        },
        # The suite's appendix has the cases' tables, with their intervals.
        slice_columns={"case": {}},
        explanation=(
            "A case has a cold call, 3 warm-ups and 20 timed calls. A stream has one warm call for each "
            "language and 100 timed calls. A timed call covers the whole of `predict`, with the device "
            "synchronised before and after and any caches warm. The rates come from the mean. Brackets hold "
            "95% intervals. A failed call is no sample, but its time counts in the rates."
        ),
    ),
)
