"""Materialises suites in this process, as `evallake run` does."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import dagster as dg

from evallake.dagster_project.assembly import suite_assets
from evallake.dagster_project.made_runs import RUN_ID
from evallake.dagster_project.messages import COMMAND_TAG
from evallake.dagster_project.page_asset import page_asset
from evallake.dagster_project.settings import Settings
from evallake.dagster_project.wiring import PAGE, SETTINGS, Wiring
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.suites.base import Suite

# Failures are reported by the caller, without Dagster's tracebacks.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Materialized:
    run_ids: list[str]
    # By suite, or by the name of the page's step.
    failures: dict[str, str]
    is_published: bool


def materialize(suites: Mapping[str, Suite], chosen: list[Suite], settings: Settings) -> Materialized:
    """Materialise the chosen suites and the page as one Dagster run, which is recorded if DAGSTER_HOME is set."""
    os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
    wirings, project = [Wiring(suite, suites) for suite in chosen], compiled_project()
    owned = [(wiring.suite.name, asset) for wiring in wirings for asset in suite_assets(wiring, project)]
    is_recorded = bool(os.environ.get("DAGSTER_HOME"))
    with dg.DagsterInstance.get() if is_recorded else dg.DagsterInstance.ephemeral() as instance:
        result = dg.materialize(
            [*(asset for _, asset in owned), page_asset(suites)],
            resources={SETTINGS: settings},
            instance=instance,
            run_config=_QUIET,
            tags={COMMAND_TAG: "run"},
            raise_on_error=False,
        )
    if result.dagster_run.status == dg.DagsterRunStatus.CANCELED or _was_interrupted(result):
        raise KeyboardInterrupt
    owners = {asset.op.name: suite for suite, asset in owned}
    observations = (
        event.asset_observation_data.asset_observation for event in result.get_asset_observation_events()
    )
    return Materialized(
        run_ids=[str(each.metadata[RUN_ID].value) for each in observations],
        failures={
            owners.get(str(event.step_key), PAGE): _failure_message(event, result)
            for event in result.get_step_failure_events()
        },
        is_published=bool(result.asset_materializations_for_node(PAGE)),
    )


def _failure_message(event: dg.DagsterEvent, result: dg.ExecuteInProcessResult) -> str:
    """Return the message of a failed step. One that isn't evallake's own is a bug, and keeps its traceback."""
    failure = event.step_failure_data
    if failure.user_failure_data and failure.user_failure_data.description:
        return failure.user_failure_data.description
    if failure.error and failure.error.cls_name == "DagsterAssetCheckFailedError":
        checks = (
            each.asset_check_evaluation_data
            for each in result.events_for_node(str(event.step_key))
            if each.event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION
        )
        return " ".join(
            f"The check {check.check_name} failed. {check.description}"
            for check in checks
            if not check.passed
        )
    return failure.error.to_string() if failure.error else "The step failed."


def _was_interrupted(result: dg.ExecuteInProcessResult) -> bool:
    errors = (event.step_failure_data.error for event in result.get_step_failure_events())
    return any(
        error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
        for error in errors
    )
