"""Progress bars and messages. Both go to stderr, so that stdout holds only results."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("evallake")
# The arguments of the `evallake` command that is running, for a message that tells the user what to type.
command_line: ContextVar[tuple[str, ...]] = ContextVar("command_line", default=())
_is_logged: ContextVar[bool] = ContextVar("is_progress_logged", default=False)
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(label: str, total: int, unit: str = "examples") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. It shows on a terminal, once the work has taken a second."""
    if _is_logged.get():
        yield _ProgressLines(label, total, unit).advance
        return
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=f" {unit}", delay=1, leave=False) as bar:
        yield bar.update


@contextmanager
def logging_progress() -> Iterator[None]:
    """Report progress as a line of the log every few seconds, for a reader who has no terminal."""
    token = _is_logged.set(True)
    try:
        yield
    finally:
        _is_logged.reset(token)


class _ProgressLines:
    def __init__(self, label: str, total: int, unit: str) -> None:
        self.label, self.total, self.unit = label, total, unit
        self.done, self.logged_at = 0, time.monotonic()

    def advance(self, count: int) -> None:
        self.done += count
        if count and (self.done == self.total or time.monotonic() - self.logged_at >= _SECONDS_BETWEEN_LINES):
            self.logged_at = time.monotonic()
            log.info("%s: %s of %s %s.", self.label, f"{self.done:,}", f"{self.total:,}", self.unit)


@contextmanager
def noting() -> Iterator[list[str]]:
    """Yield a list that gathers the warnings of this thread, which are still shown."""
    notes: list[str] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and record.thread == thread:
            notes.append(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield notes
    finally:
        log.removeFilter(note)


def agrees(question: str) -> bool:
    """Ask the user. The answer is no unless they are at a terminal and say yes."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
