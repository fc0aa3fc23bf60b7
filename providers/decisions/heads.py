"""What the transformers models that make decisions share: options, the token limit and the response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from evallake.ingest.errors import InputError
from evallake.providers.decisions.base import TOKEN_LIMIT, Decider, Response
from evallake.providers.decisions.questions import ParsedQuestion, Question
from evallake.providers.hf.head import Head
from evallake.providers.hf.options import Options, TextOptions
from evallake.providers.hf.runtime import use_threads
from evallake.providers.hf.text import TextHead

Method = Literal["auto", "similarity", "entailment", "likelihood", "image"]
# No natural text has this many for each token, so a longer one is rejected without being tokenised.
_MOST_CHARACTERS_PER_TOKEN = 64


@dataclass(frozen=True)
class DecisionOptions(Options):
    method: Method = "auto"
    # By default, as many as torch chooses.
    threads: int | None = None


@dataclass(frozen=True)
class TextDecisionOptions(DecisionOptions, TextOptions):
    def __post_init__(self) -> None:
        if self.truncate:
            raise InputError("A decision's input is never truncated. To allow more tokens, raise max_length.")
        super().__post_init__()


OptionsT = TypeVar("OptionsT", bound=DecisionOptions)
TextOptionsT = TypeVar("TextOptionsT", bound=TextDecisionOptions)


class Scored(NamedTuple):
    # For each question, one for each candidate.
    logits: list[list[float]]
    usage: dict[str, int]


class DecisionHead(Decider, Head[OptionsT]):
    """A transformers model that gives each candidate a logit. A subclass writes `score`."""

    def prepare(self) -> None:
        use_threads(self.options.threads, self.undo)
        super().prepare()

    def decide(self, state: Any, questions: Mapping[str, Question]) -> Response:
        import torch

        asked = [ParsedQuestion.of(question) for question in questions.values()]
        with torch.inference_mode():
            scored = self.score(state, asked)
        answers = dict(zip(questions, map(ParsedQuestion.answer, asked, scored.logits), strict=True))
        return {"answers": answers, "usage": scored.usage}

    def synchronize(self) -> None:
        Head.synchronize(self)

    def score(self, state: Any, asked: Sequence[ParsedQuestion]) -> Scored:
        raise NotImplementedError


class TextDecisionHead(DecisionHead[TextOptionsT], TextHead[TextOptionsT]):
    def prepare(self) -> None:
        super().prepare()
        self.limit = self.options.max_length or min(self.limit, TOKEN_LIMIT)

    def encoded(self, *sides: Sequence[str], **settings: Any) -> Any:
        """Texts, or the two sides of pairs. A special token that they spell out stays text."""
        longest = max(len(text) for texts in sides for text in texts)
        if longest > self.limit * _MOST_CHARACTERS_PER_TOKEN:
            raise ValueError(f"A text has {longest:,} characters, and the limit is {self.limit:,} tokens.")
        return self.tokenizer(*map(list, sides), split_special_tokens=True, **settings)

    def require_room(self, tokens: int, what: str) -> None:
        if tokens > self.limit:
            raise ValueError(f"{what} has {tokens:,} tokens, and the limit is {self.limit:,}.")
