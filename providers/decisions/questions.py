"""Turns states and questions into text for a model, and its logits into typed answers."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# `type`, `instructions` and `criteria`. The order of the criteria is part of the input.
Question = Mapping[str, Any]

READS_ONLY_TEXT = "The state has an image, and the model reads only text."
_YES_OR_NO = {"false": "no", "true": "yes"}


@dataclass(frozen=True)
class Candidate:
    label: str
    # What a person would answer: the label in words, yes or no, or the level's description.
    name: str
    # Empty where the question has none.
    description: str = ""

    @property
    def text(self) -> str:
        is_repeated = self.description.casefold() in ("", self.name.casefold())
        return self.name if is_repeated else f"{self.name}: {self.description}"


@dataclass(frozen=True)
class ParsedQuestion:
    """A question, with its candidates in their given order. For yes or no, that is false and then true."""

    type: str
    instructions: str
    candidates: list[Candidate]

    @classmethod
    def of(cls, question: Question) -> "ParsedQuestion":
        kind = question.get("type", "")
        if not (candidates := _candidates(kind, question.get("criteria"))):
            raise ValueError("A question is a choice or a score with its criteria, or a noul.")
        return cls(kind, words(question.get("instructions")), candidates)

    @property
    def is_bare_yes_or_no(self) -> bool:
        """Whether only the instructions say what the two sides mean."""
        return self.type == "noul" and not all(each.description for each in self.candidates)

    def answer(self, logits: Sequence[float]) -> dict[str, Any]:
        labels = [each.label for each in self.candidates]
        highest = max(logits)
        weights = [math.exp(logit - highest) for logit in logits]
        total = math.fsum(weights)
        shares = [weight / total for weight in weights]
        answer: dict[str, Any] = {"type": self.type, "logits": dict(zip(labels, logits, strict=True))}
        if self.type == "noul":
            return {**answer, "noul": shares[1]}
        answer["probabilities"] = dict(zip(labels, shares, strict=True))
        if self.type == "choice":
            return {**answer, "choice": labels[logits.index(highest)]}
        return {**answer, "score": math.fsum(level * share for level, share in enumerate(shares))}


def words(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def picture_of(state: Any) -> Any:
    """The decoded image, or None. A field "image" that holds JSON is a field like any other."""
    found = state.get("image") if isinstance(state, Mapping) else None
    return None if isinstance(found, str | int | float | dict | list) else found


def state_text(state: Any, *, with_only_key: bool = False) -> str:
    """A state as text, with a line for each field. A lone field's key is left out, as it adds nothing."""
    if not isinstance(state, Mapping):
        return words(state)
    if picture_of(state) is not None:
        raise ValueError(READS_ONLY_TEXT)
    if len(state) == 1 and not with_only_key:
        return words(next(iter(state.values())))
    return "\n".join(f"{key}: {words(value)}" for key, value in state.items())


def _candidates(kind: str, criteria: Any) -> list[Candidate]:
    if kind == "noul":
        sides = criteria if isinstance(criteria, Mapping) else {}
        return [Candidate(label, name, words(sides.get(label))) for label, name in _YES_OR_NO.items()]
    if kind == "score" and isinstance(criteria, list | tuple):
        return [Candidate(str(level), words(text) or str(level)) for level, text in enumerate(criteria)]
    if kind == "choice" and isinstance(criteria, Mapping | list | tuple):
        described = criteria if isinstance(criteria, Mapping) else dict.fromkeys(map(words, criteria))
        return [Candidate(label, label.replace("_", " "), words(text)) for label, text in described.items()]
    return []
