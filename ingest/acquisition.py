"""Gets a dataset's files, after its licence gate, and shows whether they are the pinned ones."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from evallake.ingest.datasets import DIGEST_PREFIX, UNKNOWN_PIN, Dataset, lies_outside, task_of
from evallake.ingest.digests import remembered_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.github import download, github_folder
from evallake.ingest.hub import HubError, Revision
from evallake.ingest.progress import log

_MAX_NAMED = 10


class PinError(EvallakeError):
    """The files are not the ones that the dataset's record promises."""


@dataclass(frozen=True)
class Acquired:
    """A dataset's files on this machine, and whether they are known to be the pinned ones."""

    root: Path
    # The pin if `is_verified`, and otherwise the digest of what is there.
    revision: str
    is_verified: bool
    # Why it is not verified, in a sentence for each source.
    doubts: tuple[str, ...] = field(default=(), kw_only=True)


def acquire(
    dataset: Dataset, local_copy: Path | None = None, accept_non_commercial: bool = False
) -> Acquired:
    """Pass the licence gate, and get the dataset's files: from `local_copy`, from its folder, or by download."""
    dataset.pass_gate(accept_non_commercial)
    if local_copy and dataset.places_in_copy:
        dataset = _with_files_at(dataset, dataset.places_in_copy(local_copy.absolute()))
    if local_copy and dataset.in_copy:
        is_named = local_copy.is_file() and any(map(local_copy.match, dataset.in_copy.values()))
        local_copy = local_copy.parent if is_named else local_copy
        dataset = _with_files_at(
            dataset, {file: dataset.place_in(local_copy, file) for file in dataset.files}
        )
    if local_copy:
        return _verify_folder(dataset, _root_of(local_copy.absolute(), dataset.files), is_copy=True)
    dataset.require_pin()
    if dataset.path:
        return _verify_folder(dataset, dataset.path, is_copy=False)
    if not dataset.is_on_hub:
        return Acquired(_fetch_from_github(dataset, dataset.files), dataset.pin, is_verified=True)
    revision = hub_revision(dataset)
    files = [PurePosixPath(file).as_posix() for file in dataset.files]
    _fetch_from_hub(dataset, revision, files)
    _fetch_from_hub(dataset, revision, _listed_files(dataset, revision.folder))
    return Acquired(revision.folder, dataset.pin, is_verified=True)


def fetch_shots(dataset: Dataset) -> None:
    """Download the files of a prompt's shots, beside those that `acquire` fetched. Most runs need none."""
    names = list(dict.fromkeys(dataset.shots.replace("{task}", task_of(file)) for file in dataset.files))
    if dataset.is_on_hub:
        _fetch_from_hub(dataset, hub_revision(dataset), names)
    elif dataset.repo:
        _fetch_from_github(dataset, names)


def hub_revision(dataset: Dataset) -> Revision:
    return Revision(str(dataset.repo), dataset.repo_type, dataset.pin)


def file_digests(dataset: Dataset, root: Path) -> dict[str, str]:
    """The digest of every file that the dataset requires. Refuses a folder that lacks one."""
    _refuse_missing(dataset, root, [file for file in dataset.files if not (root / file).is_file()])
    listed = _listed_files(dataset, root)
    _refuse_missing(dataset, root, [file for file in listed if not (root / file).is_file()])
    return {file: DIGEST_PREFIX + remembered_digest(root / file) for file in (*dataset.files, *listed)}


def content_digest(root: Path, files: Sequence[str]) -> str:
    """The digest that pins these files of a folder."""
    return combined_digest({file: DIGEST_PREFIX + remembered_digest(root / file) for file in files})


def combined_digest(digests: Mapping[str, str]) -> str:
    """One file's SHA-256. For several, that of what `sha256sum` prints for them in sorted order."""
    if len(digests) == 1:
        return next(iter(digests.values()))
    listing = "".join(f"{digests[file].removeprefix(DIGEST_PREFIX)}  {file}\n" for file in sorted(digests))
    return DIGEST_PREFIX + hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def name_some(files: Sequence[str]) -> str:
    """List the first few files for a message, and count the rest."""
    rest = f" and {len(files) - _MAX_NAMED:,} more" if len(files) > _MAX_NAMED else ""
    return ", ".join(files[:_MAX_NAMED]) + rest


def _with_files_at(dataset: Dataset, places: Mapping[str, str]) -> Dataset:
    """The dataset with each file, and its digest, under the name that it has in a local copy."""
    digests = {place: dataset.digests[file] for file, place in places.items() if file in dataset.digests}
    return replace(dataset, files=tuple(places.values()), digests=digests)


def _fetch_from_github(dataset: Dataset, files: Sequence[str]) -> Path:
    """Download the files that the cache lacks or holds changed, and return its folder."""
    root = github_folder(str(dataset.repo), dataset.pin)

    def lacking(among: Sequence[str]) -> list[str]:
        return [file for file in among if not is_whole(root / file, dataset.digests.get(file))]

    def is_whole(path: Path, digest: str | None) -> bool:
        """Whether the file is there and has its digest. Only files of shots may have none."""
        return path.is_file() and (digest is None or _has_hash(path, digest))

    if wanted := lacking(files):
        download(str(dataset.repo), dataset.pin, wanted)
    if changed := lacking(wanted):
        raise PinError(
            f'Dataset "{dataset.name}" doesn\'t match its recorded digests: {name_some(changed)} of {dataset.repo} '
            f"at {dataset.pin}. Nothing was run. Run again, or give a local copy with --dataset-root."
        )
    return root


def _root_of(copy: Path, files: Collection[str]) -> Path:
    """The folder that `files` are relative to. The user may have named the one file or folder inside it."""
    tops = {PurePosixPath(file).parts[:1] for file in files}
    is_inside = tops == {(copy.name,)} and not (copy / copy.name).exists()
    return copy.parent if is_inside else copy


def _listed_files(dataset: Dataset, root: Path) -> list[str]:
    """The further files that the dataset's own files name. One outside `root` is refused."""
    listed = sorted(set(dataset.listed_files(root) if dataset.listed_files else ()) - set(dataset.files))
    for file in listed:
        if lies_outside(file):
            raise PinError(f'Dataset "{dataset.name}" names the file "{file}", which lies outside {root}.')
    return listed


def _refuse_missing(dataset: Dataset, place: object, missing: Sequence[str]) -> None:
    if missing:
        raise PinError(f'Dataset "{dataset.name}" is incomplete. Missing from {place}: {name_some(missing)}.')


def _verify_folder(dataset: Dataset, root: Path, is_copy: bool) -> Acquired:
    """Compare a folder with the pin. A changed copy is labelled unverified, and the dataset's own is refused."""
    digests = file_digests(dataset, root)
    found = combined_digest(digests)
    # A digest cut to a commit's length is a pin too.
    if found.removeprefix(DIGEST_PREFIX).startswith(dataset.pin.removeprefix(DIGEST_PREFIX)):
        return Acquired(root, dataset.pin, is_verified=True)
    changed = [file for file, digest in digests.items() if dataset.digests.get(file, digest) != digest]
    is_commit = not dataset.pin.startswith(DIGEST_PREFIX)
    if not is_copy and (changed or not is_commit):
        raise PinError(
            f'Dataset "{dataset.name}" doesn\'t match its pin ({name_some(changed or list(digests))} in {root}).\n'
            f"  pinned  {dataset.pin}\n  found   {found}\n"
            f"Nothing was run. If the data changed on purpose, `evallake pin {dataset.name}` pins the new "
            "digest; earlier results stay with the old one."
        )
    doubt = _why_unverified(dataset, root, list(digests)) if is_commit else "its digest is not the pin."
    if doubt is None:
        return Acquired(root, dataset.pin, is_verified=True)
    doubt = f'The copy of "{dataset.name}" in {root} is labelled as unverified: {doubt}'
    return Acquired(root, found, is_verified=False, doubts=(doubt,))


def _why_unverified(dataset: Dataset, root: Path, files: Sequence[str]) -> str | None:
    """Why the files can't be shown to be those of the pinned commit. Makes no request."""
    if dataset.pin == UNKNOWN_PIN:
        return "no revision is pinned."
    hashes = (_hub_hashes(hub_revision(dataset), files) if dataset.is_on_hub else {}) | dict(dataset.digests)
    if changed := [file for file in files if file in hashes and not _has_hash(root / file, hashes[file])]:
        return f"these differ from the pinned revision: {name_some(changed)}."
    if unknown := [file for file in files if file not in hashes]:
        return f"no digest at the pin is known for {name_some(unknown)}."
    return None


def _hub_hashes(revision: Revision, files: Sequence[str]) -> dict[str, str]:
    """The hub's hashes of those files for which this machine already knows them. Makes no request."""
    tree = revision.known_tree() or {}
    hashes = {file: tree[file].hash if file in tree else revision.known_hash(file) for file in files}
    return {file: found for file, found in hashes.items() if found}


def _has_hash(path: Path, expected: str) -> bool:
    """Whether the file has the hash `expected`, which is a SHA-256 or git's SHA-1 of a blob."""
    expected = expected.removeprefix(DIGEST_PREFIX)
    found = remembered_digest(path) if len(expected) == 64 else remembered_digest(path, _blob_hash)
    return found == expected


def _blob_hash(path: Path) -> str:
    with path.open("rb") as file:
        start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
        return hashlib.file_digest(file, lambda: start).hexdigest()


def _fetch_from_hub(dataset: Dataset, revision: Revision, files: Sequence[str]) -> None:
    """Leave `files` in the hub's cache, whole and as pinned. Makes no request if they are already."""
    root, hashes = revision.folder, _hub_hashes(revision, files)
    if wanted := [file for file in files if file not in hashes or not (root / file).is_file()]:
        tree = revision.tree()
        _refuse_missing(dataset, revision, [file for file in files if file not in tree])
        revision.download(wanted)
        hashes = _hub_hashes(revision, files)

    def damaged(among: Sequence[str]) -> list[str]:
        return [file for file in among if file in hashes and not _has_hash(root / file, hashes[file])]

    if broken := damaged(files):
        problem = f'Files of "{dataset.name}" in {root} are not what the hub holds: {name_some(broken)}.'
        log.warning("%s They will be downloaded again.", problem)
        try:
            revision.download(broken, replace=True)
        except HubError as error:
            raise PinError(f"{problem} {error}") from None
        if damaged(broken):
            raise PinError(f"{problem} Downloading them again didn't mend them, so nothing was run.")
    recorded = [file for file in files if file in dataset.digests]
    if changed := [file for file in recorded if not _has_hash(root / file, dataset.digests[file])]:
        raise PinError(
            f'Dataset "{dataset.name}" doesn\'t match its recorded digests: {name_some(changed)} of {revision}. '
            f"Nothing was run. If the pin was changed on purpose, run: evallake pin {dataset.name}"
        )
