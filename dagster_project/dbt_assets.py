"""The dbt models as assets, built by dbt itself for the runs that have no scores yet."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DagsterDbtTranslatorSettings, DbtCliResource, dbt_assets
from dagster_dbt.errors import DagsterDbtCliRuntimeError
from packaging.version import Version

from evallake.dagster_project.failures import as_failure
from evallake.dagster_project.settings import Settings
from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.providers.base import library_versions
from evallake.warehouse.lake.records import Run
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.scoring.dbt_command import lake_variables
from evallake.warehouse.scoring.project import (
    TIMING_MODEL,
    compiled_project,
    dbt_executable,
    in_dbt_environment,
    scorer_models,
)
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.tasks import get_task

# dbt builds a model over a whole run. A larger one goes through the same SQL shard by shard, in flat memory.
LARGEST_DBT_RUN = 250_000
# In a run's folder of scores, once dbt has found the same figures.
_BUILT = "built-by-dbt"


class _LocalDbt(DbtCliResource):
    @cached_property
    def _cli_version(self) -> Version:
        """dagster-dbt would run `dbt --version`, which takes over a second and asks the package index."""
        return Version(library_versions("dbt-core")["dbt-core"])

    def _initialize_dbt_core_adapter(self, args: Sequence[str]) -> Any:
        """Only column metadata needs one, and dagster-dbt ignores Ctrl-C while it imports dbt to make it."""
        return None


class _Translator(DagsterDbtTranslator):
    """A dbt source stands for the predictions of every suite that feeds it."""

    def __init__(self, suites: Sequence[Suite], sql: Mapping[str, str]) -> None:
        super().__init__(DagsterDbtTranslatorSettings(enable_asset_checks=False))
        self.suites, self.sql = suites, sql

    def get_asset_spec(self, manifest: Mapping[str, Any], unique_id: str, project: Any) -> dg.AssetSpec:
        spec = super().get_asset_spec(manifest, unique_id, project)
        if not unique_id.startswith("model."):
            return spec
        sources = {dep.asset_key.path[-1] for dep in spec.deps if dep.asset_key.path[0] == "lake"}
        feeding = [suite for suite in self.suites if sources & {get_task(suite.task).scorer, "timings"}]
        deps = [dep.asset_key for dep in spec.deps if dep.asset_key.path[0] != "lake"]
        return spec.replace_attributes(
            deps=[*deps, *(dg.AssetKey(f"{suite.slug}_predictions") for suite in feeding)],
            group_name="metrics",
            # dagster-dbt's own version misses a change to a macro.
            code_version=value_digest(self.sql.get(spec.key.path[-1]))[:12],
        )


def metric_assets(suites: Sequence[Suite]) -> dg.AssetsDefinition:
    project = compiled_project()
    translator = _Translator(suites, project.sql)
    scorers = {get_task(suite.task).scorer for suite in suites}

    @dbt_assets(
        manifest=project.manifest, select=" ".join(_selectors(scorers)), dagster_dbt_translator=translator
    )
    def dbt_models(context: dg.AssetExecutionContext, settings: Settings) -> Iterator[dg.MaterializeResult]:
        selected = {key.path[-1] for key in context.selected_asset_keys}
        chosen = {scorer for scorer in scorers if selected & set(scorer_models(scorer))}
        with as_failure():
            scores = Scores(settings.open_lake())
            runs = scores.ensure([run for run in scores.lake.runs() if run.suite])
            runs = [run for run in runs if get_task(run.task).scorer in chosen and not _is_built(scores, run)]
            small = [run for run in runs if run.example_count <= LARGEST_DBT_RUN]
            seconds = _build(scores, small) if small else {}
        for key in _in_order(context.assets_def, context.selected_asset_keys):
            built = {"dbt_seconds": seconds[key.path[-1]]} if key.path[-1] in seconds else {}
            yield dg.MaterializeResult(asset_key=key, metadata={"runs_scored": len(runs), **built})

    return dbt_models


def _selectors(scorers: set[str]) -> list[str]:
    return [*(f"+{scorer}_metrics" for scorer in sorted(scorers)), TIMING_MODEL]


def _in_order(assets: dg.AssetsDefinition, keys: Any) -> list[dg.AssetKey]:
    graph = {spec.key: [dep.asset_key for dep in spec.deps] for spec in assets.specs}
    return [key for key in TopologicalSorter(graph).static_order() if key in keys]


def _is_built(scores: Scores, run: Run) -> bool:
    stored = scores.of(run)
    return f"{stored.folder}/{_BUILT}" in stored.lake.listing(stored.folder)


def _build(scores: Scores, runs: Sequence[Run]) -> dict[str, float]:
    """Have dbt build and test the models of these runs, and return each model's time.

    The database starts empty, so a scorer's models are all built, whichever of them were selected.
    """
    selectors = _selectors({get_task(run.task).scorer for run in runs})
    log.info("Building the models with dbt.")
    with sharing_the_machine(), TemporaryDirectory(prefix="evallake-") as folder:
        scores.project.copy_to(Path(folder))
        dbt = _LocalDbt(project_dir=folder, profiles_dir=folder, dbt_executable=dbt_executable())
        # Errors are still reported, and each model's time is in its asset's metadata.
        flags = ["--quiet", "--no-use-colors", "--exclude-resource-type", "unit_test"]
        with in_dbt_environment(lake_variables(scores.lake, runs)):
            invocation = dbt.cli(
                ["build", *flags, "--select", " ".join(selectors)], target_path=Path("target")
            )
        try:
            invocation.wait()
        except DagsterDbtCliRuntimeError as error:
            raise EvallakeError(error.description) from None
        results = invocation.get_artifact("run_results.json")["results"]
    for stored in map(scores.of, runs):
        stored.lake.write_text(f"{stored.folder}/{_BUILT}", "")
    return {result["unique_id"].rpartition(".")[2]: result["execution_time"] for result in results}
