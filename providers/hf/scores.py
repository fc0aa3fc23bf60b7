"""Numbers for a text or a pair of texts: the scores of a classifier, or the similarity of two embeddings."""

from collections.abc import Sequence
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import INPUT_TRUNCATED, Detailed, Provider, ProviderError, Request
from evallake.providers.hf.options import TextOptions
from evallake.providers.hf.origins import Checkpoint, Origin
from evallake.providers.hf.sentences import SentenceHead
from evallake.providers.hf.sequences import SequenceHead


class ScoreHead(SequenceHead):
    """The probability of each label, or the one output of a model that has no classes."""

    def labels(self) -> list[str]:
        names = self.model.config.id2label
        if self.task == "regression" and len(names) > 1:
            raise InputError(
                f"{self.origin.name} has {len(names):,} outputs, and regression takes a model with one."
            )
        return [str(names[index]) for index in range(len(names))]

    def has_independent_labels(self) -> bool:
        """Whether each label gets a probability of its own. Where the checkpoint doesn't say, the task decides."""
        is_unstated = self.model.config.problem_type is None and self.task == "multilabel"
        return super().has_independent_labels() or is_unstated or len(self.names) == 1

    def output(self, logits: Any) -> Detailed:
        if self.task == "regression":
            return Detailed(float(logits[0]))
        probabilities = self.probabilities(logits)
        is_lone = self.task == "binary" and len(self.names) == 1
        return Detailed(probabilities[self.names[0]] if is_lone else probabilities)


class SimilarityHead(SentenceHead[TextOptions]):
    """The cosine of two texts' embeddings."""

    declared = TextOptions

    def run(self, inputs: Sequence[Any]) -> Sequence[Any]:
        if any(isinstance(given, str) for given in inputs):
            raise ProviderError(
                f"{self.origin.name} embeds texts, so it scores pairs of them. Name their columns with --text-col A,B."
            )
        texts = list(dict.fromkeys(text for pair in inputs for text in pair))
        rows, lengths = self.fitted(texts)
        length_of = dict(zip(texts, lengths, strict=True))
        fitting = {text: row for text, row in zip(texts, rows, strict=True) if row}
        vectors = dict(zip(fitting, self.vectors(list(fitting.values())), strict=True))

        def cosine(one: str, other: str) -> Any:
            longest = max(length_of[one], length_of[other])
            if one not in vectors or other not in vectors:
                return self.too_long(longest)
            value = float(vectors[one] @ vectors[other])
            return Detailed(value, INPUT_TRUNCATED) if longest > self.limit else value

        return [cosine(*pair) for pair in inputs]


def for_numbers(origin: Origin, request: Request) -> Provider:
    """The head for a checkpoint's scores, or for its embeddings if it has no head of scores."""
    has_head = any("SequenceClassification" in name for name in origin.config.get("architectures") or ())
    if has_head or not isinstance(origin, Checkpoint):
        return ScoreHead(origin, request)
    return SimilarityHead(origin, request)
