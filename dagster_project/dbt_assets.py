"""The dbt models that score one suite, as assets, and their tests as checks. dbt itself builds them."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import dagster as dg
from packaging.version import Version

from evallake.dagster_project.wiring import Wiring
from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.warehouse.lake.records import Run
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.scoring.dbt_command import lake_variables
from evallake.warehouse.scoring.project import TIMING_MODEL, CompiledProject, dbt_environment, dbt_executable
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task

if TYPE_CHECKING:
    from dagster_dbt import DbtCliInvocation

# dbt builds a model over a whole run. A larger one goes through the same SQL shard by shard, in flat memory.
LARGEST_DBT_RUN = 250_000
# A marker in a run's folder of scores, written once dbt has found the same figures.
_BUILT = "built-by-dbt"


class SuiteModels:
    """One suite's dbt models. Each suite has its own assets for them, so that none waits for or fails with another."""

    def __init__(self, wiring: Wiring, project: CompiledProject) -> None:
        self.wiring, self.project, self.scorer = wiring, project, get_task(wiring.suite.task).scorer
        self.manifest = _manifest(project.manifest)
        self.last_models = [f"{self.scorer}_metrics", TIMING_MODEL]
        self.last_keys = list(map(wiring.model_key, self.last_models))
        # By dbt's unique id.
        self.keys: dict[str, dg.AssetKey] = {}
        for model in self.last_models:
            self._add_with_parents(f"model.evallake.{model}")
        self.check_keys = {
            unique_id: dg.AssetCheckKey(key, node["name"].replace(f"_{key.path[-1]}_", "_").strip("_"))
            for unique_id, node in self.manifest["nodes"].items()
            if node["resource_type"] == "test" and (key := self.keys.get(node.get("attached_node")))
        }

    def specs(self) -> Iterator[dg.AssetSpec]:
        for unique_id, key in self.keys.items():
            node = self.manifest["nodes"][unique_id]
            sql, parents = self.project.sql[node["name"]], node["depends_on"]["nodes"]
            deps = {self.keys.get(parent) or self.wiring.key("predictions") for parent in parents}
            yield dg.AssetSpec(
                key,
                deps=sorted(deps),
                group_name=self.wiring.suite.slug,
                kinds={"dbt", "duckdb"},
                # Compiled, because a model's own text may be one macro call, which shows no formula.
                description=f"{node['description'].strip()}\n\n```sql\n{_without_blank_lines(sql)}\n```",
                code_version=value_digest([self.wiring.version, sql])[:12],
                skippable=True,
            )

    def check_specs(self) -> list[dg.AssetCheckSpec]:
        return [
            dg.AssetCheckSpec(key.name, asset=key.asset_key, blocking=True, description="A test of dbt.")
            for key in self.check_keys.values()
        ]

    def build(
        self, context: dg.AssetExecutionContext, scores: Scores, runs: Sequence[Run], is_new: bool
    ) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        """Yield each selected model and test as dbt finishes it. `is_new` if this Dagster run asked for the runs.

        The database starts empty, so all the models are built, whichever of them were selected.
        """
        selected = {*context.selected_asset_keys, *context.selected_asset_check_keys}
        if selected.isdisjoint([*self.keys.values(), *self.check_keys.values()]):
            return
        # Whoever presses Materialize is shown the models' state, so from the UI they are always built.
        if is_new and context.run.remote_job_origin is None:
            runs = [run for run in runs if not _is_built(scores, run)]
        for run in runs:
            if run.example_count > LARGEST_DBT_RUN:
                log.info("Run %s is too large for dbt, so only the compiled SQL has scored it.", run.run_id)
        if not (runs := [run for run in runs if run.example_count <= LARGEST_DBT_RUN]):
            return
        log.info("Building the models with dbt.")
        with sharing_the_machine(), self._started(scores, runs) as invocation:
            for event in _without_stdout(invocation.stream()):
                unique_id = event.metadata["unique_id"].value
                if (key := self.keys.get(unique_id)) and key in selected:
                    yield dg.MaterializeResult(asset_key=key, metadata=event.metadata)
                elif (check := self.check_keys.get(unique_id)) and check in selected:
                    yield dg.AssetCheckResult(
                        asset_key=check.asset_key,
                        check_name=check.name,
                        passed=event.passed,
                        severity=event.severity,
                        metadata=event.metadata,
                    )
            if error := invocation.get_error():
                raise EvallakeError(str(error))
        for stored in map(scores.of, runs):
            stored.lake.write_text(f"{stored.folder}/{_BUILT}", "")

    @contextmanager
    def _started(self, scores: Scores, runs: Sequence[Run]) -> Iterator["DbtCliInvocation"]:
        """Start `dbt build` on a copy of the project, and end it with the block.

        DbtCliResource would first run `dbt --version`, which asks the package index, and then make an adapter,
        ignoring Ctrl-C meanwhile.
        """
        # Imported late: it takes over a second, and many runs have nothing for dbt to build.
        from dagster_dbt import DagsterDbtTranslator, DbtCliInvocation

        flags = ["--log-format", "json", "--no-use-colors", "--exclude-resource-type", "unit_test"]
        selectors = [f"+{model}" for model in self.last_models]
        with TemporaryDirectory(prefix="evallake-") as folder:
            self.project.copy_to(Path(folder))
            invocation = DbtCliInvocation.run(
                args=[dbt_executable(), "build", *flags, "--no-write-json", "--select", *selectors],
                env={**dbt_environment(), **lake_variables(scores.lake, runs), "PYTHONUNBUFFERED": "1"},
                manifest=self.manifest,
                dagster_dbt_translator=DagsterDbtTranslator(),
                project_dir=Path(folder),
                target_path=Path(folder, "target"),
                raise_on_error=False,
                context=None,
                adapter=None,
                cli_version=Version(version("dbt-core")),
            )
            try:
                yield invocation
            finally:
                invocation.process.kill()
                invocation.process.wait()

    def _add_with_parents(self, unique_id: str) -> None:
        if unique_id.startswith("model.") and unique_id not in self.keys:
            node = self.manifest["nodes"][unique_id]
            self.keys[unique_id] = self.wiring.model_key(node["name"])
            for parent in node["depends_on"]["nodes"]:
                self._add_with_parents(parent)


@cache
def _manifest(path: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = json.loads(path.read_bytes())
    return manifest


def _without_blank_lines(sql: str) -> str:
    return re.sub(r"\n\s*\n", "\n", sql).strip()


def _is_built(scores: Scores, run: Run) -> bool:
    stored = scores.of(run)
    return f"{stored.folder}/{_BUILT}" in stored.lake.listing(stored.folder)


def _without_stdout(events: Iterator[Any]) -> Iterator[Any]:
    """Yield the events, and discard the dbt log that dagster-dbt prints to stdout. Errors are still raised."""
    while True:
        with redirect_stdout(io.StringIO()):
            event = next(events, None)
        if event is None:
            return
        yield event
