"""Cuts a run's inputs into parts and has workers answer them. The command builds the provider, but never loads it."""

import os
import pickle
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from math import ceil, isqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import cloudpickle
import pyarrow as pa

from evallake.ingest.digests import file_digest
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.files.sheet import Sheet, take_rows
from evallake.ingest.parallel import usable_cores
from evallake.ingest.progress import log
from evallake.ingest.readers.features import Features
from evallake.providers.base import Provider
from evallake.providers.harness import Answered, describe_error
from evallake.providers.pacing import Pace
from evallake.providers.python_files import code_files
from evallake.providers.registry import find_registration, provider_name
from evallake.providers.workers.pool import DiedStarting, ProcessPool, Setup
from evallake.providers.workers.process import ProcessOptions, WorkerDied
from evallake.warehouse.cluster import Cluster
from evallake.warehouse.cluster.worker import Job, ProviderFile, answer_part, description_of, load_provider
from evallake.warehouse.tasks.base import Task

if TYPE_CHECKING:
    from evallake.warehouse.cluster.dask_pool import DaskPool

Inputs: TypeAlias = pa.Array | pa.ChunkedArray | pa.Table

_SAMPLE_ROWS = 100
# The most in a part, which may pass through a scheduler.
_PART_ROWS, _PART_BYTES = 100_000, 32_000_000
# One to work on and one in waiting, so that no worker idles while the command stores answers.
_PARTS_PER_WORKER = 2
# Parts shrink towards the end, so that workers finish together, but to no less than this share.
_SMALLEST_SHARE = 16
_MOST_DEATHS = 3
# How soon a worker that joins a cluster is noticed.
_POLL_SECONDS = 0.5


def answer_on_workers(
    cluster: Cluster,
    named: Any,
    task: Task,
    options: Mapping[str, Any],
    provider: Provider,
    features: Features,
    inputs: Inputs,
    describe_input: Callable[[int], str],
) -> Generator[Answered, None, None]:
    """Yield each input's answer once, in any order. Closing the generator ends the workers.

    Each worker builds `provider` again from `named`, which is what the user gave, `options` and `features`.
    """
    if not len(inputs):
        return
    backlog = _Backlog(provider, inputs, describe_input)
    setup = partial(load_provider, _pickled_job(named, task, options, provider, features))
    running: dict[Future[tuple[bytes, float]], _Part] = {}
    with _pool(cluster, setup) as pool:
        while backlog or running:
            room = _PARTS_PER_WORKER * pool.size
            while backlog and len(running) < room:
                positions = backlog.positions(part := backlog.take(room))
                rows = take_rows(inputs, pa.array(positions, pa.int64()))
                files = _digests(rows) if task.input_is_path else {}
                running[pool.submit(answer_part, positions, rows, files)] = part
            done, _ = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            # Answers come first, so that they are stored before another part's error stops the run.
            for future in sorted(done, key=lambda future: future.exception() is not None):
                part = running.pop(future)
                try:
                    batches, seconds = future.result()
                except WorkerDied as death:
                    backlog.put_back(part, death)
                else:
                    backlog.finish(part, seconds)
                    yield from pickle.loads(batches)


class _Part(NamedTuple):
    units: range
    deaths: int = 0


class _Backlog:
    """The work that no worker has yet, in units: single inputs, or whole batches if the provider's can't be split."""

    def __init__(self, provider: Provider, inputs: Inputs, describe_input: Callable[[int], str]) -> None:
        self._describe_input = describe_input
        self._batches = None if provider.can_split else list(provider.batches(inputs.to_pylist()))
        self._fresh = range(len(self._batches or inputs))
        self._retries: deque[_Part] = deque()
        self._deaths_while_loading = 0
        # A part is a whole number of batches, unless those may be cut.
        may_cut = (provider.has_default_batches() or provider.tolerates_cuts()) and provider.concurrency == 1
        step = 1 if may_cut or self._batches else provider.batch_size * provider.concurrency
        fitting = _PART_BYTES * len(self._fresh) // (inputs.nbytes + 1)
        self._pace = Pace(max(step, min(_PART_ROWS, fitting)), step)

    def __bool__(self) -> bool:
        return bool(self._fresh or self._retries)

    def positions(self, part: _Part) -> Sequence[int]:
        return [at for unit in part.units for at in self._batches[unit]] if self._batches else part.units

    def take(self, parts_at_once: int) -> _Part:
        if self._retries:
            return self._retries.popleft()
        pace = self._pace
        fair = max(len(self._fresh) / (2 * parts_at_once), pace.size / _SMALLEST_SHARE)
        size = min(pace.size, ceil(fair / pace.step) * pace.step)
        units, self._fresh = self._fresh[:size], self._fresh[size:]
        return _Part(units)

    def finish(self, part: _Part, seconds: float) -> None:
        self._pace.took(len(part.units), seconds)
        self._deaths_while_loading = 0

    def put_back(self, part: _Part, death: WorkerDied) -> None:
        """Queue a dead worker's part again, in pieces. The last try has one unit each, which names the culprit."""
        if isinstance(death, DiedStarting):
            self._deaths_while_loading += 1
            if self._deaths_while_loading == _MOST_DEATHS:
                raise EvallakeError(
                    f"{_MOST_DEATHS} workers died while loading the provider. It may lack memory. {death}"
                )
            self._retries.appendleft(part)
        elif (deaths := part.deaths + 1) == _MOST_DEATHS:
            raise EvallakeError(
                f"{_MOST_DEATHS} workers died on {self._name(part)}. {death} "
                "The model may crash on that input, or lack memory for it."
            )
        else:
            size = 1 if deaths == _MOST_DEATHS - 1 else isqrt(len(part.units)) + 1
            starts = reversed(range(0, len(part.units), size))
            self._retries.extendleft(_Part(part.units[at : at + size], deaths) for at in starts)
        log.warning("%s Its part will be done again.", death)

    def _name(self, part: _Part) -> str:
        first, *others = self.positions(part)
        example = f"the example {self._describe_input(first)}"
        return f"{example} and the {len(others):,} that must be asked with it" if others else example


def _pool(cluster: Cluster, setup: Setup) -> "ProcessPool | DaskPool":
    if cluster.address:
        from evallake.warehouse.cluster.dask_pool import DaskPool

        return DaskPool(cluster.address, setup)
    size = cluster.workers or 1
    threads = os.environ.get("OMP_NUM_THREADS", str(max(1, usable_cores() // size)))
    return ProcessPool(size, setup, ProcessOptions("worker", variables={"OMP_NUM_THREADS": threads}))


def _pickled_job(
    named: Any, task: Task, options: Mapping[str, Any], provider: Provider, features: Features
) -> bytes:
    name = provider_name(named)
    if isinstance(named, str) and not find_registration(named, task.name):
        named = _provider_file(named)
    job = Job(task.name, name, named, options, _sample(features), description_of(provider))
    try:
        return bytes(cloudpickle.dumps(job))
    except Exception as error:
        raise InputError(
            f"{name} can't be sent to workers ({describe_error(error)}). "
            "Define it in a file, and name it as file.py:object."
        ) from None


def _provider_file(reference: str) -> ProviderFile:
    location, _, name = reference.rpartition(":")
    path = Path(location).resolve()
    contents = {file.relative_to(path.parent).as_posix(): file.read_bytes() for file in code_files(path)}
    return ProviderFile(str(path), name, contents)


def _sample(features: Features) -> Features:
    """A few rows, from which a provider learns the columns. A sheet's functions would bring its whole file."""
    sheet, inputs = features.sheet, features.inputs
    table = _first_rows(sheet.table)
    plain = Sheet(
        sheet.name, table, unnamed=sheet.unnamed, class_names=sheet.class_names, untyped=sheet.untyped
    )
    return replace(features, sheet=plain, inputs=None if inputs is None else _first_rows(inputs))


def _first_rows(rows: Inputs) -> Inputs:
    """Copy the first few rows. A slice would be pickled with all of its buffers."""
    return take_rows(rows, pa.arange(0, min(len(rows), _SAMPLE_ROWS)))


def _digests(paths: Inputs) -> dict[str, str]:
    return {path: file_digest(Path(path)) for path in set(paths.to_pylist()) if Path(path).is_file()}
