"""A suite's dbt models and scores. They are one step, so that the scores follow whether or not dbt had work."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from evallake.dagster_project.dbt_assets import SuiteModels
from evallake.dagster_project.made_runs import made_run_ids, runs_for_step
from evallake.dagster_project.messages import for_this_user, reporting
from evallake.dagster_project.page_asset import page_materialization, publish_page
from evallake.dagster_project.score_metadata import score_metadata
from evallake.dagster_project.settings import Settings
from evallake.dagster_project.wiring import PAGE, Wiring, run_selection
from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError
from evallake.warehouse.audits import unscored_runs
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publisher import last_published
from evallake.warehouse.publishing.guarding import HELD_BACK, GateResult, SuiteGate
from evallake.warehouse.publishing.sections import scored_section
from evallake.warehouse.scoring.project import CompiledProject
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task

_HAS_METRICS, _NO_REGRESSION = "finished_runs_have_metrics", "no_regression"
_ACCEPTED = "It is published all the same, because of --accept-regression."
_ACCEPTED_FOR_LATER = (
    "It is accepted, but this launch publishes nothing. Give the page --accept-regression too."
)
# Dagster's tag for "Re-execute from failure".
_RETRY_TAG = "dagster/is_resume_retry"


def scores_asset(wiring: Wiring, project: CompiledProject) -> dg.AssetsDefinition:
    suite, key, models = wiring.suite, wiring.key("scores"), SuiteModels(wiring, project)
    spec = dg.AssetSpec(
        key,
        group_name=suite.slug,
        deps=models.last_keys,
        kinds={"parquet"},
        description="The metrics of the run that was last asked for, as the lake keeps them.",
        code_version=value_digest([wiring.version, project.version, project.own_version(models.scorer)])[:12],
        skippable=True,
    )
    checks = [_HAS_METRICS, _NO_REGRESSION] if suite.gate else [_HAS_METRICS]

    @dg.multi_asset(
        name=wiring.name("scores"),
        specs=[*models.specs(), spec],
        check_specs=[
            *models.check_specs(),
            *(dg.AssetCheckSpec(name, asset=key, blocking=True) for name in checks),
        ],
        required_resource_keys={wiring.resource},
        can_subset=True,
    )
    def scores(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with reporting(context):
            settings = wiring.settings(context)
            stored = Scores(settings.open_lake())
            if not (runs := runs_for_step(context, wiring, stored.lake, settings.choices())):
                raise EvallakeError(
                    f"The lake has no run of {suite.name} with this --provider and --limit. "
                    f"Materialize {wiring.key('predictions').to_user_string()} first."
                )
            yield from models.build(context, stored, runs, is_new=bool(made_run_ids(context, wiring)))
            yield from _report(context, wiring, settings, stored, runs)

    return scores


def _report(
    context: dg.AssetExecutionContext, wiring: Wiring, settings: Settings, scores: Scores, runs: Sequence[Run]
) -> Iterator[Any]:
    key, gate_results = wiring.key("scores"), {}
    checks = {_HAS_METRICS: _metrics_check(scores, runs)}
    if wiring.suite.gate:
        gate = SuiteGate(scores, wiring.suite, last_published(scores.lake, settings.destination()))
        gate_results = {run.run_id: gate.check(run) for run in runs}
        checks[_NO_REGRESSION] = _regression_check(context, wiring, settings, gate_results)
    if key in context.selected_asset_keys:
        held = (
            []
            if settings.accept_regression
            else [run_id for run_id, each in gate_results.items() if not each.passes]
        )
        yield dg.MaterializeResult(
            asset_key=key,
            data_version=dg.DataVersion(value_digest([scores.folder(run) for run in runs])[:16]),
            metadata=score_metadata([scored_section(scores, run) for run in runs], held),
        )
        if checks[_HAS_METRICS]["passed"] and not held and _publishes(context, wiring):
            metadata = publish_page(settings, wiring.suites, [run.run_id for run in runs])
            if not wiring.prefix:
                yield page_materialization(context.instance, wiring.suites, metadata)
    for name, result in checks.items():
        if dg.AssetCheckKey(key, name) in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(asset_key=key, check_name=name, **result)


def _publishes(context: dg.AssetExecutionContext, wiring: Wiring) -> bool:
    """Whether this step publishes, because the page's own step won't follow.

    A suite's job leaves that asset out, or the UI would warn of every other suite upstream of it. A retry
    leaves it out because it didn't fail.
    """
    if dg.AssetKey(PAGE) in run_selection(context) and not wiring.prefix:
        return context.run.tags.get(_RETRY_TAG) == "true"
    return wiring.always_publishes or (wiring.job_publishes and context.job_name == wiring.name("suite"))


def _metrics_check(scores: Scores, runs: Sequence[Run]) -> dict[str, Any]:
    unscored, headline = unscored_runs(scores, runs), get_task(runs[0].task).headline
    finding = f"These runs have no {headline}: {', '.join(unscored)}."
    return {"passed": not unscored, "description": finding if unscored else None}


def _regression_check(
    context: dg.AssetExecutionContext,
    wiring: Wiring,
    settings: Settings,
    gate_results: Mapping[str, GateResult],
) -> dict[str, Any]:
    consequence, severity = HELD_BACK, dg.AssetCheckSeverity.ERROR
    if settings.accept_regression:
        will_publish = dg.AssetKey(PAGE) in run_selection(context) or _publishes(context, wiring)
        consequence, severity = _ACCEPTED if will_publish else _ACCEPTED_FOR_LATER, dg.AssetCheckSeverity.WARN
    findings = (
        each.explanation if each.passes else f"{each.explanation} {consequence}"
        for each in gate_results.values()
    )
    return {
        "passed": all(each.passes for each in gate_results.values()),
        "severity": severity,
        "description": for_this_user(context, " ".join(findings)),
    }
