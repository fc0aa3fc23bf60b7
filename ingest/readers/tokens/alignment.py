"""Which of a system's words is which of the gold's, when they split the same text differently.

The rules are those of the CoNLL 2018 shared task. Ordinary words pair when they cover the same characters.
Around multiword tokens, words pair by the longest common subsequence of their lower-cased forms.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.tokens.arrays import (
    concatenated,
    count_below,
    grouped,
    items,
    lengths,
    running_total,
    shifted,
    whole,
)
from evallake.ingest.readers.tokens.conllu import IS_PART, PARTS, SPELLING, WIDTHS

_WINDOW_SENTENCES = 4000
# The subsequence of one stretch takes time and memory in proportion to the product of its two word counts.
MAX_STRETCH_CELLS = 4_000_000


@dataclass(frozen=True)
class Words:
    """The words of some sentences. Offsets count from the start of the first, and a part has its token's."""

    starts: pa.Array
    ends: pa.Array
    is_part: pa.Array
    parts: pa.Array

    @classmethod
    def of(cls, sentences: pa.Table) -> "Words":
        widths = items(sentences[WIDTHS])
        ends = running_total(widths)[1:]
        starts = pc.fill_null_forward(pc.if_else(pc.equal(widths, 0), None, pc.subtract(ends, widths)))
        return cls(starts, ends, items(sentences[IS_PART]), items(sentences[PARTS]))

    def span_keys(self) -> pa.Array:
        return pc.if_else(self.is_part, None, pc.add(pc.shift_left(self.starts, 32), self.ends))


@dataclass(frozen=True)
class Window:
    """Sentences of the gold and of the system that hold the same text."""

    gold: pa.Table
    system: pa.Table

    @cached_property
    def gold_words(self) -> Words:
        return Words.of(self.gold)

    @cached_property
    def system_words(self) -> Words:
        return Words.of(self.system)

    @cached_property
    def partners(self) -> pa.Array:
        return find_partners(self.gold_words, self.system_words, concatenated(self.gold[SPELLING]))

    @cached_property
    def gold_partners(self) -> pa.Array:
        """For each of the system's words, the index of the gold's."""
        return pc.inverse_permutation(self.partners, max_index=len(self.system_words.starts) - 1)

    def arrangement(self) -> pa.Array:
        """For each gold sentence, indices of the system's words.

        First comes the partner of each gold word, or null. Then come the words that start in the sentence
        and have no partner.
        """
        strays = pc.indices_nonzero(self.gold_partners.is_null()).cast(pa.int64())
        stray_lists = grouped(
            count_below(self.system_words.starts.take(strays), sentence_bounds(self.gold)), strays
        )
        owners = [whole(pc.list_parent_indices(lists)) for lists in (self.gold[WIDTHS], stray_lists)]
        indices = pa.concat_arrays([self.partners, strays]).take(pc.sort_indices(pa.concat_arrays(owners)))
        return grouped(running_total(pc.add(lengths(self.gold[WIDTHS]), lengths(stray_lists))), indices)


def sentence_bounds(sentences: pa.Table) -> pa.Array:
    return running_total(whole(pc.utf8_length(sentences[SPELLING])))


def windows(gold: Sheet, system: Sheet) -> Iterator[Window]:
    """The two treebanks in pieces that can be aligned apart, which keeps memory flat."""
    gold_start = system_start = 0
    for gold_end, system_end in _cuts(gold.table, system.table):
        window = Window(gold.table[gold_start:gold_end], system.table[system_start:system_end])
        _check_text(window, (gold, gold_start), (system, system_start))
        yield window
        gold_start, system_start = gold_end, system_end


def _cuts(gold: pa.Table, system: pa.Table) -> Iterator[tuple[int, int]]:
    """Rows before which both files end a sentence with the same ordinary word. No stretch runs across one."""
    matches = pc.index_in(_ending_keys(gold), value_set=_ending_keys(system), skip_nulls=True)[:-1]
    matches = pc.if_else(pc.less(matches, len(system) - 1), matches, None)
    rows, start = pc.indices_nonzero(matches.is_valid()), 0
    for row, match in zip(rows.to_pylist(), matches.drop_null().to_pylist(), strict=True):
        if row - start >= _WINDOW_SENTENCES:
            yield row + 1, match + 1
            start = row
    yield len(gold), len(system)


def _ending_keys(sentences: pa.Table) -> pa.Array:
    widths, is_part = [], []
    for batch in sentences.select([WIDTHS, IS_PART]).to_batches():
        last_words = pc.subtract(running_total(lengths(batch[WIDTHS]))[1:], 1)
        widths.append(items(batch[WIDTHS]).take(last_words))
        is_part.append(items(batch[IS_PART]).take(last_words))
    keys = pc.add(pc.shift_left(sentence_bounds(sentences)[1:], 31), pa.concat_arrays(widths))
    return pc.if_else(pa.concat_arrays(is_part), None, keys)


def _check_text(window: Window, *sides: tuple[Sheet, int]) -> None:
    tables = window.gold, window.system
    texts = [concatenated(table[SPELLING]) for table in tables]
    if texts[0] == texts[1]:
        return
    offset = len(os.path.commonprefix(texts))  # noqa: RUF071 - these are texts, not paths
    found = []
    for (sheet, first_row), table, text in zip(sides, tables, texts, strict=True):
        row = min(count_below(sentence_bounds(table)[1:], pa.array([offset + 1]))[0].as_py(), len(table) - 1)
        rest = f'goes on with "{text[offset : offset + 20]}"' if offset < len(text) else "ends"
        found.append(f"{sheet.name} {rest} in the sentence at {sheet.place(first_row + row)}")
    raise InputError(
        f"The two files don't hold the same text: {found[0]}, but {found[1]}. "
        "Sentences and tokens may differ, but the characters must not."
    )


def find_partners(gold: Words, system: Words, text: str) -> pa.Array:
    """For each of the gold's words, the index of the system's, or null."""
    gold_keys, system_keys = gold.span_keys(), system.span_keys()
    if gold == system:
        return pa.arange(0, len(gold_keys))
    partners = pc.index_in(gold_keys, value_set=system_keys, skip_nulls=True).cast(pa.int64())
    if not gold.is_part.true_count and not system.is_part.true_count:
        return partners
    # Words with equal spans always pair, and end any stretch. One of each run of them is enough to do that.
    is_paired = partners.is_valid(), pc.is_in(system_keys, value_set=gold_keys, skip_nulls=True)
    is_walked = [pc.invert(pc.and_(mask, shifted(mask, True))) for mask in is_paired]
    walked = _walk(_listed(gold, is_walked[0], text), _listed(system, is_walked[1], text))
    found = pc.indices_nonzero(is_walked[1]).cast(pa.int64()).take(pa.array(walked, pa.int64()))
    return pc.replace_with_mask(partners, is_walked[0], found)


class _Word(NamedTuple):
    start: int
    end: int
    is_part: bool
    form: str


def _listed(words: Words, is_kept: pa.Array, text: str) -> list[_Word]:
    parts = iter(words.parts.to_pylist())
    columns = (column.filter(is_kept).to_pylist() for column in (words.starts, words.ends, words.is_part))
    return [
        _Word(start, end, is_part, (next(parts) if is_part else text[start:end]).lower())
        for start, end, is_part in zip(*columns, strict=True)
    ]


def _walk(gold: Sequence[_Word], system: Sequence[_Word]) -> list[int | None]:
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


def _stretch(gold: Sequence[_Word], system: Sequence[_Word], g: int, s: int) -> tuple[range, range]:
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


def _is_within(words: Sequence[_Word], index: int, end: int) -> bool:
    if index == len(words):
        return False
    return words[index].start < end if words[index].is_part else words[index].end <= end


def _common_subsequence(ours: list[str], theirs: list[str]) -> Iterator[tuple[int, int]]:
    """Pairs of indices. Where either word could be left out, it is the gold's."""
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
