"""Puts a run in the lake, predicting only what the lake doesn't already hold."""

import dataclasses
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.ingest.readers.base import Examples
from evallake.warehouse.answerers import Answerer, count_problems, first_error
from evallake.warehouse.examples import columns_digest, inputs_digest, run_table, with_ids
from evallake.warehouse.lake.records import Origin, Run, now
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.predicting import shard_rows
from evallake.warehouse.tasks.base import Task


@dataclass(frozen=True)
class Recorded:
    run: Run
    # How many examples were answered by this call. The others were in the lake.
    answered: int


def record(
    lake: Lake, task: Task, examples: Examples, answerer: Answerer, scoring: Any, origin: Origin, force: bool
) -> Recorded:
    unanswered = with_ids(run_table(task, examples))
    options, details = as_json(answerer.options), as_json(answerer.describe())
    identity: dict[str, Any] = {
        "fingerprint": value_digest([answerer.name, options, details])[:16],
        "gold_digest": columns_digest(unanswered, "example_id", "gold")[:16],
        "inputs_digest": inputs_digest(task, unanswered)[:16],
    }
    series = series_of(origin, task.name, answerer.name, options)
    earlier = (lake.run(run_id) for run_id in reversed(_run_ids(lake, series)))
    same = next((run for run in earlier if identity.items() <= vars(run).items()), None)
    if same and not force:
        log.info("%s: reusing the predictions of run %s. --force makes them again.", origin.name, same.run_id)
        prediction_id, files, measured_at, answered = same.prediction_id, same.files, same.measured_at, 0
        table = pa.concat_tables(lake.predictions(same))
    else:
        # The same command arrives at the same id until it has been committed, which is what lets it resume.
        # --force is for changes that the fingerprint can't see, so it takes no shard made without it.
        prediction_id = value_digest([series, identity, same and same.prediction_id, force])[:16]
        table, files, answered = _write_shards(lake, task, prediction_id, answerer, len(examples))
        measured_at = now()
    if error := first_error(table):
        log.warning("%s: the first of the provider's failures was: %s", origin.name, error)
    settled = task.settle(table, answerer.complete(scoring))
    run = Run(
        **vars(replace(origin, revision=origin.revision or identity["gold_digest"])),
        **identity,
        run_id="",
        task=task.name,
        provider=answerer.name,
        options=options,
        provider_details=details,
        is_subset=origin.row_limit is not None,
        scoring=as_json(dataclasses.asdict(settled)),
        signature=task.signature(settled),
        scored_columns=list(answerer.columns),
        example_count=len(examples),
        counts=count_problems(table, examples, answerer),
        prediction_id=prediction_id,
        files=files,
        measured_at=measured_at,
        committed_at=now(),
        evallake_version=installed_version(),
    )
    return Recorded(commit_in_series(lake, series, run), answered)


def series_of(origin: Origin, task: str, provider: str, options: Mapping[str, Any]) -> str:
    """Names the runs that repeat one command. A run's id is its series and its number in it."""
    key = [origin.name, origin.suite, origin.row_limit, origin.is_verified, task, provider, options]
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', origin.name)[:32].lower()}-{value_digest(key)[:8]}"


def commit_in_series(lake: Lake, series: str, run: Run) -> Run:
    """Commit `run` under the next number, unless the latest run of the series already says the same."""
    while True:
        latest = _run_ids(lake, series)[-1:]
        if latest and _substance(previous := lake.run(latest[0])) == _substance(run):
            return previous
        numbered = replace(run, run_id=f"{series}-{_number(latest[0]) + 1 if latest else 1}")
        if lake.commit(numbered):
            return numbered


def as_json(value: Mapping[str, Any]) -> dict[str, Any]:
    """As it will read back from the lake."""
    return dict(json.loads(json.dumps(dict(value), default=str, sort_keys=True)))


def installed_version() -> str:
    from importlib.metadata import version

    return version("evallake")


def _substance(run: Run) -> tuple[Any, ...]:
    return run.prediction_id, run.scoring, run.dataset, run.pin, run.revision, run.dataset_details, run.counts


def _number(run_id: str) -> int:
    return int(run_id.rpartition("-")[2])


def _run_ids(lake: Lake, series: str) -> list[str]:
    return sorted((run_id for run_id in lake.run_ids() if run_id.startswith(f"{series}-")), key=_number)


def _write_shards(
    lake: Lake, task: Task, prediction_id: str, answerer: Answerer, total: int
) -> tuple[pa.Table, dict[str, str], int]:
    wanted, tables = pa.arange(0, total), []
    files: dict[str, str] = {}
    for rows, shard_files in lake.unfinished_shards(prediction_id):
        rest = wanted.filter(pc.invert(pc.is_in(wanted, value_set=rows["example_index"])))
        # Two attempts at once may have left shards that overlap. Only one of those is taken.
        if len(rest) == len(wanted) - rows.num_rows:
            wanted = rest
            tables.append(rows)
            files |= shard_files
    if tables:
        log.info("Resuming: %d of %d examples were already answered.", total - len(wanted), total)
    for rows, timings in answerer.shards(wanted if tables else None) if len(wanted) else ():
        for start in range(0, rows.num_rows, size := shard_rows(task, total)):
            tables.append(with_ids(rows.slice(start, size)))
            files |= lake.write_shard(prediction_id, tables[-1], None if start else timings)
    table = pa.concat_tables(tables)
    if not table.num_rows == pc.count_distinct(table["example_index"]).as_py() == total:
        raise EvallakeError(f"{answerer.name} did not answer each of the {total:,} examples once.")
    return table, files, len(wanted)
