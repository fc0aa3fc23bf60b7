"""Calls a provider batch by batch, timing each call and keeping one bad input from costing the rest."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from queue import SimpleQueue
from time import perf_counter
from typing import Any, NamedTuple

from evallake.ingest.errors import EvallakeError, InputError
from evallake.providers.base import Failure, Provider, ProviderError
from evallake.providers.crashes import call_as
from evallake.providers.credentials import without_secrets
from evallake.providers.outages import is_outage
from evallake.providers.pacing import Pace

# From an input's position to its example's id.
Ids = Callable[[int], str]
_NAMED_IN_A_CRASH = 64


class Timing(NamedTuple):
    """How long one call took.

    `phase` is `load`, `timed`, or `split` for a batch that raised and was tried again in halves.
    """

    phase: str
    seconds: float
    items: int


@dataclass(frozen=True)
class Answered:
    """The outputs of one batch, with the positions of its inputs."""

    positions: Sequence[int]
    outputs: list[Any]
    timings: list[Timing]


def load(provider: Provider, name: str) -> None:
    """Call `provider.load`, and turn an error that isn't one of ours into a ProviderError."""
    try:
        provider.load()
    except EvallakeError:
        raise
    except Exception as error:
        raise ProviderError(f"{name} could not be loaded. {describe_error(error)}") from error


@contextmanager
def loaded(provider: Provider, name: str) -> Iterator[Timing]:
    """Load the provider for the length of a `with` block, and yield how long that took."""
    try:
        started = perf_counter()
        load(provider, name)
        yield Timing("load", perf_counter() - started, 0)
    finally:
        provider.close()


def answer(
    provider: Provider,
    inputs: Sequence[Any],
    pace: Pace | None = None,
    ids: Ids | None = None,
    should_continue: Callable[[], bool] = lambda: True,
) -> Iterator[Answered]:
    """Every input's output or Failure, in batches, as each is finished. A `pace` may cut them smaller.

    No batch is begun unless `should_continue` says so. Those in flight are still waited for.
    """
    batches = takewhile(lambda _: should_continue(), provider.batches(inputs))
    call = partial(_call, provider, inputs, ids)
    if provider.concurrency > 1:
        yield from _on_threads(lambda batch: list(call(batch)), batches, provider.may_start)
        return
    for batch in batches:
        while pace and len(batch):
            part, batch = batch[: pace.size], batch[pace.size :]
            for answered in call(part):
                pace.took(len(answered.positions), answered.timings[-1].seconds)
                yield answered
        if len(batch):
            yield from call(batch)


def describe_error(error: BaseException) -> str:
    """An error as a message without secrets. One that isn't ours starts with its class."""
    return without_secrets(
        str(error) if isinstance(error, EvallakeError) else f"{type(error).__name__}: {error}"
    )


def failure_of(error: BaseException) -> Failure:
    return Failure(
        describe_error(error), "timeout" if isinstance(error, TimeoutError) else "error", is_outage(error)
    )


def _on_threads(
    call: Callable[[Sequence[int]], list[Answered]],
    batches: Iterable[Sequence[int]],
    may_start: Callable[[int], bool],
) -> Iterator[Answered]:
    """Run the calls on threads, as many at once as `may_start` allows, and yield results as they finish.

    A call that hangs holds back no other, and Ctrl-C doesn't wait for it. A ProviderError is raised only after
    the calls in flight, since they may have been paid for.
    """
    # It starts a thread only when none is idle.
    pool, waiting = ThreadPoolExecutor(sys.maxsize), iter(batches)
    finished: SimpleQueue[Future[list[Answered]]] = SimpleQueue()
    in_flight, stop = 0, None
    try:
        while True:
            try:
                while (
                    not stop
                    and (not in_flight or may_start(in_flight))
                    and (batch := next(waiting, None)) is not None
                ):
                    pool.submit(call, batch).add_done_callback(finished.put)
                    in_flight += 1
                if not in_flight:
                    break
                in_flight -= 1
                yield from finished.get().result()
            except ProviderError as error:
                stop = stop or error
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if stop:
        raise stop


def _call(
    provider: Provider,
    inputs: Sequence[Any],
    ids: Ids | None,
    positions: Sequence[int],
    earlier: Sequence[Timing] = (),
) -> Iterator[Answered]:
    """Make one timed call. If it raises, try each half, until the bad input stands alone.

    `earlier` are the timings of the calls that raised on the way here.
    """
    batch, is_final = [inputs[at] for at in positions], True
    frame = f"the call for example {' or '.join(map(ids, positions[:_NAMED_IN_A_CRASH]))}" if ids else "call"
    started = provider.clock()
    try:
        outputs = list(call_as(frame, provider.predict, batch))
        seconds = provider.clock() - started
        if len(outputs) != len(batch):
            raise InputError(f"The provider returned {len(outputs)} outputs for {len(batch)} inputs.")
    except ProviderError:
        raise
    except (Exception, SystemExit) as error:
        seconds, is_final = provider.clock() - started, len(batch) == 1 or not provider.can_split
        outputs = [failure_of(error)] * len(batch)
    timings = [*earlier, Timing("timed" if is_final else "split", seconds, len(batch))]
    if is_final:
        yield Answered(positions, outputs, timings)
        return
    # Retrying outside the `except` block lets the failed call's memory go first.
    half = len(batch) // 2
    yield from _call(provider, inputs, ids, positions[:half], timings)
    yield from _call(provider, inputs, ids, positions[half:])
