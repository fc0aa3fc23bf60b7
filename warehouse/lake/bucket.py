"""A lake on S3, through fsspec. An object appears whole or not at all, so nothing is ever renamed."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

import tenacity

from evallake.ingest.errors import InputError
from evallake.ingest.extras import require_extra
from evallake.ingest.progress import log
from evallake.warehouse.lake.storage import FileInfo, Listing, StorageError

if TYPE_CHECKING:
    import duckdb

T = TypeVar("T")

# How long to retry. A server that has answered before may be restarting. One that never has is likely a mistyped
# address.
PATIENCE_SECONDS = 120
FIRST_CONTACT_SECONDS = 2
_KEYS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
_TRANSIENT_STATUSES = (408, 409, 429, 500, 502, 503, 504)
_Settings = tuple[tuple[str, str], ...]
_REACHED_SERVERS: set[_Settings] = set()


class RefusedError(StorageError, PermissionError):
    pass


# No file in these is ever replaced by another of its name.
_WRITTEN_ONCE = ("predictions", "timings", "usage")


class Bucket:
    """The `Storage` of a lake on S3. It holds no keys or endpoint: each process, a worker too, finds its own."""

    local_folder = None

    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"[\w.-]+(/[^?*\[]*)?", address) or {".", ".."} & set(address.split("/")):
            raise InputError(
                "A lake on S3 is s3://BUCKET/PREFIX, with no keys, port or wildcard in it. "
                "Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL."
            )
        require_extra("s3", "A lake on S3")
        self._bucket, *prefix = filter(None, address.split("/"))
        self.root = "/".join([f"s3://{self._bucket}", *prefix])

    def read(self, path: str) -> bytes:
        return bytes(self._call(lambda fs: fs.cat_file(self.pattern(path), max_concurrency=1)))

    @contextmanager
    def writing(self, path: str, *, replace: bool = True) -> Iterator[Path]:
        with TemporaryDirectory(prefix="evallake-") as folder:
            yield (draft := Path(folder, "draft"))
            mode = "overwrite" if replace else "create"
            self._call(lambda fs: fs.put_file(str(draft), self.pattern(path), mode=mode))

    def check_exclusive_writes(self, existing: str) -> None:
        content = self.read(existing)
        with suppress(FileExistsError):
            self._call(lambda fs: fs.pipe_file(self.pattern(existing), content, mode="create"))
            raise StorageError(
                f"The server of {self.root} ignores If-None-Match, so two runs that end at once could overwrite "
                "each other. Nothing was recorded. Upgrade the server, or record in a folder and copy that."
            )

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._call(lambda fs: fs.rm_file(self.pattern(path)))

    def listing(self, folder: str) -> Listing:
        """List the folder's files by prefix. Given an empty folder instead, s3fs would go on to list its parent."""
        root = self.pattern("").removeprefix("s3://")
        prefix = f"{root}{folder}/".partition("/")[2]
        found = self._call(lambda fs: fs.find(self._bucket, prefix=prefix, detail=True))
        _filesystem().remember(f"{root}{folder}/", found if folder.startswith(_WRITTEN_ONCE) else {})
        # Consoles and some servers mark a folder with an object whose name ends in a slash.
        return {
            path.removeprefix(root): FileInfo(info["size"], info["LastModified"].timestamp(), info["ETag"])
            for path, info in found.items()
            if path.startswith(f"{root}{folder}/") and not path.endswith("/")
        }

    def pattern(self, path: str) -> str:
        return f"{self.root}/{path}"

    def serve(self, connection: "duckdb.DuckDBPyConnection") -> None:
        connection.register_filesystem(_filesystem())

    def _call(self, request: Callable[[Any], T]) -> T:
        """Make a request, retrying transient failures, and restate any error for the user."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_transient),
            stop=tenacity.stop_after_delay(
                PATIENCE_SECONDS if _settings() in _REACHED_SERVERS else FIRST_CONTACT_SECONDS
            ),
            wait=tenacity.wait_random_exponential(0.25, max=3),
            before_sleep=self._say_waiting,
            reraise=True,
        )
        try:
            result = retrying(lambda: request(_filesystem()))
        except Exception as error:
            if _reply(error)[1]:
                _REACHED_SERVERS.add(_settings())
            # The library's own messages name the endpoint, which must reach no log.
            raise self._explained(error) from None
        _REACHED_SERVERS.add(_settings())
        return result

    def _say_waiting(self, state: tenacity.RetryCallState) -> None:
        if _settings() in _REACHED_SERVERS and state.attempt_number == 3:
            log.warning("The server of %s isn't answering. Trying for %d s.", self.root, PATIENCE_SECONDS)

    def _explained(self, error: Exception) -> Exception:
        code, status = _reply(error)
        kind = type(error).__name__
        if code == "NoSuchBucket":
            return InputError(
                f"The bucket {self._bucket} does not exist. Create it, or correct the lake's URL."
            )
        if isinstance(error, FileNotFoundError):
            return FileNotFoundError("No such object")
        # s3fs raises FileExistsError only where the reply names the condition, as Amazon's does.
        if status == 412:
            return FileExistsError("The object exists")
        if isinstance(error, PermissionError):
            return RefusedError(f"The server of {self.root} refused the keys ({code}). {_KEYS}")
        if "Credential" in kind or "Profile" in kind or "Token" in kind:
            return StorageError(f"No usable keys were found for {self.root} ({kind}). {_KEYS}")
        problem = f"answered {status} {code}" if status else f"can't be reached ({kind})"
        return StorageError(
            f"The server of {self.root} {problem}. Check that it is up, and AWS_ENDPOINT_URL and the region. "
            "What was written is kept, and the same command goes on from there."
        )


def _reply(error: BaseException) -> tuple[str | None, int | None]:
    """S3's code and the HTTP status, if the server replied at all."""
    reply = getattr(error.__cause__, "response", None)
    if not isinstance(reply, dict):
        return None, None
    return reply.get("Error", {}).get("Code"), reply.get("ResponseMetadata", {}).get("HTTPStatusCode")


def _is_transient(error: BaseException) -> bool:
    from botocore import exceptions
    from s3fs.core import S3_RETRYABLE_ERRORS

    lost = (*S3_RETRYABLE_ERRORS, exceptions.ConnectionError, ConnectionError)
    return isinstance(error, lost) or _reply(error)[1] in _TRANSIENT_STATUSES


def _settings() -> _Settings:
    return tuple(sorted(item for item in os.environ.items() if item[0].startswith(("AWS_", "FSSPEC_"))))


def _filesystem() -> Any:
    return _filesystem_for(os.getpid(), _settings())


@cache
def _filesystem_for(process: int, settings: _Settings) -> Any:
    """Return an S3 client, cached by process and settings: it reads its settings once, and doesn't survive a fork."""
    from evallake.warehouse.lake.s3_filesystem import ListedFileSystem

    # A cached listing would miss what other writers have added.
    fs = ListedFileSystem(use_listings_cache=False, skip_instance_cache=True)
    # s3fs and botocore would each multiply the tries of `Bucket._call`.
    fs.retries = 1
    fs.config_kwargs = {"retries": {"mode": "standard", "total_max_attempts": 2}, **fs.config_kwargs}
    return fs
