"""What `dagster -m evallake.definitions` loads."""

from evallake.dagster_project.assembly import build_definitions
from evallake.warehouse.suites.registry import load_registry

defs = build_definitions(load_registry().suites)
