"""Arranges a snapshot's sections as leaderboards, for the templates."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from evallake.warehouse.dashboard.metrics import Metric, metrics_of
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.standings import leaderboard_of
from evallake.warehouse.results.snapshot import Confusion, Figure, Section, Snapshot, Standing
from evallake.warehouse.results.wording import (
    caveats,
    headline_metric,
    setting,
    slice_name,
    system_name,
    warnings,
)
from evallake.warehouse.tasks import get_task

# The most figures of slices and confusion cells on the page. Each takes about 250 bytes.
MAX_FIGURES = 12_000
_LIMITS = (200, 100, 50, 20, 12, 6, 3)
_MATRIX_LABELS = 20
BINS = "confidence_bin"
Row = dict[str, Any]


class Filter(NamedTuple):
    """A set of examples that a figure leads to: a row of the dbt source `dashboard.filters`."""

    kind: str
    first_name: str | None
    second_name: str | None = None
    # SQL over `outcomes`, and the only run that it applies to.
    condition: str | None = None
    run_id: str | None = None


@dataclass(eq=False)
class System:
    """A run on a board."""

    section: Section
    # Its name in the page's URLs. A newer run under the same name takes it over.
    name: str
    badges: list[str]
    is_ranked: bool
    standings: Mapping[str, Standing]
    # The rest needs the lake. `run` is set only if the page has its examples.
    run: Run | None = None
    # The `slice_by` whose figures have examples.
    slicings: set[str] = field(default_factory=set)
    curves: dict[str, list[Row]] = field(default_factory=dict)
    speed: Row | None = None

    @cached_property
    def figures(self) -> dict[tuple[str, str, str], Figure]:
        return {(each.slice_by, each.slice, each.metric): each for each in self.section.metrics}

    @cached_property
    def overall(self) -> dict[str, Figure]:
        return self.section.overall

    @property
    def confusions(self) -> list[Confusion]:
        return self.section.details.confusions if self.section.details else []


@dataclass(eq=False)
class Board:
    """A suite, or the saved runs that share their gold and scoring."""

    id: str
    title: str
    is_suite: bool
    # The best on the headline first.
    systems: list[System]
    metrics: dict[str, Metric]
    # By `slice_by`, each slice's size, the largest first.
    slices: dict[str, dict[str, int]]
    # How many slices of one column are shown.
    limit: int = _LIMITS[0]
    # The runs that the systems' latest ones replaced. They are in no figure, and are there to be compared with.
    earlier: list[System] = field(default_factory=list)
    pairs: list[Row] = field(default_factory=list)
    tags: list[Row] = field(default_factory=list)
    # The filters that links lead to, in the order of their first use.
    filters: dict[Filter, None] = field(default_factory=dict)

    @property
    def section(self) -> Section:
        return next(system.section for system in self.systems if system.is_ranked)

    @cached_property
    def headline(self) -> Metric:
        return self.metrics.get(headline_metric(self.section)) or next(iter(self.metrics.values()))

    @property
    def caveats(self) -> dict[str, list[System]]:
        """Each caveat, with the systems that it is about."""
        found: dict[str, list[System]] = {}
        for system in self.systems:
            for caveat in caveats(system.section):
                found.setdefault(caveat, []).append(system)
        return found

    def ranking(self, metric: Metric) -> list[System]:
        """Its systems by their rank in `standings`. Those without one follow."""
        last = len(self.systems) + 1

        def place(system: System) -> tuple[bool, int]:
            standing = system.standings.get(metric.name)
            return not system.is_ranked, (standing.rank if standing else None) or last

        return sorted(self.systems, key=place)

    def metrics_by(self, slice_by: str) -> list[Metric]:
        """The metrics, other than counts, that are worked out for these slices."""
        names = {name for system in self.systems for by, _, name in system.figures if by == slice_by}
        found = [each for each in self.metrics.values() if each.name in names and each.kind != "count"]
        # A class's metrics go without the headline's prefix, and a class has no accuracy.
        return sorted(
            found, key=lambda each: not (self.headline.name.endswith(each.name) or each.name == "f1")
        )

    def slice_name(self, slice_by: str, name: str | None) -> str:
        return "(none)" if name is None else slice_name(self.section, slice_by, name)

    def label(self, chosen: Filter) -> str:
        if chosen.kind == "cell":
            return " → ".join(
                self.slice_name("class", name) for name in (chosen.first_name, chosen.second_name)
            )
        return f"{chosen.first_name}: {self.slice_name(str(chosen.first_name), chosen.second_name)}"

    def matrix(self, system: System) -> list[str | None]:
        """The labels of its confusion matrix: those of the commonest mistakes, in alphabetical order."""
        cells = sorted(system.confusions, key=lambda cell: (cell.gold == cell.predicted, -cell.pair_count))
        labels = list(dict.fromkeys(label for cell in cells for label in (cell.gold, cell.predicted)))
        del labels[min(self.limit, _MATRIX_LABELS) :]
        return sorted(labels, key=lambda label: (label is None, label))

    def address(self, **place: str) -> str:
        return "#" + urlencode({"board": self.id, **place}, safe="[],/:", quote_via=quote)

    def link(self, system: System, *names: str | None, condition: str | None = None, **place: str) -> str:
        """Return the URL of a system's examples, or "" if the page has none.

        With `names`, it leads to the examples in that `Filter`, which is added to `filters`.
        """
        if not system.run or (names[:1] == ("slice",) and names[1] not in system.slicings):
            return ""
        if names:
            kind, first, second = (*names, None)[:3]
            self.filters[Filter(str(kind), first, second, condition, condition and system.run.run_id)] = None
            place[str(kind)] = json.dumps([first, second], ensure_ascii=False, separators=(",", ":"))
        return self.address(**{"view": "examples", "system": system.name, **place})


def make_boards(snapshot: Snapshot, saved_titles: Mapping[str, str]) -> list[Board]:
    """Return a board for each `suite` of the sections. `saved_titles` has the titles of those that hold saved runs."""
    groups: dict[str, list[Section]] = {}
    for section in snapshot.sections:
        groups.setdefault(section.suite, []).append(section)
    boards = [_board(snapshot, group, saved_titles.get(name)) for name, group in groups.items()]
    for limit in _LIMITS:
        for board in boards:
            board.limit = limit
        if sum(map(_figure_count, boards)) <= MAX_FIGURES:
            break
    return boards


def _board(snapshot: Snapshot, sections: Sequence[Section], saved_title: str | None) -> Board:
    # Only runs that took the same test can be ranked, and the most complete and best verified ones are.
    best = min(sections, key=lambda each: (each.place[3:], each.supplied_questions, -each.example_count))
    shared = set.intersection(*(set(setting(section)) for section in sections))
    systems, seen = [], Counter[str]()
    for section in sections:
        badges = [*(each for each in setting(section) if each not in shared), *warnings(section)]
        seen[name := re.sub("[\r\n]", " ", " · ".join([system_name(section), *badges]))] += 1
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        is_ranked = leaderboard_of(section) == leaderboard_of(best)
        systems.append(
            System(section, name, badges, is_ranked, snapshot.standings_of(section) if is_ranked else {})
        )
    figures = [figure for section in sections for figure in section.metrics]
    board = Board(
        id=best.suite,
        title=saved_title or best.suite,
        is_suite=saved_title is None,
        systems=systems,
        metrics=metrics_of(best, figures),
        slices=_slices(best, figures),
    )
    board.systems = board.ranking(board.headline)
    return board


def _slices(section: Section, figures: Iterable[Figure]) -> dict[str, dict[str, int]]:
    """Return each slice's size, by `slice_by`, for the ways of slicing that the task's layout shows."""
    sizes: dict[str, Counter[str]] = {}
    for figure in figures:
        if figure.slice_by == "all" or figure.kind == "count":
            continue
        own = sizes.setdefault(figure.slice_by, Counter())
        own[figure.slice] = max(figure.n, own[figure.slice])
    layout = get_task(section.task).layout
    return {by: dict(each.most_common()) for by, each in sizes.items() if layout.columns_of(by) != {}}


def _figure_count(board: Board) -> int:
    sliced = sum(min(len(each), board.limit) * len(board.metrics_by(by)) for by, each in board.slices.items())
    cells = sum(min(len(system.confusions), board.limit**2) for system in board.systems)
    return sliced * len(board.systems) + cells
