"""Gets a dataset's files, after its licence gate, and shows whether they are the pinned ones."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evallake.ingest.datasets import DIGEST_PREFIX, Dataset
from evallake.ingest.digests import file_digest
from evallake.ingest.errors import EvallakeError


class PinError(EvallakeError):
    """The files are not the ones that the dataset's record promises."""


@dataclass(frozen=True)
class Acquired:
    root: Path
    # The pin if `is_verified`, and otherwise the digest of what is there.
    revision: str
    is_verified: bool


def acquire(
    dataset: Dataset, local_copy: Path | None = None, accept_non_commercial: bool = False
) -> Acquired:
    dataset.pass_gate(accept_non_commercial)
    root = local_copy or dataset.path
    if local_copy and local_copy.is_file() and dataset.files == (local_copy.name,):
        root = local_copy.parent
    if missing := [file for file in dataset.files if not (root / file).is_file()]:
        raise PinError(f'Dataset "{dataset.name}" is incomplete. Missing from {root}: {", ".join(missing)}.')
    found = content_digest(root, dataset.files)
    # A digest cut to a commit's length is a pin too.
    if found.removeprefix(DIGEST_PREFIX).startswith(dataset.pin.removeprefix(DIGEST_PREFIX)):
        return Acquired(root, dataset.pin, is_verified=True)
    if local_copy or not dataset.pin.startswith(DIGEST_PREFIX):
        return Acquired(root, found, is_verified=False)
    raise PinError(
        f'Dataset "{dataset.name}" doesn\'t match its pin ({", ".join(dataset.files)} in {root}).\n'
        f"  pinned  {dataset.pin}\n  found   {found}\n"
        "Nothing was run. If the data changed on purpose, pin the new digest; earlier results stay with the old one."
    )


def content_digest(root: Path, files: Sequence[str]) -> str:
    """One file's SHA-256. For several, that of what `sha256sum` prints for them in sorted order."""
    if len(files) == 1:
        return DIGEST_PREFIX + file_digest(root / files[0])
    listing = "".join(f"{file_digest(root / file)}  {file}\n" for file in sorted(files))
    return DIGEST_PREFIX + hashlib.sha256(listing.encode()).hexdigest()
