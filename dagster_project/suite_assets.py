"""The assets that make a suite's runs: its dataset and its predictions."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from evallake.dagster_project.made_runs import RUN_ID, runs_for_step
from evallake.dagster_project.messages import for_this_user, is_command, reporting
from evallake.dagster_project.versions import dataset_version
from evallake.dagster_project.wiring import Wiring
from evallake.ingest.acquisition import PinError
from evallake.ingest.errors import EvallakeError, UnavailableError
from evallake.ingest.hub import HubError
from evallake.ingest.progress import log
from evallake.warehouse.audits import unaccounted_examples
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.sections import unscored_section
from evallake.warehouse.results.wording import label
from evallake.warehouse.runs.writer import Recorded
from evallake.warehouse.suites.measuring import Choices, acquire_for, check_available, measure


def dataset_asset(wiring: Wiring) -> dg.AssetsDefinition:
    suite, key = wiring.suite, wiring.key("dataset")
    spec = dg.AssetSpec(
        key,
        group_name=suite.slug,
        description=f"{suite.dataset.name}, past the licence gate and checked against its pin.",
        metadata={"pin": suite.dataset.pin, **suite.dataset.details()},
        code_version=dataset_version(suite),
        skippable=True,
    )

    @dg.multi_asset(
        name=wiring.name("dataset"),
        specs=[spec],
        check_specs=[dg.AssetCheckSpec("pin_verified", asset=key, blocking=True)],
        required_resource_keys={wiring.resource},
        can_subset=True,
    )
    def dataset(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with reporting(context):
            choices = wiring.settings(context).choices()
            try:
                check_available(suite, choices)
                acquired = acquire_for(suite, choices)
            except PinError as error:
                yield from _if_selected(context, passed=False, description=for_this_user(context, str(error)))
                raise
            except (UnavailableError, HubError) as error:
                # A suite that was asked for by name fails, as it does under `evallake run`.
                if is_command(context) or len(wiring.suites_in(context)) < len(wiring.suites):
                    raise
                log.warning("%s is skipped. %s", suite.name, error)
                yield dg.AssetObservation(key, metadata={"skipped": for_this_user(context, str(error))})
                return
            # A local copy may be run and published under its label, so it warns without blocking.
            for doubt in acquired.doubts:
                log.warning("%s", doubt)
        if context.selected_asset_keys:
            yield dg.MaterializeResult(
                data_version=dg.DataVersion(acquired.revision),
                metadata={"revision": acquired.revision, "folder": dg.MetadataValue.path(acquired.root)},
            )
        yield from _if_selected(
            context,
            passed=acquired.is_verified,
            severity=dg.AssetCheckSeverity.WARN,
            description=for_this_user(context, " ".join(acquired.doubts)) or None,
        )

    return dataset


def predictions_asset(wiring: Wiring) -> dg.AssetsDefinition:
    key = wiring.key("predictions")
    spec = dg.AssetSpec(
        key,
        group_name=wiring.suite.slug,
        deps=[wiring.key("dataset"), *wiring.upstream],
        kinds={"parquet"},
        description="Raw outputs, failures and timing samples, one run per provider.",
        code_version=wiring.version,
        skippable=True,
    )

    @dg.multi_asset(
        name=wiring.name("predictions"),
        specs=[spec],
        check_specs=[dg.AssetCheckSpec("every_example_accounted_for", asset=key, blocking=True)],
        required_resource_keys={wiring.resource},
        can_subset=True,
    )
    def predictions(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with reporting(context):
            settings = wiring.settings(context)
            lake, choices = settings.open_lake(), settings.choices()
            if context.selected_asset_keys:
                made = _measure_each(context, wiring, lake, choices)
                runs = [each.run for each in made]
                version = dg.DataVersion(" ".join(run.run_id for run in runs))
                yield dg.MaterializeResult(data_version=version, metadata=_metadata(made[-1]))
            else:
                runs = runs_for_step(context, wiring, lake, choices)
            yield from _audit(context, lake, runs)

    return predictions


def _measure_each(
    context: dg.AssetExecutionContext, wiring: Wiring, lake: Lake, choices: Choices
) -> list[Recorded]:
    """Run each provider. If one fails, the step fails, but only after the others have run."""
    check_available(wiring.suite, choices)
    providers, made, errors = choices.providers_for(wiring.suite), [], []
    for number, (provider, options) in enumerate(providers, 1):
        try:
            recorded = measure(lake, wiring.suite, choices, provider, options, number == len(providers))
        except EvallakeError as error:
            errors.append(str(error))
            continue
        made.append(recorded)
        context.log_event(dg.AssetObservation(wiring.key("predictions"), metadata=_metadata(recorded)))
    if errors:
        raise EvallakeError("\n".join(errors))
    return made


def _metadata(recorded: Recorded) -> dict[str, Any]:
    run = recorded.run
    return {
        "provider": label(unscored_section(run)),
        "examples": run.example_count,
        "reused": run.example_count - recorded.answered,
        **run.counts,
        RUN_ID: run.run_id,
        "fingerprint": run.fingerprint,
    }


def _audit(
    context: dg.AssetExecutionContext, lake: Lake, runs: Sequence[Run]
) -> Iterator[dg.AssetCheckResult]:
    unaccounted = sum(unaccounted_examples(lake, run) for run in runs)
    finding = f"The lake lacks or repeats the rows of {unaccounted:,} examples. Predict again with --force."
    yield from _if_selected(
        context,
        passed=not unaccounted,
        description=for_this_user(context, finding) if unaccounted else None,
        metadata={"unaccounted_examples": unaccounted},
    )


def _if_selected(context: dg.AssetExecutionContext, **result: Any) -> Iterator[dg.AssetCheckResult]:
    """The result of the step's one check, unless the run leaves that out."""
    if context.selected_asset_check_keys:
        yield dg.AssetCheckResult(**result)
