"""The record of a dataset: what it is, exactly which bytes, and on what terms."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from evallake.ingest.errors import InputError
from evallake.ingest.licences import pass_gate, terms_of

DIGEST_PREFIX = "sha256:"
_PIN = re.compile(rf"[0-9a-f]{{40}}|{DIGEST_PREFIX}[0-9a-f]{{64}}")


@dataclass(frozen=True, kw_only=True)
class Dataset:
    name: str
    # A 40-hex commit, or `sha256:` and the content digest of `files`.
    pin: str
    # Relative to `path`. A copy that lacks any of them is refused.
    files: tuple[str, ...]
    corpus_licence: str
    toolkit_licence: str
    credit: str
    # The folder that holds the files.
    path: Path

    def __post_init__(self) -> None:
        pin = str(self.pin).strip().lower()
        object.__setattr__(self, "pin", DIGEST_PREFIX + pin if len(pin) == 64 else pin)
        object.__setattr__(self, "files", (self.files,) if isinstance(self.files, str) else tuple(self.files))
        object.__setattr__(self, "path", Path(self.path).absolute())
        if not _PIN.fullmatch(self.pin):
            raise self._invalid(
                f'"{pin}" is not a pin. A branch or a tag can move, so give a commit\'s 40 hex digits, '
                f'or "{DIGEST_PREFIX}" and the digest that `sha256sum` prints for the file.'
            )
        if not self.files:
            raise self._invalid("it lists no files.")
        for file in map(PurePosixPath, self.files):
            if file.is_absolute() or ".." in file.parts:
                raise self._invalid(f'the file "{file}" lies outside its folder. Put the folder in "path".')
        if not self.credit.strip():
            raise self._invalid('"credit" is empty. Say who made it.')
        for licence in self.licences.values():
            try:
                terms_of(licence)
            except InputError as error:
                raise self._invalid(str(error)) from None

    @property
    def licences(self) -> dict[str, str]:
        return {"corpus": self.corpus_licence, "toolkit": self.toolkit_licence}

    @property
    def needs_download(self) -> bool:
        return False

    @property
    def is_non_commercial(self) -> bool:
        return "non-commercial" in map(terms_of, self.licences.values())

    def pass_gate(self, accept_non_commercial: bool) -> None:
        pass_gate(self.name, self.licences, accept_non_commercial)

    def details(self) -> dict[str, str]:
        """What the page says about the dataset besides its pin."""
        return {
            "corpus_licence": self.corpus_licence,
            "toolkit_licence": self.toolkit_licence,
            "credit": self.credit,
        }

    def _invalid(self, problem: str) -> InputError:
        return InputError(f'Dataset "{self.name}": {problem}')
