"""The page of a whole lake, with its examples: the suites as they would be published, and the saved runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from evallake.ingest.errors import InputError
from evallake.ingest.progress import progress
from evallake.warehouse.dashboard import shell
from evallake.warehouse.dashboard.assembling import (
    add_history,
    by_key,
    make_content,
    make_details,
    stored_snapshots,
    unless_unreadable,
)
from evallake.warehouse.dashboard.boards import make_boards, run_key
from evallake.warehouse.dashboard.content import Board
from evallake.warehouse.dashboard.examples import Shelf
from evallake.warehouse.dashboard.rivals import add_paired_tests
from evallake.warehouse.dashboard.saved_runs import board_title, saved_section
from evallake.warehouse.lake.atomic import write_text
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.choosing import next_snapshot, unscored_section
from evallake.warehouse.results.snapshot import Figure
from evallake.warehouse.scoring.leaderboards import board_ids
from evallake.warehouse.scoring.relations import connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.tasks import MEASUREMENT_NAMES

DASHBOARD_OUT = "dashboard.html"
# Examples get what the rest leaves of this.
PAGE_BYTES = 9_000_000


def write_dashboard(lake: Lake, suites: Mapping[str, Suite], path: Path, published: Path) -> None:
    _check(path, published)
    runs = (scores := Scores(lake)).ensure(lake.runs())
    figures = _figures(scores, runs)
    earlier = stored_snapshots(lake)
    snapshot = next_snapshot(scores, [run for run in runs if run.suite], earlier[-1:], suites)
    saved = board_ids(run for run in runs if not run.suite)
    scored = {
        key: section.model_copy(update={"metrics": figures[run.run_id]})
        for key, run in by_key(runs).items()
        for section in [unscored_section(run) if run.suite else saved_section(run, saved[run.run_id])]
    }
    # The lake's own figures have the classes that a publication withholds.
    sections = [
        each.model_copy(update={"metrics": own.metrics, "classes_withheld": 0})
        if (own := scored.get(run_key(each.run_id, each.committed_at)))
        else each
        for each in snapshot.sections
    ]
    titles = {saved[run.run_id]: board_title(run) for run in reversed(runs) if not run.suite}
    sections += {each.place: each for each in scored.values() if each.suite in titles}.values()
    boards = make_boards(sections, titles)
    add_history(
        boards, [*(section for each in earlier for section in each.sections), *scored.values(), *sections]
    )
    for board in boards:
        add_paired_tests(board, scores, by_key(runs))
    content = make_content(boards, snapshot, is_public=False)
    _add_examples(
        boards, scores, by_key(runs), PAGE_BYTES - len(shell.render(content.model_dump_json()).encode())
    )
    write_text(path, shell.render(content.model_dump_json()))


def _check(path: Path, published: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write with --out.")
    page = path.read_bytes().decode(errors="replace") if path.exists() else ""
    if page and (data := shell.data_on(page)) is None:
        raise InputError(
            f"{path} was not written by evallake, so it is left alone. Name another file with --out."
        )
    if path.resolve() == published.resolve() or (page and '"is_public":true' in str(data)):
        raise InputError(
            f"{path} is the published page, and a dashboard holds the text of examples. Name another file with --out."
        )


def _figures(scores: Scores, runs: Sequence[Run]) -> dict[str, list[Figure]]:
    figures: dict[str, list[Figure]] = {run.run_id: [] for run in runs}
    with connect_to(scores, runs) as connection:
        for row in connection.sql("select * from metrics").to_arrow_table().to_pylist():
            figures[row["run_id"]].append(Figure(**row))
    return figures


def _add_examples(boards: Sequence[Board], scores: Scores, runs: Mapping[str, Run], room: int) -> None:
    """Small runs go first, so that the room which they don't need passes to the large ones."""
    shelves = {board.id: Shelf(scores.lake, board) for board in boards}
    waiting = [(board, entry) for board in boards for entry in board.entries if entry.run in runs]
    waiting.sort(key=lambda each: each[1].example_count)
    with progress("Choosing examples", sum(entry.example_count for _, entry in waiting)) as advance:
        for done, (board, entry) in enumerate(waiting):
            run = runs[entry.run]
            with unless_unreadable(run), connect_to(scores, [run]) as database:
                entry.details = make_details(database, scores, run)
                room -= len(entry.details.model_dump_json().encode())
                if run.files_in("predictions") and run.task not in MEASUREMENT_NAMES:
                    share = max(room, 0) // (len(waiting) - done)
                    entry.examples, used = shelves[board.id].take(
                        database, run, entry.details.confusion, share
                    )
                    room -= used
            advance(entry.example_count)
