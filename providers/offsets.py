"""Converts between a sentence's tokens and the character offsets that models report."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

Bounds = Sequence[tuple[int, int]]


class Span(NamedTuple):
    """A typed range of characters: half-open, in code points."""

    start: int
    end: int
    type: str


def joined(tokens: Sequence[str]) -> tuple[str, Bounds]:
    """The tokens with a space between them, and where each lies."""
    text = " ".join(tokens)
    return text, token_bounds(text, tokens)


def token_bounds(text: str, tokens: Sequence[str]) -> Bounds:
    """The offsets of each token in the text. Raises ValueError if the text doesn't hold them in order."""
    bounds, end = [], 0
    for token in tokens:
        start = text.index(token, end)
        bounds.append((start, end := start + len(token)))
    return bounds


def overlapped(bounds: Bounds, start: int, end: int) -> range:
    """The indices of the tokens that have a character between the two offsets."""
    return range(bisect_right(bounds, start, key=itemgetter(1)), bisect_left(bounds, end, key=itemgetter(0)))


def entity_tags(bounds: Bounds, spans: Iterable[Span]) -> list[str]:
    """An IOB2 tag for each token. A token belongs to the first span that touches it."""
    tags = ["O"] * len(bounds)
    for start, end, label in spans:
        free = [index for index in overlapped(bounds, start, end) if tags[index] == "O"]
        for index in free:
            tags[index] = f"{'B' if index == free[0] else 'I'}-{label}"
    return tags
