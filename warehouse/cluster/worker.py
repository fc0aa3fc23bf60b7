"""What runs on a worker: it checks that it would answer as the command's own process would, then answers."""

import pickle
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import Worker, get_worker

from evallake.ingest.digests import file_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.readers.features import Features
from evallake.providers.base import Provider
from evallake.providers.harness import describe_error, loaded
from evallake.providers.identity import BUILT_FROM
from evallake.providers.registry import build_provider
from evallake.warehouse.cluster.messages import Delivery, Job, Order, ProviderFile, code_digest
from evallake.warehouse.lake.records import as_json
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.predicting import Predictor
from evallake.warehouse.shards import Shelf
from evallake.warehouse.tasks import get_task

# Whether a call went well, and then its result, else its error's message.
Reply = tuple[bool, Any]

_WATCH_SECONDS = 1
# A worker may have many threads, but a provider is built, loaded and called on one, as it is without Dask.
_thread = ThreadPoolExecutor(1, thread_name_prefix="evallake-provider")
# By the key of the task that opened each.
_sessions: dict[str, "_Session"] = {}


def serve(digest: str, message: bytes, opened: Reply | None = None) -> Reply:
    """Open a session for a Job or, given the reply to that, carry out an Order.

    Errors are returned as text, since Dask would log a raised one with any key that it quotes.
    """
    if digest != code_digest():
        return (
            False,
            f"Its evallake differs from this one ({code_digest()}, not {digest}). Install the same on both.",
        )
    if opened and not opened[0]:
        return opened
    worker = get_worker()
    try:
        if opened:
            return True, _thread.submit(_answer, opened[1], message).result()
        return True, _thread.submit(_open, worker, str(worker.get_current_task()), message).result()
    except BaseException as error:
        return False, describe_error(error)


def close_sessions(only_abandoned: bool = False) -> Future[None]:
    return _thread.submit(_close, only_abandoned)


class _Session:
    """One run's provider, loaded. It lasts while the command holds the future of the task that opened it."""

    def __init__(self, job: Job, is_wanted: Callable[[], bool]) -> None:
        self.shelf, self.is_wanted = job.shelf, is_wanted
        with ExitStack() as stack, sharing_the_machine():
            if job.shelf:
                _check_lake(job.shelf)
            named = _placed(job.provider, stack) if isinstance(job.provider, ProviderFile) else job.provider
            provider = build_provider(named, job.task, job.options, Features.of(job.reader, job.sample))
            _check_fingerprint(provider, job.description, is_pickled=not isinstance(named, str))
            loading = stack.enter_context(loaded(provider, job.name))
            self.predictor = Predictor(get_task(job.task), job.reader, provider, loading, bool(job.shelf))
            self.close = stack.pop_all().close

    def answer(self, order: Order) -> Delivery:
        _check_files(order.files)
        receipts, shards, shelf = [], [], self.shelf

        def keep(*shard: Any) -> None:
            if shelf:
                receipts.extend(shelf.write(*shard))
            else:
                shards.append(shard)

        with sharing_the_machine():
            started = time.perf_counter()
            self.predictor.answer(order.part, keep)
            return Delivery(receipts, shards, time.perf_counter() - started)


def _open(worker: Worker, key: str, message: bytes) -> str:
    # The model of a command that was killed must go before the next one's is loaded.
    _close(only_abandoned=True)
    session = _sessions[key] = _Session(pickle.loads(message), lambda: key in worker.state.tasks)

    def watch() -> None:
        while session.is_wanted():
            time.sleep(_WATCH_SECONDS)
        close_sessions(only_abandoned=True)

    threading.Thread(target=watch, name="evallake-session", daemon=True).start()
    return key


def _answer(key: str, message: bytes) -> bytes:
    return pickle.dumps(_sessions[key].answer(pickle.loads(message)))


def _close(only_abandoned: bool) -> None:
    for key, session in list(_sessions.items()):
        if not (only_abandoned and session.is_wanted()):
            _sessions.pop(key).close()


def _placed(file: ProviderFile, stack: ExitStack) -> str:
    """The worker's own copy where it has the same, since that may have data beside it. Else the one sent."""
    path = Path(file.path)
    own = {name: path.parent / name for name in file.contents}
    if not all(
        own[name].is_file() and own[name].read_bytes() == sent for name, sent in file.contents.items()
    ):
        path = Path(stack.enter_context(TemporaryDirectory(prefix="evallake-provider-")), path.name)
        for name, content in file.contents.items():
            (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (path.parent / name).write_bytes(content)
    return f"{path}:{file.name}"


def _check_lake(shelf: Shelf) -> None:
    if not shelf.lake.exists():
        raise unseen_lake(shelf)


def unseen_lake(shelf: Shelf) -> EvallakeError:
    return EvallakeError(
        f"It doesn't see the lake at {shelf.lake.root}. Workers write straight to the lake, so use an "
        "s3:// lake that they have credentials for, or a folder that every machine has at that path."
    )


def _check_fingerprint(provider: Provider, expected: Mapping[str, Any], is_pickled: bool) -> None:
    """A pickled object brings its code along, so a worker needn't have the file that defined it."""
    found = as_json(provider.describe())
    for key in sorted((found.keys() | expected.keys()) - ({BUILT_FROM} if is_pickled else set())):
        if found.get(key) != expected.get(key):
            raise EvallakeError(
                f'Its provider has another fingerprint: "{key}" is {found.get(key)} there and '
                f"{expected.get(key)} here. Give both the same libraries, files and settings."
            )


def _check_files(files: Mapping[str, str]) -> None:
    """A file that a worker lacks would otherwise count against the provider."""
    for path, digest in files.items():
        if not Path(path).is_file() or file_digest(Path(path)) != digest:
            raise EvallakeError(
                f"It lacks the input {path}, or has another file there. Every machine needs the inputs at one path."
            )
