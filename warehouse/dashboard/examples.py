"""Chooses the examples that fit on the page: a run's worst, and the worst behind each of its numbers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from evallake.warehouse.dashboard.boards import BINS
from evallake.warehouse.dashboard.content import Board, Confusion, Examples
from evallake.warehouse.database import literal
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake

MAX_CHARACTERS, MAX_ITEMS = 8_000, 400
# No example takes less room, which bounds how many are worth fetching.
_LEAST_BYTES = 60
_RANKED_SHOWN = 10
_COLUMNS = ["example_index", "example_id", "input", "gold", "prediction", "failure", "error", "slices"]

_LOSSES = """with losses as (select example_index, loss from outcomes where run_id = {run_id})
"""
_FOR_THE_REST = """select example_id, coalesce(loss, 0) as loss, input, gold, prediction, failure, error
from predictions
left join losses using (example_index)
where run_id = {run_id}"""
_CHOSEN = """
    with
    ranked as (
        select
            example_index,
            slices,
            coalesce(loss, 0)::double as badness,
            row_number() over (order by prediction is null desc, badness desc, example_index) as rank
        from predictions
        left join losses using (example_index)
    ),
    classes as (
        select
            example_index,
            case
                when statistic in ('bin_right', 'bin_wrong') then {bins}[class]
                when regexp_matches(statistic, '(^|_)(tp|fp|fn|passed|failed)$') then {classes}[class]
            end as place,
            sum(if(regexp_matches(statistic, '(^|_)(fp|fn|failed)$'), value, 0)) as mistakes
        from example_scores
        where value > 0 and place is not null
        group by example_index, place
    ),
    cells as (select distinct example_index, gold, predicted from label_pairs),
    memberships as (
        select example_index, unnest(map_entries(slices))::varchar as part, 0 as mistakes from ranked
        union all
        select example_index, place::varchar, mistakes from classes
        union all
        select example_index, [gold, predicted]::varchar, 0 from cells
    ),
    turns as (
        select example_index, min(turn) as turn
        from (
            select example_index, row_number() over (partition by part order by mistakes desc, rank) as turn
            from memberships
            inner join ranked using (example_index)
        )
        group by example_index
    ),
    -- At each turn the whole run takes its next ten, and each slice, class and cell its next one.
    chosen as (
        select example_index, rank, badness, least(turn, ceil(rank / 10)) as first_turn
        from ranked
        left join turns using (example_index)
        order by first_turn, rank
        limit {limit}
    ),
    class_lists as (
        select example_index, list((place, mistakes) order by place) as classes
        from classes semi join chosen using (example_index)
        group by example_index
    ),
    cell_lists as (
        select example_index, list((gold, predicted) order by gold, predicted) as cells
        from cells semi join chosen using (example_index)
        group by example_index
    ),
    failed_tests as (
        select example_index, list(class order by class) as failed_tests
        from example_scores semi join chosen using (example_index)
        where statistic = 'test_passed' and value = 0
        group by example_index
    )
    select example_index, rank, badness, classes, cells, failed_tests
    from chosen
    left join class_lists using (example_index)
    left join cell_lists using (example_index)
    left join failed_tests using (example_index)
    order by first_turn, rank
"""


class Shelf:
    """Fills a board with examples. The inputs and gold that its systems share are kept once."""

    def __init__(self, lake: Lake, board: Board) -> None:
        self._lake, self._board = lake, board
        self._places: dict[str, int] = {}

    def take(
        self, database: duckdb.DuckDBPyConnection, run: Run, confusion: Confusion | None, room: int
    ) -> tuple[Examples, int]:
        """As many of the run's examples as fit in `room` bytes, and the bytes that they took."""
        database.execute("create temp table losses as select example_index, loss, loss_name from outcomes")
        [(is_judged, loss_name)] = database.sql(
            "select count(loss) > 0, min(loss_name) from losses"
        ).fetchall()
        examples = Examples(
            is_judged=is_judged,
            loss_name=loss_name,
            query=(_LOSSES + _FOR_THE_REST).format(run_id=literal(run.run_id)),
            label_map=run.scoring.get("label_map") or {},
            rows=[],
        )
        places = {"classes": self._slice_places("class"), "bins": self._slice_places(BINS)}
        chosen = database.execute(_CHOSEN.format(limit=room // _LEAST_BYTES, **places)).fetchall()
        left = room - len(examples.model_dump_json())
        for item, row in self._described(run, chosen, confusion):
            key = _embedded(item)
            row["item"] = self._places.get(key, len(self._places))
            size = len(f"{_embedded(row)},{'' if key in self._places else key + ','}".encode())
            if size <= left:
                if key not in self._places:
                    self._places[key] = row["item"]
                    self._board.items.append(item)
                examples.rows.append(row)
                left -= size
            if left < _LEAST_BYTES * 4:
                break
        examples.rows.sort(key=lambda row: row["rank"])
        return examples, room - left

    def _slice_places(self, slice_by: str) -> str:
        places = {name: at for at, (by, name) in enumerate(self._board.slices) if by == slice_by}
        return f"({literal(places)}::map(varchar, integer))"

    def _described(
        self, run: Run, chosen: list[tuple[Any, ...]], confusion: Confusion | None
    ) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        wanted = pa.array([each[0] for each in chosen], pa.int64())
        table = pa.concat_tables(
            shard.filter(pc.is_in(shard["example_index"], wanted))
            for shard in self._lake.predictions(run, _COLUMNS)
        )
        table = table.take(pc.index_in(wanted, table["example_index"].combine_chunks()))
        stored = (row for batch in table.to_batches(256) for row in batch.to_pylist())
        labels = confusion.labels if confusion else []
        cells = {
            (labels[cell[0]], labels[cell[1]]): at
            for at, cell in enumerate(confusion.cells if confusion else [])
        }
        for (_, rank, loss, classes, pairs, failed_tests), example in zip(chosen, stored, strict=True):
            item = {"id": example["example_id"]} | _fitted(example, "input", "gold", "slices")
            row = {
                "rank": rank,
                "loss": round(loss, 4),
                "classes": classes,
                "cells": [cells[pair] for pair in pairs or () if pair in cells],
                "failed_tests": failed_tests,
            }
            shown = {key: value for key, value in row.items() if value}
            yield item, shown | _fitted(example, "prediction", "failure", "error")


def _fitted(example: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """The named values that aren't null, with `is_cut` if one was too long to show whole."""
    cuts: list[object] = []

    def fit(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: fit(each) for key, each in value.items() if each is not None}
        if not isinstance(value, str | list | tuple):
            return value
        if _is_ranking(value):
            value = sorted(value, key=lambda each: -each["score"])[:_RANKED_SHOWN]
        limit = MAX_CHARACTERS if isinstance(value, str) else MAX_ITEMS
        cuts.extend(value[limit : limit + 1])
        return value[:limit] if isinstance(value, str) else [fit(each) for each in value[:limit]]

    fitted: dict[str, Any] = fit({name: example[name] for name in names})
    return fitted | {"is_cut": True} if cuts else fitted


def _is_ranking(value: Sequence[Any]) -> bool:
    """Scores for a thousand classes come in the classes' order, with the best anywhere among them."""
    return bool(value) and all(isinstance(each, dict) and each.get("score") is not None for each in value)


def _embedded(value: Any) -> str:
    """As long as it will be on the page."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str).replace("<", "\\u003c")
