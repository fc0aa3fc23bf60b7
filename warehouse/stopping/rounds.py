"""Asks in rounds, in a random order, and stops once the comparison with a baseline run is decided."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.providers.base import Provider, Wrapper
from evallake.warehouse.lake.rows import ANSWERS, renumbered, run_table, with_column, with_ids
from evallake.warehouse.lake.samples import first_samples, rows_of_examples
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.answers import StoredAnswers
from evallake.warehouse.runs.asking import Asking, Reuse
from evallake.warehouse.runs.calling import Live
from evallake.warehouse.runs.outputs import fail_too_long
from evallake.warehouse.runs.writer import Draft
from evallake.warehouse.scoring.direct import score_outcomes
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.scorable import Scorable
from evallake.warehouse.stopping.baseline import Baseline
from evallake.warehouse.stopping.sequential import UNDECIDED, SequentialTest


class AskingUntilDecided(Asking):
    """Asks round by round until the test decides.

    Stored answers are taken in the same order as new ones, so what the lake has can't sway the verdict.
    """

    def __init__(self, live: Live, lake: Lake, name: str | None, reuse: Reuse, baseline: Baseline) -> None:
        if live.cluster:
            raise InputError(
                "--against asks in small rounds, in this process. Leave out --workers and --cluster."
            )
        if not live.provider.can_split:
            raise InputError(
                f"{live.name} answers several inputs together, so --against can't pick single ones."
            )
        self._loaded = _KeptLoaded(live.provider)
        super().__init__(replace(live, provider=self._loaded), lake, name, reuse)
        self._baseline = baseline
        self._verdict: dict[str, Any] = {}

    def _get_answers(self, indices: pa.Array, found: StoredAnswers) -> pa.Table:
        """The rows of the examples that it took to decide, in the gold's order."""
        gold, parts = self.gold, []
        unanswered = run_table(self.task, gold.examples, sample=gold.samples())
        ids = first_samples(with_ids(unanswered))["example_id"]
        outcomes, tolerance = self._baseline.outcomes, self._baseline.tolerance
        with SequentialTest(compiled_project(), ids, outcomes, tolerance) as test, self._loaded:
            for examples in test.rounds():
                # An input that an earlier round had is not asked for again.
                known = pa.concat_tables([ANSWERS.empty_table(), *self._fresh, found.answers])
                wanted = rows_of_examples(examples, gold.repeats)
                parts.append(super()._get_answers(wanted, replace(found, answers=known)))
                if self._watch:
                    # An outage must not decide that the candidate is worse.
                    self._watch.check()
                rows = pa.concat_tables(parts).sort_by("example_index")
                rows = fail_too_long(self.task, rows, gold.reader.scoring)
                self._scoring = self._settled(rows, unanswered)
                scorable = Scorable("candidate", self.task, self._scoring, [rows], repeats=gold.repeats)
                self._verdict = test.verdict(score_outcomes(compiled_project(), scorable))
                if self._verdict["verdict"] != UNDECIDED:
                    break
        # The unfinished answers of the other examples stay in the lake.
        self.keys = self.keys.take(rows["example_index"].combine_chunks())
        return renumbered(rows)

    def _settled(self, rows: pa.Table, unanswered: pa.Table) -> Any:
        """The scoring options, settled on the whole gold: a few examples might lead to other choices."""
        places = pc.index_in(unanswered["example_index"], rows["example_index"].combine_chunks())
        whole = with_column(unanswered, "prediction", rows["prediction"].take(places))
        with _muted_log():
            settled = self.task.settle(whole, replace(self.gold.reader.scoring, **self._loaded.scoring()))
        self._baseline.require_same_scoring(settled)
        return settled

    def _as_draft(self, rows: pa.Table, timings: Sequence[pa.Table]) -> Draft:
        against = {**self._baseline.described(), **self._verdict}
        return replace(super()._as_draft(rows, timings), scoring=self._scoring, against=against)

    def _log_what_is_asked(self, asked: int, failed: int) -> None:
        if not self._verdict:
            label, baseline = self.name or self.live.name, self._baseline.run.name
            log.info(
                "%s: asking in a random order, until the comparison with %s is decided.", label, baseline
            )


class _KeptLoaded(Wrapper):
    """Keeps a provider loaded from the first round that needs it to the end of the `with` block."""

    def __init__(self, inner: Provider) -> None:
        super().__init__(inner)
        self._is_loaded = False

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._is_loaded:
            self.inner.close()

    def load(self) -> None:
        if not self._is_loaded:
            self._is_loaded = True
            super().load()

    def close(self) -> None:
        pass


@contextmanager
def _muted_log() -> Iterator[None]:
    """Drop all log messages. Each round settles the options, and their warnings are wanted only once, at the end."""

    def is_shown(record: logging.LogRecord) -> bool:
        return False

    log.addFilter(is_shown)
    try:
        yield
    finally:
        log.removeFilter(is_shown)
