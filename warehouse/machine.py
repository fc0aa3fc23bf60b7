"""Runs share the machine, but a measurement of speed has it to itself.

The lock is `flock` on one file per user. It dies with its process, and costs no import, which
`filelock`'s reader and writer lock would. Where there is no `flock`, nothing waits.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from evallake.ingest.cache import cache_folder
from evallake.ingest.progress import log

# Set during a measurement, so that a provider which itself calls evallake doesn't wait for its own caller.
_MEASURING = "EVALLAKE_MEASURING"
_thread = threading.local()


@contextmanager
def sharing_the_machine() -> Iterator[None]:
    """Hold the shared lock, for predicting and scoring. This waits only for a measurement that has begun."""
    if _MEASURING in os.environ or getattr(_thread, "file", None):
        yield
        return
    with _lock_file() as file:
        _take(file, alone=False)
        yield


@contextmanager
def alone_on_the_machine() -> Iterator[None]:
    """Hold the exclusive lock, for measuring speed. This waits until no other run holds either lock."""
    with ExitStack() as stack:
        if shared := getattr(_thread, "file", None):
            stack.callback(_take, shared, alone=_MEASURING in os.environ)
        _take(shared or stack.enter_context(_lock_file()), alone=True)
        if _MEASURING not in os.environ:
            os.environ[_MEASURING] = "1"
            stack.callback(os.environ.pop, _MEASURING)
        yield


@contextmanager
def _lock_file() -> Iterator[IO[bytes] | None]:
    file = None
    # A cache that can't be written is no reason to stop a run. On a bare machine, it can't even be found.
    with suppress(OSError, ImportError):
        path = Path(os.environ.get("EVALLAKE_LOCK") or cache_folder("machine.lock"))
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")
    _thread.file = file
    try:
        yield file
    finally:
        _thread.file = None
        if file:
            _release(file)


def _take(file: IO[bytes] | None, alone: bool) -> None:
    if file is None or sys.platform == "win32":
        if alone:
            log.warning("No lock can be taken here, so other runs may disturb this measurement.")
        return
    import fcntl

    mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        others = "other evallake runs" if alone else "another evallake run"
        log.warning("Waiting for %s to finish: a measurement of speed has the machine to itself.", others)
        fcntl.flock(file, mode)
    except OSError:
        _take(None, alone)


def _release(file: IO[bytes]) -> None:
    """Unlock and close the file. Closing alone would leave the lock with any worker that the provider forked."""
    with file, suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(file, fcntl.LOCK_UN)
