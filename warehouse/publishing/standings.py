"""Runs the dbt model `standings` over a snapshot's figures."""

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from evallake.ingest.digests import value_digest
from evallake.warehouse.database import fetch, open_database
from evallake.warehouse.lake.records import Run
from evallake.warehouse.results.snapshot import Section, Snapshot, Standing
from evallake.warehouse.scoring.leaderboards import board_ids, board_settings
from evallake.warehouse.scoring.scores import REPLICATES, Scores

_HARDWARE = ("processor", "cores", "memory", "threads", "device")
_METRICS = pa.schema(
    [
        *((name, pa.string()) for name in ("run_id", "name", "provider", "slice_by", "metric", "kind")),
        *((name, pa.float64()) for name in ("value", "ci_low", "ci_high", "n")),
    ]
)


def standings(
    scores: Scores,
    sections: Sequence[Section],
    runs: Mapping[tuple[str, str], Run],
    earlier: Sequence[Snapshot],
) -> Iterator[Standing]:
    """Yield the ranks and verdicts of each leaderboard that has several sections.

    A paired test needs both runs. Where the lake lacks one, an earlier verdict on the same results is kept. Failing
    that, the model tests the difference unpaired, from the published intervals.
    """
    boards: dict[str, list[Section]] = {}
    for section in sections:
        boards.setdefault(leaderboard_of(section), []).append(section)
    for members in boards.values():
        if len(members) < 2:
            continue
        board = value_digest(sorted(each.result for each in members))[:12]
        stored = {each.result: runs[each.key] for each in members if each.key in runs}
        # Runs that were resampled in different groups can't be paired.
        if len(set(board_ids(stored.values()).values())) > 1:
            stored = {}
        carried = [[row for row in each.standings if row.leaderboard == board] for each in earlier]
        kept = max(
            carried, key=lambda rows: (sum(row.test == "paired" for row in rows), len(rows)), default=[]
        )
        yield from (
            kept
            if kept and len(stored) < len(members)
            else _run_standings_model(scores, board, members, stored)
        )


def leaderboard_of(section: Section) -> str:
    """Return a digest that is the same for the sections that took the same test."""
    examples = [section.suite, section.revision, section.example_count, section.supplied_questions]
    hardware = [section.conditions.get(name) for name in _HARDWARE]
    return value_digest([examples, board_settings(section), hardware])


def _run_standings_model(
    scores: Scores, board: str, members: Sequence[Section], stored: Mapping[str, Run]
) -> list[Standing]:
    figures = [
        {"run_id": result, "name": result, **figure.model_dump()}
        for result, section in ((each.result, each) for each in members)
        for figure in section.ranked_figures
    ]
    replicates = [REPLICATES.empty_table()]
    for result, run in stored.items():
        rows = scores.read(run, "replicates")
        replicates.append(rows.set_column(0, "run_id", pa.repeat(result, len(rows))))
    with open_database() as database:
        database.register("metrics", pa.Table.from_pylist(figures, _METRICS))
        database.register("lake_stored_replicates", pa.concat_tables(replicates))
        database.execute(
            f"create view leaderboards as select distinct '{board}' as leaderboard, run_id from metrics"
        )
        found = fetch(database, scores.project.sql["standings"]).to_pylist()
    return [Standing(suite=members[0].suite, result=row["run_id"], **row) for row in found]
