"""The words, tokens and sentences of CoNLL-U as segments, counted from the start of each gold sentence."""

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.readers.arrays import (
    concatenated,
    count_below,
    filter_items,
    grouped,
    items,
    like,
    spread,
)
from evallake.ingest.readers.tokens.alignment import Window, Words, find_partners, inverted, sentence_bounds
from evallake.ingest.readers.tokens.conllu import SPELLING, WIDTHS
from evallake.ingest.readers.tokens.offsets import segmentation, segments


def treebank_segmentation(sentences: pa.Table) -> pa.Array:
    """Return the gold's words and sentences. Its tokens aren't stored: they are its words' distinct offsets."""
    words, bounds = Words.of(sentences), sentence_bounds(sentences)
    found = _by_sentence(bounds, words.starts, words.ends, words.part_numbers)
    return segmentation(found, sentences=_by_sentence(bounds, bounds[:-1], bounds[1:]))


def token_segments(sentences: pa.Table) -> pa.Array:
    words = Words.of(sentences)
    found = _by_sentence(sentence_bounds(sentences), words.starts, words.ends)
    return filter_items(found, pc.greater(items(sentences[WIDTHS]), 0))


def aligned_segmentation(window: Window) -> pa.Array:
    """A system's own segments, each in the gold sentence where it starts."""
    bounds, system_bounds = sentence_bounds(window.gold), sentence_bounds(window.system)
    system, is_token = window.system_words, pc.greater(items(window.system[WIDTHS]), 0)
    starts, ends, parts = _identities(window.gold_words, system, window.gold_partners)
    order = pc.sort_indices(starts)
    words = _by_sentence(bounds, starts.take(order), ends.take(order), parts.take(order))
    tokens = _by_sentence(bounds, system.starts.filter(is_token), system.ends.filter(is_token))
    sentences = _by_sentence(bounds, system_bounds[:-1], system_bounds[1:])
    # Without multiword tokens the two are equal, and can share their memory.
    return segmentation(words, words if tokens.equals(words) else tokens, sentences)


def matched_segmentation(sentences: pa.Table, predicted: pa.Array) -> pa.Array:
    """Segments predicted for the gold's own sentences, taken as both tokens and words."""
    gold = Words.of(sentences)
    if not gold.is_part.true_count:
        return segmentation(predicted, predicted)
    bounds, found = sentence_bounds(sentences), items(predicted)
    origins = spread(predicted, bounds)
    starts, ends = (pc.add(found.field(name), origins) for name in ("start", "end"))
    order = pc.sort_indices(starts)
    system = Words(
        starts.take(order), ends.take(order), pa.repeat(False, len(order)), pa.array([], pa.string())
    )
    partners = find_partners(gold, system, concatenated(sentences[SPELLING]))
    partners = inverted(partners, len(order))
    starts, ends, parts = _identities(gold, system, partners)
    words = segments(pc.subtract(starts, origins), pc.subtract(ends, origins), parts)
    return segmentation(like(predicted, words), predicted)


def _identities(gold: Words, system: Words, partners: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Return each system word's segment: its gold partner's, or its own with a part number that no gold word has."""
    own = (system.starts, system.ends, pc.negate(system.part_numbers))
    theirs = (gold.starts, gold.ends, gold.part_numbers)
    starts, ends, parts = (pc.coalesce(a.take(partners), b) for a, b in zip(theirs, own, strict=True))
    return starts, ends, parts


def _by_sentence(
    bounds: pa.Array, starts: pa.Array, ends: pa.Array, parts: pa.Array | None = None
) -> pa.Array:
    offsets = count_below(starts, bounds)
    origins = spread(grouped(offsets, starts), bounds)
    return grouped(offsets, segments(pc.subtract(starts, origins), pc.subtract(ends, origins), parts))
