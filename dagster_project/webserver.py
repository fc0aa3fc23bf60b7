"""Starts Dagster's web server on loopback."""

import os
import sys
from typing import NoReturn

from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import value_digest
from evallake.ingest.progress import log
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.suites.registry import load_registry

# Runs start at once, because the default queue would wait for a daemon.
_INSTANCE = """\
telemetry:
  enabled: false
nux:
  enabled: false
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator
"""


def serve(lake: Lake, port: int) -> NoReturn:
    # A mistake in evallake.toml or the SQL reads better here than in the UI's error panel.
    load_registry()
    compiled_project()
    environment = {**os.environ, "EVALLAKE_LAKE": str(lake.root), "DAGSTER_DISABLE_TELEMETRY": "1"}
    if not environment.get("DAGSTER_HOME"):
        home = cache_folder("dagster") / value_digest(str(lake.root))[:16]
        home.mkdir(parents=True, exist_ok=True)
        (home / "dagster.yaml").write_text(_INSTANCE, encoding="utf-8")
        environment["DAGSTER_HOME"] = str(home)
    log.info("Starting the Dagster UI at http://127.0.0.1:%d. Stop it with Ctrl-C.", port)
    server = [sys.executable, "-P", "-m", "dagster_webserver", "--host", "127.0.0.1", "--port", str(port)]
    os.execve(sys.executable, [*server, "--module-name", "evallake.definitions"], environment)
