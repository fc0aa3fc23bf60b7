import random
import re
from itertools import pairwise

import pytest

from evallake.providers.gliner.chunks import Chunk, Limits, OversizedWordError, cut, with_cjk_characters
from evallake.providers.gliner.merging import Found, Mention, Relation, merge_mentions, merge_relations


def split(text):
    return ((match[0], *match.span()) for match in re.finditer(r"\w+|\S", text))


def cut_by_letters(text, limits):
    words = list(split(text))
    return cut(text, words, [len(word) for word, _, _ in words], limits)


@pytest.mark.parametrize("seed", range(40))
def test_chunks_fit_both_limits_and_leave_out_no_word(seed):
    dice = random.Random(seed)
    limits = Limits(dice.randint(12, 60), dice.randint(1, 20), dice.randint(1, 70))
    text = " " + " ".join("x" * dice.choice([1, 1, 2, 5, 12]) for _ in range(dice.randint(1, 300))) + "\n"
    chunks = cut_by_letters(text, limits)
    for chunk in chunks:
        assert text[chunk.start :].startswith(chunk.text)
        assert chunk.tokens == chunk.text.count("x") <= limits.tokens
        assert len(chunk.text.split()) <= limits.words
    read = {
        (chunk.start + start, chunk.start + end) for chunk in chunks for _, start, end in split(chunk.text)
    }
    assert read == {(start, end) for _, start, end in split(text)}
    assert all(a.start + len(a.text) < b.start + len(b.text) for a, b in pairwise(chunks))


def test_neighbours_share_the_overlap():
    chunks = cut_by_letters("a b c d e f g h i j", Limits(tokens=6, words=99, overlap_tokens=2))
    assert [chunk.text for chunk in chunks] == ["a b c d e f", "e f g h i j"]


def test_a_word_that_fits_no_chunk_is_refused():
    with pytest.raises(OversizedWordError, match="character 2 has 7 tokens"):
        cut_by_letters("a abcdefg", Limits(6, 99, 2))


def test_only_han_and_kana_are_split_further():
    words = [word for word, _, _ in with_cjk_characters(split)("Müller在北京的2020年 서울 القاهرة")]
    assert words == ["Müller", "在", "北", "京", "的", "2020", "年", "서울", "القاهرة"]


# They share characters 60 to 100.
CHUNKS = [Chunk("x" * 100, 0, 0, False), Chunk("x" * 100, 60, 0, True)]


@pytest.mark.parametrize(
    ("left", "right", "extracted", "masked"),
    [
        ([(70, 80)], [(70, 80)], [(70, 80)], [(70, 80)]),
        ([(95, 100)], [(95, 110)], [(95, 110)], [(95, 110)]),
        ([(50, 65)], [(60, 65)], [(50, 65)], [(50, 65)]),
        ([(40, 100)], [(60, 120)], [(40, 120)], [(40, 120)]),
        ([(85, 92)], [(88, 94)], [(88, 94)], [(85, 94)]),
        ([(70, 75)], [(75, 80)], [(70, 75), (75, 80)], [(70, 75), (75, 80)]),
        ([], [(150, 161), (160, 161)], [(150, 160)], [(150, 160)]),
    ],
    ids=[
        "same",
        "cut end",
        "cut start",
        "longer than the overlap",
        "disputed",
        "adjacent",
        "added full stop",
    ],
)
def test_spans_are_merged_at_a_seam(left, right, extracted, masked):
    found = [
        Found([Mention(start - chunk.start, end - chunk.start, "a", 0.9) for start, end in spans])
        for chunk, spans in zip(CHUNKS, (left, right), strict=True)
    ]
    for widen, expected in ((False, extracted), (True, masked)):
        assert [mention[:2] for mention in merge_mentions(CHUNKS, found, widen=widen)] == expected


def test_a_span_keeps_its_most_confident_label():
    found = Found([Mention(0, 5, "a", 0.6), Mention(0, 5, "b", 0.9), Mention(0, 5, "c", 0.7)])
    assert merge_mentions(CHUNKS[:1], [found], widen=False) == [Mention(0, 5, "b", 0.9)]


def test_a_relation_at_a_seam_is_kept_once_and_whole():
    left = Found([], [Relation((70, 75), "r", (95, 100)), Relation((70, 75), "s", (80, 85))])
    right = Found([], [Relation((10, 15), "r", (35, 50)), Relation((10, 15), "s", (20, 25))])
    expected = [((70, 75), "r", (95, 110)), ((70, 75), "s", (80, 85))]
    assert merge_relations(CHUNKS, [left, right]) == expected
