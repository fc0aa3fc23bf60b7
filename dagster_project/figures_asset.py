"""The model-card figures, as an asset."""

from collections.abc import Mapping

import dagster as dg
from pydantic import Field

from evallake.dagster_project.messages import reporting
from evallake.dagster_project.settings import Settings
from evallake.warehouse.local_paths import local_path
from evallake.warehouse.suites.base import Suite

FIGURES = "model_card_figures"


class FigureConfig(dg.Config):
    model: str | None = Field(default=None, description="The system that the figures are about.")
    against: list[str] = Field(default=[], description="The only systems to set beside it.")
    out: str | None = Field(default=None, description="A folder. Default: figures, beside the sidecar.")


def figures_assets(suites: Mapping[str, Suite]) -> list[dg.AssetsDefinition]:
    """Return the figures' asset, or none if no suite is about decisions.

    It depends on those suites' scores. If it depended on the page, selecting any suite would draw the figures.
    """
    deps = [f"{suite.slug}_scores" for suite in suites.values() if suite.provider_task == "decision"]

    @dg.asset(
        name=FIGURES,
        group_name="publishing",
        deps=deps,
        kinds={"pdf", "csv"},
        description="Six comparisons for a model card, from saved results. One without data is skipped.",
    )
    def figures(
        context: dg.AssetExecutionContext, config: FigureConfig, settings: Settings
    ) -> dg.MaterializeResult:
        from evallake.warehouse.figures.drawing import draw_figures

        with reporting(context):
            sidecar, out = local_path(settings.json_out), local_path(config.out) if config.out else None
            drawn = draw_figures(settings.open_lake(), suites, sidecar, out, config.model, config.against)
        return dg.MaterializeResult(
            metadata={
                "path": dg.MetadataValue.path(drawn.folder.absolute()),
                "drawn": drawn.names,
                "skipped": drawn.skipped,
            }
        )

    return [figures] if deps else []
