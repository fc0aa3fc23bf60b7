"""The base class of decision models that have a package of their own, such as Laya and Dohnuts."""

import gc
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from evallake.ingest.acquisition import content_digest
from evallake.ingest.errors import InputError, UnavailableError
from evallake.providers.base import Request, library_versions
from evallake.providers.decisions.base import Decider, Response
from evallake.providers.decisions.questions import ParsedQuestion, Question
from evallake.providers.hf.runtime import use_threads
from evallake.providers.hf.snapshot import Snapshot, resolve


@dataclass(frozen=True)
class PackageOptions:
    # By default, as many as torch chooses.
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise InputError('The option "threads" takes a number from 1 up.')


OptionsT = TypeVar("OptionsT", bound=PackageOptions)


class PackagedDecider(Decider, Generic[OptionsT]):
    """Loads a pinned checkpoint with its package, and adds the logits that the package doesn't return.

    The package's object has `predict`, and a torch module `model` with a row of logits for each question.
    """

    declared: type[OptionsT]
    package: ClassVar[str]
    # A file of the package that shows it to be the right one, and what to do without it.
    module_file: ClassVar[str]
    how_to_install: ClassVar[str]
    # The checkpoint's files. The first is the settings file that every such checkpoint has.
    files: ClassVar[tuple[str, ...]]
    # The commits that the published figures were measured on.
    pins: ClassVar[Mapping[str, str]] = {}

    agent: Any

    def __init__(self, target: str, request: Request) -> None:
        self.options = request.parse(self.declared)
        self.name, self.code = target, self._code_digest(request.name)
        self.snapshot = self._resolve(target)
        self.undo = ExitStack()

    def describe(self) -> dict[str, Any]:
        return {
            **asdict(self.options),
            "model": self.snapshot.repository,
            "revision": self.snapshot.revision,
            # Many commits of these packages share a version number.
            "code": self.code,
            "libraries": library_versions(self.package, "torch", "transformers"),
        }

    def load(self) -> None:
        use_threads(self.options.threads, self.undo)
        # A snapshot fetches either files at its top or files in its folders.
        if nested := [name for name in self.files if "/" in name]:
            self.snapshot.fetch(nested)
        folder = self.snapshot.fetch([name for name in self.files if "/" not in name])
        self._require_settings(folder)
        self.agent = self.open(folder)
        self.undo.callback(gc.collect)
        self.undo.callback(delattr, self, "agent")
        self.outputs: list[Any] = []
        self.agent.model.register_forward_hook(lambda _model, _inputs, output: self.outputs.append(output))

    def open(self, folder: Path) -> Any:
        raise NotImplementedError

    def decide(self, state: Any, questions: Mapping[str, Question]) -> Response:
        self.outputs.clear()
        response = self.agent.predict(state, questions)
        rows = [
            row for each in self.outputs for row in (each[0] if isinstance(each, tuple) else each).tolist()
        ]
        # Laya Vision may take a path around `forward`, and then there are only probabilities.
        if len(rows) == len(questions):
            for (name, question), row in zip(questions.items(), rows, strict=True):
                labels = [each.label for each in ParsedQuestion.of(question).candidates]
                response["answers"][name]["logits"] = dict(zip(labels, row, strict=False))
        return dict(response)

    def close(self) -> None:
        self.undo.close()

    def _code_digest(self, provider: str) -> str:
        spec = find_spec(self.package)
        folder = Path(spec.origin).parent if spec and spec.origin else None
        if folder is None or not (folder / self.module_file).is_file():
            raise UnavailableError(f"{provider} {self.how_to_install}")
        return content_digest(folder, _matching(folder, ["*.py"]))

    def _resolve(self, target: str) -> Snapshot:
        if (folder := Path(target).expanduser()).is_dir():
            self._require_settings(folder)
            return Snapshot(folder.resolve(), content_digest(folder, _matching(folder, self.files)))
        pin = self.pins.get(target.casefold())
        return Snapshot(target, pin) if pin else resolve(target)

    def _require_settings(self, folder: Path) -> None:
        if not (folder / self.files[0]).is_file():
            raise InputError(f"{self.name} has no {self.files[0]}, so it is no checkpoint of this kind.")


def _matching(folder: Path, patterns: Sequence[str]) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if any(fnmatch(name, pattern) for pattern in patterns))
