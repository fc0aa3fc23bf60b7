"""Aligns a system's words with the gold's, when they split the same text differently.

The rules are those of the CoNLL 2018 shared task. Ordinary words pair when they cover the same characters. Around
multiword tokens, words pair by the longest common subsequence of their lower-cased forms.
"""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.query import connect
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.arrays import (
    concatenated,
    count_below,
    grouped,
    items,
    lengths,
    running_total,
    shifted,
    whole,
)
from evallake.ingest.readers.tokens.conllu import IS_PART, LINE, PARTS, SPELLING, WIDTHS
from evallake.ingest.readers.tokens.multiwords import Word, walk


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

    @cached_property
    def openers(self) -> pa.Array:
        """For each word, the index of its token's first word."""
        is_later = pc.and_(self.is_part, pc.equal(self.starts, shifted(self.starts, -1)))
        return pc.fill_null_forward(pc.if_else(is_later, None, pa.arange(0, len(self.starts))))

    @cached_property
    def part_numbers(self) -> pa.Array:
        """Each word's number within its multiword token, from 1. It is 0 for any other word."""
        return pc.if_else(self.is_part, pc.subtract(pa.arange(1, len(self.starts) + 1), self.openers), 0)

    def multiword_tokens(self) -> tuple[pa.Array, pa.Array]:
        """The index of each one's first word, and a text that holds its offsets and its words."""
        is_first = pc.equal(self.part_numbers, 1)
        firsts = pc.indices_nonzero(is_first).cast(pa.int64())
        offsets = pc.indices_nonzero(pa.concat_arrays([is_first.filter(self.is_part), pa.array([True])]))
        ends = (side.take(firsts).cast(pa.string()) for side in (self.starts, self.ends))
        return firsts, pc.binary_join_element_wise(
            *ends, pc.binary_join(grouped(offsets, self.parts), "\t"), "\t"
        )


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
        return inverted(self.partners, len(self.system_words.starts))

    def arrangement(self) -> pa.Array:
        """For each gold sentence, indices of the system's words.

        First comes the partner of each gold word, or null. Then come the words that start in the sentence
        and have no partner.
        """
        unpaired = pc.indices_nonzero(self.gold_partners.is_null()).cast(pa.int64())
        unpaired_lists = grouped(
            count_below(self.system_words.starts.take(unpaired), sentence_bounds(self.gold)), unpaired
        )
        owners = [whole(pc.list_parent_indices(lists)) for lists in (self.gold[WIDTHS], unpaired_lists)]
        indices = pa.concat_arrays([self.partners, unpaired]).take(pc.sort_indices(pa.concat_arrays(owners)))
        return grouped(running_total(pc.add(lengths(self.gold[WIDTHS]), lengths(unpaired_lists))), indices)

    def system_words_as_json(self, fields: Sequence[str]) -> pa.ChunkedArray:
        """For each gold sentence, JSON of the system's words that start in it, as its file has them."""
        offsets = count_below(self.system_words.starts, sentence_bounds(self.gold))
        words = pa.table({field: grouped(offsets, items(self.system[field])) for field in fields})
        with connect() as database:
            database.register("words", words)
            return database.sql("select to_json({'output': words})::varchar from words").to_arrow_table()[0]


def sentence_bounds(sentences: pa.Table) -> pa.Array:
    return running_total(whole(pc.utf8_length(sentences[SPELLING])))


def windows(gold: Sheet, name: str, blocks: Iterable[pa.Table]) -> Iterator[Window]:
    """Cut the gold and the system's blocks into windows that can be aligned separately, which keeps memory flat."""
    bounds, start = sentence_bounds(gold.table), 0
    pending: list[pa.Table] = []

    def checked(window: Window) -> Window:
        if problem := _find_difference(window, gold.name, name):
            raise InputError(
                f"The two files don't hold the same text: {problem}. "
                "Sentences and tokens may differ, but the characters must not."
            )
        return window

    for block in blocks:
        system = pa.concat_tables([*pending, block])
        reach = bounds[start].as_py() + sentence_bounds(system)[-1].as_py()
        end = bisect_right(bounds, reach, key=lambda bound: bound.as_py()) - 1
        rows, system_rows = _last_cut(gold.table.slice(start, end - start), system)
        if rows:
            yield checked(Window(gold.table.slice(start, rows), system.slice(0, system_rows)))
        start, pending = start + rows, [system.slice(system_rows)]
    if start < len(gold) or len(pending[0]):
        yield checked(Window(gold.table.slice(start), pending[0]))


def _last_cut(gold: pa.Table, system: pa.Table) -> tuple[int, int]:
    """Return how many rows of each side end at the same ordinary word, past which no multiword token reaches."""
    matches = pc.index_in(_ending_keys(gold), value_set=_ending_keys(system), skip_nulls=True)
    rows = pc.indices_nonzero(matches.is_valid())
    return (rows[-1].as_py() + 1, matches[rows[-1].as_py()].as_py() + 1) if len(rows) else (0, 0)


def _ending_keys(sentences: pa.Table) -> pa.Array:
    last_words = pc.subtract(running_total(lengths(sentences[WIDTHS]))[1:], 1)
    keys = pc.add(
        pc.shift_left(sentence_bounds(sentences)[1:], 31), items(sentences[WIDTHS]).take(last_words)
    )
    return pc.if_else(items(sentences[IS_PART]).take(last_words), None, keys)


def _find_difference(window: Window, *names: str) -> str | None:
    tables = window.gold, window.system
    texts = [concatenated(table[SPELLING]) for table in tables]
    if texts[0] == texts[1]:
        return None
    offset, found = len(os.path.commonprefix(texts)), []  # noqa: RUF071 - these are texts, not paths
    for name, table, text in zip(names, tables, texts, strict=True):
        if offset == len(text):
            found.append(f"{name} ends")
            continue
        row = count_below(sentence_bounds(table)[1:], pa.array([offset + 1]))[0].as_py()
        found.append(
            f'{name} goes on with "{text[offset : offset + 20]}" in the sentence at line {table[LINE][row]}'
        )
    return ", but ".join(found)


def find_partners(gold: Words, system: Words, text: str) -> pa.Array:
    """For each of the gold's words, the index of the system's, or null."""
    partners = pc.index_in(gold.span_keys(), value_set=system.span_keys(), skip_nulls=True).cast(pa.int64())
    if not gold.is_part.true_count and not system.is_part.true_count:
        return partners
    partners = pc.coalesce(partners, _partners_of_equal_tokens(gold, system))
    # Equal tokens end any stretch, so only the first of each run of them needs to be looked at again.
    gold_walked = _needs_walk(gold, partners)
    system_walked = _needs_walk(system, inverted(partners, len(system.starts)))
    walked = walk(_listed(gold, gold_walked, text), _listed(system, system_walked, text))
    found = pc.indices_nonzero(system_walked).cast(pa.int64()).take(pa.array(walked, pa.int64()))
    return pc.replace_with_mask(partners, gold_walked, found)


def inverted(partners: pa.Array, count: int) -> pa.Array:
    """For each of the system's `count` words, the index of the gold's."""
    return pc.inverse_permutation(partners, max_index=count - 1) if count else partners[:0]


def _partners_of_equal_tokens(gold: Words, system: Words) -> pa.Array:
    """Pair the words of the multiword tokens that both sides have split alike."""
    (firsts, tokens), (system_firsts, system_tokens) = gold.multiword_tokens(), system.multiword_tokens()
    partners = system_firsts.take(pc.index_in(tokens, value_set=system_tokens))
    return pc.add(
        partners.take(pc.index_in(gold.openers, value_set=firsts)), pc.subtract(gold.part_numbers, 1)
    )


def _needs_walk(words: Words, partners: pa.Array) -> pa.Array:
    is_paired = partners.is_valid()
    return pc.invert(pc.and_(is_paired, shifted(is_paired, True))).take(words.openers)


def _listed(words: Words, is_kept: pa.Array, text: str) -> list[Word]:
    parts = iter(words.parts.filter(is_kept.filter(words.is_part)).to_pylist())
    columns = (column.filter(is_kept).to_pylist() for column in (words.starts, words.ends, words.is_part))
    return [
        Word(start, end, is_part, (next(parts) if is_part else text[start:end]).lower())
        for start, end, is_part in zip(*columns, strict=True)
    ]
