"""Each suite's assets: its dataset, its predictions and its scores."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from evallake.dagster_project.failures import as_failure
from evallake.dagster_project.settings import Settings
from evallake.ingest.acquisition import PinError
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.warehouse.audits import unaccounted_examples, unscored_runs
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publisher import last_published
from evallake.warehouse.publishing.guarding import newest_judgement
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import acquire_for, measure
from evallake.warehouse.tasks import get_task


def dataset_asset(suite: Suite) -> dg.AssetsDefinition:
    name = f"{suite.slug}_dataset"

    @dg.asset(
        name=name,
        group_name=suite.slug,
        description=f"{suite.dataset.name}, past the licence gate and checked against its pin.",
        metadata={"pin": suite.dataset.pin, **suite.dataset.details()},
        check_specs=[dg.AssetCheckSpec("pin_verified", asset=name, blocking=True)],
        output_required=False,
    )
    def dataset(settings: Settings) -> Iterator[Any]:
        with as_failure():
            try:
                acquired = acquire_for(suite, settings.choices())
            except PinError as error:
                yield dg.AssetCheckResult(passed=False, description=str(error))
                raise
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(acquired.revision),
            metadata={"revision": acquired.revision, "folder": dg.MetadataValue.path(acquired.root)},
        )
        # A local copy may be run and published under its label, so it warns without blocking.
        for doubt in acquired.doubts:
            log.warning("%s", doubt)
        yield dg.AssetCheckResult(
            passed=acquired.is_verified,
            severity=dg.AssetCheckSeverity.WARN,
            description=" ".join(acquired.doubts) or None,
        )

    return dataset


def predictions_asset(suite: Suite) -> dg.AssetsDefinition:
    name = f"{suite.slug}_predictions"

    @dg.asset(
        name=name,
        group_name=suite.slug,
        deps=[f"{suite.slug}_dataset"],
        kinds={"parquet"},
        description="Raw outputs, failures and timing samples, one run per provider. Stored runs are reused.",
        check_specs=[dg.AssetCheckSpec("every_example_accounted_for", asset=name, blocking=True)],
    )
    def predictions(context: dg.AssetExecutionContext, settings: Settings) -> Iterator[Any]:
        lake, choices, runs, errors = settings.open_lake(), settings.choices(), [], []
        with as_failure():
            providers = choices.providers_for(suite)
            for number, (provider, options) in enumerate(providers, 1):
                try:
                    recorded = measure(lake, suite, choices, provider, options, number == len(providers))
                except EvallakeError as error:
                    errors.append(str(error))
                    continue
                runs.append(run := recorded.run)
                facts = {"run_id": run.run_id, "provider": run.provider, "fingerprint": run.fingerprint}
                counts = {
                    "examples": run.example_count,
                    "reused": run.example_count - recorded.answered,
                    **run.counts,
                }
                context.log_event(dg.AssetObservation(name, metadata={**facts, **counts}))
            if errors:
                raise EvallakeError("\n".join(errors))
            unaccounted = sum(unaccounted_examples(lake, run) for run in runs)
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(" ".join(run.run_id for run in runs)), metadata={**facts, **counts}
        )
        finding = (
            f"The lake lacks or repeats the rows of {unaccounted:,} examples. Predict again with --force."
        )
        yield dg.AssetCheckResult(
            passed=not unaccounted,
            description=finding if unaccounted else None,
            metadata={"unaccounted_examples": unaccounted},
        )

    return predictions


def scores_asset(suite: Suite) -> dg.AssetsDefinition:
    name, task = f"{suite.slug}_scores", get_task(suite.task)
    checks = ["finished_runs_have_metrics", *["no_regression"] * bool(suite.gate)]

    @dg.asset(
        name=name,
        group_name="publishing",
        deps=[f"{task.scorer}_metrics"],
        kinds={"parquet"},
        description="The suite's metrics, as dbt wrote them back to the lake.",
        check_specs=[dg.AssetCheckSpec(check, asset=name, blocking=True) for check in checks],
    )
    def scores(settings: Settings) -> dg.MaterializeResult:
        with as_failure():
            stored = Scores(settings.open_lake())
            runs = [run for run in stored.lake.runs() if run.suite == suite.name]
            runs = stored.ensure(runs)
            unscored = unscored_runs(stored, runs)
            latest = stored.metrics(runs[-1]).to_pylist() if runs and not unscored else []
            gated = [_regression_check(suite, stored, runs, settings)] if suite.gate else []
        overall = {
            row["metric"]: row["value"]
            for row in latest
            if row["slice_by"] == "all" and row["kind"] not in ("count", "bootstrap")
        }
        check = dg.AssetCheckResult(
            check_name=checks[0],
            passed=not unscored,
            description=f"These runs have no {task.headline}: {', '.join(unscored)}." if unscored else None,
            metadata={"runs_without_metrics": unscored},
        )
        return dg.MaterializeResult(metadata={"runs": len(runs), **overall}, check_results=[check, *gated])

    return scores


def _regression_check(
    suite: Suite, scores: Scores, runs: Sequence[Run], settings: Settings
) -> dg.AssetCheckResult:
    """Of the newest run of each provider that was asked for."""
    published = last_published(scores.lake, settings.destination())
    found = [
        judgement
        for provider, options in settings.choices().providers_for(suite)
        if (judgement := newest_judgement(scores, runs, published, suite, provider, options, settings.limit))
    ]
    passed = all(judgement.passes for judgement in found)
    return dg.AssetCheckResult(
        check_name="no_regression",
        passed=passed,
        severity=dg.AssetCheckSeverity.WARN if settings.accept_regression else dg.AssetCheckSeverity.ERROR,
        description=" ".join(judgement.explanation for judgement in found)
        or "The latest run is the published one.",
    )
