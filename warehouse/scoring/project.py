"""Compiles the dbt project, caches its SQL by the project's content, and writes copies for dbt to run in."""

import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.warehouse.scoring.own_metrics import (
    OwnMetrics,
    check_built_in_statistics,
    own_folder,
    with_own_metrics,
)

PACKAGE = Path(__file__).parents[2]
PROJECT = PACKAGE / "dbt"
TIMING_MODEL = "timing_metrics"
# The pseudo-scorer for pass@k and its kin. It has a source and three models, as a scorer does.
REPEATS = "repeats"
# In place of the digest of a team's own metrics, where a scorer has none.
_BUILT_IN_ONLY = "built-in"
_PARTIAL_PARSE = "partial_parse.msgpack"
# The Python that has a part in scores: the observers, what they call, and the steps around the models.
_SCORING_CODE = ("warehouse/tasks", "warehouse/observations", "warehouse/scoring", "ingest")


@dataclass(frozen=True)
class CompiledProject:
    built_in: Mapping[str, bytes]
    # The built-in files together with the team's own metrics.
    files: Mapping[str, bytes]
    folder: Path
    # Each model's SQL. Other models are bare names in it, and the lake's sources are `lake_<name>`.
    sql: Mapping[str, str]
    # By scorer.
    own: Mapping[str, OwnMetrics] = field(default_factory=dict)

    @cached_property
    def version(self) -> str:
        """A digest of the built-in SQL and the Python around it. Scores of another version are not used."""
        # Descriptions and tests change no score.
        sql_files = {name: text for name, text in self.built_in.items() if name.endswith(".sql")}
        return value_digest([_digest(sql_files), _code_digest()])[:12]

    @property
    def manifest(self) -> Path:
        return self.folder / "manifest.json"

    def own_version(self, scorer: str) -> str:
        return self.own[scorer].digest if scorer in self.own else _BUILT_IN_ONLY

    def with_repeats(self, scorer: str) -> "CompiledProject":
        """Return the project with pass@k and its kin added to the scorer's metrics model."""
        (_, sums, metrics), (_, added_sums, added) = scorer_models(scorer), scorer_models(REPEATS)
        more = f"with {added_sums} as (from {sums}) from ({self.sql[added]}\n)"
        return replace(
            self, sql={**self.sql, metrics: f"from ({self.sql[metrics]}\n) union all by name ({more})"}
        )

    def copy_to(self, folder: Path, is_parsed: bool = True) -> None:
        """Write a project that dbt may write in. If `is_parsed`, dbt need not parse it again."""
        parsed = (
            {f"target/{_PARTIAL_PARSE}": (self.folder / _PARTIAL_PARSE).read_bytes()} if is_parsed else {}
        )
        _write_files({**self.files, **parsed}, folder)


def scorer_models(scorer: str) -> tuple[str, str, str]:
    return f"{scorer}_statistics", f"{scorer}_sums", f"{scorer}_metrics"


def point_models(scorer: str) -> tuple[str, str]:
    """Return the names of the two extra models of a scorer whose metrics need all the examples at once."""
    return f"{scorer}_points", f"{scorer}_point_sums"


def dbt_executable() -> str:
    """Return the path of this environment's dbt, so that the environment need not be activated."""
    import shutil

    return shutil.which("dbt", path=Path(sys.executable).parent) or "dbt"


def compiled_project() -> CompiledProject:
    """Return the project as it is on disk now, having dbt compile it if this content is new."""
    paths = [PROJECT / "dbt_project.yml", PROJECT / "profiles.yml"]
    paths += sorted(path for top in ("macros", "models") for path in (PROJECT / top).rglob("*.*"))
    built_in = {path.relative_to(PROJECT).as_posix(): path.read_bytes() for path in paths}
    files, own = with_own_metrics(built_in, place) if (place := own_folder()) else (built_in, {})
    folder = cache_folder("dbt") / _digest(files)[:16]
    if not _is_compiled(folder):
        _compile(files, folder)
    if own:
        check_built_in_statistics(files, _read_sql(folder))
    return CompiledProject(built_in, files, folder, _read_sql(folder), own)


def _is_compiled(folder: Path) -> bool:
    """Whether the folder has all the compiled files. A cache cleaner may have deleted some."""
    return all((folder / name).is_file() for name in ("manifest.json", "models.json", _PARTIAL_PARSE))


def _digest(files: Mapping[str, bytes]) -> str:
    return sha256(b"\0".join(name.encode() + b"\0" + text for name, text in files.items())).hexdigest()


@cache
def _code_digest() -> str:
    """Return a digest of the Python that takes part in scoring. It is computed once for each process."""
    paths = (
        path
        for top in _SCORING_CODE
        for path in (PACKAGE / top).rglob("*")
        if path.suffix in (".py", ".html")
    )
    return _digest({path.relative_to(PACKAGE).as_posix(): path.read_bytes() for path in sorted(paths)})


@cache
def _read_sql(folder: Path) -> dict[str, str]:
    sql: dict[str, str] = json.loads((folder / "models.json").read_bytes())
    return sql


def _write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def dbt_environment() -> dict[str, str]:
    """Return the environment without the user's DBT_* settings, which are meant for their own projects."""
    foreign = ("DBT_", "EVALLAKE_DBT_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)}


def _compile(files: Mapping[str, bytes], folder: Path) -> None:
    import shutil
    import subprocess
    import tempfile

    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if _is_compiled(folder):
            return
        shutil.rmtree(folder, ignore_errors=True)
        log.info("Compiling the metrics' SQL. This happens once for each version of it.")
        _write_files(files, Path(scratch))
        # Without a connection, so that no lake is opened.
        flags = ["--quiet", "--no-use-colors", "--no-populate-cache", "--no-introspect"]
        command = [dbt_executable(), "compile", *flags, "--select", "resource_type:model"]
        done = subprocess.run(command, cwd=scratch, env=dbt_environment(), capture_output=True, text=True)
        if done.returncode:
            raise EvallakeError(
                f"dbt could not compile the models in {own_folder() or PROJECT}:\n{done.stdout}{done.stderr}"
            )
        target = Path(scratch, "target")
        sql = {
            node["name"]: node["compiled_code"]
            .replace('"models"."main".', "")
            .replace('"models"."lake"."', '"lake_')
            for node in json.loads((target / "manifest.json").read_bytes())["nodes"].values()
            if node["resource_type"] == "model" and node.get("compiled_code")
        }
        (target / "models.json").write_text(json.dumps(sql), encoding="utf-8")
        target.rename(folder)
