"""Progress bars and messages. Both go to stderr, so that stdout holds only results."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("evallake")
# The arguments of the `evallake` command that is running, for a message that tells the user what to type.
command_line: ContextVar[tuple[str, ...]] = ContextVar("command_line", default=())


@contextmanager
def progress(label: str, total: int, unit: str = "examples") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. It shows on a terminal, once the work has taken a second."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=f" {unit}", delay=1, leave=False) as bar:
        yield bar.update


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
