"""Scoring latency samples: `evallake.score_latency`."""

from typing import Any

from evallake.api import Location
from evallake.ingest.files.source import Source
from evallake.warehouse.lake.records import Origin
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.latency.files import read_measurements
from evallake.warehouse.latency.report import LatencyReport, cases_of
from evallake.warehouse.latency.saving import as_tables, save_measurement
from evallake.warehouse.runs.writer import check_name
from evallake.warehouse.scoring.direct import score
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.scoring.scorable import Scorable
from evallake.warehouse.tasks.latency import TASK


def score_latency(samples: Any, *, save: str | None = None, lake: Location = None) -> list[LatencyReport]:
    """Score latency samples, and return a report for each engine in them.

    `samples` is a file that `evallake latency --out` wrote, or a latency-samples.csv. The runs are kept in the lake
    only if `save` names them.
    """
    check_name(save)
    source, reports = Source(samples, "the samples"), []
    for found in (measurements := list(read_measurements(source))):
        if save is None:
            rows, timings = as_tables(found)
            unsaved = Scorable("unsaved", TASK, TASK.options(), [rows], timings)
            run_id, metrics = None, score(compiled_project(), unsaved)
        else:
            opened, origin = Lake(lake), Origin(name=save, dataset=source.name)
            run = save_measurement(opened, found, origin, is_last=found is measurements[-1])
            run_id, metrics = run.run_id, refresh(opened).metrics(run)
        cases = cases_of(metrics.to_pylist())
        reports.append(LatencyReport(found.provider, found.conditions, cases, run_id))
    return reports
