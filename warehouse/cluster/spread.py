"""A provider that answers on a cluster's workers. This process builds it too, but never loads it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import pyarrow as pa

from evallake.ingest.digests import file_digest
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.files.sheet import Sheet, take_rows
from evallake.ingest.progress import progress
from evallake.ingest.readers.base import Examples, Reader
from evallake.providers.harness import describe_error
from evallake.providers.pacing import Pace
from evallake.providers.python_files import code_files
from evallake.providers.registry import find_registration
from evallake.warehouse.answerers import Live
from evallake.warehouse.cluster import Cluster
from evallake.warehouse.cluster.backlog import Backlog
from evallake.warehouse.cluster.connecting import connected
from evallake.warehouse.cluster.dispatching import Dispatcher
from evallake.warehouse.cluster.messages import Delivery, Job, Order, ProviderFile
from evallake.warehouse.cluster.worker import unseen_lake
from evallake.warehouse.lake.records import as_json
from evallake.warehouse.predicting import SHARD_ROWS, Part, Shard, provider_inputs
from evallake.warehouse.shards import Ledger
from evallake.warehouse.tasks.base import Task

_SAMPLE_ROWS = 100
# Parts pass through the scheduler.
_PART_BYTES = 32_000_000


class Spread(Live):
    def __init__(
        self,
        task: Task,
        reader: Reader,
        examples: Examples,
        provider: Any,
        options: Mapping[str, Any],
        cluster: Cluster,
    ) -> None:
        super().__init__(task, reader, examples, provider, options)
        self.cluster, self.portable_provider = cluster, _portable_provider(provider, task)

    def shards(self, wanted: pa.Array | None = None) -> Iterator[Shard]:
        return iter(self._dispatch(pa.arange(0, len(self.examples)) if wanted is None else wanted, None))

    def store(self, ledger: Ledger, wanted: pa.Array) -> None:
        ledger.shelf.lake.create()
        self._dispatch(wanted, ledger)

    def _dispatch(self, wanted: pa.Array, ledger: Ledger | None) -> list[Shard]:
        with progress(self.name, len(wanted)) as advance:
            work = _Work(self, wanted, ledger, advance)
            with connected(self.cluster) as (client, tend):
                Dispatcher(client, work, tend).run()
        # The order in which workers finish must not reach the scores.
        return sorted(work.shards, key=lambda shard: shard[0]["example_index"][0].as_py())


class _Work:
    def __init__(
        self, spread: Spread, wanted: pa.Array, ledger: Ledger | None, advance: Callable[[int], object]
    ) -> None:
        self.task, self.examples, self.provider = spread.task, spread.examples, spread.provider
        self.ledger, self.advance = ledger, advance
        self.inputs = provider_inputs(self.provider, spread.reader, self.examples)
        self.backlog = Backlog(self._groups(wanted), self.provider.can_split)
        self.shards: list[Shard] = []
        job = Job(
            task=self.task.name,
            reader=spread.reader,
            sample=_portable(self.examples.take(wanted[:_SAMPLE_ROWS])),
            name=spread.name,
            provider=spread.portable_provider,
            options=spread.options,
            description=as_json(self.provider.describe()),
            shelf=ledger.shelf if ledger else None,
        )
        try:
            self.job = cloudpickle.dumps(job)
        except Exception as error:
            raise InputError(
                f"{spread.name} can't be sent to workers ({describe_error(error)}). "
                "Define it in a file, and name it as file.py:object."
            ) from None

    def pace(self) -> Pace:
        """A part fills whole batches, unless those are paced themselves."""
        provider = self.provider
        is_free = (provider.has_default_batches() and provider.concurrency == 1) or not provider.can_split
        step = 1 if is_free else provider.batch_size * provider.concurrency
        fitting = (
            _PART_BYTES * len(self.examples) // (self.examples.sheet.table.nbytes + self.inputs.nbytes + 1)
        )
        return Pace(max(step, min(SHARD_ROWS, fitting)), step)

    def order(self, indices: pa.Array) -> bytes:
        part = Part.of(self.examples, self.inputs, indices)
        paths = map(Path, set(part.inputs.to_pylist())) if self.task.input_is_path else ()
        files = {str(path): file_digest(path) for path in paths if path.is_file()}
        return bytes(cloudpickle.dumps(Order(replace(part, examples=_portable(part.examples)), files)))

    def receive(self, delivery: Delivery, is_first: bool) -> None:
        self.shards += delivery.shards
        self.advance(sum(rows.num_rows for rows, _ in delivery.shards))
        for receipt in delivery.receipts:
            assert self.ledger
            if is_first:
                _require_visible(self.ledger, receipt.files)
            self.ledger.enter(receipt)
            self.advance(len(receipt.indices))

    def unanswered(self, groups: list[pa.Array]) -> list[pa.Array]:
        if self.ledger is None:
            return groups
        self.ledger.gather(within=pa.concat_arrays(groups))
        left = [self.ledger.missing(group) for group in groups]
        self.advance(sum(map(len, groups)) - sum(map(len, left)))
        return left

    def _groups(self, wanted: pa.Array) -> list[pa.Array]:
        """A provider whose batches can't be split needs each whole, as with the decisions of one case."""
        if self.provider.can_split:
            return [wanted]
        batches = self.provider.batches(take_rows(self.inputs, wanted).to_pylist())
        return [wanted.take(pa.array(batch, pa.int64())) for batch in batches]


def _require_visible(ledger: Ledger, files: Mapping[str, str]) -> None:
    """The worker may have a lake of its own under the same name."""
    try:
        for path in files:
            ledger.shelf.lake.read(path, [])
    except EvallakeError:
        raise unseen_lake(ledger.shelf) from None


def _portable_provider(provider: Any, task: Task) -> Any:
    if not isinstance(provider, str) or find_registration(provider, task.name):
        return provider
    location, _, name = provider.rpartition(":")
    path = Path(location).resolve()
    contents = {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in code_files(path)}
    return ProviderFile(str(path), name, contents)


def _portable(examples: Examples) -> Examples:
    """Without the functions that find a row in its file, which hold on to the whole file."""
    sheet = examples.sheet
    plain = Sheet(
        sheet.name,
        sheet.table,
        unnamed=sheet.unnamed,
        class_names=sheet.class_names,
        untyped=sheet.untyped,
    )
    return replace(examples, sheet=plain, input_problem=None)
