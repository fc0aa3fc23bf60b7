"""The Hugging Face hub's client: commits, file hashes and downloads, with errors that hold no token."""

import json
import os
import re
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from evallake.ingest.errors import EvallakeError
from evallake.ingest.parallel import threaded_map
from evallake.ingest.progress import log, progress

T = TypeVar("T")

# A git blob's SHA-1, or the SHA-256 of a file in large-file storage.
_HASH = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_TIMEOUT_SECONDS = 30
_ATTEMPTS = 5
_THREADS = 8


class HubError(EvallakeError):
    """The hub or GitHub could not be reached, or refused."""


class RemoteFile(NamedTuple):
    size: int
    # None where the hub withholds it, as it does for a gated repository.
    hash: str | None


def hub_client() -> ModuleType:
    """huggingface_hub, with its telemetry off even if it has been imported before."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    return huggingface_hub


def transferred(download: Callable[[], T]) -> T:
    """Call `download`, and again over plain HTTP if its transfer by Xet fails.

    Xet fails on some networks, with errors that look like a refused token.
    """
    try:
        return download()
    except Exception as error:
        if all(frame.f_code.co_name != "xet_get" for frame, _ in traceback.walk_tb(error.__traceback__)):
            raise
    log.warning(
        "A transfer by Xet failed, so plain HTTP is used. HF_HUB_DISABLE_XET=1 chooses that from the start."
    )
    hub_client().constants.HF_HUB_DISABLE_XET = True
    return download()


@dataclass(frozen=True)
class Revision:
    """A repository at one revision. Everything but `resolve` needs that to be a commit."""

    repo: str
    repo_type: str
    revision: str

    def __str__(self) -> str:
        return f"{self.repo} at {self.revision}"

    @property
    def folder(self) -> Path:
        """Where the client keeps the files. It may hold none of them yet."""
        return self._storage / "snapshots" / self.revision

    def resolve(self) -> str:
        """Ask the hub which commit the revision names now."""
        info = self._request(lambda api: api.repo_info(**self._place, timeout=_TIMEOUT_SECONDS))
        return str(info.sha)

    def known_hash(self, file: str) -> str | None:
        """The hub's hash of a cached file. The client links to each file under a name that is its hash."""
        link = self.folder / file
        name = link.readlink().name if link.is_symlink() else ""
        return name if _HASH.fullmatch(name) else None

    def known_tree(self) -> dict[str, RemoteFile] | None:
        """What `tree` found earlier. Makes no request."""
        try:
            return {
                file: RemoteFile(*entry) for file, entry in json.loads(self._tree_file.read_bytes()).items()
            }
        except (OSError, ValueError):
            return None

    def tree(self) -> dict[str, RemoteFile]:
        """Every file of the revision."""
        if (known := self.known_tree()) is not None:
            return known
        # The listing has no time limit of its own, so this is what notices a server that never answers.
        self.resolve()
        found = self._request(lambda api: list(api.list_repo_tree(**self._place, recursive=True)))
        tree = {each.path: _remote_file(each) for each in found if isinstance(each, hub_client().RepoFile)}
        if all(entry.hash for entry in tree.values()):
            self._tree_file.parent.mkdir(parents=True, exist_ok=True)
            self._tree_file.write_text(json.dumps(tree), encoding="utf-8")
        return tree

    def download(self, files: Sequence[str], replace: bool = False) -> None:
        """Download the files into the client's cache. With `replace`, even those that are there already."""
        tree = self.tree()
        size = sum(tree[file].size for file in files)
        log.info("Downloading %s of the files of %s (%.1f MB).", f"{len(files):,}", self, size / 1e6)

        def fetch(file: str) -> None:
            if replace and not (self.folder / file).is_symlink():
                (self.folder / file).unlink(missing_ok=True)
            options = {"filename": file, "force_download": replace, "tqdm_class": bar}
            self._request(
                lambda api: transferred(partial(api.hf_hub_download, **self._place, **options)),
                statuses_are_retried=True,
            )

        with progress(self.repo, size, "bytes") as advance:
            bar = _forwarding_bar(advance)
            list(threaded_map(fetch, files, _THREADS))

    @property
    def _place(self) -> dict[str, str]:
        return {"repo_id": self.repo, "repo_type": self.repo_type, "revision": self.revision}

    @property
    def _storage(self) -> Path:
        cache = Path(hub_client().constants.HF_HUB_CACHE).expanduser().resolve()
        return cache / "--".join([f"{self.repo_type}s", *self.repo.split("/")])

    @property
    def _tree_file(self) -> Path:
        # Beside the files, so that it is copied and deleted with them.
        return self._storage / "evallake" / f"{self.revision}.json"

    def _request(self, request: Callable[[Any], T], statuses_are_retried: bool = False) -> T:
        """Call the hub's API, with retries, and turn any failure into a HubError.

        The client retries a download's 429 itself, but neither a listing's nor a reset connection.
        """
        from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

        def is_transient(error: BaseException) -> bool:
            if (status := _status(error)) is None:
                return type(error).__name__ in ("ReadError", "RemoteProtocolError")
            return not statuses_are_retried and (status == 429 or status >= 500)

        retrying = Retrying(
            retry=retry_if_exception(is_transient),
            stop=stop_after_attempt(_ATTEMPTS),
            wait=wait_exponential(multiplier=0.5),
            reraise=True,
        )
        try:
            return retrying(request, hub_client().HfApi())
        except Exception as error:
            # The client's own messages may quote a request's headers, and so the token.
            raise HubError(f"Could not get {self} from the hub. {_explain(error)}") from None


def _forwarding_bar(advance: Callable[[int], object]) -> type:
    """A tqdm class that passes each file's progress to `advance`, so that one bar shows them all."""
    from tqdm import tqdm

    class Forwarding(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: Any = 1) -> None:
            advance(n)

        def update_transfer(self, *args: Any, **options: Any) -> None:
            """Without this, a transfer by Xet opens a second bar, and its bytes would count twice."""

        set_transfer_postfix_str = update_transfer

    return Forwarding


def _remote_file(file: Any) -> RemoteFile:
    found = file.lfs.sha256 if file.lfs else file.blob_id
    return RemoteFile(file.size, found if _HASH.fullmatch(found) else None)


def _causes(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_causes(error.__cause__)]


def _status(error: BaseException) -> int | None:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response.status_code for response in responses if response is not None), None)


def _explain(error: Exception) -> str:
    """Say why a request failed and what to do, without quoting the client's message."""
    names, status = [type(cause).__name__ for cause in _causes(error)], _status(error)
    log_in = "run `hf auth login` or set HF_TOKEN"
    if "GatedRepoError" in names:
        return f"The repository is gated. Accept its terms on its hub page, then {log_in}."
    if "RevisionNotFoundError" in names:
        return "The repository has no such revision."
    if "RemoteEntryNotFoundError" in names:
        return "It lists a file that it doesn't serve (HTTP 404)."
    if status in (401, 403, 404):
        return (
            f"There is no such repository, or access is denied (HTTP {status}). If it is private, {log_in}."
        )
    if status == 429:
        return "It is limiting requests (HTTP 429). Run again later: finished files are kept."
    if status is not None:
        return f"It answered with HTTP {status}. Run again later: finished files are kept."
    if hub_client().is_offline_mode():
        return "HF_HUB_OFFLINE is set. Unset it, or give a local copy with --dataset-root."
    if (isinstance(error, OSError) and error.filename) or getattr(error, "errno", None):
        return f"Its files could not be stored: {error}. HF_HOME chooses where they go."
    return (
        f"The connection failed ({names[-1]}). Check the network, HF_ENDPOINT and HF_TOKEN, and run again: "
        "finished files are kept. Or give a local copy with --dataset-root."
    )
