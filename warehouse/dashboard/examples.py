"""Runs the dbt models that choose the page's examples and say which figures each one is behind."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from evallake.warehouse.dashboard.boards import Board, Filter, System
from evallake.warehouse.database import fetch, literal
from evallake.warehouse.tasks import get_task

_FILTERS = pa.schema(
    [("board", pa.int32()), ("place", pa.int32()), *((name, pa.string()) for name in Filter._fields)]
)
_SELECTED = pa.schema([("example_index", pa.int64()), ("system", pa.int32()), ("place", pa.int32())])


class Examples:
    """Chooses the examples of the boards' systems. Build it after the boards' links, which define its filters."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, sql: Mapping[str, str], boards: Sequence[Board]
    ) -> None:
        self._database, self._sql, self._boards = database, sql, boards
        systems = _systems(boards)
        self._filters = [
            {"board": at, "label": board.label(each), **each._asdict()}
            for at, board in enumerate(boards)
            for each in dict.fromkeys([*_outcomes(board), *board.filters])
        ]
        self._filters = [each | {"place": place} for place, each in enumerate(self._filters)]
        database.register("listed", pa.Table.from_pylist(systems))
        database.execute("create temp table systems as select * replace (run_id::run as run_id) from listed")
        database.register("filters", pa.Table.from_pylist(self._filters, _FILTERS))
        database.register("selected", self._selected({each["run_id"]: each["system"] for each in systems}))
        for name in ("memberships", "questions", "answers", "sizes"):
            self._build(name)

    def within(self, room: int) -> dict[str, tuple[str, list[dict[str, Any]]]]:
        """Return, by board, the JSON of as many examples as fit in about `room` bytes, and the board's filters."""
        self._database.execute(f"set variable room = {room}")
        self._build("choice")
        return {
            self._boards[row["board"]].id: (
                row["examples"],
                [each for each in self._filters if each["board"] == row["board"]],
            )
            for row in fetch(self._database, self._sql["dashboard_examples"]).to_pylist()
        }

    def _build(self, name: str) -> None:
        self._database.execute(f"create or replace temp table {name} as {self._sql[f'dashboard_{name}']}")

    def _selected(self, systems: Mapping[str, int]) -> pa.Table:
        """The rows that pass each filter's own condition, which a dbt model wrote."""
        found = [_SELECTED.empty_table()]
        for run_id, system in systems.items():
            if own := [each for each in self._filters if each["run_id"] == run_id]:
                places = ", ".join(f"if({each['condition']}, {each['place']}, null)" for each in own)
                rows = self._database.table("outcomes").filter(f"run_id = {literal(run_id)}")
                kept = rows.project(f"example_index, {system} as system, unnest([{places}]) as place")
                found.append(kept.filter("place is not null").to_arrow_table().cast(_SELECTED))
        return pa.concat_tables(found)


def _outcomes(board: Board) -> list[Filter]:
    """The filters that a reader can choose without a figure that leads to them."""
    is_judged = get_task(board.section.task).layout.is_judged
    names = ["failed"] if is_judged else ["wrong", "right", "failed", "wrong in all"]
    return [Filter("outcome", name) for name in names]


def _systems(boards: Sequence[Board]) -> list[dict[str, Any]]:
    """The rows of the dbt source `dashboard.systems`."""
    rows: list[dict[str, Any]] = []
    exams: dict[tuple[int, str, str], int] = {}
    for at, board in enumerate(boards):
        systems: list[System] = [*board.systems, *board.earlier]
        for system, run in ((system, system.run) for system in systems if system.run):
            exam = exams.setdefault((at, run.gold_digest, run.inputs_digest), len(rows))
            known = {name: getattr(run, name) for name in ("run_id", "repeats", "example_count")}
            rows.append(
                {"board": at, "system": len(rows), "exam": exam, "is_ranked": system.is_ranked, **known}
            )
    return rows
