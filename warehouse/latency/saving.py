"""A finished measurement as a run: a row for each case, and its samples in `timings`."""

import json

import pyarrow as pa

from evallake.ingest.digests import value_digest
from evallake.ingest.readers.base import Examples
from evallake.ingest.readers.latency import case_examples
from evallake.providers.latency.measuring import Measurement
from evallake.warehouse.lake.records import TIMINGS, Origin, Run
from evallake.warehouse.lake.rows import run_table
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.writer import Draft, save
from evallake.warehouse.tasks.latency import TASK


def as_tables(found: Measurement, examples: Examples | None = None) -> tuple[pa.Table, pa.Table]:
    """The run's rows and its timings. Without the workload's `examples`, the cases have no input."""
    if examples is None:
        questions = {row["case_name"]: row["items"] for row in found.timings if row.get("items")}
        examples = case_examples(found.provider, {case.name: questions[case.name] for case in found.cases})
    columns = {
        "prediction": [None if c.failure else "skipped" if c.skipped else "timed" for c in found.cases],
        "failure": [case.failure for case in found.cases],
        "error": [case.error for case in found.cases],
        "details": [json.dumps({"usage": case.usage, "skipped": case.skipped}) for case in found.cases],
    }
    answers = {name: pa.array(values, pa.string()) for name, values in columns.items()}
    return run_table(TASK, examples, **answers), pa.Table.from_pylist(found.timings, TIMINGS)


def save_measurement(
    lake: Lake, found: Measurement, origin: Origin, examples: Examples | None = None, is_last: bool = True
) -> Run:
    rows, timings = as_tables(found, examples)
    details = {**found.details, "conditions": found.conditions}
    draft = Draft(
        task=TASK,
        rows=rows,
        timings=timings,
        scoring=TASK.options(),
        provider=found.provider,
        options=found.options,
        details={**details, "load_average": found.load_average},
        fingerprint=value_digest([found.provider, found.options, details])[:16],
        counts={"cases_skipped": sum(bool(case.skipped) for case in found.cases)},
        measured_at=found.measured_at,
    )
    return save(lake, origin, draft, is_last=is_last)
