"""`disambiguation.glinker`: GLiNKER links each mention to a knowledge base that grows from the mentions."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from evallake.ingest.errors import InputError
from evallake.providers.base import Failure, Provider, Request, library_versions
from evallake.providers.gliner.library import position_limit
from evallake.providers.hf import runtime
from evallake.providers.hf.guards import refuse_code, refuse_missing_weights
from evallake.providers.hf.snapshot import Snapshot, resolve
from evallake.providers.knowledge.clustering import is_literal, normalise

Mention = Mapping[str, Any]

# In characters on each side of a mention: what the model reads, and what describes an entry.
_PASSAGE_MARGIN = 100
_DESCRIPTION_MARGIN = 40
# Out of 100. It only keeps hopeless candidates from the model.
_LEAST_LIKENESS = 60
# GLiNKER's own default, in words.
_MAX_LENGTH = 512
# The reranker reads its candidates and the passage as one sequence.
_RERANKED_AT_ONCE = 4


@dataclass(frozen=True)
class GlinkerOptions:
    model: str = "knowledgator/gliner-linker-large-v1.0"
    # Empty, the linker's own best candidate is taken.
    reranker: str = "knowledgator/gliner-linker-rerank-v1.0"
    threshold: float = 0.5
    candidates: int = 8
    device: str = "auto"

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise InputError('The option "threshold" takes a number from 0 to 1.')
        if self.candidates < 1:
            raise InputError('The option "candidates" takes a number from 1 up.')


class Passage(NamedTuple):
    before: str
    mention: str
    after: str

    @classmethod
    def of(cls, mention: Mention) -> "Passage":
        """A mention in its context. If the context has its text more than once, the middle one is meant."""
        text, context = mention["text"], mention["context"] or ""
        middle = max(0, len(context) - len(text)) // 2
        places = {context.find(text, middle), context.rfind(text, 0, middle + len(text))} - {-1}
        if not places:
            return cls("", text.strip(), context[:_PASSAGE_MARGIN])
        at = min(places, key=lambda place: (abs(place - middle), place))
        return cls(context[:at][-_PASSAGE_MARGIN:], text.strip(), context[at + len(text) :][:_PASSAGE_MARGIN])

    def label(self) -> str:
        """GLiNKER's `{label}: {description}`."""
        around = self.before[-_DESCRIPTION_MARGIN:], self.mention, self.after[:_DESCRIPTION_MARGIN]
        return " ".join(f"{self.mention}: {''.join(around)}".split())


class KnowledgeBase:
    """The entries so far, by label. Similar names choose the candidates, and only the model links them."""

    def __init__(self) -> None:
        self.clusters: dict[str, int] = {}
        self._names: dict[str, str] = {}
        self._literals: dict[str, list[str]] = {}

    def add(self, mention: Mention, label: str, cluster: int) -> None:
        if label not in self.clusters:
            self.clusters[label] = cluster
            if is_literal(mention):
                self._literals.setdefault(normalise(mention["text"]), []).append(label)
            else:
                self._names[label] = normalise(mention["text"])

    def candidates(self, mention: Mention, limit: int) -> list[str]:
        from rapidfuzz import process

        name = normalise(mention["text"])
        if is_literal(mention):
            return self._literals.get(name, [])[:limit]
        found = process.extract(name, self._names, limit=limit, score_cutoff=_LEAST_LIKENESS)
        return [label for _, _, label in found]


class Glinker(Provider):
    def __init__(self, request: Request) -> None:
        self.options = options = request.parse(GlinkerOptions)
        self.device = runtime.choose_device(options.device)
        self.snapshots = [resolve(options.model), *([resolve(options.reranker)] if options.reranker else [])]
        self.stages: list[Any] = []

    def describe(self) -> dict[str, Any]:
        return {
            **asdict(self.options),
            "device": self.device,
            "model": self.snapshots[0].repository,
            "reranker": self.snapshots[1].repository if self.options.reranker else None,
            "revision": self.snapshots[0].revision,
            "reranker_revision": self.snapshots[1].revision if self.options.reranker else None,
            "libraries": library_versions("glinker", "gliner", "torch", "transformers", "rapidfuzz"),
        }

    def load(self) -> None:
        runtime.require_device(self.device)
        folders = [_download(snapshot) for snapshot in self.snapshots]
        # On import, pydantic warns about classes of GLiNKER's that aren't used here.
        with warnings.catch_warnings(action="ignore"):
            from glinker.l3.component import L3Component, L3Config
            from glinker.l4.component import L4Component, L4Config

        settings: dict[str, Any] = {
            "device": self.device,
            "threshold": self.options.threshold,
            "max_length": _MAX_LENGTH,
            # Every candidate that passes is wanted, not only the best.
            "multi_label": True,
            "flat_ner": False,
        }
        self.stages = [L3Component(L3Config(model_name=str(folders[0]), **settings))]
        self.stages += [L4Component(L4Config(model_name=str(each), **settings)) for each in folders[1:]]
        for stage, folder, snapshot in zip(self.stages, folders, self.snapshots, strict=True):
            refuse_missing_weights(str(snapshot.source), stage.model.model, folder)

    def predict(self, inputs: Sequence[Mention]) -> Sequence[Any]:
        """Link each mention, or make it a new entry. Long names go first, since they are the least ambiguous."""
        base = KnowledgeBase()
        outputs: list[Any] = list(range(len(inputs)))
        for at in sorted(range(len(inputs)), key=lambda at: -len(inputs[at]["text"])):
            passage = Passage.of(inputs[at])
            linked = self._link(passage, base.candidates(inputs[at], self.options.candidates))
            if linked is None:
                base.add(inputs[at], passage.label(), at)
            else:
                outputs[at] = linked if isinstance(linked, Failure) else base.clusters[linked]
        return outputs

    def synchronize(self) -> None:
        runtime.synchronize(self.device)

    def close(self) -> None:
        self.stages = []

    def _link(self, passage: Passage, labels: list[str]) -> str | Failure | None:
        # GLiNER skips a span that isn't whole words, as in Chinese or the 6 of "6th", so spaces go around it.
        text, start = " ".join(passage), len(passage.before) + 1
        spans = [[{"start": start, "end": start + len(passage.mention)}]]
        for stage in self.stages:
            is_bi_encoder = getattr(stage.model.config, "labels_encoder", None) is not None
            size = self.options.candidates if is_bi_encoder else _RERANKED_AT_ONCE
            found = []
            for some in (labels[at : at + size] for at in range(0, len(labels), size)):
                if failure := _overflow(stage.model, passage, [] if is_bi_encoder else some):
                    return failure
                found += stage.predict_entities(text, some, input_spans=spans)
            labels = [each.label for each in sorted(found, key=lambda each: -each.score)]
        return labels[0] if labels else None


def _overflow(model: Any, passage: Passage, prompt: Sequence[str]) -> Failure | None:
    """A Failure if the input exceeds one of GLiNER's limits. Past one, it finds nothing and doesn't say why."""
    split, tokenizer = model.data_processor.words_splitter, model.data_processor.transformer_tokenizer
    words = [word for word, _, _ in split(" ".join(passage))]
    encoded = tokenizer([*prompt, *words], is_split_into_words=True, verbose=False)["input_ids"]
    # A marker stands before each label, and one after them all.
    tokens = len(encoded) + len(prompt) + bool(prompt)
    most_tokens = min(tokenizer.model_max_length, position_limit(model.config.encoder_config))
    sizes = {
        "words in its passage": (len(words), model.config.max_len),
        "tokens with its passage and candidates": (tokens, most_tokens),
    }
    if model.config.span_mode != "token_level":
        sizes["words"] = (len(list(split(passage.mention))), model.config.max_width)
    for unit, (size, limit) in sizes.items():
        if size > limit:
            return Failure(f"The mention has {size:,} {unit}, and the model takes {limit:,}.", "rejected")
    return None


def _download(snapshot: Snapshot) -> Path:
    if not (config := snapshot.read_json("gliner_config.json")):
        raise InputError(f"{snapshot.source} has no gliner_config.json, so it is not a GLiNER checkpoint.")
    for name, key in (("model_name", "encoder_config"), ("labels_encoder", "labels_encoder_config")):
        if config.get(name):
            refuse_code(
                str(snapshot.source), config.get(key) or resolve(config[name]).read_json("config.json")
            )
    snapshot.fetch(["labels_tokenizer/*"], quiet=True)
    return snapshot.download()
