"""Worker processes with limits, so that a PDF that hangs or crashes its parser costs only itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Any

from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.parallel import usable_cores
from evallake.providers.base import Failure, ProviderError
from evallake.providers.workers.pool import DiedStarting, ProcessPool
from evallake.providers.workers.process import Interrupted, ProcessOptions, WorkerDied
from evallake.providers.workers.serving import heartbeat

MAX_PAGES = 10_000

_START_SECONDS = 300
# There is a worker for each core already.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


@dataclass(frozen=True)
class Limits:
    workers: int = field(default_factory=usable_cores)
    # Seconds for each page, so that a long document is not punished for its length.
    timeout: float = 120.0
    # For each worker. Only Linux enforces it.
    memory_mib: int = 4096

    def __post_init__(self) -> None:
        ranges = {"workers": (1, 1024), "timeout": (0.001, 86_400), "memory_mib": (256, 2**24)}
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f'The option "{name}" takes a number from {low} to {high:,}.')


class ParserPool:
    """A `ProcessPool` that parses documents within `Limits`, and returns a crash or a time-out as a Failure.

    `engine` names a function that sets up, and returns a function from a request to its pages. Any number of
    threads may call `read` between `open` and `close`.
    """

    def __init__(self, engine: str, limits: Limits) -> None:
        self.engine, self.limits = engine, limits
        self._pool: ProcessPool | None = None

    def open(self) -> None:
        options = ProcessOptions(
            "parser",
            variables=_ONE_THREAD,
            memory_mib=self.limits.memory_mib,
            start_timeout=_START_SECONDS,
            timeout=self.limits.timeout,
            is_silent=True,
        )
        self._pool = ProcessPool(self.limits.workers, partial(_started, self.engine), options)
        try:
            self._pool.wait_until_ready()
        except EvallakeError as error:
            raise _not_started(error) from None

    def read(self, *request: Any) -> list[Any] | Failure:
        assert self._pool
        try:
            pages: list[Any] | Failure = self._pool.submit(_pages, *request).result()
        except Interrupted:
            raise
        except DiedStarting as error:
            raise _not_started(error) from None
        except WorkerDied as error:
            return Failure(str(error))
        except TimeoutError:
            limit = self.limits.timeout
            return Failure(f"No page was finished within the time limit of {limit:g} s.", "timeout")
        return pages

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


def too_long() -> Failure:
    return Failure(f"The document has over {MAX_PAGES:,} pages.", "rejected")


def _not_started(error: Exception) -> ProviderError:
    return ProviderError(f"The parser could not be started. {error}")


@contextmanager
def _started(engine: str) -> Iterator[Callable[..., Iterator[Any]]]:
    yield resolve_name(engine)()


def _pages(read: Callable[..., Iterator[Any]], *request: Any) -> list[Any] | Failure:
    """In a worker: read a document's pages, with a heartbeat after each."""
    pages = []
    try:
        for page in read(*request):
            pages.append(page)
            if len(pages) > MAX_PAGES:
                return too_long()
            heartbeat()
    except Exception as error:
        return Failure(_describe(error))
    return pages


def _describe(error: BaseException) -> str:
    # pdfplumber wraps the error that says what is wrong, such as PDFPasswordIncorrect.
    if len(error.args) == 1 and isinstance(error.args[0], Exception):
        return _describe(error.args[0])
    return f"{type(error).__name__}: {error}".removesuffix(": ")
