"""What runs inside a worker process: it answers requests from stdin until its parent closes that, or dies.

It uses only the standard library, because it may run in an environment that has nothing else.
"""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, BinaryIO

from evallake.ingest.errors import EvallakeError, InputError
from evallake.providers.harness import describe_error
from evallake.providers.outages import ServerUnavailable, is_outage

# The replies begin after it. Before it comes whatever the interpreter or its wrapper printed on starting.
GREETING = b"evallake worker\n"
HEARTBEAT = b""
# How long a process has to release what it set up.
CLOSE_SECONDS = 2

_PR_SET_PDEATHSIG = 1
_replies: BinaryIO


def serve(memory_mib: int) -> None:
    """Answer requests until the parent closes the pipe.

    The first request is the set-up. Each later one is a function and its arguments.
    """
    global _replies
    incoming, _replies = _take_pipes()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    if sys.platform == "linux":
        _confine(memory_mib)
    with ExitStack() as stack:
        state: list[Any] = []
        for request in iter(requests.get, None):
            try:
                if state:
                    function, arguments = pickle.loads(request)
                    reply = pickle.dumps((None, function(*state, *arguments)))
                else:
                    state.append(stack.enter_context(pickle.loads(request)()))
                    reply = pickle.dumps((None, None))
            except (Exception, SystemExit) as error:
                reply = pickle.dumps((portable_error(error), None))
            _send(reply)
    # A thread that the provider left running would hold up a normal exit.
    os._exit(0)


def heartbeat() -> None:
    """Tell the parent that the call is making progress, which starts its time limit anew."""
    _send(HEARTBEAT)


def portable_error(error: BaseException) -> BaseException:
    """Convert an error to a class that the parent can unpickle, and treats as it would the original."""
    if isinstance(error, EvallakeError) and type(error).__module__.startswith("evallake."):
        return type(error)(describe_error(error))
    if is_outage(error):
        return ServerUnavailable(describe_error(error))
    kinds: dict[type, Callable[[str], BaseException]] = {TimeoutError: TimeoutError, ValueError: InputError}
    kind = next((ours for theirs, ours in kinds.items() if isinstance(error, theirs)), EvallakeError)
    return kind(describe_error(error))


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the parent's pipes off stdin and stdout, and return them.

    The model may print, or start a process that reads stdin or outlives a crash.
    """
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    # The process may be killed, which would lose what stdout had buffered.
    sys.stdout = sys.stderr
    pipes = incoming.fileno(), replies.fileno()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: [os.dup2(nothing, pipe, False) for pipe in pipes])
    replies.write(GREETING)
    return incoming, replies


def _listen(incoming: BinaryIO, requests: queue.SimpleQueue[bytes | None]) -> None:
    """Queue each request, and end the process when the pipe closes.

    The pipe closes however the parent ends, and this thread sees that even while a request hangs.
    """
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        requests.put(None)
        time.sleep(CLOSE_SECONDS)
        os._exit(0)


def _confine(memory_mib: int) -> None:
    """On Linux: die with the parent, write no core file, and keep within the memory limit."""
    import resource

    # The kernel also ends a worker that hangs in native code without letting `_listen` run.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if memory_mib and (hard == resource.RLIM_INFINITY or memory_mib * 2**20 < hard):
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mib * 2**20, hard))


def _send(reply: bytes) -> None:
    pickle.dump(reply, _replies)
    _replies.flush()
