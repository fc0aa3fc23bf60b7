"""What `compare` finds between some pairs of a board's runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import duckdb

from evallake.warehouse.comparing.changes import changed_examples, choose_pair, search_slices
from evallake.warehouse.comparing.level import ALPHA
from evallake.warehouse.dashboard.boards import Board, System
from evallake.warehouse.database import fetch
from evallake.warehouse.scoring.scores import Scores

# A search takes a tenth of a second or more. Six are all the pairs of four runs.
_SEARCHES = 6


def add_pairs(
    database: duckdb.DuckDBPyConnection, scores: Scores, boards: Sequence[Board], order: list[str]
) -> None:
    """Compare some pairs of runs, and add the findings to each board's `pairs`.

    The boards take turns, and each gets at least one pair. Of two runs in `order`, the first is the baseline.
    """
    queues = [[(board, *pair) for pair in islice(_pairs(board, order), _SEARCHES)] for board in boards]
    turns = filter(None, chain.from_iterable(zip_longest(*queues)))
    for board, baseline, candidate in islice(turns, max(_SEARCHES, sum(map(bool, queues)))):
        assert baseline.run and candidate.run
        choose_pair(database, baseline.run, candidate.run)
        paired = fetch(database, scores.project.sql["comparing_examples"])
        counts, slices = Counter(changed_examples(scores, paired)["change"].to_pylist()), []
        if counts and (found := search_slices(database, scores, baseline.run, paired, ALPHA)):
            database.register("changed_slices", found)
            slices = fetch(database, scores.project.sql["dashboard_changed_slices"]).to_pylist()
        board.pairs.append({"baseline": baseline, "candidate": candidate, "counts": counts, "slices": slices})


def _pairs(board: Board, order: list[str]) -> Iterator[tuple[System, System]]:
    """Each new run with the one that it replaced, the newest first, and then the best systems with each other."""
    ranked = [system for system in board.systems if system.is_ranked and system.run]
    for earlier in board.earlier:
        yield earlier, next(system for system in ranked if system.section.place == earlier.section.place)
    if order:
        ranked.sort(key=lambda system: order.index(system.section.run_id))
    for at, candidate in enumerate(ranked):
        for baseline in ranked[:at]:
            yield baseline, candidate
