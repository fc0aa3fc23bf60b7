"""Decisions by an NLI model: the candidate that the state entails most."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.decisions.heads import Scored, TextDecisionHead, TextDecisionOptions
from evallake.providers.decisions.questions import ParsedQuestion, state_text
from evallake.providers.hf.encoder import EncoderHead

# Each pair repeats the state, so they are tokenised a few at a time.
_PAIRS_AT_ONCE = 256


@dataclass(frozen=True)
class EntailmentOptions(TextDecisionOptions):
    hypothesis: str = "{instructions} It is {candidate}."

    def __post_init__(self) -> None:
        try:
            texts = {self.hypothesis.format(instructions="", candidate=text) for text in "ab"}
        except (LookupError, ValueError, AttributeError):
            texts = set()
        if len(texts) < 2:
            raise InputError(
                'The option "hypothesis" is a sentence with {candidate}, and optionally {instructions}.'
            )
        super().__post_init__()


class Entailment(TextDecisionHead[EntailmentOptions], EncoderHead[EntailmentOptions]):
    declared = EntailmentOptions
    architectures = ("SequenceClassification",)

    def prepare(self) -> None:
        names = [name.casefold() for name in self.labels()]
        entailed = [at for at, name in enumerate(names) if name.startswith("entail")]
        denied = [at for at, name in enumerate(names) if name.startswith(("contradict", "not", "non"))]
        if len(entailed) != 1 or len(denied) != 1:
            raise InputError(
                f"{self.origin.name} has the classes {', '.join(names[:5])}. A classifier makes decisions only "
                "if it is an NLI model, with entailment and contradiction among its id2label."
            )
        self.entailed, self.denied = entailed[0], denied[0]
        super().prepare()

    def score(self, state: Any, asked: Sequence[ParsedQuestion]) -> Scored:
        premise = state_text(state)
        hypotheses = [self._hypotheses(question) for question in asked]
        distinct = sorted({text for some in hypotheses for text in some})
        classes: dict[str, Any] = {}
        tokens = 0
        for start in range(0, len(distinct), _PAIRS_AT_ONCE):
            some = distinct[start : start + _PAIRS_AT_ONCE]
            rows = self.rows(self.encoded([premise] * len(some), some))
            lengths = [len(row["input_ids"]) for row in rows]
            self.require_room(max(lengths), "The state with a candidate")
            classes.update(zip(some, self.logits(rows), strict=True))
            tokens += sum(lengths)
        logits = [
            classes[some[0]][[self.denied, self.entailed]].tolist()
            if question.is_bare_yes_or_no
            else [float(classes[text][self.entailed]) for text in some]
            for question, some in zip(asked, hypotheses, strict=True)
        ]
        return Scored(logits, {"input_tokens": tokens})

    def _hypotheses(self, question: ParsedQuestion) -> list[str]:
        if question.is_bare_yes_or_no:
            return [question.instructions]
        return [
            self.options.hypothesis.format(
                instructions=question.instructions,
                candidate=each.description if question.type == "noul" else each.text,
            ).strip()
            for each in question.candidates
        ]
