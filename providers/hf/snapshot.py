"""From `REPO[@REVISION]` or a folder to a fixed revision, and to its files on disk. Imports no torch."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from evallake.ingest.acquisition import content_digest
from evallake.ingest.errors import InputError
from evallake.ingest.hub import hub_client, transferred
from evallake.providers.base import ProviderError

# Only files at the top of a repository count. Its folders hold exports and training checkpoints.
SETTINGS = ("*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.tiktoken", "*.tokenizer", "*.jinja")
CODE = ("*.py",)
# In order of preference. Many repositories hold the same weights in both formats.
_WEIGHTS = (("model.safetensors*", "model-*.safetensors"), ("pytorch_model.bin", "pytorch_model-*.bin"))
_DTYPES = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}


@dataclass(frozen=True)
class Snapshot:
    # A repository's name, or a folder.
    source: str | Path
    # A 40-hex commit, or for a folder the digest of its settings, code and weights.
    revision: str

    @property
    def repository(self) -> str | None:
        """The name on the hub. None for a folder, which its revision identifies wherever it lies."""
        return None if isinstance(self.source, Path) else self.source

    def fetch(self, patterns: Sequence[str], *, quiet: bool = False) -> Path:
        """A folder with the files that match. The hub is asked only for what its cache lacks."""
        if isinstance(self.source, Path):
            return self.source
        with (
            _hub(f"{self.source}@{self.revision}") as hub,
            hub.utils.disable_progress_bars() if quiet or not sys.stderr.isatty() else nullcontext(),
        ):
            download = partial(
                hub.snapshot_download,
                self.source,
                revision=self.revision,
                allow_patterns=list(patterns),
                local_files_only=hub.constants.is_offline_mode(),
                # `*.json` would match inside folders too, so only a path that is spelled out reaches one.
                ignore_patterns=None if all("/" in pattern for pattern in patterns) else "*/*",
            )
            return Path(transferred(download))

    def download(self, *, with_code: bool = False) -> Path:
        """A folder for `from_pretrained`: the settings and one copy of the weights."""
        for weights in _WEIGHTS:
            folder = self.fetch([*SETTINGS, *(CODE if with_code else ()), *weights])
            if _matching(folder, weights):
                return folder
        raise InputError(f"{self.source} has no weights: neither model.safetensors nor pytorch_model.bin.")

    def weights_dtype(self) -> str:
        """The dtype of the first floating-point weight, from its file's header. `auto` for pickled weights."""
        from safetensors import SafetensorError, safe_open

        folder = self.download()
        for name in (name for name in _matching(folder, _WEIGHTS[0]) if name.endswith(".safetensors")):
            try:
                with safe_open(folder / name, "numpy") as file:
                    stored = [file.get_slice(key).get_dtype() for key in file.keys()]  # noqa: SIM118
            except SafetensorError as error:
                raise InputError(f"{name} of {self.source} is damaged: {error}.") from None
            if dtype := next(filter(None, map(_DTYPES.get, stored)), None):
                return dtype
        return "auto"

    def read_json(self, name: str) -> dict[str, Any]:
        """A settings file such as `config.json`, or {} if there is none."""
        path = self.fetch([name], quiet=True) / name
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} of {self.source} is not a JSON object: {error}.") from None


def resolve(target: str) -> Snapshot:
    """Pin a name to a revision.

    A folder that exists wins over a repository of the same name. Offline, the last commit seen is used.
    """
    if not target.strip():
        raise InputError("Name a model, as in hf:dslim/bert-base-NER or hf:path/to/folder.")
    path = Path(target).expanduser()
    if path.is_dir():
        weights = next(filter(None, (_matching(path, patterns) for patterns in _WEIGHTS)), [])
        if not weights:
            raise InputError(
                f"The folder {target} has neither model.safetensors nor pytorch_model.bin. "
                "Name the folder that save_pretrained wrote."
            )
        files = {*weights, *_matching(path, SETTINGS + CODE)}
        return Snapshot(path.resolve(), content_digest(path, sorted(files)))
    if path.is_file():
        raise InputError(f"{target} is a file. Name the model's folder instead.")
    if path.is_absolute() or target.startswith("."):
        raise InputError(f"The model's folder {target} doesn't exist.")
    repository, _, revision = target.partition("@")
    with _hub(target) as hub:
        return Snapshot(repository, hub.resolve_revision(repository, revision=revision or None).resolved)


def _matching(folder: Path, patterns: Sequence[str]) -> list[str]:
    names = (path.name for path in folder.glob("*") if path.is_file() and not path.name.startswith("."))
    return sorted(name for name in names if any(fnmatch(name, pattern) for pattern in patterns))


@contextmanager
def _hub(target: str) -> Iterator[Any]:
    """The hub's client with its telemetry off, and its errors turned into ours."""
    hub = hub_client()
    from huggingface_hub import errors

    try:
        yield hub
    except errors.GatedRepoError:
        raise ProviderError(f"{target} is gated. Accept its terms on the hub, then set HF_TOKEN.") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"The hub has no revision {target}. Check what follows the @.") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f'"{target}" is neither a folder nor a model on the hub. If it is private, set HF_TOKEN.'
        ) from None
    except Exception as error:
        # Which errors the network raises depends on the hub client's version.
        reason = (str(error).strip() or type(error).__name__).split("\n")[0]
        # A token that makes an invalid header is quoted in the error.
        reason = re.sub("Bearer .*", "Bearer [hidden]'). Check HF_TOKEN.", reason)
        raise ProviderError(f"{target} could not be fetched from the hub or its cache. {reason}") from None
