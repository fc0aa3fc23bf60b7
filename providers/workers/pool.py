"""The executor that starts every process in which a provider works.

pebble and `ProcessPoolExecutor` start theirs with `multiprocessing`, which runs the user's script again. loky
doesn't, but one crash breaks its whole pool. Neither pebble nor loky runs in an environment that lacks it.
"""

import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager
from functools import partial
from queue import SimpleQueue
from typing import Any

from evallake.ingest.errors import EvallakeError
from evallake.providers.workers.process import Process, ProcessOptions, WorkerDied

Setup = Callable[[], AbstractContextManager[Any]]


class DiedStarting(WorkerDied):
    """The process ended, or ran out of time, during its set-up. The call was never made."""


class ProcessPool(Executor):
    """Each process enters `setup()` once, and `submit(function, *args)` calls `function(its value, *args)`.

    A process that dies fails only the call that it held, and the next call starts another. An error in the
    set-up fails the next call too. Functions are pickled by name, so they must be importable there.
    """

    def __init__(self, size: int, setup: Setup, options: ProcessOptions) -> None:
        self.size, self._setup, self._options = size, pickle.dumps(setup), options
        self._calls: SimpleQueue[tuple[Future[Any], bytes] | None] = SimpleQueue()
        self._processes: dict[int, Process] = {}
        self._lock, self._is_shut = threading.RLock(), False
        self._starts: list[Future[None]] = [Future() for _ in range(size)]
        # Daemons, so that a call which hangs can't hold up the interpreter's exit.
        for slot in range(size):
            threading.Thread(target=self._work, args=(slot,), name="evallake-pool", daemon=True).start()

    def wait_until_ready(self) -> None:
        """Wait for the first processes' set-up, and raise its error."""
        for start in self._starts:
            start.result()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        request = pickle.dumps((partial(function, **kwargs), args))
        with self._lock:
            if self._is_shut:
                raise RuntimeError("The pool has been shut down.")
            self._calls.put((future, request))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the processes. Calls are never waited for, since one may hang: those that are left fail."""
        with self._lock:
            self._is_shut = True
        for process in self._processes.values():
            process.ask_to_end()
        for process in self._processes.values():
            process.end()
        for _ in range(self.size):
            self._calls.put(None)

    def _work(self, slot: int) -> None:
        _settle(self._starts[slot], partial(self._start, slot))
        error = self._starts[slot].exception()
        for future, request in iter(self._calls.get, None):
            if not future.set_running_or_notify_cancel():
                continue
            if error:
                future.set_exception(error)
                error = None
            else:
                _settle(future, partial(self._call, slot, request))

    def _call(self, slot: int, request: bytes) -> Any:
        if slot not in self._processes or not self._processes[slot].is_alive():
            self._start(slot)
        return self._processes[slot].call(request, self._options.timeout)

    def _start(self, slot: int) -> None:
        if slot in self._processes:
            self._processes[slot].end()
        with self._lock:
            if self._is_shut:
                raise EvallakeError(f"The {self._options.role} was stopped.")
            process = self._processes[slot] = Process(self._options)
        try:
            process.call(self._setup, self._options.start_timeout)
        except (WorkerDied, TimeoutError) as error:
            raise DiedStarting(str(error)) from None
        except EvallakeError:
            process.end()
            raise


def _settle(future: Future[Any], call: Callable[[], Any]) -> None:
    try:
        future.set_result(call())
    except Exception as error:
        future.set_exception(error)
