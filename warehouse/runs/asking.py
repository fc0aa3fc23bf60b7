"""Gets a live provider's answers: takes those that the lake has, and asks for the rest.

Resuming a stopped run, asking again after an outage and adding rows to the gold are all this one step.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evallake.ingest.cache import cache_folder
from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import take_rows
from evallake.ingest.progress import agrees, log
from evallake.ingest.readers.base import positions_as_ids
from evallake.providers.base import TRANSIENT_FAILURES
from evallake.providers.harness import Answered
from evallake.providers.redaction.floored import stating_floor
from evallake.warehouse.lake.records import TIMINGS, as_json, now
from evallake.warehouse.lake.rows import ANSWERS, run_table
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs import calling, messages
from evallake.warehouse.runs.answers import (
    AnswerStore,
    StoredAnswers,
    answer_keys,
    digests_with_batches,
    input_digests,
    keys_of,
)
from evallake.warehouse.runs.billing import bills, usage_column
from evallake.warehouse.runs.calling import Live
from evallake.warehouse.runs.outages import OutageError, OutageWatch
from evallake.warehouse.runs.outputs import answer_columns, fail_too_long, from_json, provider_inputs, to_json
from evallake.warehouse.runs.sampling import warn_of_equal_samples
from evallake.warehouse.runs.writer import Draft


@dataclass(frozen=True)
class Reuse:
    """Which stored answers may be used."""

    # `--reuse`: the user says that a function, or a model behind a server, hasn't changed.
    is_trusted: bool = False
    # `--force`: use no stored answer, whatever the provider.
    force: bool = False
    # `--keep-failures`: reuse errors and time-outs too, and count an outage's failures as wrong answers.
    keep_failures: bool = False


class Asking:
    """One attempt to get all of a run's answers. With a `name`, each new answer is stored as it comes."""

    def __init__(self, live: Live, lake: Lake, name: str | None, reuse: Reuse) -> None:
        self.live, self.lake, self.name, self.reuse = live, lake, name, reuse
        self.gold, self.task, provider = live.gold, live.gold.task, live.provider
        self.asks_once = self.task.asks_once(self.gold.reader.scoring)
        self.details = as_json(provider.describe())
        # Called now to refuse a mistyped column. During a call, that would look like the provider's failure.
        self._scored_columns = provider.scored_columns()
        self.store = AnswerStore(lake, value_digest([self.task.name, self.details])[:16])
        self.inputs = provider_inputs(provider, self.gold.reader, self.gold.examples)
        self.digests = input_digests(self.task, provider, self.inputs)
        # Inputs that are answered together are stored, reused and asked again together.
        self.batches = [] if provider.can_split else list(provider.batches(self.inputs.to_pylist()))
        if self.batches:
            self.digests = digests_with_batches(self.digests, self.batches)
        self.samples = self.gold.samples()
        self.keys = answer_keys(self.digests, self.samples)
        self.asked_count = 0
        self._began = now()
        self._has_new_answers = False
        self._fresh: list[pa.Table] = []
        self._timings: list[pa.Table] = []
        self._earlier_keys: list[pa.Array] = []
        self._unused_count = 0
        self._watch: OutageWatch | None = None
        self._answered_input: Column | pa.Table | None = None

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """Yield the run's draft, for the block to save. If anything stops the run, say how to continue it."""
        if self.name:
            # Find out that the lake can't be written before any call is paid for.
            self.lake.create()
        elif self.live.budgeted:
            log.warning(
                "Without --save, a run that its budget stops keeps no answer, and can't be continued."
            )
        found, draft = self._usable_answers(), None
        try:
            draft = self._complete_draft(found)
            yield draft
        except BaseException as stop:
            if self.name and (self._fresh or isinstance(stop, KeyboardInterrupt)):
                # After a refusal of the input or of the finished run, the same command would only fail again.
                is_refused = isinstance(stop, InputError if draft is None else EvallakeError)
                warn = messages.warn_that_answers_are_kept if is_refused else messages.warn_how_to_continue
                warn(
                    self.name,
                    sum(map(len, self._fresh)),
                    is_proven=self.live.provider.is_proven,
                    was_forced=self.reuse.force,
                )
            raise
        if self.name:
            self.store.delete_unfinished(self.keys)

    def _usable_answers(self) -> StoredAnswers:
        """Return the stored answers that may be used. For an unproven provider, that takes the user's consent."""
        if self.reuse.force:
            return StoredAnswers()
        found = self.store.find(self.keys, with_retries=not self.asks_once)
        if self.reuse.is_trusted or self.live.provider.is_proven or not (count := found.answers.num_rows):
            return found
        log.warning(
            "%s: the lake has answers of %s to %s of these inputs. Nothing shows that it hasn't changed since, "
            "so they are used only with --reuse.",
            self.name or self.live.name,
            self.live.name,
            f"{count:,}",
        )
        if agrees("Use them?"):
            return found
        self._unused_count = count
        return StoredAnswers()

    @property
    def _ignores_stored_answers(self) -> bool:
        return self.reuse.force or bool(self._unused_count)

    def _supersede_older_answers(self) -> None:
        """Hide the stored answers that this attempt ignores, so that continuing it doesn't pick them up."""
        count = len(self.keys)
        columns = [
            self.digests,
            self.samples,
            pa.nulls(count),
            pa.repeat(self._began, count),
            pa.repeat(False, count),
        ]
        self.store.supersede(pa.table(columns, names=ANSWERS.names).cast(ANSWERS))

    def _get_answers(self, indices: pa.Array, found: StoredAnswers) -> pa.Table:
        """Return the run's rows at these ascending positions, asking for the answers that `found` lacks."""
        stored, keys = self._rows(indices, found.answers), self.keys.take(indices)
        is_failed = _is_transient(stored)
        retries = not (self.reuse.keep_failures or self.asks_once)
        failed = keys_of(stored.filter(pc.and_(is_failed, retries))).unique()
        is_known = pc.is_in(keys, keys_of(found.answers))
        wanted = self._whole_batches(indices.filter(pc.or_(pc.invert(is_known), pc.is_in(keys, failed))))
        # Equal inputs are asked for once.
        keys = self.keys.take(wanted)
        asked = wanted.take(pc.index_in(keys.unique(), keys))
        self._log_what_is_asked(len(asked), len(failed))
        self.live.charge_reused(stored, self._earlier_keys)
        self._earlier_keys.append(self.keys.take(indices))
        self._remember_answered_input(stored)
        if retries:
            self._watch = OutageWatch(self.live.name, self._answered_input)
        if len(asked):
            self._ask(asked, failed)
        fresh = self._rows(wanted, pa.concat_tables([ANSWERS.empty_table(), *self._fresh]))
        if fresh.num_rows != len(wanted):
            raise EvallakeError(f"{self.live.name} did not answer each of the {len(asked):,} inputs.")
        # A retry that fails again keeps the stored failure, so that it makes no new run.
        is_repeated = pc.and_(fresh["is_retry"], _is_transient(fresh))
        fresh = fresh.filter(pc.invert(is_repeated))
        is_replaced = pc.is_in(stored["example_index"], fresh["example_index"].combine_chunks())
        rows = pa.concat_tables([stored.filter(pc.invert(is_replaced)), fresh])
        self._has_new_answers |= bool(fresh.num_rows)
        self._remember_answered_input(fresh)
        return rows.sort_by("example_index") if stored.num_rows and fresh.num_rows else rows

    def _remember_answered_input(self, rows: pa.Table) -> None:
        """Remember one input that didn't fail, for `OutageWatch` to probe with."""
        is_failed = _is_transient(rows)
        if answered := rows["example_index"].filter(pc.invert(is_failed))[:1].combine_chunks():
            self._answered_input = take_rows(self.inputs, answered)

    def _complete_draft(self, found: StoredAnswers) -> Draft:
        rows = self._get_answers(pa.arange(0, len(self.keys)), found)
        rows = fail_too_long(self.task, rows, self.gold.reader.scoring)
        try:
            if self._watch:
                self._watch.check()
            if self.name and (failed := pc.sum(_is_transient(rows)).as_py()):
                messages.warn_of_failures(
                    self.name, failed, is_proven=self.live.provider.is_proven, asks_once=self.asks_once
                )
            warn_of_equal_samples(self.live.name, rows)
            return self._as_draft(rows, [*found.timings, *(self._timings if self._has_new_answers else [])])
        except (InputError, OutageError) as refusal:
            raise type(refusal)(f"{refusal}{'' if self.name else _save_predictions(rows)}") from None

    def _as_draft(self, rows: pa.Table, timings: Sequence[pa.Table]) -> Draft:
        return self.gold.draft(
            rows,
            scoring=self.live.provider.scoring(),
            timings=_distinct_timings(timings),
            provider=self.live.name,
            options=stating_floor(self.live.name, self.live.options),
            details=self.details,
            fingerprint=self.store.fingerprint,
            scored_columns=self._scored_columns,
            measured_at=pc.max(rows["answered_at"]).as_py(),
        )

    def _whole_batches(self, wanted: pa.Array) -> pa.Array:
        """Add the other inputs of each batch that has a wanted one, if the provider can't split its batches."""
        if not self.batches:
            return wanted.cast(pa.int64())
        some = set(wanted.to_pylist())
        touched = (batch for batch in self.batches if not some.isdisjoint(batch))
        return pa.array(sorted(chain.from_iterable(touched)), pa.int64())

    def _ask(self, indices: pa.Array, failed: pa.Array) -> None:
        """Call the provider for the examples at `indices`. `failed` has the keys of those that are retries."""
        ids = self.gold.examples.ids
        example_id = (positions_as_ids(indices) if ids is None else ids.take(indices)).to_pylist().__getitem__

        def store(batches: Sequence[Answered]) -> None:
            positions = pa.array(chain.from_iterable(batch.positions for batch in batches), pa.int64())
            rows = indices.take(positions)
            digests, samples, keys = (each.take(rows) for each in (self.digests, self.samples, self.keys))
            outputs = (output for batch in batches for output in batch.outputs)
            said = pa.array([to_json(output, self.gold.reader.is_ranked) for output in outputs], pa.string())
            columns = [digests, samples, said, pa.repeat(now(), len(rows)), pc.is_in(keys, failed)]
            answers = pa.table(columns, names=ANSWERS.names).cast(ANSWERS)
            first_call = sum(map(len, self._timings))
            calls = enumerate(chain.from_iterable(batch.timings for batch in batches), first_call)
            samples = [
                {"case_name": "predict", "repetition": call, **timing._asdict()} for call, timing in calls
            ]
            timings = pa.Table.from_pylist(samples, TIMINGS)
            if self.name:
                if self._ignores_stored_answers and not self._fresh:
                    self._supersede_older_answers()
                asked = {"name": self.name, "provider": self.live.name, "fingerprint": self.store.fingerprint}
                self.store.add(answers, timings, bills(answers, self.live.billing, **asked))
            self._fresh.append(answers)
            self._timings.append(timings)

        self.asked_count += len(indices)
        self.live.call(take_rows(self.inputs, indices), example_id, store, bool(self.name), self._watch)

    def _rows(self, indices: pa.Array, answers: pa.Table) -> pa.Table:
        """The run's rows for those of the examples that have one of `answers`."""
        places = pc.index_in(self.keys.take(indices), keys_of(answers))
        indices, answers = indices.filter(places.is_valid()), answers.take(places.drop_null())
        size = calling.INPUTS_AT_ONCE
        starts = range(0, len(indices), size) or [0]
        return pa.concat_tables(self._read(indices[at : at + size], answers.slice(at, size)) for at in starts)

    def _read(self, indices: pa.Array, answers: pa.Table) -> pa.Table:
        """Read stored answers into the run's rows.

        New answers also go through their JSON, so that reusing one can't change its score.
        """
        examples = self.gold.examples.take(indices)
        inputs = take_rows(self.inputs, indices).to_pylist()
        outputs = self.live.provider.read(inputs, from_json(answers["answer"])) if inputs else []
        columns: dict[str, Column] = answer_columns(self.gold.reader, examples, outputs) if inputs else {}
        columns |= dict(zip(answers.column_names, answers.columns, strict=True))
        columns["usage"] = usage_column(answers["answer"], self.live.billing)
        return run_table(self.task, examples, example_index=indices, **columns)

    def _log_what_is_asked(self, asked: int, failed: int) -> None:
        new = asked - failed - self._unused_count
        reasons = {
            "--force was given" if self.reuse.force else self._why_not_stored(): new,
            "--reuse was not given": self._unused_count,
            "an error or a time-out was their last answer (--keep-failures keeps those)": failed,
        }
        label, distinct = self.name or self.live.name, len(self.keys.unique())
        messages.log_what_is_asked(
            label,
            asked,
            distinct,
            reasons,
            has_repeats=self.gold.repeats > 1,
            has_copies=distinct < len(self.keys),
        )

    def _why_not_stored(self) -> str:
        earlier = [run for run in self.lake.runs() if (run.name, run.provider) == (self.name, self.live.name)]
        return messages.why_not_stored(earlier[-1] if earlier else None, self.store.fingerprint, self.details)


def _is_transient(rows: pa.Table) -> Column:
    """For each row, whether it ended in an error or a time-out."""
    return pc.is_in(rows["failure"], pa.array(TRANSIENT_FAILURES))


def _save_predictions(rows: pa.Table) -> str:
    """Write the predictions to a file in the cache, and return a sentence that says where.

    A mistake in the scoring options must not cost the work of a run that has no --save.
    """
    if rows["prediction"].null_count == rows.num_rows:
        return ""
    path = cache_folder("predictions") / f"{uuid.uuid4().hex[:12]}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        rows.select(["example_id", "sample", "prediction"]).rename_columns({"example_id": "id"}), path
    )
    return f"\nThe finished predictions are kept. Score them with --pred {path} in place of the provider."


def _distinct_timings(timings: Sequence[pa.Table]) -> pa.Table | None:
    """Concatenate timings without duplicates. Two runs have the same calls if one reused the other's answers."""
    if len(timings) < 2:
        return timings[0] if timings else None
    return pa.concat_tables(timings).group_by(TIMINGS.names, use_threads=False).aggregate([]).cast(TIMINGS)
