"""Decisions by an image classifier: each candidate gets the probability of the classes that it names."""

import math
import re
from collections.abc import Sequence
from typing import Any

from evallake.ingest.progress import log
from evallake.providers.decisions.heads import DecisionHead, DecisionOptions, Scored
from evallake.providers.decisions.questions import Candidate, ParsedQuestion, picture_of
from evallake.providers.hf.images import ImageHead, image_logits

Words = tuple[str, ...]
# For a candidate that names no class, when the others name them all.
_IMPOSSIBLE = -1e4


class Pictures(DecisionHead[DecisionOptions]):
    declared = DecisionOptions
    architectures = ImageHead.architectures
    libraries = ImageHead.libraries
    takes_text, takes_images = False, True

    def prepare(self) -> None:
        super().prepare()
        self.processor = self.origin.part("image_processor", self.options)
        self.names = ClassNames(self.labels())
        self.has_warned = False

    def score(self, state: Any, asked: Sequence[ParsedQuestion]) -> Scored:
        if (picture := picture_of(state)) is None:
            raise ValueError('An image classifier needs a state with a decoded picture under "image".')
        pixels = self.processor(images=picture.convert("RGB"), return_tensors="pt")["pixel_values"]
        logits = image_logits(self, [pixels])[0].cpu()
        named = [self.names.of_candidates(question) for question in asked]
        unmatched = sum(not any(classes) for classes in named)
        if unmatched and not self.has_warned:
            log.warning(
                "A question names no class of %s, so its candidates get equal shares.", self.origin.name
            )
            self.has_warned = True
        return Scored(
            [_pooled(logits, each) for each in named], {"images": 1, "unmatched_questions": unmatched}
        )


class ClassNames:
    """Finds the classes that a candidate names.

    A class such as "goldfish, Carassius auratus" is known by its whole name and by each part.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self.whole: dict[Words, set[int]] = {}
        self.parts: dict[Words, set[int]] = {}
        for index, name in enumerate(names):
            self.whole.setdefault(_words(name), set()).add(index)
            for part in filter(None, map(_words, name.split(","))):
                self.parts.setdefault(part, set()).add(index)
        self.longest = max(map(len, self.parts), default=0)

    def of_candidates(self, question: ParsedQuestion) -> list[set[int]]:
        if question.is_bare_yes_or_no:
            return [set(), self._mentioned(question.instructions)]
        return [self._of_candidate(each) for each in question.candidates]

    def _of_candidate(self, candidate: Candidate) -> set[int]:
        for known in (self.whole, self.parts):
            for text in filter(None, (candidate.name, candidate.description)):
                if found := known.get(_words(text)):
                    return found
        return self._mentioned(candidate.text)

    def _mentioned(self, text: str) -> set[int]:
        """The classes with the longest name that is in the text, so that "tiger shark" doesn't match "tiger"."""
        words = _words(text)
        for length in range(self.longest, 0, -1):
            runs = (words[at : at + length] for at in range(len(words) - length + 1))
            if found := {index for run in runs for index in self.parts.get(run, ())}:
                return found
        return set()


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def _pooled(logits: Any, named: Sequence[set[int]]) -> list[float]:
    """Each candidate's logit, pooled over its classes.

    Candidates that name no class share the probability of the classes that none names.
    """
    others = sorted(set(range(len(logits))).difference(*named))
    sharing = max(1, sum(not classes for classes in named))
    share = float(logits[others].logsumexp(0)) - math.log(sharing) if others else _IMPOSSIBLE
    return [float(logits[sorted(classes)].logsumexp(0)) if classes else share for classes in named]
