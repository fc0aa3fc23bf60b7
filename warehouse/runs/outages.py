"""Detects that a provider is down. An outage stops the asking and leaves the run unfinished, with no score."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import pyarrow as pa

from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import take_rows
from evallake.providers.base import Failure, ProviderError, transient_failure
from evallake.providers.harness import Answered

Inputs: TypeAlias = Column | pa.Table

_FAILURES_IN_A_ROW = 10
# After a streak of failures that the inputs caused, the next streak must be this many times as long.
_STREAK_GROWTH = 4
_PROBES = 5


class OutageError(ProviderError):
    """The provider was down for some of the inputs, or for all."""


class OutageWatch:
    """Counts failures as batches are answered. `answered` is an input that the provider has answered before."""

    def __init__(self, name: str, answered: Inputs | None) -> None:
        self.name, self._answered = name, answered
        self._in_a_row, self._limit, self._outages = 0, _FAILURES_IN_A_ROW, 0
        self._last: Failure | None = None
        self._last_success: int | None = None

    def record(self, batch: Answered, inputs: Inputs, ask: Callable[[Inputs], Iterable[Answered]]) -> None:
        """Count the batch's failures, and raise OutageError after too many in a row.

        A streak of crashes may be the inputs' doing, so other inputs are first tried with `ask`.
        """
        for position, failure in zip(batch.positions, map(transient_failure, batch.outputs), strict=True):
            if failure is None:
                self._in_a_row, self._last_success = 0, position
                continue
            self._in_a_row += 1
            self._outages += failure.is_outage
            if failure.is_outage or not self._outages:
                self._last = failure
        if self._in_a_row < self._limit:
            return
        probes = (output for probed in ask(self._probes(inputs)) for output in probed.outputs)
        if self._outages or all(map(transient_failure, probes)):
            raise self._error(f"failed on {self._in_a_row:,} inputs in a row, and seems to be down")
        self._limit *= _STREAK_GROWTH

    def check(self) -> None:
        """Raise OutageError if the provider was unavailable for any input, or failed on all. Call it after the last."""
        if self._outages:
            raise self._error(f"was unavailable for {self._outages:,} of the inputs")
        if self._last and self._last_success is None and self._answered is None:
            raise self._error("failed on every input")

    def _probes(self, inputs: Inputs) -> Inputs:
        """Return inputs to test the provider with: one that is known to work, or else a few from all over the data."""
        if self._last_success is not None:
            return inputs.slice(self._last_success, 1)
        if self._answered is not None:
            return self._answered
        spread = {(len(inputs) - 1) * (step + 1) // _PROBES for step in range(_PROBES)}
        return take_rows(inputs, pa.array(sorted(spread)))

    def _error(self, what: str) -> OutageError:
        assert self._last
        return OutageError(
            f"{self.name} {what}. The last failure: {self._last.storable}\n"
            "The run is unfinished, and has no score. To count such failures as wrong answers, add --keep-failures."
        )
