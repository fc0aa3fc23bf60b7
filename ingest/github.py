"""Files of a GitHub repository at one commit, fetched one by one."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from evallake.ingest.cache import cache_folder
from evallake.ingest.files import limits
from evallake.ingest.hub import HubError
from evallake.ingest.progress import log

ENDPOINT_VARIABLE = "EVALLAKE_GITHUB_ENDPOINT"
_ENDPOINT = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30
_RETRIES = 4


def github_folder(repo: str, commit: str) -> Path:
    """Where the files are kept. It may hold none of them yet."""
    return cache_folder("github") / repo.replace("/", "--") / commit


def download(repo: str, commit: str, files: Sequence[str]) -> None:
    """Download the files into `github_folder`."""
    import requests
    from requests.adapters import HTTPAdapter, Retry

    log.info("Downloading %d of the files of %s at %s.", len(files), repo, commit)
    endpoint = (os.environ.get(ENDPOINT_VARIABLE) or _ENDPOINT).rstrip("/")
    statuses = (429, 500, 502, 503, 504)
    retry = Retry(
        _RETRIES,
        connect=1,
        backoff_factor=0.25,
        status_forcelist=statuses,
        raise_on_status=False,
        # By default it would obey a Retry-After of six hours, in silence.
        retry_after_max=_TIMEOUT_SECONDS,
    )
    with requests.Session() as session:
        session.mount(endpoint, HTTPAdapter(max_retries=retry))
        for file in files:
            url = f"{endpoint}/{repo}/{commit}/{quote(file)}"
            try:
                with session.get(url, timeout=_TIMEOUT_SECONDS, stream=True) as response:
                    response.raise_for_status()
                    _store(response.iter_content(limits.MIB), github_folder(repo, commit) / file)
            except requests.RequestException as error:
                raise HubError(
                    f"Could not get {file} of {repo} at {commit} from GitHub {_explain(error)} "
                    "Or give a local copy with --dataset-root."
                ) from None


def _explain(error: Any) -> str:
    """Say why a request failed. The library's message quotes the address, and a mirror's may hold a password."""
    status = None if error.response is None else error.response.status_code
    if status == 404:
        return "(HTTP 404). Check the repository, the commit and the file's name. It must be public."
    if status:
        return f"(HTTP {status}). Run again later: finished files are kept."
    return f"({type(error).__name__}). Check the network and {ENDPOINT_VARIABLE}, and run again."


def _store(blocks: Iterable[bytes], path: Path) -> None:
    """Write a file under a temporary name and rename it, since another run may be reading the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as drafts:
        with (draft := Path(drafts, path.name)).open("wb") as file:
            for block in blocks:
                file.write(block)
                if file.tell() > limits.MAX_FILE_BYTES:
                    raise limits.too_large(path.name, limits.MAX_FILE_BYTES)
        draft.replace(path)
