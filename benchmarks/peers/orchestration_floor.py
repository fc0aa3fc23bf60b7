"""The least that any run through Dagster and dbt costs: their imports, and a warm `dbt parse`."""

import subprocess
import sys
from pathlib import Path

import dagster  # noqa: F401
import dagster_dbt  # noqa: F401

subprocess.run([Path(sys.executable).with_name("dbt"), "parse", "--quiet"], cwd=sys.argv[1], check=True)
