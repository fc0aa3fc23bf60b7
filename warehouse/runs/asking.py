"""Gets a live provider's answers: those that the lake has, and by asking, only those that are missing.

Resuming a stopped run, asking again after an outage and adding rows to the gold are all this one step.
"""

import shlex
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
from evallake.ingest.progress import agrees, command_line, log
from evallake.ingest.readers.base import positions_as_ids
from evallake.providers.base import TRANSIENT_FAILURES
from evallake.providers.harness import Answered
from evallake.providers.redaction.floored import stating_floor
from evallake.warehouse.lake.records import TIMINGS, as_json, now
from evallake.warehouse.lake.rows import ANSWERS, run_table, with_column
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs import calling
from evallake.warehouse.runs.answers import (
    AnswerStore,
    Found,
    answer_keys,
    input_digests,
    keys_of,
    within_batches,
)
from evallake.warehouse.runs.billing import bills, usage_column
from evallake.warehouse.runs.calling import Live
from evallake.warehouse.runs.outages import OutageError, OutageWatch
from evallake.warehouse.runs.outputs import answer_columns, from_json, provider_inputs, to_json
from evallake.warehouse.runs.sampling import warn_of_equal_samples
from evallake.warehouse.runs.writer import Draft


@dataclass(frozen=True)
class Reuse:
    """Which stored answers may be used."""

    # The user's word that a function, or a model behind a server, hasn't changed.
    is_trusted: bool = False
    # No stored answer is used, whatever the provider.
    force: bool = False
    # Errors and time-outs too. And an outage's failures count as wrong answers.
    keep_failures: bool = False


class Asking:
    """One attempt at a run's answers. With a `name`, each is stored as it comes."""

    def __init__(self, live: Live, lake: Lake, name: str | None, reuse: Reuse) -> None:
        self.live, self.lake, self.name, self.reuse = live, lake, name, reuse
        self.gold, self.task, provider = live.gold, live.gold.task, live.provider
        self.asks_once = self.task.asks_once(self.gold.reader.scoring)
        self.details = as_json(provider.describe())
        # It refuses a mistyped column, which within a call would pass for the provider's failure.
        self._scored_columns = provider.scored_columns()
        self.store = AnswerStore(lake, value_digest([self.task.name, self.details])[:16])
        self.inputs = provider_inputs(provider, self.gold.reader, self.gold.examples)
        self.digests = input_digests(self.task, provider, self.inputs)
        # Inputs that are answered together are stored, reused and asked again together.
        self.batches = [] if provider.can_split else list(provider.batches(self.inputs.to_pylist()))
        if self.batches:
            self.digests = within_batches(self.digests, self.batches)
        self.samples = self.gold.samples()
        self.keys = answer_keys(self.digests, self.samples)
        self.asked_count = 0
        self._began = now()
        self._has_new_answers = False
        self._fresh: list[pa.Table] = []
        self._timings: list[pa.Table] = []
        self._earlier_keys: list[pa.Array] = []
        self._passed_over = 0
        self._watch: OutageWatch | None = None
        self._answered_input: Column | pa.Table | None = None

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """Yield the run, to be saved in the block. If anything stops it, say how to continue."""
        if self.name:
            # A lake that can't be written must not cost a call.
            self.lake.create()
        elif self.live.budgeted:
            log.warning(
                "Without --save, a run that its budget stops keeps no answer, and can't be continued."
            )
        found, draft = self._usable(), None
        try:
            draft = self._completed(found)
            yield draft
        except BaseException as stop:
            # After a refusal of the input or of the finished run, the same command would only fail again.
            is_refused = isinstance(stop, InputError if draft is None else EvallakeError)
            if self.name and self._fresh and is_refused:
                self._say_that_answers_are_kept()
            elif self.name and (self._fresh or isinstance(stop, KeyboardInterrupt)):
                self._say_how_to_continue()
            raise
        if self.name:
            self.store.forget_unfinished(self.keys)

    def _usable(self) -> Found:
        """The stored answers that may be used."""
        if self.reuse.force:
            return Found()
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
        self._passed_over = count
        return Found()

    @property
    def _is_afresh(self) -> bool:
        return self.reuse.force or bool(self._passed_over)

    def _supersede_older_answers(self) -> None:
        """Else a run that is stopped now would be continued with the answers that it had passed over."""
        count = len(self.keys)
        columns = [
            self.digests,
            self.samples,
            pa.nulls(count),
            pa.repeat(self._began, count),
            pa.repeat(False, count),
        ]
        self.store.supersede(pa.table(columns, names=ANSWERS.names).cast(ANSWERS))

    def _answered(self, indices: pa.Array, found: Found) -> pa.Table:
        """The run's rows at these ascending positions. What `found` lacks is asked for."""
        stored, keys = self._rows(indices, found.answers), self.keys.take(indices)
        is_failed = _is_transient(stored)
        retries = not (self.reuse.keep_failures or self.asks_once)
        failed = keys_of(stored.filter(pc.and_(is_failed, retries))).unique()
        is_known = pc.is_in(keys, keys_of(found.answers))
        wanted = self._whole_batches(indices.filter(pc.or_(pc.invert(is_known), pc.is_in(keys, failed))))
        # Equal inputs are asked for once.
        keys = self.keys.take(wanted)
        asked = wanted.take(pc.index_in(keys.unique(), keys))
        self._say_what_is_asked(len(asked), len(failed))
        self.live.reuse(stored, self._earlier_keys)
        self._earlier_keys.append(self.keys.take(indices))
        self._note_an_answered_input(stored)
        if retries:
            self._watch = OutageWatch(self.live.name, self._answered_input)
        if len(asked):
            self._ask(asked, failed)
        fresh = self._rows(wanted, pa.concat_tables([ANSWERS.empty_table(), *self._fresh]))
        if fresh.num_rows != len(wanted):
            raise EvallakeError(f"{self.live.name} did not answer each of the {len(asked):,} inputs.")
        # A failure that stays is the same answer, and makes no new run.
        is_repeated = pc.and_(fresh["is_retry"], _is_transient(fresh))
        fresh = fresh.filter(pc.invert(is_repeated))
        is_replaced = pc.is_in(stored["example_index"], fresh["example_index"].combine_chunks())
        rows = pa.concat_tables([stored.filter(pc.invert(is_replaced)), fresh])
        self._has_new_answers |= bool(fresh.num_rows)
        self._note_an_answered_input(fresh)
        return rows.sort_by("example_index") if stored.num_rows and fresh.num_rows else rows

    def _note_an_answered_input(self, rows: pa.Table) -> None:
        is_failed = _is_transient(rows)
        if answered := rows["example_index"].filter(pc.invert(is_failed))[:1].combine_chunks():
            self._answered_input = take_rows(self.inputs, answered)

    def _completed(self, found: Found) -> Draft:
        rows = self._within_limits(self._answered(pa.arange(0, len(self.keys)), found))
        try:
            if self._watch:
                self._watch.check()
            self._say_what_failed(rows)
            warn_of_equal_samples(self.live.name, rows)
            return self._as_draft(rows, [*found.timings, *(self._timings if self._has_new_answers else [])])
        except (InputError, OutageError) as refusal:
            raise type(refusal)(f"{refusal}{'' if self.name else _kept_in_a_file(rows)}") from None

    def _as_draft(self, rows: pa.Table, timings: Sequence[pa.Table]) -> Draft:
        return self.gold.draft(
            rows,
            scoring=self.live.provider.scoring(),
            timings=_distinct(timings),
            provider=self.live.name,
            options=stating_floor(self.live.name, self.live.options),
            details=self.details,
            fingerprint=self.store.fingerprint,
            scored_columns=self._scored_columns,
            measured_at=pc.max(rows["answered_at"]).as_py(),
        )

    def _whole_batches(self, wanted: pa.Array) -> pa.Array:
        if not self.batches:
            return wanted.cast(pa.int64())
        some = set(wanted.to_pylist())
        touched = (batch for batch in self.batches if not some.isdisjoint(batch))
        return pa.array(sorted(chain.from_iterable(touched)), pa.int64())

    def _ask(self, indices: pa.Array, failed: pa.Array) -> None:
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
                if self._is_afresh and not self._fresh:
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
        """Fresh answers are read from their JSON too, so that reusing one can't change its score."""
        examples = self.gold.examples.take(indices)
        inputs = take_rows(self.inputs, indices).to_pylist()
        outputs = self.live.provider.read(inputs, from_json(answers["answer"])) if inputs else []
        columns: dict[str, Column] = answer_columns(self.gold.reader, examples, outputs) if inputs else {}
        columns |= dict(zip(answers.column_names, answers.columns, strict=True))
        columns["usage"] = usage_column(answers["answer"], self.live.billing)
        return run_table(self.task, examples, example_index=indices, **columns)

    def _within_limits(self, rows: pa.Table) -> pa.Table:
        """An output that is too long to score is that one example's failure."""
        if not (reasons := self.task.too_long(rows, self.gold.reader.scoring)):
            return rows
        errors = pa.array([reasons.get(at) for at in range(rows.num_rows)], pa.string())
        kept = pc.if_else(errors.is_null(), pa.arange(0, rows.num_rows), None)
        rows = with_column(rows, "prediction", rows["prediction"].take(kept))
        rows = with_column(rows, "failure", pc.if_else(errors.is_null(), rows["failure"], "invalid"))
        return with_column(rows, "error", pc.coalesce(errors, rows["error"]))

    def _say_what_is_asked(self, asked: int, failed: int) -> None:
        distinct, label = len(self.keys.unique()), self.name or self.live.name
        new = asked - failed - self._passed_over
        reasons = {
            "--force was given" if self.reuse.force else self._why_new(): new,
            "--reuse was not given": self._passed_over,
            "an error or a time-out was their last answer (--keep-failures keeps those)": failed,
        }
        why = "".join(f" For {count:,}, {reason}." for reason, count in reasons.items() if count > 0)
        reused = f" The lake has answers to {distinct - asked:,}." if asked < distinct else ""
        repeated = " Equal inputs are counted once." if distinct < len(self.keys) else ""
        wanted = f"{asked:,} of {distinct:,} {'samples' if self.gold.repeats > 1 else 'inputs'}"
        log.info("%s: asking for %s.%s", label, wanted, why + reused + repeated)

    def _why_new(self) -> str:
        earlier = [run for run in self.lake.runs() if (run.name, run.provider) == (self.name, self.live.name)]
        if not earlier or earlier[-1].fingerprint == self.store.fingerprint:
            return "no answer is stored"
        before = earlier[-1].provider_details
        changed = sorted(
            key for key in before.keys() | self.details.keys() if before.get(key) != self.details.get(key)
        )
        return f"no answer is stored, as the provider has changed since its last run ({', '.join(changed)})"

    def _say_what_failed(self, rows: pa.Table) -> None:
        failed = pc.sum(_is_transient(rows)).as_py()
        if failed and self.name:
            flag = "" if self.live.provider.is_proven else " with --reuse"
            advice = f"The same command{flag} asks for just those again."
            if self.asks_once:
                advice = (
                    "The protocol keeps the first answer to each, so only --force asks again, and for all."
                )
            log.warning(
                "%s: %s of the examples ended in an error or a time-out. %s", self.name, f"{failed:,}", advice
            )

    def _say_that_answers_are_kept(self) -> None:
        reuse, no_force = ("--reuse", "no --force") if command_line.get() else ("reuse=True", "force=False")
        needs = [] if self.live.provider.is_proven else [reuse]
        if self.reuse.force:
            needs.append(no_force)
        log.warning(
            "%s was not saved, but its %s new answers are kept. Once you have dealt with the error, "
            "they are scored without asking again%s.",
            self.name,
            f"{sum(map(len, self._fresh)):,}",
            f" if you give {' and '.join(needs)}" if needs else "",
        )

    def _say_how_to_continue(self) -> None:
        stored = sum(map(len, self._fresh))
        # Until it has stored an answer, the older ones aren't superseded, and it is simply repeated.
        needs_reuse = stored and not self.live.provider.is_proven
        if arguments := command_line.get():
            kept = [argument for argument in arguments if not (stored and argument == "--force")]
            added = ["--reuse"] if needs_reuse and "--reuse" not in kept else []
            how = f"run: {shlex.join(['evallake', *kept, *added])}"
        else:
            changes = ["reuse=True"] * bool(needs_reuse) + ["force=False"] * bool(stored and self.reuse.force)
            how = "repeat the call" + (f" with {' and '.join(changes)}." if changes else ".")
        log.warning(
            "%s was stopped, and its %s new answers are kept. To continue, %s", self.name, f"{stored:,}", how
        )


def _is_transient(rows: pa.Table) -> Column:
    """For each row, whether it ended in an error or a time-out."""
    return pc.is_in(rows["failure"], pa.array(TRANSIENT_FAILURES))


def _kept_in_a_file(rows: pa.Table) -> str:
    """A mistake in the scoring options must not cost the work of a run that isn't saved."""
    if rows["prediction"].null_count == rows.num_rows:
        return ""
    path = cache_folder("predictions") / f"{uuid.uuid4().hex[:12]}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        rows.select(["example_id", "sample", "prediction"]).rename_columns({"example_id": "id"}), path
    )
    return f"\nThe finished predictions are kept. Score them with --pred {path} in place of the provider."


def _distinct(timings: Sequence[pa.Table]) -> pa.Table | None:
    """Two runs may have the same calls, if one reused the other's answers."""
    if len(timings) < 2:
        return timings[0] if timings else None
    return pa.concat_tables(timings).group_by(TIMINGS.names, use_threads=False).aggregate([]).cast(TIMINGS)
