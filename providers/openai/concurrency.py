"""How many requests to keep in flight: more and more, until the server pushes back."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

FIRST, MOST = 4, 256
# Of the quickest round's mean time: up to the first the window grows, and beyond the second it shrinks.
_SLOWER, _MUCH_SLOWER = 1.7, 4
# A round that was quick by luck is forgotten at this rate.
_FORGETTING = 1.05
_SHRINKING = 0.8
_CAUTIOUS_GROWTH = 1.03
# Replies that take over this share of the timeout may be waiting in a queue, where more would time out.
_SHARE_OF_TIMEOUT = 1 / 8


class ConcurrencyWindow:
    """A server pushes back by refusing requests, or by queueing them so that replies slow down.

    A round is as many replies as the window is wide. The window doubles with each round, and once the server
    has pushed back, it grows slowly. A `fixed` size never changes.
    """

    def __init__(self, fixed: int | None, timeout: float) -> None:
        self.size: float = fixed or FIRST
        self._is_fixed, self._longest = fixed is not None, timeout * _SHARE_OF_TIMEOUT
        self._cuts = self._sent = 0
        self._round: list[float] = []
        self._quickest = math.inf
        self._lock = threading.Lock()

    def has_room(self, in_flight: int) -> bool:
        return in_flight < int(self.size)

    @contextmanager
    def sending(self) -> Iterator[int]:
        """Count one attempt as in flight. Yields the number of cuts so far, for `refused`."""
        with self._lock:
            self._sent += 1
        try:
            yield self._cuts
        finally:
            with self._lock:
                self._sent -= 1

    def refused(self, cuts_when_sent: int) -> None:
        """Shrink the window after a refusal, but only once for requests that were sent together."""
        with self._lock:
            if not self._is_fixed and cuts_when_sent == self._cuts:
                self._cut(min(self.size, self._sent), least=1)

    def answered(self, seconds: float) -> None:
        """Record a reply's time, and resize the window at the end of a round."""
        with self._lock:
            if self._is_fixed:
                return
            self._round.append(seconds)
            if len(self._round) < self.size:
                return
            mean, self._round = sum(self._round) / len(self._round), []
            self._quickest = min(self._quickest * _FORGETTING, mean)
            if mean > self._quickest * _MUCH_SLOWER:
                self._cut(self.size, least=min(self.size, FIRST))
            elif mean <= min(self._quickest * _SLOWER, self._longest):
                cautious = max(self.size + 1, self.size * _CAUTIOUS_GROWTH)
                self.size = min(MOST, cautious if self._cuts else self.size * 2)

    def _cut(self, size: float, least: float) -> None:
        self.size, self._round = max(least, size * _SHRINKING), []
        self._cuts += 1
