"""Aligning a predicted record with the gold's. The items of two lists are paired so that most fields agree."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from evallake.warehouse.observations.records.rules import TRUTHS, Place


class Fields:
    """A record, or one item of a list: its leaves, and the items of its own lists."""

    __slots__ = ("is_gold", "lists", "numbers", "values")

    def __init__(self, value: Any, place: Place, is_gold: bool, paths: list[str]) -> None:
        """The path of each leaf, at any depth, is added to `paths`."""
        self.is_gold = is_gold
        # A path and a form of its value. A gold leaf and a predicted one share one of these if they agree.
        self.values: set[tuple[Any, ...]] = set()
        # Under a tolerance: the gold's bounds, or the predicted number.
        self.numbers: dict[str, Any] = {}
        self.lists: dict[Place, list[Fields]] = {}
        self._add(value, place, paths)

    def _add(self, value: Any, place: Place, paths: list[str]) -> None:
        if value is None or place.is_ignored:
            return
        if (kind := type(value)) is dict:
            for key, field in value.items():
                self._add(field, place.below(key), paths)
            return
        if kind is list:
            items = place.below(None)
            self.lists[items] = [Fields(item, items, self.is_gold, paths) for item in value]
            return
        paths.append(path := place.path)
        is_text = kind is str
        meant = place.spelled(value) if is_text else TRUTHS[value] if kind is bool else value
        if place.has_tolerance and isinstance(meant, int | float):
            number = Decimal(repr(meant))
            self.numbers[path] = place.bounds(number) if self.is_gold else number
            return
        self.values.add((path, place.comparable(value) if is_text else meant))
        # A number meets a text that spells it, on either side. Two texts meet only as texts: "1.10" isn't "1.1".
        if meant is not None:
            self.values.add(
                (path, meant, "gold is text" if is_text == self.is_gold else "prediction is text")
            )

    def content(self) -> str:
        """The same for items that differ only in the order of their lists."""
        lists = sorted((place.path, _contents(items, place)) for place, items in self.lists.items())
        return f"{sorted(map(repr, self.values))}{sorted(self.numbers.items())}" + "".join(
            f"{path!r}[{','.join(contents)}]" for path, contents in lists
        )


def shared_paths(gold: Fields, predicted: Fields) -> Iterator[str]:
    """The path of each leaf on which the two agree."""
    yield from (value[0] for value in gold.values & predicted.values)
    if gold.numbers:
        yield from _close_paths(gold, predicted)
    if gold.lists:
        for ours, theirs, _ in _item_pairs(gold, predicted):
            yield from shared_paths(ours, theirs)


def _shared_count(gold: Fields, predicted: Fields) -> int:
    nested = sum(count for _, _, count in _item_pairs(gold, predicted)) if gold.lists else 0
    return len(gold.values & predicted.values) + len(_close_paths(gold, predicted)) + nested


def _close_paths(gold: Fields, predicted: Fields) -> list[str]:
    found = predicted.numbers
    return [
        path for path, (low, high) in gold.numbers.items() if path in found and low <= found[path] <= high
    ]


def _item_pairs(gold: Fields, predicted: Fields) -> Iterator[tuple[Fields, Fields, int]]:
    """The partners in each list that both have, with how many leaves they share."""
    for place, ours in gold.lists.items():
        theirs = predicted.lists.get(place, ())
        if place.is_ordered:
            yield from ((*pair, _shared_count(*pair)) for pair in zip(ours, theirs, strict=False))
        elif theirs:
            yield from _best_pairs(ours, theirs)


def _best_pairs(ours: Sequence[Fields], theirs: Sequence[Fields]) -> list[tuple[Fields, Fields, int]]:
    counts = [
        [_shared_count(one, other) for other in theirs]
        if one.numbers or one.lists
        else [len(one.values & other.values) for other in theirs]
        for one in ours
    ]
    best = [(at, row.index(most)) for at, row in enumerate(counts) if (most := max(row))]
    # Where each item has one best partner, and no two have the same, no other pairing is as good.
    is_plain = len({column for _, column in best}) == len(best)
    if not is_plain or any(counts[at].count(counts[at][column]) > 1 for at, column in best):
        best = _assigned(counts, _by_content(ours), _by_content(theirs))
    return [(ours[at], theirs[column], counts[at][column]) for at, column in best]


def _assigned(counts: list[list[int]], rows: list[int], columns: list[int]) -> list[tuple[int, int]]:
    """The pairs with the greatest sum. `rows` and `columns` give the order, which settles ties."""
    import numpy as np

    try:
        from minilsap import linear_sum_assignment
    except ImportError:
        # The same solver, for platforms that minilsap has no wheel for.
        from scipy.optimize import linear_sum_assignment

    costs = -np.array(counts, np.int32)[np.ix_(rows, columns)]
    chosen = (side.tolist() for side in linear_sum_assignment(costs))
    return [(rows[row], columns[column]) for row, column in zip(*chosen, strict=True)]


def _by_content(items: Sequence[Fields]) -> list[int]:
    """Order the items by content, so that the file's order never chooses among equally good pairings."""
    return sorted(range(len(items)), key=lambda at: items[at].content())


def _contents(items: Sequence[Fields], place: Place) -> list[str]:
    contents = [item.content() for item in items]
    return contents if place.is_ordered else sorted(contents)
