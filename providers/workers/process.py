"""One worker process, as its parent sees it."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from evallake.ingest.errors import EvallakeError
from evallake.providers.base import ProviderError
from evallake.providers.workers.serving import CLOSE_SECONDS, GREETING, HEARTBEAT

# It imports this copy of evallake alone, whatever else is installed beside it. Any Python 3 can parse it.
_START = """
import sys
if sys.version_info < (3, 11):
    sys.exit("evallake needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".")
home, memory_mib, *path = sys.argv[1:]
sys.path[:] = path or [folder for folder in sys.path if folder]
import importlib.util
spec = importlib.util.spec_from_file_location("evallake", home)
sys.modules["evallake"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["evallake"])
from evallake.providers.workers.serving import serve
serve(int(memory_mib))
"""


class WorkerDied(EvallakeError):
    """The process ended before it replied."""


class Interrupted(WorkerDied, ProviderError):
    """The process got SIGINT or SIGTERM. No input is at fault: Ctrl-C reaches the whole process group."""


@dataclass(frozen=True)
class ProcessOptions:
    # What messages call the process.
    role: str
    # Another interpreter. Without one, the process imports what this one would.
    python: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    # 0 for no limit. Only Linux enforces it.
    memory_mib: int = 0
    # Seconds for the set-up, and for a call. Each `heartbeat` starts them anew.
    start_timeout: float | None = None
    timeout: float | None = None
    is_silent: bool = False


class Process:
    """A worker process and its two pipes. Linux kills it when the thread that started it ends."""

    def __init__(self, options: ProcessOptions) -> None:
        self._role, self._has_greeted = options.role, False
        home = str(sys.modules["evallake"].__file__)
        path = [] if options.python else list(map(str, sys.path))
        self._popen: Any = subprocess.Popen(
            [options.python or sys.executable, "-c", _START, home, str(options.memory_mib), *path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if options.is_silent else None,
            env={**os.environ, **options.variables},
        )

    def is_alive(self) -> bool:
        return self._popen.poll() is None

    def call(self, request: bytes, timeout: float | None) -> Any:
        """Return the call's result or raise its error, `WorkerDied` or `TimeoutError`."""
        # If the process has just died, reading its reply says how.
        with suppress(OSError, ValueError):
            pickle.dump(request, self._popen.stdin)
            self._popen.stdin.flush()
        while (reply := self._receive(timeout)) == HEARTBEAT:
            continue
        error, result = pickle.loads(reply)
        if error:
            raise error
        return result

    def ask_to_end(self) -> None:
        with suppress(OSError):
            self._popen.stdin.close()

    def end(self) -> None:
        """Give the process a moment to release what it set up, then kill it."""
        self.ask_to_end()
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(CLOSE_SECONDS)
        self._popen.kill()
        self._popen.wait()
        self._popen.stdout.close()

    def _receive(self, timeout: float | None) -> bytes:
        is_late = threading.Event()

        def expire() -> None:
            is_late.set()
            self._popen.kill()

        if timeout is None:
            reply = self._read()
        else:
            timer = threading.Timer(timeout, expire)
            timer.daemon = True
            timer.start()
            reply = self._read()
            timer.cancel()
            timer.join()
        if reply is not None and not is_late.is_set():
            return reply
        self.end()
        if is_late.is_set():
            raise TimeoutError(f"The {self._role} did not answer within {timeout:g} s.")
        status = self._popen.returncode
        if -status in (signal.SIGINT, signal.SIGTERM):
            raise Interrupted(f"The {self._role} was interrupted.")
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise WorkerDied(f"The {self._role} crashed ({how}).")

    def _read(self) -> bytes | None:
        try:
            if not self._has_greeted:
                self._has_greeted = any(line.endswith(GREETING) for line in self._popen.stdout)
            return bytes(pickle.load(self._popen.stdout))
        # A ValueError means that another thread has ended the process.
        except (EOFError, pickle.UnpicklingError, ValueError):
            return None
