"""Timing a provider: `evallake.throughput`."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any

from evallake.api import Location
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns
from evallake.ingest.readers.features import Features
from evallake.ingest.readers.unlabelled import read_inputs
from evallake.providers.building import build_provider
from evallake.providers.registry import provider_name
from evallake.warehouse.lake.records import Origin
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.saved import is_saved
from evallake.warehouse.runs.writer import check_name
from evallake.warehouse.runs.writer import save as save_run
from evallake.warehouse.scoring.direct import score
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.scoring.scorable import Scorable
from evallake.warehouse.tasks import get_task
from evallake.warehouse.throughput.report import ThroughputReport
from evallake.warehouse.throughput.trials import Workload


def throughput(
    provider: Any,
    data: Any,
    *,
    task: str,
    warmup_runs: int = 1,
    trials: int = 5,
    options: Mapping[str, Any] | None = None,
    text_col: str | None = None,
    save: str | None = None,
    lake: Location = None,
) -> ThroughputReport:
    """Time `provider` on a `task` over `data`, which needs no gold, and return a `ThroughputReport`.

        throughput(my_function, ["A first text.", "A second."], task="classification")

    It makes `warmup_runs` untimed passes, then `trials` timed ones. Other evallake runs on the machine wait
    meanwhile. `options` configures the provider, and `text_col` names the column of its inputs. The run is kept in
    the lake only if `save` names it.
    """
    for name, count, least in (("warm-up runs", warmup_runs, 0), ("trials", trials, 1)):
        if not isinstance(count, int) or count < least:
            raise InputError(f"The number of {name} must be a whole number from {least} up, not {count!r}.")
    if is_saved(provider):
        raise InputError("Saved predictions have no speed to measure. Name a provider that runs.")
    if "budget" in (options or {}):
        raise InputError("throughput makes every call of its trials, so it can't keep a budget.")
    check_name(save)
    destination = None if save is None else Lake(lake)
    workload = _workload(provider, Source(data), task, options or {}, text_col)
    project = compiled_project()
    samples = workload.measure(warmup_runs, trials)
    if save and destination:
        origin = Origin(name=save, dataset=workload.examples.sheet.name)
        run = save_run(destination, origin, workload.draft(options or {}, samples, warmup_runs))
        run_id, metrics = run.run_id, refresh(destination).metrics(run)
    else:
        scored = get_task(task)
        run_id, metrics = (
            None,
            score(project, Scorable("unsaved", scored, scored.options(), [], samples)),
        )
    return ThroughputReport.from_metrics(
        metrics,
        samples,
        workload.provider.describe().get("annotator_types", {}),
        task=workload.task,
        provider=workload.name,
        rows=len(workload.examples),
        warmup_runs=warmup_runs,
        run_id=run_id,
    )


def _workload(
    provider: Any, source: Source, task: str, options: Mapping[str, Any], text_col: str | None
) -> Workload:
    """Read the inputs and load the provider, timing the loading apart."""
    chosen = get_task(task)
    reader = chosen.reader(Columns(text=text_col))
    examples = read_inputs(reader, source, chosen.name)
    started = perf_counter()
    built = build_provider(provider, chosen.name, options, Features.of(reader, examples))
    return Workload(chosen.name, reader, examples, built, provider_name(provider), perf_counter() - started)
