"""The steps that the whole lake's page and the published one share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from evallake.ingest.digests import file_digest, value_digest
from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.warehouse.dashboard import aggregates
from evallake.warehouse.dashboard.boards import point_of, run_key, series_key
from evallake.warehouse.dashboard.content import Board, Content, Details, Entry, Point
from evallake.warehouse.dashboard.theme import assign_styles
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import DamagedError, Lake
from evallake.warehouse.results.page import label
from evallake.warehouse.results.snapshot import Section, Snapshot, parse_snapshot
from evallake.warehouse.scoring.scores import Scores, UnreadableRunError

MAX_HISTORY = 60


def make_content(boards: list[Board], snapshot: Snapshot, is_public: bool) -> Content:
    return Content(
        is_public=is_public,
        boards=boards,
        styles=assign_styles([entry.system for entry in board.entries] for board in boards),
        withdrawn=[
            f"{each.suite}, {label(each)}, measured on {each.measured_at[:10]}" for each in snapshot.withdrawn
        ],
        not_yet_measured=snapshot.not_yet_measured,
        claims=snapshot.claims,
    )


def stored_snapshots(lake: Lake) -> list[Snapshot]:
    """Oldest first, and without those that are damaged."""

    def read(name: str) -> Snapshot | None:
        path = f"snapshots/{name}.json"
        try:
            return parse_snapshot(lake.read_bytes(path), path)
        except EvallakeError:
            log.warning("The dashboard's history leaves out %s, which can't be read.", path)
            return None

    return list(filter(None, lake.each(read, lake.names_in("snapshots", ".json"))))


def by_key(runs: Iterable[Run]) -> dict[str, Run]:
    return {run_key(run.run_id, run.committed_at.isoformat()): run for run in runs}


def add_history(boards: Sequence[Board], sections: Iterable[Section], carried: Iterable[Entry] = ()) -> None:
    """Of two points for one run, the later of `sections` is kept, since it was scored by newer SQL."""
    series: dict[str, dict[str, Point]] = {
        entry.series: {point.run: point for point in entry.history} for entry in carried
    }
    for section in sections:
        point = point_of(section)
        series.setdefault(series_key(section), {})[point.run] = point
    for entry in (entry for board in boards for entry in board.entries):
        points = sorted(series[entry.series].values(), key=lambda point: (point.measured_at, point.run))
        entry.history = points[-MAX_HISTORY:]


def details_digest(scores: Scores, run: Run) -> str:
    return value_digest([scores.folder(run), _aggregates_digest()])[:12]


@cache
def _aggregates_digest() -> str:
    return file_digest(Path(aggregates.__file__))


def make_details(
    database: duckdb.DuckDBPyConnection, scores: Scores, run: Run, named: list[str] | None = None
) -> Details:
    """`named` are the only labels that may be shown, on a page that can't show all."""
    return Details(
        digest=details_digest(scores, run),
        confusion=None if named == [] else aggregates.confusion(database, named),
        latency=aggregates.latency(database),
    )


@contextmanager
def unless_unreadable(run: Run) -> Iterator[None]:
    """One run's files must not cost the page, whose metrics are stored apart from them."""
    try:
        yield
    except (DamagedError, UnreadableRunError, duckdb.Error) as error:
        cause = str(error).partition("\n")[0]
        log.warning("The dashboard shows only the metrics of run %s. %s", run.run_id, cause)
