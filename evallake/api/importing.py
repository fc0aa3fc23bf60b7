"""Reading other harnesses' logs: `evallake.import_logs`."""

import os

import pyarrow as pa

from evallake.api import Location
from evallake.ingest.errors import InputError
from evallake.ingest.logs import read_logs
from evallake.warehouse.importing import import_run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.local_paths import local_path
from evallake.warehouse.runs.writer import check_name, save_again
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.tasks import get_task


def import_logs(*paths: str | os.PathLike[str], save: str | None = None, lake: Location = None) -> pa.Table:
    """Add the runs in logs of lm-evaluation-harness or inspect_ai to the lake, and return a table of them.

    Each of `paths` is a log, or a folder with logs below it. A run is named TASK/MODEL. `save` replaces MODEL
    there, or the whole name if there is only one run.
    """
    check_name(save)
    store = Lake(lake)
    refused: list[InputError] = []
    logs = (logged for path in paths for logged in read_logs(local_path(path), refused))
    # Logs are large and are read one by one. Two are enough to tell whether there are several.
    first_two = [logged for _, logged in zip(range(2), logs, strict=False)]
    only_name = save if len(first_two) == 1 and not refused else None
    runs = [
        import_run(store, logged, only_name or f"{logged.task}/{save or logged.model}")
        for some in (first_two, logs)
        for logged in some
    ]
    # Of several runs with one name, the last in the logs becomes the one that the name means.
    last = {run.name: at for at, run in enumerate(runs)}
    runs = [save_again(store, run) if last[run.name] == at else run for at, run in enumerate(runs)]
    scores, rows = refresh(store), []
    if refused:
        others = [f"The other logs were imported: {', '.join(last)}."] if runs else []
        raise InputError("\n".join([*map(str, refused), *others]))
    for run in runs:
        headline = get_task(run.task).headline
        overall = {
            row["metric"]: row["value"] for row in scores.metrics(run).to_pylist() if row["slice_by"] == "all"
        }
        metric = run.scoring.get("headline") or headline
        rows.append(
            {
                "run_id": run.run_id,
                "name": run.name,
                "examples": run.example_count,
                "failed": run.counts.get("failures_error", 0),
                "metric": metric,
                "value": overall.get(metric, overall.get(headline)),
            }
        )
    return pa.Table.from_pylist(rows)
