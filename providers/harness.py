"""Calls a provider batch by batch, timing each call and keeping one bad input from costing the rest."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.parallel import threaded_map
from evallake.providers.base import Failure, Provider, ProviderError

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# A shorter value, such as "none", would be found in ordinary words.
_SHORTEST_SECRET = 8


class Timing(NamedTuple):
    """`phase` is `load`, `timed`, or `split` for a batch that raised and was tried again in halves."""

    phase: str
    seconds: float
    items: int


@dataclass(frozen=True)
class Answered:
    positions: Sequence[int]
    outputs: list[Any]
    timings: list[Timing]


@contextmanager
def loaded(provider: Provider, name: str) -> Iterator[Timing]:
    """Load the provider for the length of a `with` block, and yield how long that took."""
    try:
        started = perf_counter()
        try:
            provider.load()
        except EvallakeError:
            raise
        except Exception as error:
            raise ProviderError(f"{name} could not be loaded. {describe_error(error)}") from error
        yield Timing("load", perf_counter() - started, 0)
    finally:
        provider.close()


def answer(provider: Provider, inputs: Sequence[Any]) -> Iterator[Answered]:
    """Every input's output or Failure, one batch at a time."""

    def answer_batch(positions: Sequence[int]) -> Answered:
        timings: list[Timing] = []
        return Answered(positions, _call(provider, [inputs[at] for at in positions], timings), timings)

    # Reading far ahead keeps the other threads busy while one call hangs, and a stop needn't wait for it.
    return threaded_map(answer_batch, provider.batches(inputs), provider.concurrency, ahead=64, wait=False)


def describe_error(error: BaseException) -> str:
    """An HTTP library's error often quotes the key that it was given, and this text is logged and stored."""
    message = str(error) if isinstance(error, EvallakeError) else f"{type(error).__name__}: {error}"
    for name in filter(_SECRET_VARIABLE.search, os.environ):
        if len(secret := os.environ[name].strip()) >= _SHORTEST_SECRET:
            message = message.replace(secret, f"${name}")
    return message


def _call(provider: Provider, batch: list[Any], timings: list[Timing]) -> list[Any]:
    started = perf_counter()
    try:
        outputs = list(provider.predict(batch))
        seconds = perf_counter() - started
        if len(outputs) != len(batch):
            raise InputError(f"The provider returned {len(outputs)} outputs for {len(batch)} inputs.")
    except ProviderError:
        raise
    except (Exception, SystemExit) as error:
        is_final = len(batch) == 1 or not provider.can_split
        timings.append(Timing("timed" if is_final else "split", perf_counter() - started, len(batch)))
        failure = Failure(describe_error(error), "timeout" if isinstance(error, TimeoutError) else "error")
    else:
        timings.append(Timing("timed", seconds, len(batch)))
        return outputs
    # Retrying outside the `except` block lets the failed call's memory go first.
    if is_final:
        return [failure] * len(batch)
    half = len(batch) // 2
    return _call(provider, batch[:half], timings) + _call(provider, batch[half:], timings)
