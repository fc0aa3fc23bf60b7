"""`--option python=PATH`: a provider that runs in another Python environment, which needs no evallake."""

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
from evallake.providers.base import Provider, ProviderError
from evallake.providers.workers import hosting
from evallake.providers.workers.pool import DiedStarting, ProcessPool
from evallake.providers.workers.process import ProcessOptions, WorkerDied

T = TypeVar("T")
_START_SECONDS = 60


class Elsewhere(Provider):
    """Calls are serial. A crash costs the call that caused it, and the next one has a new process."""

    def __init__(self, name: Any, task: str, options: Mapping[str, Any]) -> None:
        if not isinstance(name, str):
            raise InputError(
                'An object can\'t move to another process. With the option "python", name it as file.py:object.'
            )
        self.name, self.python = name, _find_python(str(options["python"]))
        self._recipe = (name, task, {key: value for key, value in options.items() if key != "python"})
        self._pool: ProcessPool | None = None
        self._is_loaded = False
        self._travel_seconds = 0.0
        # Answers may be read on another thread while the next are asked for.
        self._lock = threading.Lock()
        self._facts = self.call(hosting.facts)
        self.can_split = self._facts["can_split"]
        self.is_proven, self.sees_paths = self._facts["is_proven"], self._facts["sees_paths"]

    def describe(self) -> dict[str, Any]:
        return dict(self._facts["description"])

    def load(self) -> None:
        self.call(hosting.method, "load")
        self._is_loaded = True

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self.call(hosting.batches, inputs)

    def has_default_batches(self) -> bool:
        return bool(self._facts["has_default_batches"])

    def tolerates_cuts(self) -> bool:
        return bool(self._facts["tolerates_cuts"])

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        return self.call(hosting.predict, inputs)

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        """After `close` this starts the process again, so it is done only where reading changes something."""
        if not self._facts["has_own_read"]:
            return answers
        with self._lock:
            if self._pool is None:
                self._start()
            outputs: list[Any] = self._ask(hosting.read, inputs, answers)
        return outputs

    def scoring(self) -> Mapping[str, Any]:
        return dict(self._facts["scoring"])

    def scored_columns(self) -> tuple[str, ...]:
        return tuple(self._facts["scored_columns"])

    def clock(self) -> float:
        return perf_counter() - self._travel_seconds

    def close(self) -> None:
        with self._lock:
            if self._pool and self._is_loaded:
                with suppress(EvallakeError):
                    self._ask(hosting.method, "close")
            self._is_loaded = False
            self._end()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """`function(provider, *arguments)` in the other process, which imports the function by its name."""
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
        options = ProcessOptions("provider's process", python=self.python, start_timeout=_START_SECONDS)
        self._pool = ProcessPool(1, hosting.Host, options)
        # A run that is found in the lake is never loaded, and so never closed.
        self._finalizer = weakref.finalize(self, self._pool.shutdown)
        try:
            try:
                self._pool.wait_until_ready()
            except OSError as error:
                raise InputError(f"It could not be started: {error.strerror}.") from None
            except DiedStarting as error:
                raise InputError(f"It must be Python 3.11 or newer. {error}") from None
            self._ask(hosting.build, *self._recipe)
            if self._is_loaded:
                self._ask(hosting.method, "load")
        except EvallakeError as error:
            self._end()
            # After a crash, the harness would take any other error for one input's failure.
            kind = ProviderError if self._is_loaded else type(error)
            raise kind(f"In {self.python}: {error}") from None

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        error, result, _ = self._exchange(function, arguments)
        if error:
            raise error
        return result

    def _exchange(self, function: Callable[..., Any], arguments: Any) -> tuple[Any, Any, float]:
        assert self._pool
        try:
            reply, seconds = self._pool.submit(hosting.Host.call, function, *arguments).result()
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


def _find_python(given: str) -> str:
    """Links are not followed, since that is how an interpreter knows its virtual environment."""
    path = Path(given.strip()).expanduser()
    inside = [path / "bin" / "python", path / "Scripts" / "python.exe", path / "python.exe"]
    for place in (os.path.expanduser(given.strip()), *(inside if given.strip() else ())):  # noqa: PTH111
        if found := shutil.which(place):
            return str(Path(found).absolute())
    raise InputError(
        f'The option "python" names an interpreter or its environment\'s folder, and "{given}" is neither.'
    )
