"""The results page, as an asset."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import dagster as dg

from evallake.dagster_project.made_runs import has_failed_check, made_run_ids
from evallake.dagster_project.messages import reporting
from evallake.dagster_project.settings import Settings
from evallake.dagster_project.wiring import PAGE, Wiring, run_selection
from evallake.ingest.digests import value_digest
from evallake.warehouse.publisher import publish
from evallake.warehouse.suites.base import Suite


def page_asset(suites: Mapping[str, Suite]) -> dg.AssetsDefinition:
    """Return the page's asset. It depends on every suite's scores in the lineage, but its step has no inputs.

    With inputs, Dagster would skip it if any one suite failed or was skipped. Its low priority makes it the last
    step instead, under the in-process executor.
    """
    wirings = _wirings(suites)

    @dg.op(name=PAGE, tags={"dagster/priority": -1}, out=dg.Out(dg.Nothing, is_required=False))
    def page(context: dg.OpExecutionContext, settings: Settings) -> Iterator[dg.MaterializeResult]:
        asked = [each for each in wirings if each.key("predictions") in run_selection(context)]
        made: list[str] = []
        left_out: list[str] = []
        for wiring in asked:
            (left_out if has_failed_check(context, wiring) else made).extend(made_run_ids(context, wiring))
        if asked and not made:
            context.log.warning("No suite has a run to publish, so the page stays as it is.")
            return
        with reporting(context):
            metadata = publish_page(settings, suites, made, left_out)
        yield dg.MaterializeResult(metadata=metadata)

    spec = dg.AssetSpec(
        PAGE,
        group_name="publishing",
        deps=[wiring.key("scores") for wiring in wirings],
        kinds={"markdown", "json", "html"},
        description="The results page, its sidecar and its dashboard. Sections that weren't run are carried forward.",
        code_version=_code_version(wirings),
        skippable=True,
    )
    return dg.AssetsDefinition(
        node_def=page, specs=[spec], keys_by_input_name={}, keys_by_output_name={"result": spec.key}
    )


def publish_page(
    settings: Settings, suites: Mapping[str, Suite], made: Sequence[str], left_out: Collection[str] = ()
) -> dict[str, Any]:
    """Publish, and return the page's metadata. `made` has the ids of the runs that this launch asked for."""
    destination, only_runs = settings.destination(), settings.only_run_ids()
    if only_runs is None and made and not settings.carry_forward:
        only_runs = list(made)
    snapshot = publish(settings.open_lake(), suites, destination, only_runs, left_out)
    return {
        "path": dg.MetadataValue.path(destination.markdown.absolute()),
        "sections": len(snapshot.sections),
        "page": dg.MetadataValue.md(destination.markdown.read_text(encoding="utf-8")),
    }


def page_materialization(
    instance: dg.DagsterInstance, suites: Mapping[str, Suite], metadata: dict[str, Any]
) -> dg.AssetMaterialization:
    """Return the page's materialisation, for another step that has published.

    It has the version tags that Dagster gives its own, without which the page would be shown as stale.
    """
    tags = {"dagster/code_version": _code_version(wirings := _wirings(suites))}
    for key in (wiring.key("scores") for wiring in wirings):
        version, pointer = "INITIAL", "NULL"
        for record in instance.fetch_materializations(key, limit=1).records:
            latest = record.asset_materialization.tags if record.asset_materialization else None
            version, pointer = (latest or {}).get("dagster/data_version", version), str(record.storage_id)
        tags[f"dagster/input_data_version/{key.to_user_string()}"] = version
        tags[f"dagster/input_event_pointer/{key.to_user_string()}"] = pointer
    return dg.AssetMaterialization(PAGE, metadata=metadata, tags=tags)


def _wirings(suites: Mapping[str, Suite]) -> list[Wiring]:
    return [Wiring(suite, suites) for suite in suites.values()]


def _code_version(wirings: Sequence[Wiring]) -> str:
    return value_digest([wiring.version for wiring in wirings])[:12]
