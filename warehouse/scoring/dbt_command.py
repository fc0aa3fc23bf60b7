"""Starts dbt itself on a lake."""

import shutil
import subprocess
from collections.abc import Sequence

from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.scoring.own_metrics import own_folder
from evallake.warehouse.scoring.project import dbt_environment, dbt_executable
from evallake.warehouse.scoring.scores import Scores

# A folder in `Lake.derived`. It has the project with the team's own metrics, and the database that dbt builds.
DBT_FOLDER = "dbt"
# Limits the sources to the runs with these ids.
ONLY_RUNS = "EVALLAKE_DBT_RUNS"


def lake_variables(lake: Lake, only: Sequence[Run] = ()) -> dict[str, str]:
    """Return the environment variables with which the dbt plugin finds this lake, from any working folder."""
    variables = {"EVALLAKE_LAKE": str(lake.root), ONLY_RUNS: " ".join(run.run_id for run in only)}
    return variables | ({"EVALLAKE_METRICS": str(own.absolute())} if (own := own_folder()) else {})


def run_dbt(lake: Lake, arguments: Sequence[str]) -> int:
    """Run dbt with these arguments, and return its exit status. `--project-dir` names a team's own project."""
    scores, folder = Scores(lake), lake.derived / DBT_FOLDER
    # The plugin would do this too, but dbt would wrap its messages in a traceback.
    lake.require_readable_records()
    scores.ensure(runs := lake.runs())
    for run in runs:
        scores.of(run)
    with lake.lock("dbt"), sharing_the_machine():
        project, database = folder / "project", folder / "models.duckdb"
        for name in ("macros", "models"):
            shutil.rmtree(project / name, ignore_errors=True)
        scores.project.copy_to(project, is_parsed=False)
        variables = {
            "DBT_PROJECT_DIR": str(project),
            "DBT_PROFILES_DIR": str(project),
            # By default, selecting a model also runs its tests against models that weren't built.
            "DBT_INDIRECT_SELECTION": "buildable",
            "EVALLAKE_DBT_PROJECT": str(project),
            "EVALLAKE_DBT_DATABASE": str(database),
        }
        environment = dbt_environment() | lake_variables(lake) | variables
        return subprocess.run([dbt_executable(), *arguments], env=environment).returncode
