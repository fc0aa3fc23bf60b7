"""Observations for math tests: whether any equation of the output is like the test's, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from rapidfuzz import fuzz

from evallake.ingest.readers.parse.unit_tests import Test
from evallake.warehouse.observations.parse.equation_cache import cached_renderer
from evallake.warehouse.observations.parse.glyphs import Rendering, glyphs_fit
from evallake.warehouse.observations.parse.page import Observation, enclosed

_BRACKETS = ((r"\\\(", r"\\\)"), (r"\\\[", r"\\\]"))
_DOLLARS = ((r"\$\$", r"\$\$"), (r"\$", r"\$"))
# The likeliest equation usually settles a test, which spares rendering the rest of its page.
_ROUNDS = (slice(0, 1), slice(1, None))


@dataclass
class _Search:
    reference: str
    equations: Sequence[str]
    match: str | None = None
    hit_limit: bool = False


def observe_math(attempts: Sequence[tuple[Test, str]], seconds: float) -> list[Observation]:
    """One observation for each test and output. Each render and each comparison may take `seconds`."""
    find = cache(find_equations)
    searches = [_start(test["math"], find(text, test["ignore_dollar_delimited"])) for test, text in attempts]
    with cached_renderer(seconds) as render:
        for part in _ROUNDS:
            unsettled = [search for search in searches if not search.match and search.equations[part]]
            renderings = render(
                {text for each in unsettled for text in (each.reference, *each.equations[part])}
            )
            for search in unsettled:
                _compare(search, search.equations[part], renderings, seconds)
    return [
        {"candidates": len(search.equations), "equation_match": search.match, "hit_limit": search.hit_limit}
        for search in searches
    ]


def find_equations(text: str, ignore_dollars: bool) -> list[str]:
    """The distinct equations. Each kind of delimiter is cut from the text before the next is sought."""
    equations = []
    for opening, closing in _BRACKETS if ignore_dollars else _BRACKETS + _DOLLARS:
        kept, start = [], 0
        for found in enclosed(text, opening, closing, content=".+?"):
            equations.append(found[1].strip())
            kept.append(text[start : found.start()])
            start = found.end()
        text = "".join(kept) + text[start:]
    return list(dict.fromkeys(equations))


def _start(reference: str, equations: list[str]) -> _Search:
    if reference in equations:
        return _Search(reference, equations, match="source")
    return _Search(reference, sorted(equations, key=lambda equation: -fuzz.ratio(equation, reference)))


def _compare(
    search: _Search, equations: Sequence[str], renderings: Mapping[str, Rendering], seconds: float
) -> None:
    """Compare the reference with the page's equations. One that ran out of time has no rendering."""
    reference = renderings.get(search.reference)
    for equation in equations:
        rendering = renderings.get(equation)
        if reference is None or rendering is None:
            search.hit_limit = True
        elif reference.mathml and reference.mathml in rendering.mathml:
            search.match = "mathml"
        else:
            try:
                search.match = "glyphs" if glyphs_fit(reference, rendering, seconds) else None
            except TimeoutError:
                search.hit_limit = True
        if search.match:
            return
