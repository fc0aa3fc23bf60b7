"""The quick observers against the plain statements of the rules that they implement."""

import random
import re
from itertools import permutations

import pytest

from evallake.ingest.readers.parse.unit_tests import RELATIONS
from evallake.warehouse.observations.parse.equations import find_equations
from evallake.warehouse.observations.parse.glyphs import Rendering, glyphs_fit
from evallake.warehouse.observations.parse.page import Page
from evallake.warehouse.observations.parse.tables import observe_table


def random_rendering(dice, size):
    def side(glyph):
        other = dice.randrange(size)
        return other if other != glyph and dice.random() < 0.2 else -1

    glyphs = "".join(dice.choices("aab", k=size))
    return Rendering("", glyphs, [[side(glyph) for _ in range(4)] for glyph in range(size)])


def fits_by_trying_every_map(reference, other):
    def holds(images, glyph, side, neighbour):
        found = other.neighbours[images[glyph]][side]
        if neighbour < glyph:
            return found == images[neighbour]
        return found >= 0 and other.glyphs[found] == reference.glyphs[neighbour]

    links = [(g, s, n) for g, sides in enumerate(reference.neighbours) for s, n in enumerate(sides) if n >= 0]
    return any(
        "".join(other.glyphs[at] for at in images) == reference.glyphs
        and all(holds(images, *x) for x in links)
        for images in permutations(range(len(other.glyphs)), len(reference.glyphs))
    )


def test_the_glyph_search_finds_a_map_exactly_when_there_is_one():
    dice = random.Random(1)
    pairs = [(random_rendering(dice, dice.randint(0, 4)), random_rendering(dice, 7)) for _ in range(1500)]
    expected = [fits_by_trying_every_map(*pair) for pair in pairs]
    assert [glyphs_fit(*pair, seconds=10) for pair in pairs] == expected
    assert 300 < sum(expected) < 1200


def test_the_glyph_search_gives_up_at_its_limit():
    row = Rendering("", "a" * 300, [[-1, -1, at - 1, -1] for at in range(300)])
    assert glyphs_fit(row, row, seconds=60)
    with pytest.raises(TimeoutError):
        glyphs_fit(row, row, seconds=-1)


def test_equations_are_those_of_the_plain_patterns():
    dice = random.Random(2)
    for _ in range(3000):
        text = rest = "".join(dice.choices(["$", "$", r"\(", r"\)", r"\[", r"\]", "a", "b\n", "\\"], k=14))
        expected = []
        for pattern in (r"\\\((.+?)\\\)", r"\\\[(.+?)\\\]", r"\$\$(.+?)\$\$", r"\$(.+?)\$"):
            expected += map(str.strip, re.findall(pattern, rest, re.DOTALL))
            rest = re.sub(pattern, "", rest, flags=re.DOTALL)
        assert find_equations(text, ignore_dollars=False) == list(dict.fromkeys(expected))


def test_a_loop_of_unclosed_tags_is_given_up_and_earlier_tables_are_kept():
    tables = Page(html("<td>a</td>") + "<table>" + "<tr><td>b" * 3000).tables
    assert tables.slots_left < 0 and [len(grid.cells) for grid in tables.grids] == [1]


def related(markup, cell, key):
    """The one-letter cells that stand in the relation `key` to `cell`."""
    blank = dict.fromkeys(RELATIONS) | {"cell": cell, "ignore_markdown_tables": False}
    seen = {letter: observe_table(blank | {key: letter}, Page(markup))["places"] for letter in "abcdefgh"}
    return "".join(letter for letter, places in seen.items() if any(p[1].similarity == 1 for p in places))


def html(*rows):
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


TAKEN_OVER = html("<td>a</td><td rowspan=3>b</td>", "<td colspan=2>c</td>", "<td>d</td><td>e</td>")
STACKED = html("<th colspan=2>a</th>", "<th>b</th><td>c</td>", "<td colspan=2>d</td>")


@pytest.mark.parametrize(
    ("markup", "cell", "key", "expected"),
    [
        (TAKEN_OVER, "c", "up", "ab"),
        (TAKEN_OVER, "e", "up", "c"),
        (TAKEN_OVER, "e", "top_heading", "ab"),
        (TAKEN_OVER, "a", "top_heading", ""),
        (STACKED, "d", "top_heading", "ab"),
        (STACKED, "a", "down", "bc"),
        (html("<td rowspan=2>a</td><td>b</td><td rowspan=9>c</td>"), "a", "right", "bc"),
        (html("<td colspan=x>a</td><td rowspan=-2>b</td>", "<td>c</td><td>d</td>"), "d", "up", "b"),
        ("a | b\r\n\t--|--\t\r\nc | d\r", "d", "up", "b"),
    ],
)
def test_cell_relations(markup, cell, key, expected):
    assert related(markup, cell, key) == expected
