"""Paired tests between a board's leader and the systems that its interval doesn't settle."""

from collections.abc import Mapping

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError
from evallake.warehouse.dashboard.content import Board, Entry, Paired
from evallake.warehouse.lake.records import Run
from evallake.warehouse.scoring.scores import Scores


def add_paired_tests(board: Board, scores: Scores, runs: Mapping[str, Run]) -> None:
    """Intervals that are apart prove a difference. Those that overlap may hide one, which pairing finds."""
    contenders = _contenders(board)
    rivals = {entry.run: entry for entry in contenders[1:]}
    for entry in (entry for entry in board.entries if entry.run not in rivals):
        entry.paired = None
    if not rivals or not (leader := runs.get(contenders[0].run)):
        return
    for entry in rivals.values():
        if run := runs.get(entry.run):
            digest = value_digest([contenders[0].run, scores.folder(run)])[:12]
            if not entry.paired or entry.paired.digest != digest:
                entry.paired = Paired(
                    against=contenders[0].run, digest=digest, p_values=_p_values(scores, leader, run)
                )


def _contenders(board: Board) -> list[Entry]:
    """The leader on the headline, then those whose intervals overlap its own, best first."""
    sign = -1 if board.metrics and board.metrics[0].kind == "score" else 1
    ranked = [
        (sign * value, low, high, entry)
        for entry in board.entries
        for part, metric, value, low, high, _ in entry.figures
        if entry.is_ranked
        and part == metric == 0
        and value is not None
        and low is not None
        and high is not None
    ]
    ranked.sort(key=lambda each: each[0])
    return [entry for _, low, high, entry in ranked if low <= ranked[0][2] and ranked[0][1] <= high]


def _p_values(scores: Scores, leader: Run, rival: Run) -> dict[str, float | None]:
    from evallake.warehouse.comparing.differences import differences

    try:
        rows = differences(scores, leader, rival, sliced=False).to_pylist()
    except EvallakeError:
        # `compare` refuses the pair, or this machine can't score it. Their intervals still stand.
        return {}
    return {row["metric"]: row["p_value"] for row in rows if row["test"] == "paired"}
