"""Calls a provider, in this process or on workers, and has its answers stored every few seconds."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column
from evallake.ingest.progress import log, progress
from evallake.ingest.readers.features import Features
from evallake.providers.base import Provider
from evallake.providers.budget import Budgeted
from evallake.providers.building import build_provider
from evallake.providers.common_options import billing_of
from evallake.providers.crashes import reporting_crashes
from evallake.providers.harness import Answered, Ids, answer, loaded
from evallake.providers.pacing import Brake, Pace
from evallake.providers.registry import provider_name
from evallake.providers.usage import Billing
from evallake.warehouse.cluster import Cluster
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.runs.answers import keys_of
from evallake.warehouse.runs.checkpoints import Checkpoints
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.outages import OutageError, OutageWatch
from evallake.warehouse.runs.outputs import from_json
from evallake.warehouse.runs.sampling import require_sampling

# How many inputs are held as Python objects at once. Batches are formed within each such group.
INPUTS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Live:
    """A provider that is built for some gold and will be called, unlike saved predictions. It loads on first use."""

    gold: Gold
    # As the user gave it: a name, `file.py:object` or an object.
    named: Any
    options: Mapping[str, Any]
    provider: Provider
    cluster: Cluster | None = None
    # `provider`, or one that it wraps, where the user set a budget.
    budgeted: Budgeted | None = None

    @classmethod
    def build(cls, gold: Gold, named: Any, options: Mapping[str, Any], cluster: Cluster | None) -> "Live":
        if cluster and gold.task.asks_once(gold.reader.scoring):
            log.warning(
                "This protocol times its calls in series, so they are made in this process, not on workers."
            )
            cluster = None
        provider = build_provider(named, gold.task.name, options, Features.of(gold.reader, gold.examples))
        if gold.repeats > 1:
            require_sampling(provider, provider_name(named), options)
        if (billing := billing_of(options)).budget is not None:
            if cluster:
                raise InputError("A budget is kept in one process. Leave out --workers and --cluster.")
            budgeted = Budgeted(provider, billing)
            return cls(gold, named, options, budgeted, None, budgeted)
        return cls(gold, named, options, provider, cluster)

    @property
    def billing(self) -> Billing:
        return billing_of(self.options)

    def charge_reused(self, rows: pa.Table, counted: Sequence[pa.Array]) -> None:
        """Charge reused answers to the budget, except those whose keys are in `counted`. They are part of the cost."""
        if self.budgeted:
            rows = rows.filter(pc.invert(pc.is_in(keys_of(rows), pa.chunked_array(counted, pa.string()))))
            answers = rows.group_by(["input_digest", "sample", "answer"]).aggregate([])
            self.budgeted.charge(from_json(answers["answer"]))

    @property
    def name(self) -> str:
        return provider_name(self.named)

    def call(
        self,
        inputs: Column | pa.Table,
        ids: Callable[[int], str],
        store: Callable[[Sequence[Answered]], object],
        is_saved: bool,
        watch: OutageWatch | None,
    ) -> None:
        """Ask for each input, and pass the answers to `store`.

        It may be called on another thread, never on two at once.
        """

        def probe(some: Column | pa.Table) -> Iterator[Answered]:
            yield from (
                self._on_workers(some, str) if self.cluster else answer(self.provider, some.to_pylist())
            )

        outage: OutageError | None = None
        with (
            progress(self.name, len(inputs)) as advance,
            Checkpoints(store) as checkpoints,
            closing(
                self._on_workers(inputs, ids)
                if self.cluster
                else self._in_this_process(inputs, ids, is_saved, lambda: not outage)
            ) as batches,
        ):
            for batch in batches:
                checkpoints.add(batch)
                advance(len(batch.outputs))
                try:
                    if watch and not outage:
                        watch.record(batch, inputs, probe)
                except OutageError as error:
                    if self.cluster or self.provider.concurrency == 1:
                        raise
                    # Start no more calls, but wait for the replies in flight, which are paid for.
                    outage = error
        if outage:
            raise outage

    def _on_workers(self, inputs: Column | pa.Table, ids: Callable[[int], str]) -> Generator[Answered]:
        from evallake.warehouse.cluster.spread import answer_on_workers

        assert self.cluster
        task, features = self.gold.task, Features.of(self.gold.reader, self.gold.examples)
        return answer_on_workers(
            self.cluster, self.named, task, self.options, self.provider, features, inputs, ids
        )

    def _in_this_process(
        self, inputs: Column | pa.Table, ids: Ids, is_saved: bool, goes_on: Callable[[], bool]
    ) -> Generator[Answered]:
        provider = self.provider
        size = INPUTS_AT_ONCE if provider.can_split else len(inputs)
        with sharing_the_machine(), reporting_crashes(), loaded(provider, self.name) as loading:
            unreported, pace = [loading], _pace_of(provider) if is_saved else None
            for start in range(0, len(inputs), size):
                some = inputs.slice(start, size).to_pylist()
                for batch in answer(provider, some, pace, partial(_id_from, start, ids), goes_on):
                    positions = [start + at for at in batch.positions]
                    yield replace(batch, positions=positions, timings=[*unreported, *batch.timings])
                    unreported = []


def _id_from(start: int, ids: Ids, position: int) -> str:
    return ids(start + position)


def _pace_of(provider: Provider) -> Pace | None:
    """Return what sizes the provider's batches so that answers are stored often, or None if they can't be resized."""
    provider = provider.inner if isinstance(provider, Budgeted) else provider
    if not provider.can_split:
        return None
    if provider.has_default_batches():
        return Pace(provider.batch_size)
    return Brake() if provider.tolerates_cuts() else None
