"""`redaction.presidio`: Presidio's analyzer with its default recognizers, over an installed spaCy pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.providers.base import Provider, Request, library_versions
from evallake.providers.hf.pii_types import PII_TYPES, pii_type
from evallake.providers.offsets import Span
from evallake.providers.spacy_pipelines import NamedPipeline


@dataclass(frozen=True)
class PresidioOptions:
    # An installed spaCy package, or a saved pipeline's folder. Its language chooses the recognizers.
    model: str = "en_core_web_sm"
    threshold: float = 0.0
    # Presidio's names of the types to look for. By default, all.
    entities: tuple[str, ...] = ()
    # From Presidio's names to the gold's, ahead of the built-in table.
    label_map: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise InputError('The option "threshold" takes a number from 0 to 1.')


class Presidio(Provider):
    def __init__(self, request: Request) -> None:
        self.options = request.parse(PresidioOptions)
        self.pipeline = NamedPipeline(Request(request.task, self.options.model, self.options.model))

    def describe(self) -> dict[str, Any]:
        return {
            **asdict(self.options),
            "model": None if self.pipeline.is_folder else self.options.model,
            "pipeline": self.pipeline.describe(),
            "pii_types": PII_TYPES,
            "libraries": library_versions("presidio-analyzer", "phonenumbers", "tldextract"),
        }

    def load(self) -> None:
        self.pipeline.load()
        self.language = self.pipeline.nlp.lang
        self.analyzer = _offline_analyzer(self.pipeline.nlp)
        known = sorted(self.analyzer.get_supported_entities(self.language))
        for name in (*self.options.entities, *self.options.label_map):
            if name not in known:
                raise unknown_name("type of Presidio's", name, known)

    def predict(self, inputs: Sequence[str]) -> Sequence[Any]:
        read = self.analyzer.nlp_engine.process_batch(inputs, self.language, batch_size=self.batch_size)
        return [list(self._spans(text, artifacts)) for text, artifacts in read]

    def _spans(self, text: str, artifacts: Any) -> Iterator[Span]:
        """The findings in a text, without those inside another, such as the URL in an email address."""
        found = self.analyzer.analyze(
            text,
            self.language,
            entities=list(self.options.entities),
            score_threshold=self.options.threshold,
            nlp_artifacts=artifacts,
        )
        covered = 0
        for each in sorted(found, key=lambda each: (each.start, -each.end, -each.score, each.entity_type)):
            if each.end > covered:
                covered, name = each.end, each.entity_type
                yield Span(each.start, each.end, self.options.label_map.get(name) or pii_type(name))


def _offline_analyzer(nlp: Any) -> Any:
    """An analyzer that uses no network.

    By default, Presidio installs a missing spaCy model and fetches the public suffix list.
    """
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NerModelConfiguration, NlpEngineProvider, SpacyNlpEngine
    from presidio_analyzer.predefined_recognizers import EmailRecognizer
    from tldextract import TLDExtract

    defaults = NlpEngineProvider().nlp_configuration["ner_model_configuration"]
    engine: Any = SpacyNlpEngine(ner_model_configuration=NerModelConfiguration.from_dict(defaults))
    engine.nlp = {nlp.lang: nlp}
    analyzer: Any = AnalyzerEngine(nlp_engine=engine, supported_languages=[nlp.lang])
    split_by_bundled_list = TLDExtract(suffix_list_urls=(), cache_dir=None)
    for recognizer in analyzer.registry.recognizers:
        if type(recognizer) is EmailRecognizer:
            vars(recognizer)["validate_result"] = lambda address: bool(split_by_bundled_list(address).fqdn)
    return analyzer
