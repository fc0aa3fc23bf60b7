"""Puts the assets, jobs and sensors together: for all suites, or for one in a team's own definitions."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from evallake.dagster_project.figures_asset import figures_assets
from evallake.dagster_project.page_asset import page_asset
from evallake.dagster_project.scores_asset import scores_asset
from evallake.dagster_project.sensors import provider_sensor
from evallake.dagster_project.settings import Settings
from evallake.dagster_project.suite_assets import dataset_asset, predictions_asset
from evallake.dagster_project.wiring import SETTINGS, Wiring
from evallake.warehouse.scoring.project import CompiledProject, compiled_project
from evallake.warehouse.suites.base import Suite


def suite_assets(wiring: Wiring, project: CompiledProject) -> list[dg.AssetsDefinition]:
    return [dataset_asset(wiring), predictions_asset(wiring), scores_asset(wiring, project)]


def build_definitions(suites: Mapping[str, Suite]) -> dg.Definitions:
    os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
    wirings, project = [Wiring(suite, suites) for suite in suites.values()], compiled_project()
    shared = dg.Definitions(
        [page_asset(suites), *figures_assets(suites)],
        resources={SETTINGS: Settings()},
        # A process for each step would import everything again, which takes longer than most steps.
        executor=dg.in_process_executor,
    )
    return dg.Definitions.merge(shared, *(_suite_definitions(wiring, project) for wiring in wirings))


def team_definitions(
    suite: Suite, suites: Mapping[str, Suite], upstream: Sequence[Any], settings: Settings, publishes: bool
) -> dg.Definitions:
    """Return one suite's definitions, to merge into a team's own.

    Every name in them starts with "evallake" and includes the suite's, and they set no executor.
    """
    wiring = Wiring(suite, suites, ("evallake",), f"evallake_{suite.slug}", upstream, publishes)
    own = dg.Definitions(resources={wiring.resource: settings})
    return dg.Definitions.merge(own, _suite_definitions(wiring, compiled_project()))


def _suite_definitions(wiring: Wiring, project: CompiledProject) -> dg.Definitions:
    assets = suite_assets(wiring, project)
    job = dg.define_asset_job(
        wiring.name("suite"),
        dg.AssetSelection.assets(*assets),
        description=f"Runs the suite {wiring.suite.name}{', and publishes' if wiring.job_publishes else ''}.",
    )
    sensors = [] if wiring.suite.provider is None else [provider_sensor(wiring)]
    return dg.Definitions(assets, jobs=[job], sensors=sensors)
