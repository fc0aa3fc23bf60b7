"""Whether one equation's glyphs can be found in another, with the same glyphs around them."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

# A glyph, a side of it, and its neighbour on that side, which comes earlier in the document.
_Link = tuple[int, int, int]


@dataclass(frozen=True)
class Rendering:
    """An equation as KaTeX drew it. Every field is empty if KaTeX refused the equation."""

    mathml: str
    glyphs: str
    # For each glyph, the position of the nearest one above, below, left and right of it, or -1.
    neighbours: list[list[int]]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.glyphs)


def glyphs_fit(reference: Rendering, other: Rendering, seconds: float) -> bool:
    """Whether the reference's glyphs map one to one onto equal glyphs of `other`, keeping their neighbours.

    An earlier neighbour must map to the image's own neighbour. For a later one, the same character will
    do. Raises TimeoutError after `seconds` of CPU time, which other work on the machine doesn't use up.
    """
    if len(reference.glyphs) > len(other.glyphs) or not reference.counts <= other.counts:
        return False
    deadline = time.thread_time() + seconds

    def check_time() -> None:
        if time.thread_time() > deadline:
            raise TimeoutError

    links = [
        (glyph, side, neighbour)
        for glyph, sides in enumerate(reference.neighbours)
        for side, neighbour in enumerate(sides)
        if 0 <= neighbour < glyph
    ]
    choices = _lookalikes(reference, other, check_time)
    return _narrow(choices, links, other, check_time) and _search(choices, links, other, check_time)


def _surroundings(rendering: Rendering) -> Iterator[tuple[str, ...]]:
    for glyph, sides in zip(rendering.glyphs, rendering.neighbours, strict=True):
        yield glyph, *(rendering.glyphs[at] if at >= 0 else "" for at in sides)


def _lookalikes(reference: Rendering, other: Rendering, check_time: Callable[[], None]) -> list[set[int]]:
    """For each glyph of the reference, those of `other` that have the same characters around them."""
    by_glyph = defaultdict(list)
    for at, found in enumerate(_surroundings(other)):
        by_glyph[found[0]].append((at, found))
    choices = []
    for wanted in _surroundings(reference):
        check_time()
        sides = [side for side, glyph in enumerate(wanted) if glyph]
        choices.append({at for at, found in by_glyph[wanted[0]] if all(found[s] == wanted[s] for s in sides)})
    return choices


def _narrow(
    choices: list[set[int]], links: list[_Link], other: Rendering, check_time: Callable[[], None]
) -> bool:
    """Drop the choices that no choice of a linked glyph agrees with. False if too few are left."""
    size = None
    while all(choices) and size != (size := sum(map(len, choices))):
        check_time()
        for glyph, side, neighbour in (*links, *reversed(links)):
            choices[glyph] = {at for at in choices[glyph] if other.neighbours[at][side] in choices[neighbour]}
            choices[neighbour] &= {other.neighbours[at][side] for at in choices[glyph]}
    # Glyphs that compete for fewer places than their number would take the search a factorial time.
    return all(len(places) >= rivals for places, rivals in Counter(map(frozenset, choices)).items())


def _search(
    choices: list[set[int]], links: list[_Link], other: Rendering, check_time: Callable[[], None]
) -> bool:
    """Search for a consistent mapping by backtracking. It doesn't recurse, since there may be thousands of glyphs."""
    earlier = defaultdict(list)
    for glyph, side, neighbour in links:
        earlier[glyph].append((side, neighbour))
    images: list[int] = []

    def open_choices(glyph: int) -> list[int]:
        free = choices[glyph].difference(images)
        return [
            at for at in free if all(other.neighbours[at][side] == images[n] for side, n in earlier[glyph])
        ]

    untried: list[list[int]] = []
    while len(images) < len(choices):
        check_time()
        untried.append(open_choices(len(images)))
        while not untried[-1]:
            untried.pop()
            if not untried:
                return False
            images.pop()
        images.append(untried[-1].pop())
    return True
