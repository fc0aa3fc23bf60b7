"""Puts a run in the lake, predicting only what the lake doesn't already hold."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from evallake.ingest.digests import value_digest
from evallake.ingest.progress import log
from evallake.ingest.readers.base import Examples
from evallake.warehouse.answerers import Answerer, Live, Saved, count_problems, first_error
from evallake.warehouse.answering import RECOVERED, ShardSet, finish, passing_failures, retry
from evallake.warehouse.examples import columns_digest, inputs_digest, run_table, with_ids
from evallake.warehouse.lake.records import Origin, Run, now
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.series import Series, series_of
from evallake.warehouse.shards import Ledger, Shelf, with_answers
from evallake.warehouse.tasks.base import Task

_ADVICE = {
    False: "The same command asks for just those again.",
    True: "The protocol keeps the first answer to each, so only --force asks again, and for all.",
}


@dataclass(frozen=True)
class Recorded:
    run: Run
    # How many examples were answered by this call. The others were in the lake.
    answered: int


def record(
    lake: Lake,
    task: Task,
    examples: Examples,
    answerer: Answerer,
    scoring: Any,
    origin: Origin,
    force: bool,
    keep_failures: bool = False,
    measured_at: datetime | None = None,
) -> Recorded:
    """Errors and time-outs of an earlier attempt are asked again, unless `keep_failures`."""
    return _Recording(lake, task, examples, answerer, scoring, origin, measured_at).record(
        force, keep_failures
    )


def as_json(value: Mapping[str, Any]) -> dict[str, Any]:
    """As it will read back from the lake."""
    return dict(json.loads(json.dumps(dict(value), default=str, sort_keys=True)))


def installed_version() -> str:
    from importlib.metadata import version

    return version("evallake")


@dataclass
class _Recording:
    lake: Lake
    task: Task
    examples: Examples
    answerer: Answerer
    scoring: Any
    origin: Origin
    measured_at: datetime | None

    def __post_init__(self) -> None:
        task, answerer = self.task, self.answerer
        self.options, self.details = as_json(answerer.options), as_json(answerer.describe())
        self.identity: dict[str, Any] = {
            "fingerprint": value_digest([answerer.name, self.options, self.details])[:16],
            **_data_digests(task, self.examples, answerer),
        }
        self.series = Series(self.lake, series_of(self.origin, task.name, answerer.name, self.options))
        self.asks_once = task.asks_once(self.scoring)

    def record(self, force: bool, keep_failures: bool) -> Recorded:
        same = self._latest_alike()
        force = force or bool(same and self._is_unusable(same))
        retries = isinstance(self.answerer, Live) and not (keep_failures or self.asks_once)
        shelf = Shelf(self.lake, self._prediction_id(same, force), bool(self.task.chunk_bytes))
        earlier = None if force else same
        with self.lake.in_progress(shelf.prediction_id):
            shards, answered = self._shards(Ledger(shelf, len(self.examples), retries), earlier)
            run = self.series.commit(self._as_run(shards), lambda twin: self._as_run(ShardSet.of(twin)))
        if (failed := passing_failures(run)) and isinstance(self.answerer, Live):
            message = "%s: %s of the examples ended in an error or a time-out. %s"
            log.warning(message, run.name, f"{failed:,}", _ADVICE[self.asks_once])
        return Recorded(run, answered)

    def _latest_alike(self) -> Run | None:
        alike = (run for run in self.series.latest_first() if self.identity.items() <= vars(run).items())
        return next((run for run in alike if not (self.asks_once and RECOVERED in run.counts)), None)

    def _is_unusable(self, run: Run) -> bool:
        if damage := next(self.lake.damage(run), None):
            log.warning("%s: run %s can't be reused, so it is made again. %s", run.name, run.run_id, damage)
            return True
        return False

    def _prediction_id(self, same: Run | None, force: bool) -> str:
        """The same command arrives at the same id until it has been committed, which is what lets it resume.

        --force is for changes that the fingerprint can't see, so it takes no shard made without it.
        Nor may the shards of a run that was dropped pass for those of one that was stopped.
        """
        attempt = [self.series.name, self.identity, same and same.run_id, force, *["once"] * self.asks_once]
        return value_digest([*attempt, *self.series.dropped()])[:16]

    def _shards(self, ledger: Ledger, earlier: Run | None) -> tuple[ShardSet, int]:
        if earlier is None:
            return finish(self.task, self.answerer, ledger)
        if ledger.retries and passing_failures(earlier):
            return retry(self.task, self.answerer, ledger, earlier)
        log.info(
            "%s: reusing the predictions of run %s. --force makes them again.", earlier.name, earlier.run_id
        )
        return ShardSet.of(earlier), 0

    def _as_run(self, shards: ShardSet) -> Run:
        task, examples, answerer, origin = self.task, self.examples, self.answerer, self.origin
        table = (
            answerer.table
            if isinstance(answerer, Saved)
            else with_answers(task, examples, self.lake, shards.files)
        )
        if error := first_error(table):
            log.warning("%s: the first of the provider's failures was: %s", origin.name, error)
        settled = task.settle(table, answerer.complete(self.scoring))
        recovered = {RECOVERED: shards.recovered} if shards.recovered else {}
        return Run(
            **vars(replace(origin, revision=origin.revision or self.identity["gold_digest"])),
            **self.identity,
            run_id="",
            task=task.name,
            provider=answerer.name,
            options=self.options,
            provider_details=self.details,
            is_subset=origin.row_limit is not None,
            scoring=as_json(dataclasses.asdict(settled)),
            signature=task.signature(settled),
            scored_columns=list(answerer.columns),
            example_count=len(examples),
            counts=count_problems(table, examples, answerer) | recovered,
            prediction_id=shards.prediction_id,
            files=shards.files,
            measured_at=self.measured_at or shards.measured_at,
            committed_at=now(),
            evallake_version=installed_version(),
        )


def _data_digests(task: Task, examples: Examples, answerer: Answerer) -> dict[str, str]:
    unanswered = with_ids(answerer.table if isinstance(answerer, Saved) else run_table(task, examples))
    return {
        "gold_digest": columns_digest(unanswered, "example_id", "gold")[:16],
        "inputs_digest": inputs_digest(task, unanswered)[:16],
    }
