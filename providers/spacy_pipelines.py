"""A spaCy pipeline as a provider: an object, or `spacy:NAME_OR_FOLDER`. Token tasks use the gold's tokens."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from shlex import quote
from typing import Any, Literal

from evallake.ingest.acquisition import content_digest
from evallake.ingest.errors import InputError, UnavailableError
from evallake.providers.base import Failure, Provider, Request, library_versions
from evallake.providers.offsets import Span, entity_tags, joined


@dataclass(frozen=True)
class SpacyOptions:
    batch_size: int = 256
    # Token.pos_ or Token.tag_. `auto` is the first, if the pipeline sets it.
    tag: Literal["auto", "pos", "tag"] = "auto"
    # Reads Doc.spans[spans_key] in place of Doc.ents.
    spans_key: str | None = None
    # Keeps only the entities of these types.
    labels: tuple[str, ...] = ()


def _entities(doc: Any, given: Any, options: SpacyOptions) -> list[Span]:
    found = doc.spans[options.spans_key] if options.spans_key else doc.ents
    kept = (span for span in found if not options.labels or span.label_ in options.labels)
    return [Span(span.start_char, span.end_char, span.label_) for span in kept]


def _entity_tags(doc: Any, tokens: Sequence[str], options: SpacyOptions) -> list[str]:
    """The entity tag of each gold token, found through offsets since a component may merge tokens."""
    return entity_tags(joined(tokens)[1], _entities(doc, tokens, options))


def _parts_of_speech(doc: Any, given: Any, options: SpacyOptions) -> list[str] | Failure:
    is_coarse = options.tag == "pos" or (options.tag == "auto" and doc.has_annotation("POS"))
    if len(doc) and not doc.has_annotation("POS" if is_coarse else "TAG"):
        return Failure("The pipeline set no part of speech.")
    return [(token.pos_ if is_coarse else token.tag_) or "_" for token in doc]


def _arcs(doc: Any, given: Any, options: SpacyOptions) -> list[str] | Failure:
    if len(doc) and not doc.has_annotation("DEP"):
        return Failure("The pipeline set no dependencies.")
    return ["0:root" if token.head.i == token.i else f"{token.head.i + 1}:{token.dep_}" for token in doc]


def _words(doc: Any, given: Any, options: SpacyOptions) -> list[str]:
    return [f"{token.idx}:{token.idx + len(token) - 1}" for token in doc if not token.is_space]


def _category(doc: Any, given: Any, options: SpacyOptions) -> str | Failure:
    return str(max(doc.cats, key=doc.cats.get)) if doc.cats else Failure("The pipeline set no category.")


_ENTITY_ATTRIBUTES = ("doc.ents", "doc.spans")
# How each task's prediction is read off a Doc, and the attributes of which a component must set one.
_TASKS: dict[str, tuple[Callable[[Any, Any, SpacyOptions], Any], tuple[str, ...]]] = {
    "ner": (_entity_tags, _ENTITY_ATTRIBUTES),
    "redaction": (_entities, _ENTITY_ATTRIBUTES),
    "entity_extraction": (_entities, _ENTITY_ATTRIBUTES),
    "pos": (_parts_of_speech, ("token.pos", "token.tag")),
    "dependencyparsing": (_arcs, ("token.dep",)),
    "wordsegmentation": (_words, ()),
    "classification": (_category, ("doc.cats",)),
    "languagedetection": (_category, ("doc.cats",)),
}


class SpacyPipeline(Provider):
    def __init__(self, nlp: Any, request: Request) -> None:
        if request.task not in _TASKS:
            raise InputError(f"A spaCy pipeline serves {', '.join(_TASKS)}, not {request.task}.")
        self.nlp, self.request, self.options = nlp, request, request.parse(SpacyOptions)
        self.batch_size = max(1, self.options.batch_size)
        self.output_of, self.attributes = _TASKS[request.task]

    def describe(self) -> dict[str, Any]:
        # The vocabulary grows with every text that is read.
        state = hashlib.sha256(self.nlp.to_bytes(exclude=["vocab"])).hexdigest()
        return {
            **asdict(self.options),
            "state": state,
            "components": self.nlp.pipe_names,
            "libraries": library_versions("spacy"),
        }

    def load(self) -> None:
        declared = [self.nlp.get_pipe_meta(name).assigns for name in self.nlp.pipe_names]
        # A component that declares nothing may set anything.
        if self.attributes and all(each and not set(each) & set(self.attributes) for each in declared):
            raise InputError(
                f"No component of {self.request.name} sets {self.attributes[0]}, which {self.request.task} needs. "
                f"It has: {', '.join(self.nlp.pipe_names) or 'only a tokenizer'}."
            )

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        docs = self.nlp.pipe(map(self._document, inputs), batch_size=self.batch_size)
        return [self.output_of(doc, given, self.options) for doc, given in zip(docs, inputs, strict=True)]

    def _document(self, given: Any) -> Any:
        from spacy.tokens import Doc

        if isinstance(given, str):
            return given
        # Each example is one sentence, and so one tree.
        return Doc(self.nlp.vocab, words=given, sent_starts=[at == 0 for at in range(len(given))])


class NamedPipeline(SpacyPipeline):
    def __init__(self, request: Request) -> None:
        super().__init__(None, request)
        self.folder = Path(request.target).expanduser()
        if not request.target:
            raise InputError("Name the pipeline too, as in spacy:en_core_web_sm.")
        self.is_folder = (self.folder / "config.cfg").is_file()
        try:
            is_package = not self.is_folder and not request.target.startswith("blank:")
            self.libraries = library_versions("spacy", *([request.target] if is_package else []))
        except PackageNotFoundError:
            raise UnavailableError(
                f'"{request.target}" is neither a saved pipeline\'s folder nor an installed package. '
                f"If it is one of spaCy's own, install it with: python -m spacy download {quote(request.target)}"
            ) from None

    def describe(self) -> dict[str, Any]:
        paths = filter(Path.is_file, self.folder.rglob("*")) if self.is_folder else ()
        files = [path.relative_to(self.folder).as_posix() for path in paths]
        return {
            **asdict(self.options),
            "pipeline": None if self.is_folder else self.request.target,
            "libraries": self.libraries,
            "state": content_digest(self.folder, files) if files else None,
        }

    def load(self) -> None:
        import spacy

        self.nlp = spacy.load(self.folder if self.is_folder else self.request.target)
        super().load()
