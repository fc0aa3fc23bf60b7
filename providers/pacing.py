"""Chooses how much to ask for at once, so that a run that is killed loses only seconds of work."""

import sys
from math import ceil

_TARGET_SECONDS = 4
_TOO_LONG_SECONDS = 10
# Code that squeezes its arrays often fails on a batch of one.
_FIRST_SIZE = 2
_FASTEST_GROWTH = 4
# A call that takes no longer than this many calls of the least size is mostly overhead.
_OVERHEAD_RATIO = 1.25


class Pace:
    """Adapts the batch size so that a call takes about four seconds.

    `size` is the number of items for the next call. It is a multiple of `step`, or else `most`.
    """

    def __init__(self, most: int, step: int = 1) -> None:
        self.most, self.step = most, step
        self.size = min(most, max(step, _FIRST_SIZE))
        self._seconds_for_least = 0.0
        self._has_compared = False

    def took(self, items: int, seconds: float) -> None:
        """Set `size` from how long a call of so many items took."""
        steps = ceil(items / self.step)
        fitting = steps * _TARGET_SECONDS / max(seconds, 1e-9)
        if steps == 1:
            self._seconds_for_least = seconds
        if seconds <= _TARGET_SECONDS:
            # The short batch at the end of a list says nothing against the present size.
            wanted = max(ceil(min(fitting, steps * _FASTEST_GROWTH)), self.size // self.step)
        elif steps > 1 and seconds <= self._seconds_for_least * _OVERHEAD_RATIO:
            wanted = 2 * steps
        else:
            # A single slow step is followed by two once, to see whether they take any longer.
            wanted = 2 if steps == 1 and not self._has_compared else max(1, int(fitting))
            self._has_compared |= steps == 1
        self.size = min(self.most, wanted * self.step)


class Brake(Pace):
    """A Pace that leaves a provider's own batches whole until one takes too long."""

    def __init__(self) -> None:
        super().__init__(sys.maxsize)
        self.size = self.most

    def took(self, items: int, seconds: float) -> None:
        if self.size < self.most or seconds > _TOO_LONG_SECONDS:
            super().took(items, seconds)
