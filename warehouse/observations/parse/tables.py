"""Observations for table tests: how like the expected texts a cell and those around it are."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rapidfuzz import fuzz

from evallake.ingest.readers.parse.normalising import normalise
from evallake.ingest.readers.parse.unit_tests import RELATIONS, Test
from evallake.warehouse.observations.parse.page import Likeness, Observation, Page
from evallake.warehouse.observations.parse.table_markup import Grid

# No threshold is lower, so cells less alike than this would only make the observation longer.
_WORTH_REPORTING = 0.5
_HEADING_DIRECTIONS = {"top_heading": "up", "left_heading": "left"}


def observe_table(test: Test, page: Page) -> Observation:
    grids = [grid for grid in page.tables.grids if not (grid.is_markdown and test["ignore_markdown_tables"])]
    related = {key: text for key in RELATIONS if (text := normalise(test[key] or ""))}
    places = (place for grid in grids for place in _places(grid, normalise(test["cell"]), related))
    return {
        "candidates": len(grids),
        "places": [list(place) for place in dict.fromkeys(places)],
        "hit_limit": page.tables.slots_left < 0,
    }


def _places(grid: Grid, expected: str, related: dict[str, str]) -> Iterator[tuple[Likeness, ...]]:
    own = _similarities(grid, expected)
    near = [number for number, similarity in enumerate(own) if similarity >= _WORTH_REPORTING]
    around = {key: _best_related(grid, key, text) for key, text in related.items() if near}
    for number in near:
        others = (Likeness(key, around[key][number], len(text)) for key, text in related.items())
        yield Likeness("cell", own[number], len(expected)), *others


def _similarities(grid: Grid, expected: str) -> list[float]:
    return [fuzz.ratio(expected, cell.text) / 100.0 for cell in grid.cells]


def _best(similarities: Iterable[float | None]) -> float | None:
    return max((similarity for similarity in similarities if similarity is not None), default=None)


def _best_related(grid: Grid, key: str, expected: str) -> list[float | None]:
    """For each cell, the greatest similarity among the cells that stand in the relation `key` to it."""
    own = _similarities(grid, expected)
    links = _neighbours(grid, _HEADING_DIRECTIONS.get(key, key))
    if key not in _HEADING_DIRECTIONS:
        return [_best(own[other] for other in others) for others in links]
    # A link leads to a cell that starts earlier, so one pass in that order covers every walk.
    starts = [(cell.rows if key == "top_heading" else cell.columns).start for cell in grid.cells]
    headings: list[float | None] = [None] * len(own)
    ends: list[float | None] = [None] * len(own)
    for number in sorted(range(len(own)), key=starts.__getitem__):
        others = links[number]
        nearest_headings = [own[other] for other in others if grid.cells[other].is_heading]
        headings[number] = _best([*nearest_headings, *(headings[other] for other in others)])
        ends[number] = _best(ends[other] if links[other] else own[other] for other in others)
    return [end if heading is None else heading for heading, end in zip(headings, ends, strict=True)]


def _neighbours(grid: Grid, direction: str) -> list[set[int]]:
    """For each cell, the first other cell that way, in each column (or row) that it covers."""
    is_vertical, is_backwards = direction in ("up", "down"), direction in ("up", "left")
    lanes: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for (row, column), number in sorted(grid.slots.items()):
        lanes[column if is_vertical else row].append((row if is_vertical else column, number))
    links = []
    for cell in grid.cells:
        along, across = (cell.rows, cell.columns) if is_vertical else (cell.columns, cell.rows)
        edge = (along.start if is_backwards else along.stop,)
        found = ((lanes[lane], bisect_left(lanes[lane], edge) - is_backwards) for lane in across)
        links.append({slots[at][1] for slots, at in found if 0 <= at < len(slots)})
    return links
