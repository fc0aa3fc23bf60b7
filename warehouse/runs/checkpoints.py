"""Stores finished batches every few seconds, even while the provider is busy with the next."""

import threading
from collections.abc import Callable
from time import monotonic

from evallake.providers.harness import Answered

# A killed run loses what has not been stored.
CHECKPOINT_SECONDS = 5.0
_POLLS_PER_PERIOD = 10


class Checkpoints:
    """Collects answered batches, and stores them from a timer thread.

    The provider stays on the caller's thread, since signals arrive there.
    """

    def __init__(self, store: Callable[[list[Answered]], object]) -> None:
        self._store = store
        self._batches: list[Answered] = []
        # When work began on the oldest of the batches, and when the newest was finished.
        self._since = self._latest = monotonic()
        self._lock, self._ended = threading.Lock(), threading.Event()
        self._error: BaseException | None = None
        self._watcher = threading.Thread(target=self._watch, name="evallake-checkpoints", daemon=True)

    def __enter__(self) -> "Checkpoints":
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Store the finished batches, whatever stopped the provider, Ctrl-C included."""
        self._ended.set()
        self._watcher.join()
        self._save()
        if self._error:
            raise self._error

    def add(self, batch: Answered) -> None:
        with self._lock:
            self._batches.append(batch)
            self._latest = monotonic()
            if self._error:
                raise self._error
            # The watcher can't run during a call that holds the interpreter's lock.
            if self._latest - self._since > CHECKPOINT_SECONDS:
                self._save()

    def _watch(self) -> None:
        while not self._ended.wait(CHECKPOINT_SECONDS / _POLLS_PER_PERIOD):
            with self._lock:
                try:
                    if monotonic() - self._since > CHECKPOINT_SECONDS:
                        self._save()
                except BaseException as error:
                    self._error = error
                    return

    def _save(self) -> None:
        batches, self._batches, self._since = self._batches, [], self._latest
        if batches:
            self._store(batches)
