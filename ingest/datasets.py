"""The record of a dataset: what it is, exactly which bytes, and on what terms."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Literal

from evallake.ingest.errors import InputError, UnavailableError
from evallake.ingest.licences import pass_gate, terms_of

DIGEST_PREFIX = "sha256:"
# The pin of a built-in dataset whose revision couldn't be established. `evallake pin` supplies it.
UNKNOWN_PIN = "unknown"

COMMIT = re.compile("[0-9a-f]{40}")
_DIGEST = re.compile(f"{DIGEST_PREFIX}[0-9a-f]{{64}}")
_REPO = re.compile(r"(?!.*(--|\.\.))(\w([\w.-]*\w)?/)?\w([\w.-]*\w)?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Pinned files with their licences, in the folder `path` or in `repo` on the hub or on GitHub."""

    name: str
    # A 40-hex commit, or for a folder `sha256:` and the content digest of the files.
    pin: str
    # Relative to the folder or repository. A copy that lacks any of them is refused.
    files: tuple[str, ...]
    corpus_licence: str
    toolkit_licence: str
    credit: str
    path: Path | None = None
    repo: str | None = None
    repo_type: Literal["dataset", "model", "github"] = "dataset"
    # Given a folder that holds `files`, the further files that they name. Those are required too.
    listed_files: Callable[[Path], Iterable[str]] | None = None
    # The SHA-256 of files at the pin. They show a copy to be that revision without asking the hub.
    digests: Mapping[str, str] = field(default_factory=dict, hash=False)
    # Given a local copy's folder, where in it each file lies. A file that is left out isn't needed.
    places_in_copy: Callable[[Path], Mapping[str, str]] | None = None
    # A file, to a pattern for what else a local copy may call it.
    in_copy: Mapping[str, str] = field(default_factory=dict, hash=False)
    # The file that a prompt's shots come from. With `{task}` in its name, there is one for each of `files`.
    # It is part of the provider's fingerprint, and not of the dataset's revision.
    shots: str = ""
    # Where the user read the licences that they recorded.
    licence_source: str = ""

    def __post_init__(self) -> None:
        normalised = {
            "pin": _prefixed(self.pin),
            "files": (self.files,) if isinstance(self.files, str) else tuple(self.files),
            "path": None if self.path is None else Path(self.path).absolute(),
            "digests": {file: _prefixed(digest) for file, digest in self.digests.items()},
        }
        for name, value in normalised.items():
            object.__setattr__(self, name, value)
        try:
            self._check_place()
            self._check_pin()
            self._check_terms()
        except InputError as error:
            raise InputError(f'Dataset "{self.name}": {error}') from None

    @property
    def licences(self) -> dict[str, str]:
        return {"corpus": self.corpus_licence, "toolkit": self.toolkit_licence}

    @property
    def is_on_hub(self) -> bool:
        return self.repo is not None and self.repo_type != "github"

    @property
    def needs_download(self) -> bool:
        return self.path is None

    @property
    def is_non_commercial(self) -> bool:
        return "non-commercial" in map(terms_of, self.licences.values())

    def place_in(self, root: Path, file: str) -> str:
        """Where a file lies in a folder: under its own name, or else as the only match of its `in_copy`."""
        is_elsewhere = file in self.in_copy and not (root / file).exists()
        found = [path for path in root.glob(self.in_copy[file]) if path.is_file()] if is_elsewhere else []
        return found[0].relative_to(root).as_posix() if len(found) == 1 else file

    def completed(self, declared: Mapping[str, "Dataset"]) -> "Dataset":
        """The record as the user's `declared` datasets complete it, with a pin or a licence that it lacked."""
        return declared.get(self.name, self)

    def pass_gate(self, accept_non_commercial: bool) -> None:
        """Raise UnavailableError unless both licences allow this use."""
        pass_gate(self.name, self.licences, accept_non_commercial)

    def require_pin(self) -> None:
        if self.pin == UNKNOWN_PIN:
            raise UnavailableError(
                f'No revision of "{self.name}" is pinned. Record one with: evallake pin {self.name}'
            )

    def details(self) -> dict[str, str]:
        """What the page says about the dataset besides its pin."""
        details = {
            "repository": f"github.com/{self.repo}" if self.repo_type == "github" else self.repo,
            "corpus_licence": self.corpus_licence,
            "toolkit_licence": self.toolkit_licence,
            "licence_verified_by_the_publisher_of_this_page_at": self.licence_source,
            "credit": self.credit,
        }
        return {key: value for key, value in details.items() if value}

    def _check_place(self) -> None:
        if (self.path is None) == (self.repo is None):
            raise InputError('give either "path", its folder, or "repo", its repository on the hub.')
        if self.repo is not None and not _REPO.fullmatch(self.repo):
            raise InputError('"repo" takes the repository\'s id, such as "allenai/olmOCR-bench", not a URL.')
        if self.repo_type not in ("dataset", "model", "github"):
            raise InputError('"repo_type" is "dataset", "model" or "github".')
        if not self.files:
            raise InputError("it lists no files.")
        for file in (*self.files, self.shots, *self.in_copy.values()):
            if lies_outside(file):
                raise InputError(f'the file "{file}" lies outside its folder. Put the folder in "path".')

    def _check_pin(self) -> None:
        if self.pin != UNKNOWN_PIN and not is_pin(self.pin):
            raise InputError(
                f'"{self.pin}" is not a pin. A branch or a tag can move, so give a commit\'s 40 hex digits, '
                f'or "{DIGEST_PREFIX}" and the digest that `sha256sum` prints for the file. '
                f"`evallake pin {self.name}` finds and records it."
            )
        if self.repo and _DIGEST.fullmatch(self.pin):
            raise InputError("the pin of a hub repository is a commit's 40 hex digits.")
        if self.repo_type == "github" and not self.digests.keys() >= set(self.files):
            raise InputError('a repository on GitHub needs "digests", with the SHA-256 of each of its files.')
        for file, digest in self.digests.items():
            if not _DIGEST.fullmatch(digest):
                raise InputError(f'the digest of "{file}" is not a SHA-256, which has 64 hex digits.')

    def _check_terms(self) -> None:
        if not self.credit.strip():
            raise InputError('"credit" is empty. Say who made it.')
        for licence in self.licences.values():
            terms_of(licence)


def task_of(file: str) -> str:
    """The name of the task that a file holds: `navigate` for `bbh/navigate.json`."""
    return Path(file.removesuffix(".gz")).stem


def is_pin(text: str) -> bool:
    """Whether the text is a commit or a SHA-256, and not a branch or a tag."""
    return any(pattern.fullmatch(_prefixed(text)) for pattern in (COMMIT, _DIGEST))


def lies_outside(file: str) -> bool:
    """Whether a path is absolute or climbs out of its folder, on any operating system."""
    return any(path.anchor or ".." in path.parts for path in (PurePosixPath(file), PureWindowsPath(file)))


def _prefixed(digest: str) -> str:
    """The pin in lower case, with `sha256:` before a bare SHA-256."""
    text = str(digest).strip().lower()
    return DIGEST_PREFIX + text if len(text) == 64 else text
