"""Runs the anytime-valid test of the models in `dbt/models/stopping`, round by round."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evallake.ingest.files.cells import Column
from evallake.warehouse.database import fetch, open_database
from evallake.warehouse.scoring.project import CompiledProject

ALPHA = 0.05
UNDECIDED = "undecided"
# One full batch of most providers.
_SMALLEST_ROUND = 32
# A round adds at most one part in this many to what has been asked, which bounds the calls made after the decision.
_GROWTH = 20


def round_ends(example_count: int) -> list[int]:
    """How many examples have been asked at the end of each round."""
    ends = [0]
    while ends[-1] < example_count:
        ends.append(min(example_count, ends[-1] + max(_SMALLEST_ROUND, ends[-1] // _GROWTH)))
    return ends[1:]


class SequentialTest:
    """Compares a candidate with `baseline`, which has the `example_id`, `score` and `failure` of `outcomes`."""

    def __init__(self, project: CompiledProject, ids: Column, baseline: pa.Table, tolerance: float) -> None:
        self._sql, self._ends = project.sql, round_ends(len(ids))
        self._database = database = open_database(temp_directory="")
        database.register("baseline_outcomes", baseline)
        database.register("ids", pa.table({"example_id": ids, "position": pa.arange(0, len(ids))}))
        # The order follows from the ids alone, so a later run asks for the same examples first and can reuse them.
        database.execute(f"""
            set variable tolerance = {tolerance}::double;
            set variable alpha = {ALPHA}::double;
            create table asking_order as
            select *, {len(ids)} as example_count
            from (select *, row_number() over (order by md5('against:' || example_id)) as place from ids)
            asof join (select unnest({self._ends}) as asked) on place <= asked
        """)

    def __enter__(self) -> "SequentialTest":
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def rounds(self) -> Iterator[pa.Array]:
        """The positions in `ids` of each round's examples."""
        for end in self._ends:
            query = f"select position from asking_order where asked = {end} order by position"
            yield fetch(self._database, query)[0].combine_chunks()

    def verdicts(self, candidates: pa.Table) -> pa.Table:
        """The rows of `stopping_verdicts`, from the `run_id`, `example_id` and `score` of whole rounds."""
        self._database.register("candidate_outcomes", candidates)
        self._database.execute(f"create or replace table gains as {self._sql['stopping_gains']}")
        return fetch(self._database, self._sql["stopping_verdicts"])

    def verdict(self, candidate: pa.Table) -> dict[str, Any]:
        """Return the verdict of the latest round."""
        return dict(self.verdicts(candidate).drop_columns("run_id").to_pylist()[-1])
