"""Commits another harness's run to the lake, with the figures that SQL reproduces from its examples."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa

from evallake.ingest.files.sheet import Sheet
from evallake.ingest.logs.base import LoggedRun
from evallake.ingest.progress import log
from evallake.ingest.readers.base import Examples
from evallake.providers.credentials import without_secrets
from evallake.warehouse.lake.records import TIMINGS, Origin, Run, now
from evallake.warehouse.lake.rows import columns_digest, run_table
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.writer import Draft, save
from evallake.warehouse.scoring.direct import score
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.scorable import Scorable
from evallake.warehouse.tasks import imported, translation
from evallake.warehouse.tasks.base import Task

# Figures of a whole corpus, for which the tool gives no example a score.
_TRANSLATION_FIGURES = {"bleu", "chrf", "chrf++"}


def import_run(lake: Lake, logged: LoggedRun, name: str) -> Run:
    """Save a logged run under `name`. Importing the same log again returns the run that it made before."""
    task = translation.TASK if _is_translation(logged) else imported.TASK
    examples = _examples(logged, task)
    table = run_table(task, examples, **_answers(logged))
    scoring = _translation_scoring(logged) if task is translation.TASK else _scoring(logged, table)
    details = {**logged.settings, "reported": {each.name: each.reported for each in logged.figures}}
    draft = Draft(
        task=task,
        rows=table,
        timings=_timings(logged),
        scoring=task.settle(table, scoring),
        provider=f"{logged.tool}:{logged.model}",
        options={"log": logged.log_id},
        details={**details, "predictions": columns_digest(table, "prediction", "details")},
        measured_at=logged.measured_at or now(),
    )
    origin = Origin(name=name, dataset=logged.task, row_limit=len(examples) if logged.is_subset else None)
    return save(lake, origin, draft, is_last=False)


def _is_translation(logged: LoggedRun) -> bool:
    aggregations = {figure.aggregation for figure in logged.figures}
    return bool(aggregations & _TRANSLATION_FIGURES) and aggregations.isdisjoint(imported.AGGREGATIONS)


def _translation_scoring(logged: LoggedRun) -> translation.TranslationScoring:
    """Return the options for the logged figures, with sacrebleu's defaults, as the tool uses them."""
    aggregations = {figure.aggregation for figure in logged.figures}
    return translation.TranslationScoring(
        "13a", chrf="chrf" in aggregations, chrfpp="chrf++" in aggregations, unicode="as_is"
    )


def _examples(logged: LoggedRun, task: Task) -> Examples:
    samples = logged.samples
    gold: list[Any] = [sample.gold for sample in samples]
    if task is translation.TASK:
        gold = [sample.references or [sample.gold] for sample in samples]
    return Examples(
        Sheet(logged.task, pa.table({})),
        ids=pa.array([sample.id for sample in samples], pa.string()),
        inputs=pa.array([sample.input for sample in samples], pa.string()),
        gold=pa.array(gold, task.reader.gold_type),
        slices={
            name: pa.array([sample.slices[name] for sample in samples], pa.string())
            for name in samples[0].slices
        },
    )


def _answers(logged: LoggedRun) -> dict[str, pa.Array]:
    samples = logged.samples
    columns = {
        "prediction": [sample.output for sample in samples],
        "failure": [None if sample.error is None else "error" for sample in samples],
        "error": [sample.error and without_secrets(sample.error) for sample in samples],
        "details": [
            json.dumps({"scores": sample.scores, "weights": sample.weights, **sample.details})
            for sample in samples
        ],
    }
    return {name: pa.array(values, pa.string()) for name, values in columns.items()}


def _timings(logged: LoggedRun) -> pa.Table | None:
    calls = [
        {"case_name": "predict", "phase": "timed", "repetition": at, "seconds": sample.seconds, "items": 1}
        for at, sample in enumerate(logged.samples)
        if sample.seconds is not None
    ]
    return pa.Table.from_pylist(calls, TIMINGS) if calls else None


def _scoring(logged: LoggedRun, table: pa.Table) -> imported.ImportedScoring:
    """Return options with the figures that SQL reproduces as reported. A task may combine its scores its own way."""
    known = [figure for figure in logged.figures if figure.aggregation in imported.AGGREGATIONS]
    trial = imported.ImportedScoring(logged.tool, figures={each.name: each.aggregation for each in known})
    rows = score(compiled_project(), Scorable("trial", imported.TASK, trial, [table])).to_pylist()
    found = {row["metric"]: row["value"] for row in rows if row["slice_by"] == "all"}
    kept = [
        each
        for each in known
        if (value := found.get(each.name)) is not None
        and (each.reported is None or each.is_as_reported(value))
    ]
    if others := [each.name for each in logged.figures if each not in kept]:
        log.warning(
            "%s of %s: %s can't be computed from the examples' scores, and will stand only in "
            "runs.provider_details, as reported.",
            logged.task,
            logged.model,
            ", ".join(others),
        )
    return replace(
        trial,
        headline=kept[0].name
        if kept[:1] == logged.figures[:1] and kept and kept[0].reported is not None
        else "",
        figures={each.name: each.aggregation for each in kept},
        lower_is_better=tuple(each.name for each in kept if each.is_lower_better),
    )
