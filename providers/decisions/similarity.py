"""Decisions by a sentence encoder: the candidate whose words are nearest to the state's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from evallake.ingest.errors import InputError
from evallake.providers.decisions.heads import Scored, TextDecisionHead, TextDecisionOptions
from evallake.providers.decisions.questions import ParsedQuestion, state_text
from evallake.providers.hf.sentences import SentenceHead

if TYPE_CHECKING:
    from numpy import ndarray


@dataclass(frozen=True)
class SimilarityOptions(TextDecisionOptions):
    # A logit is the cosine times this. sentence-transformers trains with 20, and it is tuned on no data here.
    scale: float = 20.0
    # How many candidates' vectors are kept between calls. States and answers never are.
    remembered_candidates: int = field(default=10_000, metadata={"least": 0})

    def __post_init__(self) -> None:
        if self.scale <= 0:
            raise InputError('The option "scale" takes a number above 0.')
        super().__post_init__()


class Similarity(TextDecisionHead[SimilarityOptions], SentenceHead[SimilarityOptions]):
    declared = SimilarityOptions

    def prepare(self) -> None:
        super().prepare()
        self.remembered: dict[str, ndarray] = {}

    def score(self, state: Any, asked: Sequence[ParsedQuestion]) -> Scored:
        import numpy as np

        (row,) = self.rows(self.encoded([state_text(state)]))
        self.require_room(tokens := len(row["input_ids"]), "The state")
        texts = [_candidate_texts(question) for question in asked]
        self._remember([text for some in texts for text in some])
        (vector,) = self.vectors([row])
        # Row by row, so that a candidate's logit doesn't depend on its place, as it would in a matrix product.
        cosines = [(np.array([self.remembered[text] for text in some]) * vector).sum(1) for some in texts]
        return Scored([(some * self.options.scale).tolist() for some in cosines], {"input_tokens": tokens})

    def _remember(self, texts: Sequence[str]) -> None:
        new = set(texts).difference(self.remembered)
        if len(self.remembered) + len(new) > self.options.remembered_candidates:
            self.remembered, new = {}, set(texts)
        if ordered := sorted(new):
            rows = self.rows(self.encoded(ordered))
            self.require_room(max(len(row["input_ids"]) for row in rows), "A candidate")
            self.remembered.update(zip(ordered, self.vectors(rows), strict=True))


def _candidate_texts(question: ParsedQuestion) -> list[str]:
    if question.is_bare_yes_or_no:
        return [f"{question.instructions} {each.text}" for each in question.candidates]
    return [each.description if question.type == "noul" else each.text for each in question.candidates]
