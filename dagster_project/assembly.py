"""The whole graph, from each suite's dataset to the results page."""

import os
from collections.abc import Mapping

import dagster as dg

from evallake.dagster_project.dbt_assets import metric_assets
from evallake.dagster_project.failures import as_failure
from evallake.dagster_project.figures_asset import figures_asset
from evallake.dagster_project.settings import Settings
from evallake.dagster_project.suite_assets import dataset_asset, predictions_asset, scores_asset
from evallake.warehouse.publisher import publish
from evallake.warehouse.scoring.project import TIMING_MODEL
from evallake.warehouse.suites.base import Suite

PAGE = "results_page"


def page_asset(suites: Mapping[str, Suite]) -> dg.AssetsDefinition:
    @dg.asset(
        name=PAGE,
        group_name="publishing",
        deps=[TIMING_MODEL, *(f"{suite.slug}_scores" for suite in suites.values())],
        kinds={"markdown", "json", "html"},
        description="The results page, its sidecar and its dashboard. Sections that weren't run are carried forward.",
    )
    def page(settings: Settings) -> dg.MaterializeResult:
        with as_failure():
            destination = settings.destination()
            snapshot = publish(settings.open_lake(), suites, destination, settings.only_runs)
        return dg.MaterializeResult(
            metadata={
                "path": dg.MetadataValue.path(destination.markdown.absolute()),
                "sections": len(snapshot.sections),
                "page": dg.MetadataValue.md(destination.markdown.read_text(encoding="utf-8")),
            }
        )

    return page


def build_assets(suites: Mapping[str, Suite]) -> list[dg.AssetsDefinition]:
    own = [
        make(suite) for suite in suites.values() for make in (dataset_asset, predictions_asset, scores_asset)
    ]
    return [*own, metric_assets(list(suites.values())), page_asset(suites), figures_asset(suites)]


def scoring_selection(suites: list[Suite]) -> dg.AssetSelection:
    """From the suites' predictions, which are left out, to the page."""
    below = dg.AssetSelection.assets(*(f"{suite.slug}_predictions" for suite in suites)).downstream(
        include_self=False
    )
    above = dg.AssetSelection.assets(*(f"{suite.slug}_scores" for suite in suites)).upstream()
    return (below & above) | dg.AssetSelection.assets(TIMING_MODEL, PAGE)


def predicting_selection(suites: list[Suite]) -> dg.AssetSelection:
    return dg.AssetSelection.assets(*(f"{suite.slug}_predictions" for suite in suites)).upstream()


def build_definitions(suites: Mapping[str, Suite]) -> dg.Definitions:
    os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
    jobs = [
        dg.define_asset_job(
            f"{suite.slug}_suite",
            predicting_selection([suite]) | scoring_selection([suite]),
            description=f"Runs the suite {suite.name} and publishes the page.",
        )
        for suite in suites.values()
    ]
    # A process for each step would import everything again, which takes longer than most steps.
    return dg.Definitions(
        build_assets(suites), jobs=jobs, resources={"settings": Settings()}, executor=dg.in_process_executor
    )
