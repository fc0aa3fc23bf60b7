"""The CoNLL 2018 rule for pairing words near multiword tokens, which looks at a few words at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evallake.ingest.errors import InputError

# The subsequence of one stretch takes time and memory in proportion to the product of its two word counts.
MAX_STRETCH_CELLS = 4_000_000


class Word(NamedTuple):
    start: int
    end: int
    is_part: bool
    form: str


def walk(gold: Sequence[Word], system: Sequence[Word]) -> list[int | None]:
    """For each of the gold's words, the index of the system's, or None."""
    partners: list[int | None] = [None] * len(gold)
    g = s = 0
    while g < len(gold) and s < len(system):
        if gold[g].is_part or system[s].is_part:
            ours, theirs = _stretch(gold, system, g, s)
            forms = [gold[at].form for at in ours], [system[at].form for at in theirs]
            for i, j in _common_subsequence(*forms):
                partners[ours[i]] = theirs[j]
            g, s = ours.stop, theirs.stop
        elif gold[g][:2] == system[s][:2]:
            partners[g] = s
            g, s = g + 1, s + 1
        elif gold[g].start <= system[s].start:
            g += 1
        else:
            s += 1
    return partners


def _stretch(gold: Sequence[Word], system: Sequence[Word], g: int, s: int) -> tuple[range, range]:
    """The words of each side up to where no multiword token is left open."""
    end = gold[g].end if gold[g].is_part else system[s].end
    if gold[g].is_part:
        s += not system[s].is_part and system[s].start < gold[g].start
    else:
        g += gold[g].start < system[s].start
    first_g, first_s = g, s
    while _is_within(gold, g, end) or _is_within(system, s, end):
        if g < len(gold) and (s == len(system) or gold[g].start <= system[s].start):
            word, g = gold[g], g + 1
        else:
            word, s = system[s], s + 1
        if word.is_part:
            end = max(end, word.end)
    return range(first_g, g), range(first_s, s)


def _is_within(words: Sequence[Word], index: int, end: int) -> bool:
    if index == len(words):
        return False
    return words[index].start < end if words[index].is_part else words[index].end <= end


def _common_subsequence(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of a longest common subsequence. Where either word could be left out, the gold's is."""
    if ours == theirs:
        yield from ((index, index) for index in range(len(ours)))
        return
    if len(ours) * len(theirs) > MAX_STRETCH_CELLS:
        raise InputError(
            f'From "{ours[0][:20]}" on, multiword tokens overlap without a break for {len(ours):,} words of the '
            f"gold and {len(theirs):,} of the system, which is past the limit for aligning them."
        )
    longest = [[0] * (len(theirs) + 1) for _ in range(len(ours) + 1)]
    for i in reversed(range(len(ours))):
        row, below = longest[i], longest[i + 1]
        for j in reversed(range(len(theirs))):
            row[j] = below[j + 1] + 1 if ours[i] == theirs[j] else max(below[j], row[j + 1])
    i = j = 0
    while i < len(ours) and j < len(theirs):
        if ours[i] == theirs[j]:
            yield i, j
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1
