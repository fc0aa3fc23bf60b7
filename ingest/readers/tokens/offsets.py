"""Segments of a text, from its words or from "begin:end" offsets into it."""

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.arrays import (
    concatenated,
    filter_items,
    items,
    lengths,
    like,
    running_total,
    shifted,
    spread,
    whole,
)
from evallake.ingest.readers.tokens.sentences import check_items

# `part` tells apart the words of a multiword token, which all have its offsets. Elsewhere it is 0.
SEGMENT = pa.struct([("start", pa.int32()), ("end", pa.int32()), ("part", pa.int32())])
SEGMENTS = pa.list_(SEGMENT)
SEGMENTATION = pa.struct([("words", SEGMENTS), ("tokens", SEGMENTS), ("sentences", SEGMENTS)])

_SPACES = [point for point in range(0x3001) if chr(point).isspace()]
_SPACE = "[" + "".join(rf"\x{{{point:x}}}" for point in _SPACES) + "]"
_OFFSETS = r"^\s*(?P<begin>\d{1,9})\s*:\s*(?P<end>\d{1,9})\s*$"
_SAMPLE_ROWS = 1000


def segments(starts: pa.Array, ends: pa.Array, parts: pa.Array | None = None) -> pa.Array:
    fields = [starts, ends, pa.repeat(0, len(starts)) if parts is None else parts]
    return pa.StructArray.from_arrays([values.cast(pa.int32()) for values in fields], fields=list(SEGMENT))


def segmentation(
    words: pa.Array, tokens: pa.Array | None = None, sentences: pa.Array | None = None
) -> pa.Array:
    units = [pa.nulls(len(words), SEGMENTS) if unit is None else unit for unit in (words, tokens, sentences)]
    return pa.StructArray.from_arrays(units, fields=list(SEGMENTATION), mask=words.is_null())


def without_spaces(texts: Column) -> Column:
    texts = pc.replace_substring(texts, " ", "")
    has_others = pc.any(pc.match_substring_regex(texts, _SPACE)).as_py()
    return pc.replace_substring_regex(texts, _SPACE, "") if has_others else texts


def are_offsets(lists: Column, texts: Column | None) -> bool:
    """Whether most items look like "begin:end", and aren't just words that do, as the time 10:30 does."""
    lists = whole(lists[:_SAMPLE_ROWS])
    if texts is not None:
        spelled = pc.equal(without_spaces(pc.binary_join(lists, "")), without_spaces(texts[:_SAMPLE_ROWS]))
        lists = lists.filter(pc.invert(spelled.fill_null(False)))
    matches = pc.match_substring_regex(items(lists), r"^\s*-?\d+\s*:\s*-?\d+\s*$")
    return matches.true_count > 0 and matches.true_count * 2 >= len(matches)


def from_words(sheet: Sheet, lists: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The segments, and what they spell. A word that is only spaces is no segment."""
    words = items(lists)
    check_items(sheet, lists, words.is_null(), lambda word: "the word is null. Drop it or fill it in.")
    spelling = pc.binary_join(lists, "")
    if not (squeezed := without_spaces(spelling)).equals(spelling):
        words = without_spaces(words)
    widths = pc.utf8_length(words)
    bounds = running_total(widths)
    origins = spread(lists, bounds.take(running_total(lengths(lists))))
    return _filled(lists, pc.subtract(bounds[:-1], origins), pc.subtract(bounds[1:], origins)), squeezed


def from_offsets(sheet: Sheet, lists: pa.Array, texts: pa.Array | None) -> pa.Array:
    # Few pairs are distinct, so each is taken apart once.
    encoded = items(lists).dictionary_encode()
    pairs = pc.extract_regex(encoded.dictionary, _OFFSETS)
    starts, lasts = (pc.struct_field(pairs, at).cast(pa.int64()).take(encoded.indices) for at in (0, 1))
    check_items(
        sheet,
        lists,
        pc.less(lasts, starts).fill_null(True),
        lambda pair: f'"{pair}" isn\'t "begin:end" with both ends inclusive, as "0:1" is for two characters.',
    )
    _check_inclusive(sheet, lists, starts, lasts)
    ends = pc.add(lasts, 1)
    if texts is None or texts.null_count == len(texts):
        return _filled(lists, starts, ends)
    sizes = pc.utf8_length(texts).fill_null(0)
    check_items(
        sheet,
        lists,
        pc.greater(ends, spread(lists, sizes)),
        lambda pair: (
            f'"{pair}" ends past the text. Offsets count code points from 0, and both ends are inclusive.'
        ),
    )
    if not pc.any(pc.match_substring_regex(texts, _SPACE)).as_py():
        return _filled(lists, starts, ends)
    before, origins = _non_spaces_before(texts), spread(lists, running_total(sizes))
    starts, ends = (
        pc.subtract(before.take(pc.add(at, origins)), before.take(origins)) for at in (starts, ends)
    )
    return _filled(lists, starts, ends)


def _check_inclusive(sheet: Sheet, lists: pa.Array, starts: pa.Array, lasts: pa.Array) -> None:
    """Refuse offsets whose ends were meant to be exclusive: every segment starts at the end of the one before."""
    rows = pc.list_parent_indices(lists)
    has_neighbour = pc.and_(pc.equal(rows, shifted(rows, -1)), pc.not_equal(starts, shifted(starts, -1)))
    overlaps = pc.and_(has_neighbour, pc.equal(starts, shifted(lasts, -1)))
    if overlaps.true_count == has_neighbour.true_count and pc.all(pc.less(starts, lasts)).as_py():
        check_items(
            sheet,
            lists,
            overlaps,
            lambda pair: (
                f'"{pair}" begins where the segment before it ends, as all do. '
                "Both ends are inclusive, so subtract 1 from each end."
            ),
        )


def _non_spaces_before(texts: pa.Array) -> pa.Array:
    """For each offset into the joined texts, how many code points before it aren't spaces."""
    encoded = concatenated(texts).encode("utf-32-le")
    points = pa.Array.from_buffers(pa.uint32(), len(encoded) // 4, [None, pa.py_buffer(encoded)])
    return running_total(pc.invert(pc.is_in(points, value_set=pa.array(_SPACES, pa.uint32()))))


def _filled(lists: pa.Array, starts: pa.Array, ends: pa.Array) -> pa.Array:
    found, is_filled = like(lists, segments(starts, ends)), pc.less(starts, ends)
    return filter_items(found, is_filled) if is_filled.false_count else found
