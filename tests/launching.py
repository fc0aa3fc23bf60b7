"""Launches Dagster's jobs and assets in this process, as the UI's buttons would."""

import dagster as dg

from evallake.dagster_project.assembly import build_definitions
from evallake.warehouse.suites.registry import load_registry


def definitions(*names):
    """Of these suites, or of all."""
    suites = load_registry().suites
    return build_definitions({name: suites[name] for name in names or suites})


def launch(defs, selection="*", job=None, instance=None, tags=None, **settings):
    run_config = {"resources": {"settings": {"config": settings}}} if settings else None
    given = {"instance": instance or dg.DagsterInstance.ephemeral(), "run_config": run_config, "tags": tags}
    if job:
        result = defs.resolve_job_def(job).execute_in_process(**given, raise_on_error=False)
    else:
        keys = dg.AssetSelection.from_coercible(selection.split(",")).resolve(defs.resolve_asset_graph())
        whole = defs.resolve_implicit_global_asset_job_def()
        result = whole.execute_in_process(**given, asset_selection=list(keys), raise_on_error=False)
    return Launch(result, given["instance"])


class Launch:
    """`made` has each materialised asset's metadata, `checks` each check, and `failures` each failed step's text."""

    def __init__(self, result, instance):
        self.success = result.success
        self.made = {
            event.asset_key.to_user_string(): {
                key: each.value for key, each in event.materialization.metadata.items()
            }
            for event in result.get_asset_materialization_events()
        }
        self.checks = {
            f"{check.asset_key.to_user_string()}:{check.check_name}": check
            for check in result.get_asset_check_evaluations()
        }
        self.failures = {
            event.step_key: event.step_failure_data.error.to_string()
            for event in result.get_step_failure_events()
        }
        self.log = "\n".join(entry.user_message for entry in instance.all_logs(result.run_id))
