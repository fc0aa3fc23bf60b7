"""Starts Dagster's web server on loopback, with the daemon that runs sensors and monitors runs."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import dagster as dg
import psutil

from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import value_digest
from evallake.ingest.extras import require_extra
from evallake.ingest.progress import log
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.suites.registry import load_registry

# Runs start at once, without waiting in the daemon's queue.
_INSTANCE = """\
telemetry:
  enabled: false
nux:
  enabled: false
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator
run_monitoring:
  enabled: true
"""


def serve(lake: Lake, port: int) -> NoReturn:
    require_extra("ui", "The Dagster UI")
    # A mistake in evallake.toml or the SQL reads better here than in the UI's error panel.
    load_registry()
    compiled_project()
    environment = {**os.environ, "EVALLAKE_LAKE": str(lake.root), "DAGSTER_DISABLE_TELEMETRY": "1"}
    if not environment.get("DAGSTER_HOME"):
        environment["DAGSTER_HOME"] = str(_own_home(lake))
    log.info("Starting the Dagster UI at http://127.0.0.1:%d. Stop it with Ctrl-C.", port)
    # Dagster would advise `dg dev`, which is in a package that we don't need.
    python = [sys.executable, "-P", "-W", "ignore:Function `dev_command` is superseded"]
    server = [*python, "-m", "dagster", "dev", "--host", "127.0.0.1", "--port", str(port)]
    # A script's background job ignores SIGINT, and `dagster dev` would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, [*server, "--module-name", "evallake.definitions"], environment)


def fail_abandoned_runs(instance: dg.DagsterInstance) -> None:
    """Mark as failed each run whose process is gone, as after its terminal was closed.

    Run monitoring can't see that under Dagster's local launcher. The runs must all be this machine's.
    """
    statuses = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for run in instance.get_runs(dg.RunsFilter(statuses=statuses)):
        starts = instance.get_records_for_run(run.run_id, of_type=dg.DagsterEventType.RUN_START).records
        if not any(_is_alive(start.event_log_entry) for start in starts):
            instance.report_run_failed(
                run, "Its process is gone. The answers that it stored are kept in the lake."
            )


def _is_alive(start: dg.EventLogEntry) -> bool:
    """Whether the process that logged this event is running. One that is younger than the event only reuses its id."""
    try:
        process = psutil.Process(start.get_dagster_event().pid)
        return bool(process.create_time() <= start.timestamp and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _own_home(lake: Lake) -> Path:
    home = cache_folder("dagster") / value_digest(str(lake.root))[:16]
    home.mkdir(parents=True, exist_ok=True)
    (home / "dagster.yaml").write_text(_INSTANCE, encoding="utf-8")
    with dg.DagsterInstance.from_config(str(home)) as instance:
        fail_abandoned_runs(instance)
    return home
