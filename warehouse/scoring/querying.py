"""Opens connections to a lake, and writes `warehouse.duckdb`, which has its relations for any DuckDB client.

The file is derived. It is written whole whenever the lake has changed, and put in place by a rename.
"""

import json
import os
import posixpath
import time
from contextlib import suppress

import duckdb
import pyarrow as pa

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.warehouse.database import literal, open_database, without_endpoint
from evallake.warehouse.lake.atomic import atomic_file, write_text
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.storage import Listing
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.own_metrics import own_folder
from evallake.warehouse.scoring.relations import INTERNAL, define_relations, unreadable_runs
from evallake.warehouse.scoring.scores import MANIFEST, Scores, StoredScores, UnreadableRunError
from evallake.warehouse.tasks import get_task

WAREHOUSE = "warehouse.duckdb"
# A file beside `warehouse.duckdb`. It has, by scorer, the digest of the own metrics that were last used.
_OWN_METRICS = "own-metrics.json"
_MOVED = "This lake was moved or copied, and its warehouse.duckdb points to the old place. Run `evallake sql \"select 1\"` on it once."  # noqa: E501  # fmt: skip


def query(lake: Lake, sql: str) -> pa.Table:
    """Run a user's SQL on the lake. If it needs a run that can't be read, the error names that run."""
    with connect(lake, scores := Scores(lake)) as connection:
        try:
            return pa.table({}) if (result := connection.sql(sql)) is None else result.to_arrow_table()
        except duckdb.Error as error:
            message = without_endpoint(error)
    for problem in (str(run["problem"]) for run in unreadable_runs(scores)):
        if problem in message:
            raise UnreadableRunError(
                f"{problem}\nThe query needs that run. To leave it out, filter on run_id or name."
            )
    raise InputError(f"The query failed. {message}")


def connect(lake: Lake, scores: Scores | None = None) -> duckdb.DuckDBPyConnection:
    """Return a connection to the lake's relations as they are now. Holding it blocks no other process."""
    connection, scores = open_database(), scores or Scores(lake)
    lake.storage.serve(connection)
    if not lake.exists():
        log.info("There is no lake at %s yet, so every relation is empty.", lake.root)
    elif _attach(connection, scores) or _attach(connection, refresh(lake, scores)):
        return connection
    # The file can't be written, or shows metrics or runs that this caller's SQL doesn't.
    connection.execute("attach ':memory:' as warehouse; use warehouse")
    scores.ensure(runs := lake.runs())
    define_relations(connection, scores, runs, scores.stored, unreadable_runs(scores))
    connection.execute("use memory; set search_path = 'memory.main,warehouse.main'")
    return connection


def refresh(lake: Lake, scores: Scores | None = None) -> Scores:
    """Score the runs that lack scores under the current SQL, and bring `warehouse.duckdb` up to date."""
    scores = scores or Scores(lake)
    with open_database() as connection:
        if not lake.exists() or _attach(connection, scores):
            return scores
    # There is no lock. If another process saves a run meanwhile, the listing changes and this one writes again.
    written = None
    while written != (records := lake.listing("runs")):
        written, before = records, lake.listing("predictions", "timings", "usage")
        scores.ensure(runs := lake.runs())
        try:
            _write(scores, runs, records | before | lake.listing("scores"))
        except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            log.warning("%s was not brought up to date, which only other clients need. %s", WAREHOUSE, error)
            break
    return scores


def _write(scores: Scores, runs: list[Run], files: Listing) -> None:
    lake, path = scores.lake, scores.lake.derived / WAREHOUSE
    stored = _with_the_teams_metrics(scores, runs, files)
    unreadable = unreadable_runs(scores)
    # A run that is unreadable now may be readable next time, once a browser is installed, say.
    stamp = _stamp(scores, files) if stored == scores.stored and not unreadable else ""
    # The file's time is set and stored. A client that writes to the file changes it, which causes a rebuild.
    modified = int(time.time()) - 2
    with atomic_file(path) as draft:
        with open_database() as connection:
            lake.storage.serve(connection)
            connection.execute(
                f"attach {literal(draft)} as warehouse (storage_version 'v1.2.0'); use warehouse"
            )
            connection.execute("begin")
            define_relations(connection, scores, runs, stored, unreadable, _location_guard(lake))
            connection.execute(
                f"create table {INTERNAL}.stamp as select '{stamp}' as digest, {modified} as time"
            )
            connection.execute("commit; checkpoint warehouse")
        os.utime(draft, (modified, modified))
        # A client that wrote to the old file may have left a log, which DuckDB would replay into the new one.
        path.with_name(f"{WAREHOUSE}.wal").unlink(missing_ok=True)


def _attach(connection: duckdb.DuckDBPyConnection, scores: Scores) -> bool:
    """Attach `warehouse.duckdb` if it is up to date with the lake and the SQL. Return whether it was."""
    lake, path = scores.lake, scores.lake.derived / WAREHOUSE
    # It may be missing, damaged, or locked by someone who opened it for writing.
    with suppress(duckdb.Error, OSError):
        connection.execute(f"attach {literal(path)} as warehouse (read_only)")
        stamp = _stamp(scores, lake.listing("runs", "predictions", "timings", "usage", "scores"))
        is_unchanged = not path.with_name(f"{WAREHOUSE}.wal").exists()
        found = connection.execute(f"from warehouse.{INTERNAL}.stamp").fetchall()
        if is_unchanged and found == [(stamp, path.stat().st_mtime)]:
            connection.execute("set search_path = 'memory.main,warehouse.main'")
            return True
    connection.execute("detach database if exists warehouse")
    return False


def _stamp(scores: Scores, files: Listing) -> str:
    """Return a digest of all that `warehouse.duckdb` is built from."""
    versions = {path: info.version for path, info in files.items()}
    return value_digest([str(scores.lake.root), scores.project.version, scores.project.folder.name, versions])


def _with_the_teams_metrics(scores: Scores, runs: list[Run], files: Listing) -> dict[str, StoredScores]:
    """Each run's scores, with the own metrics that the team last used, where the run has those.

    The file is shared, so a command from a folder that lacks those metrics must not take them out.
    """
    lake, chosen = scores.lake, dict(scores.stored)
    if own_folder():
        write_text(
            lake.derived / _OWN_METRICS,
            json.dumps({name: own.digest for name, own in scores.project.own.items()}),
        )
        return chosen
    with suppress(FileNotFoundError, ValueError):
        digests = json.loads((lake.derived / _OWN_METRICS).read_bytes())
        for run in runs:
            if run.run_id in chosen and (digest := digests.get(get_task(run.task).scorer)):
                theirs = StoredScores(lake, f"{posixpath.dirname(scores.folder(run))}/{digest}")
                if f"{theirs.folder}/{MANIFEST}" in files and not any(theirs.damage()):
                    chosen[run.run_id] = theirs
    return chosen


def _location_guard(lake: Lake) -> str:
    """Return a SQL condition that raises an error if the file was moved, since its views hold absolute paths."""
    if lake.derived != lake.root:
        return "true"
    home, draft = literal(lake.derived / WAREHOUSE), literal(lake.derived / f".{WAREHOUSE}.")
    at_home = (
        f"(select count(*) from duckdb_databases() where path = {home} or starts_with(path, {draft})) > 0"
    )
    return f"case when {at_home} then true else error({literal(_MOVED)}) end"
