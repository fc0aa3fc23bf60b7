"""Runs a GLiNER model over texts of any length, in batches of chunks."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.providers.base import Failure, Provider, Request, library_versions
from evallake.providers.gliner.chunks import Chunk, Limits, OversizedWordError, cut
from evallake.providers.gliner.gliner2_library import Gliner2Library
from evallake.providers.gliner.gliner_library import GlinerLibrary
from evallake.providers.gliner.labels import ENTITIES, PII, read_labels
from evallake.providers.gliner.library import Library
from evallake.providers.gliner.merging import Found, merge_mentions, merge_relations
from evallake.providers.gliner.options import SAFE_TOKENS, FusedOptions, Options
from evallake.providers.hf import runtime
from evallake.providers.hf.batching import TokenBudget
from evallake.providers.hf.head import quiet_transformers, without_gc
from evallake.providers.hf.onednn import use_onednn
from evallake.providers.hf.snapshot import resolve


class Preset(NamedTuple):
    library: type[Library]
    model: str
    options: type[Options] = Options


PRESETS = {
    "entity.gliner": Preset(GlinerLibrary, "urchade/gliner_multi-v2.1"),
    "redaction.gliner_pii": Preset(GlinerLibrary, "urchade/gliner_multi_pii-v1"),
    "redaction.gliner2": Preset(Gliner2Library, "fastino/GLiNER2-Guardrails-PII-Multi"),
    "redaction.gliner25": Preset(Gliner2Library, "fastino/gliner2.5-multi-v1"),
    "fused_entity_relation.gliner2": Preset(Gliner2Library, "fastino/gliner2-multi-v1", FusedOptions),
    "fused_entity_relation.gliner25": Preset(Gliner2Library, "fastino/gliner2.5-multi-v1", FusedOptions),
}
_CPU_TOKENS, _ACCELERATOR_TOKENS = 1024, 16384
# With less room than this beside the labels, a model would read a text without context.
_LEAST_ROOM = 32
_OVERFLOW = f"Past about {SAFE_TOKENS:,} tokens, GLiNER misses the rest of a chunk without any error"


class Gliner(Provider):
    batch_size = 64

    def __init__(self, request: Request) -> None:
        self.task, self.preset = request.task, PRESETS[request.name]
        self.options = _options(request, self.preset)
        if self.task == "redaction" and self.options.chunk_tokens > SAFE_TOKENS:
            raise InputError(
                f'The option "chunk_tokens" can\'t be {self.options.chunk_tokens} for redaction. {_OVERFLOW}, '
                "and those values would stay unmasked. Leave it out: a text of any length is read in chunks."
            )
        self.labels = read_labels(self.options.labels, "labels")
        self.relations = (
            read_labels(self.options.relations, "relations") if isinstance(self.options, FusedOptions) else {}
        )
        self.device = runtime.choose_device(self.options.device)
        self.undo = ExitStack()

    @cached_property
    def library(self) -> Library:
        return self.preset.library(
            resolve(self.options.model), self.options, list(self.labels), list(self.relations)
        )

    def describe(self) -> dict[str, Any]:
        return {
            **asdict(self.options),
            **self.library.describe(),
            "model": self.library.snapshot.repository,
            "revision": self.library.snapshot.revision,
            "dtype": "float32",
            "device": self.device,
            "libraries": library_versions("torch", "transformers", self.library.distribution),
        }

    def load(self) -> None:
        if self.options.chunk_tokens > SAFE_TOKENS:
            log.warning("chunk_tokens is %d. %s, so recall may fall.", self.options.chunk_tokens, _OVERFLOW)
        with without_gc(), quiet_transformers():
            runtime.require_device(self.device)
            self.library.load()
            self.undo.callback(delattr, self.library, "model")
            self.library.model.float().to(self.device).eval()
            if self.options.onednn:
                use_onednn(self.library.model, self.undo)
        self.limits = self._limits()
        tokens = _CPU_TOKENS if self.device == "cpu" else _ACCELERATOR_TOKENS
        self.budget = TokenBudget(self.options.batch_tokens or tokens, self.batch_size)

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        """Group texts of similar length, so that little of a batch is padding."""
        order = sorted(range(len(inputs)), key=lambda at: -len(self._text(inputs[at])))
        return ([order[at] for at in batch] for batch in super().batches(order))

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        texts = [self._chunks(self._text(each)) for each in inputs]
        chunks = [chunk for text in texts if not isinstance(text, Failure) for chunk in text]
        lengths = [self.library.prompt_tokens + chunk.tokens for chunk in chunks]
        found = iter(self.budget.map(self.library.find, [chunk.text for chunk in chunks], lengths))
        return [
            text if isinstance(text, Failure) else self._output(text, list(islice(found, len(text))))
            for text in texts
        ]

    def scoring(self) -> Mapping[str, Any]:
        if self.task != "relation_extraction":
            return {}
        return {"mentions": "predicted", "predicates": tuple(self.relations.values())}

    def synchronize(self) -> None:
        runtime.synchronize(self.device)

    def close(self) -> None:
        self.undo.close()

    def _limits(self) -> Limits:
        room = self.library.most_tokens - self.library.prompt_tokens
        if room < _LEAST_ROOM:
            raise InputError(
                f"{self.options.model} reads {self.library.most_tokens:,} tokens at once, and the labels take "
                f"{self.library.prompt_tokens:,}. That leaves too few for the text: give fewer labels."
            )
        return Limits(
            min(self.options.chunk_tokens, room), self.library.most_words, self.options.overlap_tokens
        )

    def _text(self, example: Any) -> str:
        return (example["text"] if self.task == "relation_extraction" else example) or ""

    def _chunks(self, text: str) -> list[Chunk] | Failure:
        words = list(self.library.split(text))
        try:
            return cut(text, words, self.library.token_counts([word for word, _, _ in words]), self.limits)
        except OversizedWordError as error:
            return Failure(str(error), "rejected")

    def _output(self, chunks: list[Chunk], found: list[Found]) -> list[Any]:
        if self.task != "relation_extraction":
            mentions = merge_mentions(chunks, found, widen=self.task == "redaction")
            return [
                {"start": each.start, "end": each.end, "type": self.labels[each.label]} for each in mentions
            ]
        # Two labels may stand for one predicate.
        triples = dict.fromkeys(
            (head, self.relations[name], tail) for head, name, tail in merge_relations(chunks, found)
        )
        return [{"head": list(head), "predicate": name, "tail": list(tail)} for head, name, tail in triples]


def _options(request: Request, preset: Preset) -> Options:
    given = {
        "model": preset.model,
        "labels": PII if request.task == "redaction" else ENTITIES,
        **request.options,
    }
    for name in ("labels", "relations"):
        if isinstance(labels := given.get(name), Mapping):
            given[name] = [f"{words}={kind}" for words, kind in labels.items()]
    return Request(request.task, request.name, options=given).parse(preset.options)
