"""The page that is published beside the sidecar. It is made from the snapshot, and holds no example text."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from evallake.ingest.progress import log
from evallake.warehouse.dashboard import shell
from evallake.warehouse.dashboard.assembling import (
    add_history,
    by_key,
    details_digest,
    make_content,
    make_details,
    stored_snapshots,
    unless_unreadable,
)
from evallake.warehouse.dashboard.boards import make_boards, run_key
from evallake.warehouse.dashboard.content import Board, Content, Entry
from evallake.warehouse.dashboard.rivals import add_paired_tests
from evallake.warehouse.lake.atomic import write_text
from evallake.warehouse.results.snapshot import Snapshot
from evallake.warehouse.scoring.relations import connect_to
from evallake.warehouse.scoring.scores import Scores


def publish_dashboard(scores: Scores, snapshot: Snapshot, path: Path, carry_forward: bool) -> None:
    """The sidecar has only the latest metrics, so the page itself carries history, confusion and latency."""
    before = path.read_bytes().decode(errors="replace") if path.is_file() else ""
    data = shell.data_on(before)
    if path.is_dir() or (before.strip() and data is None):
        log.warning(
            "%s was not written by evallake, so it is left alone and no dashboard is published.", path
        )
        return
    carried = _entries(data) if carry_forward and data else {}
    boards = make_boards(snapshot.sections, {})
    _add_details(boards, scores, snapshot, carried)
    snapshots = [*(stored_snapshots(scores.lake) if carry_forward and not carried else []), snapshot]
    add_history(boards, (section for each in snapshots for section in each.sections), carried.values())
    page = shell.render(make_content(boards, snapshot, is_public=True).model_dump_json())
    if page != before:
        write_text(path, page)


def _add_details(
    boards: Sequence[Board], scores: Scores, snapshot: Snapshot, carried: Mapping[str, Entry]
) -> None:
    """What the earlier page worked out stands, unless the lake has the run and its SQL has changed."""
    entries = [entry for board in boards for entry in board.entries]
    shown = {entry.run_id for entry in entries}
    runs = by_key(scores.ensure([run for run in scores.lake.runs() if run.run_id in shown]))
    for entry in entries:
        if known := carried.get(entry.run):
            entry.details, entry.paired = known.details, known.paired
        run = runs.get(entry.run)
        if run and not (entry.details and entry.details.digest == details_digest(scores, run)):
            entry.details = None
            with unless_unreadable(run), connect_to(scores, [run]) as database:
                entry.details = make_details(database, scores, run, _published_classes(snapshot, entry))
    for board in boards:
        add_paired_tests(board, scores, runs)


def _published_classes(snapshot: Snapshot, entry: Entry) -> list[str]:
    sections = (each for each in snapshot.sections if run_key(each.run_id, each.committed_at) == entry.run)
    return sorted({figure.slice for figure in next(sections).metrics if figure.slice_by == "class"})


def _entries(data: str) -> dict[str, Entry]:
    try:
        content = Content.model_validate_json(data)
    except ValidationError:
        log.warning("The earlier dashboard can't be read, so its history is not carried forward.")
        return {}
    # `evallake dashboard` may have been told to write here, and its labels are not for publication.
    boards = content.boards if content.is_public else []
    return {entry.run: entry for board in boards for entry in board.entries}
