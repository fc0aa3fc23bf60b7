"""From what the user named, or passed from Python, to a provider for a task."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.extras import require_extra
from evallake.ingest.options import parse_options
from evallake.providers import hf, judges
from evallake.providers.base import Provider, Request
from evallake.providers.credentials import refuse_secrets
from evallake.providers.decisions.base import Decider
from evallake.providers.identity import BuiltIn, InEnvironment
from evallake.providers.redaction.floored import Floored, has_floor
from evallake.providers.usage import BILLING_OPTIONS, Billing

if TYPE_CHECKING:
    from evallake.ingest.readers.features import Features

# Lists those of the options of a user's own provider whose values may be published.
PUBLISH = "publish"
# Every provider takes these, and none is given them.
COMMON_OPTIONS = (*BILLING_OPTIONS, PUBLISH)
_ALWAYS_PUBLISHED = (*COMMON_OPTIONS, "batch_size", "floor", "python", "threads")


@dataclass(frozen=True)
class Registration:
    """A name that ends in a colon, such as `hf:`, takes a target after it."""

    name: str
    # `module:function`, imported on use. The function takes a Request and returns a Provider.
    factory: str
    # Empty if it takes any task.
    tasks: tuple[str, ...]
    summary: str
    extra: str | None = None
    # Nothing shows which model is behind a server, so such a provider's fingerprint proves nothing.
    is_served: bool = False
    # A package's options whose values may be published. The others' are hidden.
    published_options: tuple[str, ...] = ()

    def fits(self, task: str) -> bool:
        return (judges.ASKED_AS if task in judges.RESPONSES else task) in self.tasks or not self.tasks


_FUSED = ("entity_extraction", "relation_extraction")
_BUILT_IN = (
    Registration(
        "hf:",
        "evallake.providers.hf.provider:build",
        (*hf.HEADS, "decision", "retrieval"),
        "A transformers model: hf:REPO, hf:REPO@SHA or hf:FOLDER",
        extra="models",
    ),
    Registration(
        "redaction.hybrid_rule",
        "evallake.providers.redaction.hybrid_rule:build",
        ("redaction",),
        "Patterns for contact details, financial numbers and secrets",
    ),
    Registration(
        "redaction.presidio",
        "evallake.providers.redaction.presidio:Presidio",
        ("redaction",),
        "Presidio's recognizers, over a spaCy pipeline",
        extra="presidio",
    ),
    Registration(
        "parser.pdfplumber",
        "evallake.providers.parsers.local:build_pdfplumber",
        ("parse",),
        "The PDF's text layer, laid out by pdfplumber",
        extra="pdf",
    ),
    Registration(
        "parser.pdfium",
        "evallake.providers.parsers.local:build_pdfium",
        ("parse",),
        "The PDF's text layer, as PDFium orders it",
    ),
    Registration(
        "parser.rapidocr",
        "evallake.providers.parsers.local:build_rapidocr",
        ("parse",),
        "OCR on the CPU, with the models that install with RapidOCR",
        extra="ocr",
    ),
    Registration(
        "parser.lighton",
        "evallake.providers.parsers.lighton:build",
        ("parse",),
        "The vision model LightOnOCR, on a GPU where there is one",
        extra="models",
    ),
    Registration(
        "entity.gazetteer",
        "evallake.providers.knowledge.gazetteer:build",
        ("entity_extraction",),
        "Capitalised words and numbers",
    ),
    Registration(
        "relation.pattern",
        "evallake.providers.knowledge.patterns:build",
        ("relation_extraction",),
        "Five rules over the types of nearby mentions",
    ),
    Registration(
        "relation.llm",
        "evallake.providers.openai.relations:build",
        ("relation_extraction",),
        "A chat model behind any OpenAI-compatible server, named with --option model=",
        is_served=True,
    ),
    Registration(
        "disambiguation.exact_surface",
        "evallake.providers.knowledge.cascade:build",
        ("disambiguation",),
        "Mentions with the same text",
    ),
    Registration(
        "disambiguation.cascade",
        "evallake.providers.knowledge.cascade:build",
        ("disambiguation",),
        "The same text, an acronym, a substring or nearly the same words",
    ),
    *(
        Registration(name, "evallake.providers.gliner.provider:Gliner", tasks, summary, extra="gliner")
        for name, tasks, summary in (
            ("entity.gliner", ("entity_extraction",), "Multilingual GLiNER, zero-shot"),
            ("redaction.gliner_pii", ("redaction",), "GLiNER, trained on personal data"),
            ("redaction.gliner2", ("redaction",), "GLiNER2, trained on personal data"),
            ("redaction.gliner25", ("redaction",), "GLiNER 2.5, zero-shot: not trained on personal data"),
            ("fused_entity_relation.gliner2", _FUSED, "GLiNER2: entities and relations in one pass"),
            ("fused_entity_relation.gliner25", _FUSED, "GLiNER 2.5: entities and relations in one pass"),
        )
    ),
    Registration(
        "disambiguation.embedding",
        "evallake.providers.knowledge.embedding:build",
        ("disambiguation",),
        "Texts that a multilingual sentence encoder finds nearly the same",
        extra="models",
    ),
    Registration(
        "disambiguation.glinker",
        "evallake.providers.knowledge.glinker:Glinker",
        ("disambiguation",),
        "GLiNKER, linking to a knowledge base that is built from the mentions",
        extra="glinker",
    ),
    Registration(
        "bm25",
        "evallake.providers.retrieval.bm25:Bm25",
        ("retrieval",),
        "BM25 over stemmed words, by bm25s",
        extra="retrieval",
    ),
    Registration(
        "openai:",
        "evallake.providers.openai.provider:build",
        (
            *("classification", "languagedetection", "spellcheck", "translation", "summarization"),
            *("binary", "multilabel", "regression"),
            *("ner", "pos", "dependencyparsing", "wordsegmentation", "redaction", "entity_extraction"),
            *(
                "questionanswering",
                "imageclassification",
                "speechrecognition",
                "parse",
                "extraction",
                "relation_extraction",
                "retrieval",
            ),
            *("multiplechoice", "generation"),
        ),
        "A model behind any OpenAI-compatible server, as openai:MODEL",
        is_served=True,
    ),
    Registration(
        "systemone:",
        "evallake.providers.decisions.systemone:build",
        ("decision",),
        "A model behind any server with /v1/systemone, as systemone:MODEL",
        is_served=True,
    ),
    Registration(
        "laya:",
        "evallake.providers.decisions.laya:build",
        ("decision",),
        "A checkpoint of the package laya: laya:REPO, laya:REPO@SHA or laya:FOLDER",
        extra="laya",
    ),
    Registration(
        "laya-vision:",
        "evallake.providers.decisions.laya:build_vision",
        ("decision",),
        "A checkpoint of Laya Vision, the fork of laya that reads images",
    ),
    Registration(
        "dohnuts:",
        "evallake.providers.decisions.dohnuts:build",
        ("decision",),
        "A checkpoint of the package dohnuts, which needs a GPU",
    ),
    Registration(
        "spacy:",
        "evallake.providers.spacy_pipelines:NamedPipeline",
        (
            *("ner", "pos", "dependencyparsing", "wordsegmentation", "redaction", "entity_extraction"),
            *("classification", "languagedetection"),
        ),
        "A spaCy pipeline, as spacy:PACKAGE or spacy:FOLDER",
        "spacy",
    ),
)


def registrations() -> dict[str, Registration]:
    """The built-in providers, and those that packages add to the entry point `evallake.providers`."""
    from importlib.metadata import entry_points

    from evallake.providers import packages

    known = {registration.name: registration for registration in _BUILT_IN}
    for entry in entry_points(group=packages.PROVIDERS):
        if not isinstance(added := packages.load_entry(entry), Registration):
            if ":" in entry.name:
                raise packages.entry_error(entry, "has a colon in its name, which needs a Registration")
            added = Registration(entry.name, packages.PLAIN_FACTORY, (), f"From {entry.value}")
        known[added.name] = added
    return known


def find_registration(name: str, task: str) -> Registration | None:
    """None for `path/to/file.py:object`, which needs no registration."""
    scheme, colon, _ = name.partition(":")
    # Before the packages are imported, since one of them may be slow to import, or broken.
    if scheme.endswith(".py"):
        return None
    known = registrations()
    if scheme + colon not in known and re.search(r"\.py(:|$)", name):
        return None
    fitting = [each.name for each in known.values() if each.fits(task)]
    if (registration := known.get(scheme + colon)) is None:
        raise unknown_name(f"{task} provider", name, [*fitting, "files:", "path/to/file.py:object"])
    if not registration.fits(task):
        raise InputError(
            f'"{name}" is a provider for {", ".join(registration.tasks)}, not for {task}. '
            f"Those that fit: {', '.join([*fitting, 'files:', 'path/to/file.py:object'])}."
        )
    return registration


def is_proven(provider: Any, task: str) -> bool:
    """`Provider.is_proven`, for a caller that must not build the provider yet."""
    found = find_registration(provider, task) if isinstance(provider, str) else None
    return found is not None and found in _BUILT_IN and not found.is_served


def is_published(provider: str, option: str, options: Mapping[str, Any]) -> bool:
    """Any option of a user's function may be a password. A built-in provider refuses those that it doesn't declare."""
    listed = options.get(PUBLISH, ())
    if option in (
        *_ALWAYS_PUBLISHED,
        *map(str.strip, listed.split(",") if isinstance(listed, str) else listed),
    ):
        return True
    scheme, colon, _ = provider.partition(":")
    if any(each.name == scheme + colon for each in _BUILT_IN):
        return True
    added = None if scheme == "python" or ".py" in provider else registrations().get(scheme + colon)
    return added is not None and option in added.published_options


def provider_name(provider: Any) -> str:
    if isinstance(provider, str):
        return provider
    return f"python:{getattr(provider, '__qualname__', type(provider).__qualname__)}"


def build_provider(
    provider: Any, task: str, options: Mapping[str, Any], features: "Features | None" = None
) -> Provider:
    """The provider for a task. Its `describe()` is all that identifies its raw answers."""
    refuse_secrets(provider_name(provider), options)
    options = {name: value for name, value in options.items() if name not in COMMON_OPTIONS}
    if task == "redaction":
        is_floored = has_floor(provider_name(provider), options)
        bare = build_bare(
            provider, task, {name: options[name] for name in options if name != "floor"}, features
        )
        return Floored(bare) if is_floored else bare
    if task == "disambiguation":
        from evallake.providers.knowledge.corpus_wide import CorpusWide

        return CorpusWide(build_bare(provider, task, options, features))
    if task in judges.RESPONSES:
        from evallake.providers.judges.judge import Judge

        own = {name: options[name] for name in options if name != "rubric"}
        own = {"chat_template": None} | own if provider_name(provider).startswith("hf:") else own
        request = Request(task, provider_name(provider), "", options, features)
        return Judge(build_bare(provider, judges.ASKED_AS, own, None), request)
    return build_bare(provider, task, options, features)


def billing_of(options: Mapping[str, Any]) -> Billing:
    return parse_options(
        Billing, {name: options[name] for name in BILLING_OPTIONS if name in options}, "option"
    )


def build_decider(provider: Any, options: Mapping[str, Any]) -> tuple[Decider, dict[str, Any]]:
    """For a caller that makes the calls itself: the model, not yet loaded, and its whole description."""
    from evallake.providers.decisions.unwrapping import decider_of

    built = build_provider(provider, "decision", options)
    return decider_of(built), built.describe()


def build_bare(provider: Any, task: str, options: Mapping[str, Any], features: "Features | None") -> Provider:
    """Without what a task puts around every provider."""
    from evallake.providers import packages, python_objects

    name = provider_name(provider)
    if "python" in options:
        from evallake.providers.workers.elsewhere import Elsewhere

        return InEnvironment(Elsewhere(provider, task, options), PurePath(str(options["python"])).as_posix())
    if not isinstance(provider, str):
        return python_objects.from_object(provider, Request(task, name, "", options, features))
    if (registration := find_registration(name, task)) is None:
        return python_objects.from_file(Request(task, name, name, options, features))
    if registration.extra:
        require_extra(registration.extra, name)
    request = Request(task, name, name.partition(":")[2], options, features)
    built: Provider = resolve_name(registration.factory)(request)
    if registration in _BUILT_IN:
        return BuiltIn(
            built, registration.name, options, is_proven=not (registration.is_served or built.is_sampled)
        )
    return packages.identified(built, request, registration.factory)
