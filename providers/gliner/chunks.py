"""Cuts a text between words into overlapping chunks that a model reads whole."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

# A word as the library gives it to the tokenizer, with its offsets.
Word = tuple[str, int, int]
Splitter = Callable[..., Iterator[Word]]

# One Han or kana character, or a run of anything else.
_CJK = "\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_RUNS = re.compile(f"[{_CJK}]|[^{_CJK}]+")


class OversizedWordError(ValueError):
    """A single word has more tokens than a chunk holds."""


@dataclass(frozen=True)
class Limits:
    tokens: int
    words: int
    overlap_tokens: int


class Chunk(NamedTuple):
    text: str
    start: int
    tokens: int
    is_last: bool

    def margin(self, start: int, end: int) -> float:
        """How far a span of the whole text is from the nearest cut. Negative if it reaches past one."""
        before = start - self.start if self.start else math.inf
        return min(before, math.inf if self.is_last else self.start + len(self.text) - end)


def with_cjk_characters(split: Splitter) -> Splitter:
    """Wrap a word splitter so that each CJK character is a word.

    Spans are made of words, and the libraries take a whole Chinese clause for one.
    """

    def split_further(text: str, *args: Any, **options: Any) -> Iterator[Word]:
        for run in _RUNS.finditer(text):
            for word, start, end in split(run[0], *args, **options):
                yield word, run.start() + start, run.start() + end

    return split_further


def cut(text: str, words: Sequence[Word], counts: Sequence[int], limits: Limits) -> list[Chunk]:
    """Cut a text into overlapping chunks. `counts` has each word's number of tokens. No words give no chunk."""
    if 0 in counts:
        text = _blanked(text, [word for word, count in zip(words, counts, strict=True) if not count])
        words = [word for word, count in zip(words, counts, strict=True) if count]
    totals = [0, *accumulate(filter(None, counts))]
    chunks, first, stop = [], 0, 0
    while stop < len(words):
        if (needed := totals[stop + 1] - totals[stop]) > limits.tokens:
            raise OversizedWordError(
                f"The word at character {words[stop][1]:,} has {needed:,} tokens, and a chunk holds "
                f"{limits.tokens:,}. The text was refused, because the model would have read only part of it."
            )
        # The overlap gives way to a long word, so that each chunk gets further than the last.
        first = max(first, bisect_left(totals, totals[stop + 1] - limits.tokens))
        stop = min(bisect_right(totals, totals[first] + limits.tokens) - 1, first + limits.words)
        is_last = stop == len(words)
        start, end = words[first][1] if first else 0, len(text) if is_last else words[stop - 1][2]
        chunks.append(Chunk(text[start:end], start, totals[stop] - totals[first], is_last))
        first = max(bisect_left(totals, totals[stop] - limits.overlap_tokens), (first + stop + 1) // 2)
    return chunks


def _blanked(text: str, words: Sequence[Word]) -> str:
    """Blank out the words that have no token, such as a zero-width space.

    The model would give such a word its neighbour's position.
    """
    characters = list(text)
    for _, start, end in words:
        characters[start:end] = " " * (end - start)
    return "".join(characters)
