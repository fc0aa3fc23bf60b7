"""Puts together what was found in a text's chunks, with the whole text's offsets."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from evallake.providers.gliner.chunks import Chunk

Bounds = tuple[int, int]


class Mention(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float


class Relation(NamedTuple):
    head: Bounds
    label: str
    tail: Bounds


class Found(NamedTuple):
    """What the model found in one chunk, with that chunk's offsets."""

    mentions: Sequence[Mention]
    relations: Sequence[Relation] = ()


def merge_mentions(chunks: Sequence[Chunk], found: Sequence[Found], *, widen: bool) -> list[Mention]:
    """The mentions of the whole text.

    Where chunks disagree, the one with more context wins. With `widen`, all that either marked becomes one
    span.
    """
    placed = [
        (Mention(*bounds, mention.label, mention.confidence), at)
        for at, (chunk, each) in enumerate(zip(chunks, found, strict=True))
        for mention in each.mentions
        if (bounds := _placed(chunk, (mention.start, mention.end)))
    ]
    return [mention for group in _overlapping(placed) for mention in _settled(group, chunks, widen)]


def merge_relations(chunks: Sequence[Chunk], found: Sequence[Found]) -> list[Relation]:
    """The relations of the whole text. If two chunks found one, that with more context wins."""
    placed = [set(_placed_relations(chunk, each)) for chunk, each in zip(chunks, found, strict=True)]
    kept = [set(relations) for relations in placed]
    for left, right in pairwise(range(len(chunks))):
        for a, b in ((a, b) for a in placed[left] for b in placed[right] if _are_alike(a, b)):
            if _margin(chunks[left], a) < _margin(chunks[right], b):
                kept[left].discard(a)
            else:
                kept[right].discard(b)
    return sorted(set().union(*kept))


def _placed(chunk: Chunk, bounds: Bounds) -> Bounds | None:
    """A span's offsets in the whole text.

    gliner2 adds a full stop to the text and may include it in a span. A span of that alone gives None.
    """
    start, end = bounds
    length = len(chunk.text[start:end].rstrip())
    return (chunk.start + start, chunk.start + start + length) if length else None


def _overlapping(placed: list[tuple[Mention, int]]) -> Iterator[list[tuple[Mention, int]]]:
    group: list[tuple[Mention, int]] = []
    end = 0
    for mention, at in sorted(placed):
        if group and mention.start >= end:
            yield group
            group = []
        group.append((mention, at))
        end = max(end, mention.end)
    if group:
        yield group


def _settled(group: list[tuple[Mention, int]], chunks: Sequence[Chunk], widen: bool) -> list[Mention]:
    start, end = group[0][0].start, max(mention.end for mention, _ in group)
    best = max(sorted({at for _, at in group}), key=lambda at: chunks[at].margin(start, end))
    # gliner2 scores each label apart, so a span may come with several. The most confident stays.
    own = sorted((mention for mention, at in group if at == best), key=attrgetter("confidence"))
    by_bounds = {mention[:2]: mention for mention in own}
    is_disputed = any(mention[:2] not in by_bounds for mention, _ in group)
    if is_disputed and (widen or chunks[best].margin(start, end) < 0):
        return [own[-1]._replace(start=start, end=end)]
    return sorted(by_bounds.values())


def _placed_relations(chunk: Chunk, found: Found) -> Iterator[Relation]:
    for relation in found.relations:
        head, tail = _placed(chunk, relation.head), _placed(chunk, relation.tail)
        if head and tail:
            yield Relation(head, relation.label, tail)


def _are_alike(a: Relation, b: Relation) -> bool:
    return a.label == b.label and all(
        x[0] < y[1] and y[0] < x[1] for x, y in ((a.head, b.head), (a.tail, b.tail))
    )


def _margin(chunk: Chunk, relation: Relation) -> float:
    return min(chunk.margin(*relation.head), chunk.margin(*relation.tail))
