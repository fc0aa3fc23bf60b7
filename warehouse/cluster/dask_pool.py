"""`--cluster`: an executor like `ProcessPool`, whose processes run beside the workers of a Dask scheduler.

Dask chooses the worker for each call, and makes it again if that worker is lost. The provider has a process of
its own there, so its crash doesn't take the worker down, and its memory is freed when the run ends.
"""

import pickle
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import dask.config
from distributed import Client, KilledWorker, Worker, get_worker
from distributed.utils import sync

from evallake.ingest.digests import file_digest, value_digest
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.progress import log
from evallake.providers.harness import describe_error
from evallake.providers.workers.pool import DiedStarting, ProcessPool, Setup
from evallake.providers.workers.process import ProcessOptions, WorkerDied

# How long a cluster may be without any worker.
_PATIENCE_SECONDS = 120.0
_CONNECT_SECONDS = 10
_WATCH_SECONDS = 1
_LOST = "The connection to the Dask scheduler was lost."
# A reply is one of these and a value. An error goes as text, since Dask would log a raised one.
_DONE, _NEEDS_SETUP, _FAILED, _DIED, _DIED_STARTING = "done", "needs setup", "failed", "died", "died starting"
_ERRORS = {_FAILED: EvallakeError, _DIED: WorkerDied, _DIED_STARTING: DiedStarting}
Reply = tuple[str, Any]

# On a worker: the process of each run, by the key of its lease.
_pools: dict[str, ProcessPool] = {}
_pools_lock = threading.Lock()


class DaskPool(Executor):
    def __init__(self, address: str, setup: Setup) -> None:
        self._setup, self._client = pickle.dumps(setup), _connect(address)
        self._executor = self._client.get_executor(pure=False)
        # The scheduler forgets this task when the command ends, however it ends. Workers watch for that.
        self._lease = self._client.submit(int, key=f"evallake-lease-{uuid.uuid4().hex}")
        self._last_had_workers, self._has_warned = time.monotonic(), False
        self._stack = ExitStack()
        self._stack.callback(self._client.close)
        # Inputs travel inside their tasks, which Dask would otherwise warn of.
        self._stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}))

    @property
    def size(self) -> int:
        """How many workers the cluster has now, or 1 while it is waiting for one."""
        try:
            count = len(self._client.nthreads())
        # A client that has given up reconnecting has no `scheduler` any more.
        except (OSError, CancelledError, AttributeError, RuntimeError):
            raise EvallakeError(_LOST) from None
        if count:
            self._last_had_workers, self._has_warned = time.monotonic(), False
        elif (waited := time.monotonic() - self._last_had_workers) > _PATIENCE_SECONDS:
            raise EvallakeError(f"The cluster has had no worker for {_PATIENCE_SECONDS:g} s. Start some.")
        elif waited > _PATIENCE_SECONDS / 12 and not self._has_warned:
            log.warning("The cluster has no worker. Waiting for one.")
            self._has_warned = True
        return max(1, count)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._send(future, pickle.dumps((partial(function, **kwargs), args)), None)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._stack.close()

    def _send(self, future: Future[Any], request: bytes, setup: bytes | None) -> None:
        """Submit a call. The set-up may hold a model, so it is sent only after a worker has asked for it."""
        try:
            sent = self._executor.submit(
                _worker_entry_point(), code_digest(), self._lease.key, request, setup
            )
        # Dask raises a plain Exception once its client has closed.
        except Exception:
            future.set_exception(EvallakeError(_LOST))
        else:
            sent.add_done_callback(partial(self._receive, future, request))

    def _receive(self, future: Future[Any], request: bytes, sent: Future[Reply]) -> None:
        try:
            kind, value = sent.result()
        except KilledWorker as error:
            kind, value = _DIED, f"The worker at {error.last_worker.address} was lost."
        except CancelledError:
            kind, value = _FAILED, _LOST
        except Exception as error:
            kind, value = _FAILED, f"The cluster could not run a part. {describe_error(error)}"
        if kind == _NEEDS_SETUP:
            self._send(future, request, self._setup)
        elif kind == _DONE:
            future.set_result(value)
        else:
            future.set_exception(_ERRORS[kind](value))


@cache
def code_digest() -> str:
    """A digest of the code that workers run. Two checkouts may differ under one version number."""
    package = Path(__file__).parents[2]
    return value_digest(
        {
            file.relative_to(package).as_posix(): file_digest(file)
            for folder in ("ingest", "providers", "warehouse")
            for file in (package / folder).rglob("*.py")
        }
    )[:12]


def _connect(address: str) -> Client:
    if "@" in address:
        raise InputError("A scheduler's address takes no user or password. Dask's own TLS settings do that.")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f'"{address}" is not an address such as tcp://127.0.0.1:8786: {error}') from None
    except (OSError, TypeError, RuntimeError) as error:
        raise EvallakeError(f"No Dask scheduler answers at {address}. {error}") from None


def _worker_entry_point() -> Callable[..., Reply]:
    """Return the function that Dask runs for each call.

    It is nested, so it is pickled by value. The scheduler then needs no evallake, and a worker can report that it
    has none.
    """

    def evallake(digest: str, *arguments: Any) -> Reply:
        refusal = f"The worker at {get_worker().address} stopped the run."
        try:
            from evallake.warehouse.cluster.dask_pool import code_digest, relay
        except ImportError as error:
            return _FAILED, f"{refusal} It lacks this evallake ({error}). Install the same on every machine."
        if digest != code_digest():
            return (
                _FAILED,
                f"{refusal} Its evallake differs from this one. Install the same on every machine.",
            )
        kind, value = relay(*arguments)
        return kind, f"{refusal} {value}" if kind == _FAILED else value

    return evallake


def relay(lease: str, request: bytes, setup: bytes | None) -> Reply:
    """Runs on a Dask worker, and makes one call in the run's process there."""
    worker = get_worker()
    if lease not in _pools:
        if setup is None:
            return _NEEDS_SETUP, None
        # The model of a command that was killed must go before the next one's is loaded.
        _end_abandoned(worker)
    try:
        with _pools_lock:
            if lease not in _pools and setup:
                options = ProcessOptions(f"provider's process at {worker.address}")
                _pools[lease] = ProcessPool(1, pickle.loads(setup), options)
                threading.Thread(target=_watch, args=(worker, lease), daemon=True).start()
        function, arguments = pickle.loads(request)
        return _DONE, _pools[lease].submit(function, *arguments).result()
    except WorkerDied as error:
        return _DIED_STARTING if isinstance(error, DiedStarting) else _DIED, str(error)
    except Exception as error:
        return _FAILED, describe_error(error)


def _watch(worker: Worker, lease: str) -> None:
    while lease in _pools:
        time.sleep(_WATCH_SECONDS)
        _end_abandoned(worker)


def _end_abandoned(worker: Worker) -> None:
    # A worker that has lost its scheduler shuts down by itself, and its processes end with it.
    with _pools_lock, suppress(OSError):
        states = sync(worker.loop, worker.scheduler.get_task_status, keys=list(_pools))
        for lease, state in states.items():
            if state is None:
                _pools.pop(lease).shutdown()
