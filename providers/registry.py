"""The named providers: those that are built in, those that packages add, and the lookup of a name."""

import re
from dataclasses import dataclass
from typing import Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.providers import hf, judges


@dataclass(frozen=True)
class Registration:
    """Declares a provider. A name that ends in a colon, such as `hf:`, takes a target after it."""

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
BUILT_IN = (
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
            *("questionanswering", "imageclassification", "speechrecognition", "parse", "extraction"),
            *("relation_extraction", "retrieval", "multiplechoice", "generation"),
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
        extra="spacy",
    ),
)


def registrations() -> dict[str, Registration]:
    """The built-in providers, and those that packages add to the entry point `evallake.providers`."""
    from importlib.metadata import entry_points

    from evallake.providers import packages

    known = {registration.name: registration for registration in BUILT_IN}
    for entry in entry_points(group=packages.PROVIDERS):
        if not isinstance(added := packages.load_entry(entry), Registration):
            if ":" in entry.name:
                raise packages.entry_error(entry, "has a colon in its name, which needs a Registration")
            added = Registration(entry.name, packages.PLAIN_FACTORY, (), f"From {entry.value}")
        known[added.name] = added
    return known


def find_registration(name: str, task: str) -> Registration | None:
    """Look a name up, and refuse one that doesn't fit the task. None for `path/to/file.py:object`."""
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


def provider_name(provider: Any) -> str:
    """The name under which a run shows its provider, which may be an object."""
    if isinstance(provider, str):
        return provider
    return f"python:{getattr(provider, '__qualname__', type(provider).__qualname__)}"
