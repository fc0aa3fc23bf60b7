"""Writing a run to a file: `evallake.export`."""

import os
from pathlib import Path

import duckdb

from evallake.api import Location
from evallake.api.arguments import run_reference
from evallake.ingest.errors import EvallakeError, InputError, unknown_name
from evallake.warehouse.database import without_endpoint
from evallake.warehouse.exporting import FORMATS, QUERIES, write_export
from evallake.warehouse.lake.atomic import atomic_file
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.local_paths import local_path
from evallake.warehouse.report import Report
from evallake.warehouse.scoring.relations import connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task


def export(
    run: str | Report,
    path: str | os.PathLike[str],
    *,
    table: str = "examples",
    sample: int | None = None,
    format: str | None = None,
    lake: Location = None,
) -> Path:
    """Write a saved `run` to the file `path`, and return that path.

    - `table`: "examples", "metrics", "example_scores" or "timings".
    - `sample`: writes only N of a judge's examples, drawn at random, for people to label.
    - `format`: "csv", "jsonl" or "parquet". The default is the path's suffix.
    """
    path = local_path(path)
    format = (format or path.suffix.removeprefix(".")).lower()
    if format not in FORMATS:
        raise InputError(
            f"The format of {path} can't be told. End its name in .{', .'.join(FORMATS)}, or give --format."
        )
    if table not in QUERIES:
        raise unknown_name("table", table, QUERIES)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} isn't a file. Name one.")
    store = Lake(lake)
    found = store.find_run(run_reference(run))
    if found.is_throughput and table in ("examples", "example_scores"):
        raise InputError(
            f"The run {found.run_id} was only timed, so it has no examples. "
            "Give --table metrics or --table timings, or another run's id from `evallake list runs`."
        )
    if sample is not None and (
        sample < 1 or table != "examples" or not get_task(found.task).reader.gold_is_optional
    ):
        raise InputError("--sample takes a number from 1 up, and draws from the examples of a judge's run.")
    scores = Scores(store)
    scores.check(found)
    try:
        with connect_to(scores, [found]) as connection, atomic_file(path.absolute()) as draft:
            write_export(connection, found, table, draft, format, sample)
    except duckdb.Error as error:
        raise EvallakeError(f"{path} was not written. {without_endpoint(error)}") from None
    return path
