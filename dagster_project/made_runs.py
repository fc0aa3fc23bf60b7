"""Carries the lake's runs from the step that made them to the later steps of the same Dagster run.

They travel in the event log, which every executor shares. An output would need an I/O manager.
"""

from collections.abc import Iterator

import dagster as dg

from evallake.dagster_project.wiring import Context, Wiring
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.sections import described_section
from evallake.warehouse.publishing.systems import is_system
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import Choices

RUN_ID = "run_id"


def made_run_ids(context: Context, wiring: Wiring) -> list[str]:
    """Return the ids of the runs that the suite's predictions step made or reused in this Dagster run."""
    observations = (
        event.asset_observation_data.asset_observation
        for event in _events(context, dg.DagsterEventType.ASSET_OBSERVATION)
    )
    return [
        str(each.metadata[RUN_ID].value)
        for each in observations
        if each.asset_key == wiring.key("predictions") and RUN_ID in each.metadata
    ]


def has_failed_check(context: Context, wiring: Wiring) -> bool:
    checks = (
        event.asset_check_evaluation_data
        for event in _events(context, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    )
    return any(
        wiring.owns(check.asset_key) and not check.passed and check.severity == dg.AssetCheckSeverity.ERROR
        for check in checks
    )


def runs_for_step(context: Context, wiring: Wiring, lake: Lake, choices: Choices) -> list[Run]:
    """The runs that this Dagster run made. If it predicted nothing, the latest that its settings describe."""
    if made := made_run_ids(context, wiring):
        return list(map(lake.find_run, made))
    return _latest_runs(lake, wiring.suite, choices)


def _latest_runs(lake: Lake, suite: Suite, choices: Choices) -> list[Run]:
    wanted = (suite.name, choices.with_questions(suite).dataset.pin, choices.limit)
    alike = [run for run in lake.runs() if (run.suite, run.pin, run.row_limit) == wanted]
    if not choices.local_copy(suite):
        alike.sort(key=lambda run: run.is_verified)
    latest = []
    for provider, options in choices.providers_for(suite):
        latest += [run for run in alike if is_system(described_section(run, suite), provider, options)][-1:]
    return latest


def _events(context: Context, kind: dg.DagsterEventType) -> Iterator[dg.DagsterEvent]:
    for record in context.instance.get_records_for_run(context.run.run_id, of_type=kind).records:
        yield record.event_log_entry.get_dagster_event()
