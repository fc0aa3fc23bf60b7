"""The page of a whole lake, or of chosen runs, with their examples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from evallake.ingest.progress import log
from evallake.warehouse.dashboard import rendering
from evallake.warehouse.dashboard.boards import Board, make_boards
from evallake.warehouse.dashboard.examples import Examples
from evallake.warehouse.dashboard.lake_sections import lake_snapshot, saved_titles, sections_of
from evallake.warehouse.dashboard.pairs import add_pairs
from evallake.warehouse.database import fetch, literal
from evallake.warehouse.lake.atomic import write_text
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import DamagedError, Lake
from evallake.warehouse.publishing.sections import details_in, key_of
from evallake.warehouse.results.snapshot import Section, Snapshot
from evallake.warehouse.scoring.relations import INTERNAL, connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.tasks import MEASUREMENT_NAMES

# The page's greatest size. Examples get what the rest leaves of it.
PAGE_BYTES = 9_500_000
_MATERIALIZED = (
    "example_scores",
    "lake_predictions",
    "example_headlines",
    "outcomes",
    "label_pairs",
    "slice_examples",
)


def write_dashboard(
    lake: Lake, suites: Mapping[str, Suite], path: Path, references: Sequence[str], has_text: bool
) -> None:
    """Write the page. `references` are the names or ids of the runs to show: by default, each name's latest."""
    chosen = list({run.run_id: run for run in map(lake.find_run, references)}.values())
    scores = Scores(lake)
    for run in chosen:
        scores.of(run)
    runs = scores.ensure(lake.runs())
    try:
        page = _page(scores, runs, suites, chosen, has_text)
    except (DamagedError, duckdb.Error):
        # Checking every file is slow, so it waits for a failure. The page is then made without the damaged runs.
        sound = [run for run in runs if _is_sound(scores, run)]
        page = _page(scores, sound, suites, [run for run in chosen if run in sound], has_text)
    write_text(path, page)


def _is_sound(scores: Scores, run: Run) -> bool:
    try:
        scores.check(run)
    except DamagedError as damage:
        log.warning("The dashboard leaves out run %s, which is damaged. %s", run.run_id, damage)
        return False
    return True


def _page(
    scores: Scores, runs: Sequence[Run], suites: Mapping[str, Suite], chosen: Sequence[Run], has_text: bool
) -> str:
    sections = sections_of(scores, runs, has_text)
    snapshot = lake_snapshot(scores, runs, sections, suites, chosen)
    stored = {key_of(run): run for run in runs}
    shown = [stored[each.key] for each in snapshot.sections if each.key in stored]
    earlier = _previous_runs(snapshot, stored) if has_text and not chosen else {}
    with connect_to(scores, runs) as database, TemporaryDirectory() as spilled:
        database.execute(f"set temp_directory = {literal(spilled)}; use {INTERNAL}")
        _materialize_views(database, [*shown, *earlier.values()])
        details = details_in(database, scores, [sections[run.run_id] for run in shown], not has_text)
        detailed = [
            each.model_copy(update={"details": details.get(each.run_id)}) if each.key in stored else each
            for each in snapshot.sections
        ]
        boards = make_boards(snapshot.model_copy(update={"sections": detailed}), saved_titles(runs, sections))
        _add_rows(database, scores, boards, sections, {run.run_id for run in chosen or runs}, has_text)
        if has_text:
            for board in boards:
                _attach_runs(board, stored, earlier, sections)
            add_pairs(database, scores, boards, [run.run_id for run in chosen])
        body = rendering.body(snapshot, boards, "dashboard" if has_text else "aggregates")
        page = rendering.page(body)
        if any(system.run for board in boards for system in board.systems):
            page = _with_examples(body, Examples(database, scores.project.sql, boards), len(page.encode()))
    return page


def _previous_runs(snapshot: Snapshot, stored: Mapping[tuple[str, str], Run]) -> dict[str, Run]:
    """By the id of a run on the page, the one before it in its history."""
    befores = {each.run_id: each.history[-2] for each in snapshot.sections if len(each.history) > 1}
    found = {run_id: stored.get((point.run_id, point.committed_at)) for run_id, point in befores.items()}
    return {run_id: run for run_id, run in found.items() if run and run.run_id != run_id}


def _materialize_views(database: duckdb.DuckDBPyConnection, runs: Sequence[Run]) -> None:
    """Turn the views that several models read into tables, of just these runs."""
    # An enum joins far faster than the ids' text does. It can't be empty.
    database.execute("""
        create type run as enum (select run_id from runs union select '');
        alter table lake_runs alter run_id type run
    """)
    ids = literal([run.run_id for run in runs])
    for name in _MATERIALIZED:
        database.execute(f"""
            create table kept as select * replace (run_id::run as run_id) from {name} where run_id in {ids}::run[];
            drop view {name};
            alter table kept rename to {name}
        """)


def _add_rows(
    database: duckdb.DuckDBPyConnection,
    scores: Scores,
    boards: Sequence[Board],
    sections: Mapping[str, Section],
    tagged: set[str],
    has_text: bool,
) -> None:
    """Give the boards and their systems the rows of the models that a snapshot has no place for."""
    systems = {system.section.run_id: system for board in boards for system in board.systems}

    def rows(model: str) -> list[dict[str, object]]:
        return list(fetch(database, scores.project.sql[model]).to_pylist())

    for row in rows("dashboard_speeds"):
        if system := systems.get(str(row["run_id"])):
            system.speed = row
    for row in rows("dashboard_slicings"):
        if system := systems.get(str(row["run_id"])):
            system.slicings.add(str(row["slice_by"]))
    for row in rows("dashboard_curves"):
        # A residual is often one example's prediction, and gives away its gold.
        if (system := systems.get(str(row["run_id"]))) and (has_text or row["curve"] != "residuals"):
            system.curves.setdefault(str(row["curve"]), []).append(row)
    by_id = {board.id: board for board in boards}
    for row in rows("dashboard_tags"):
        section = sections[str(row["run_id"])]
        if section.run_id in tagged and (board := by_id.get(section.suite)):
            board.tags.append(row | {"section": section, "system": systems.get(section.run_id)})


def _attach_runs(
    board: Board,
    stored: Mapping[tuple[str, str], Run],
    earlier: Mapping[str, Run],
    sections: Mapping[str, Section],
) -> None:
    for system in board.systems:
        run = stored.get(system.section.key)
        if run and not run.is_throughput and run.task not in MEASUREMENT_NAMES:
            system.run = run
            if system.is_ranked and (before := earlier.get(run.run_id)):
                own = {
                    "section": sections[before.run_id],
                    "name": f"{system.name} (previous run)",
                    "run": before,
                }
                board.earlier.append(replace(system, is_ranked=False, standings={}, **own))  # type: ignore[arg-type]
    board.earlier.sort(key=lambda system: system.section.committed_at, reverse=True)


def _with_examples(body: rendering.Body, examples: Examples, taken: int) -> str:
    """Render the page with as many examples as fit. Their size is only estimated, so this may take a few tries."""
    room = PAGE_BYTES - taken
    while True:
        page = rendering.page(body, examples.within(room))
        if (excess := len(page.encode()) - PAGE_BYTES) <= 0 or room <= 0:
            return page
        room -= max(excess * 2, room // 10)
