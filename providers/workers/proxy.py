"""A provider that runs in a process of its own: for `--option python=PATH`, and for timing its latency."""

import os
import pickle
import shutil
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

from evallake.ingest.errors import EvallakeError, InputError
from evallake.providers import harness
from evallake.providers.base import Provider, ProviderError
from evallake.providers.workers import host
from evallake.providers.workers.pool import DiedStarting, ProcessPool
from evallake.providers.workers.process import ProcessOptions, WorkerDied

T = TypeVar("T")
_START_SECONDS = 60


class SubprocessProvider(Provider):
    """Builds the named provider in a new process, and passes each call on to it, one at a time.

    The option `python` names the process's interpreter, whose environment needs no evallake. `variables` are
    added to its environment variables. A crash costs the call that caused it, and the next has a new process.
    """

    def __init__(
        self, name: Any, task: str, options: Mapping[str, Any], variables: Mapping[str, str] | None = None
    ) -> None:
        if not isinstance(name, str):
            raise InputError(
                'An object can\'t move to another process. With the option "python", name it as file.py:object.'
            )
        self.name, self._recipe = name, (name, task, dict(options))
        self.python = _find_python(str(options["python"])) if "python" in options else None
        self._variables = variables or {}
        # How long the other process took to build the provider, which includes importing a user's file.
        self.build_seconds = 0.0
        self._pool: ProcessPool | None = None
        self._is_loaded = False
        self._travel_seconds = 0.0
        # Answers may be read on another thread while the next are asked for.
        self._lock = threading.Lock()
        self._properties = self.call(host.properties)
        self.can_split = self._properties["can_split"]
        self.is_proven, self.sees_paths = self._properties["is_proven"], self._properties["sees_paths"]

    def describe(self) -> dict[str, Any]:
        return dict(self._properties["description"])

    def load(self) -> None:
        self.call(harness.load, self.name)
        self._is_loaded = True

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self.call(host.batches, inputs)

    def has_default_batches(self) -> bool:
        return bool(self._properties["has_default_batches"])

    def tolerates_cuts(self) -> bool:
        return bool(self._properties["tolerates_cuts"])

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        return self.call(host.predict, inputs)

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        """Only a provider with a `read` of its own is asked, since after `close` that needs a new process."""
        if not self._properties["has_own_read"]:
            return answers
        with self._lock:
            if self._pool is None:
                self._start()
            outputs: list[Any] = self._ask(host.read, inputs, answers)
        return outputs

    def scoring(self) -> Mapping[str, Any]:
        return dict(self._properties["scoring"])

    def scored_columns(self) -> tuple[str, ...]:
        return tuple(self._properties["scored_columns"])

    def clock(self) -> float:
        return perf_counter() - self._travel_seconds

    def close(self) -> None:
        with self._lock:
            if self._pool and self._is_loaded:
                with suppress(EvallakeError):
                    self._ask(host.close)
            self._is_loaded = False
            self._end()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call `function(provider, *arguments)` in the other process, which imports the function by its name."""
        started, inside = perf_counter(), 0.0
        try:
            with self._lock:
                if self._pool is None:
                    self._start()
                error, result, inside = self._exchange(function, arguments)
        finally:
            self._travel_seconds += perf_counter() - started - inside
        if error:
            raise error
        value: T = result
        return value

    def _start(self) -> None:
        options = ProcessOptions(
            "provider's process", self.python, self._variables, start_timeout=_START_SECONDS
        )
        self._pool = ProcessPool(1, host.Host, options)
        # A run that is found in the lake is never loaded, and so never closed.
        self._finalizer = weakref.finalize(self, self._pool.shutdown)
        try:
            _wait_for_interpreter(self._pool)
            refusal, _, self.build_seconds = self._exchange(host.build, self._recipe)
            if refusal:
                raise refusal
            if self._is_loaded:
                self._ask(harness.load, self.name)
        except EvallakeError as error:
            self._end()
            # After a crash, the harness would take any other error for one input's failure.
            kind = ProviderError if self._is_loaded else type(error)
            raise kind(f"In {self.python}: {error}" if self.python else str(error)) from None

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        error, result, _ = self._exchange(function, arguments)
        if error:
            raise error
        return result

    def _exchange(self, function: Callable[..., Any], arguments: Any) -> tuple[Any, Any, float]:
        assert self._pool
        try:
            reply, seconds = self._pool.submit(host.Host.call, function, *arguments).result()
        # After an interrupt, the next call would wait behind this one.
        except (WorkerDied, KeyboardInterrupt):
            self._end()
            raise
        error, result = pickle.loads(reply)
        return error, result, seconds

    def _end(self) -> None:
        if self._pool:
            self._pool = None
            self._finalizer()


def _wait_for_interpreter(pool: ProcessPool) -> None:
    try:
        pool.wait_until_ready()
    except OSError as error:
        raise InputError(f"Python could not be started: {error.strerror}.") from None
    except DiedStarting as error:
        raise InputError(f"It must be Python 3.11 or newer. {error}") from None


def _find_python(given: str) -> str:
    """The interpreter's absolute path. Links aren't resolved, since a virtual environment's Python is one."""
    path = Path(given.strip()).expanduser()
    inside = [path / "bin" / "python", path / "Scripts" / "python.exe", path / "python.exe"]
    for place in (os.path.expanduser(given.strip()), *(inside if given.strip() else ())):  # noqa: PTH111
        if found := shutil.which(place):
            return str(Path(found).absolute())
    raise InputError(
        f'The option "python" names an interpreter or its environment\'s folder, and "{given}" is neither.'
    )
