"""The dbt project's sources, as views over the lake's Parquet files.

A glob would also take the files of runs that aren't committed, so each view lists those that the records name.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import duckdb
import pyarrow as pa

from evallake.warehouse.database import empty_query, identifier, literal
from evallake.warehouse.lake.records import JSON_FIELDS, TIMINGS, Run, runs_table
from evallake.warehouse.lake.rows import BILLS, BILLS_FOLDER, TEXT_MAP, stored_schema
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.leaderboards import board_ids
from evallake.warehouse.scoring.scorable import Scorable, many_runs_sql, predictions_sql
from evallake.warehouse.scoring.scores import EXAMPLE_SCORES, METRICS, REPLICATES, StoredScores
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task

_PREDICTIONS = pa.schema(
    [
        ("run_id", pa.string()),
        ("example_id", pa.string()),
        ("example_index", pa.int64()),
        *((name, pa.string()) for name in ("input", "gold", "prediction", "failure", "error", "details")),
        ("slices", TEXT_MAP),
        ("columns", TEXT_MAP),
        ("sample", pa.int32()),
        ("answer", pa.string()),
        *map(BILLS.field, ("input_digest", "answered_at", "usage")),
        *((name, pa.bool_()) for name in ("is_retry", "has_prediction", "is_text")),
    ]
)
_SCHEMAS = {
    "predictions": _PREDICTIONS,
    "timings": TIMINGS.append(pa.field("run_id", pa.string())),
    "example_scores": EXAMPLE_SCORES,
    "metrics": METRICS,
    "bills": BILLS,
    "replicates": REPLICATES,
}
_SUMMED_BY = "run_id, example_index, slice_group, group_slices, bucket_count, resampling_unit"
_FILES = pa.schema([("run_id", pa.string()), ("path", pa.string())])


def empty_sql(connection: duckdb.DuckDBPyConnection, source: str) -> str:
    """The source's columns, with no rows."""
    return empty_query(connection, _SCHEMAS[source])


class Sources:
    """Builds each source's SQL, over the tables that `load` creates. A run not in `stored` has only its record."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        lake: Lake,
        runs: Sequence[Run],
        stored: Mapping[str, StoredScores],
    ) -> None:
        self.connection, self.lake, self.runs, self.stored = connection, lake, runs, stored
        self.scored = [run for run in runs if run.run_id in stored]

    def load(self, table: str) -> None:
        """Create the source `runs` under this name, and the table `files`, which maps each shard to its run."""
        scorers = pa.array(
            [get_task(run.task).scorer if run.run_id in self.stored else None for run in self.runs],
            pa.string(),
        )
        boards = pa.array(board_ids(self.runs).values(), pa.string())
        records = runs_table(self.runs).append_column("scorer", scorers).append_column("leaderboard", boards)
        self.connection.register("records", records)
        owners = [{"run_id": run.run_id, "path": path} for run in self.scored for path in run.files]
        self.connection.register("owners", pa.Table.from_pylist(owners, _FILES))
        as_json = ", ".join(f"{name}::json as {name}" for name in JSON_FIELDS)
        self.connection.execute(f"""
            create or replace table {table} as select * replace ({as_json}) from records;
            create or replace table files as from owners
        """)
        for name in ("records", "owners"):
            self.connection.unregister(name)

    def predictions(self) -> str:
        groups = self._groups(self.scored)
        return self._union(
            "predictions", [predictions_sql(task, self._shards(runs, "predictions")) for task, runs in groups]
        )

    def timings(self) -> str:
        runs = [run for run in self.scored if run.files_in("timings")]
        return self._union("timings", [f"from {self._shards(runs, 'timings')}"] if runs else [])

    def bills(self) -> str:
        patterns = list(map(self.lake.storage.pattern, self.lake.listing(BILLS_FOLDER)))
        return self._union("bills", [f"from {_parquet(patterns, '')}"] if patterns else [])

    def scores(self, table: str) -> str:
        """The stored `metrics`, `example_scores` or `replicates`."""
        return self._union(table, [f"from {self._derived(self.scored, table)}"] if self.scored else [])

    def examples(self, task: Task) -> str:
        """The source of the task's scorer: each example with its observations and its run's options."""
        empty = task.observe(stored_schema(task).empty_table(), task.options())
        no_rows = f"(select *, '' as run_id from ({empty_query(self.connection, empty.schema)}))"
        nothing = many_runs_sql(no_rows, [Scorable("", task, task.options(), [])])
        groups = self._groups([run for run in self.scored if get_task(run.task).scorer == task.scorer])
        parts = [self._examples(own, runs) for own, runs in groups]
        return " union all by name ".join(f"({part})" for part in (nothing, *parts))

    def repeats(self) -> str:
        """The source `repeats`: of the scorers' sources, the columns that say how an example is summed."""
        tasks = {get_task(run.task).scorer: get_task(run.task) for run in self.scored if run.repeats > 1}
        # With no such run, any scorer's source supplies the types.
        sources = map(self.examples, tasks.values() or [get_task("classification")])
        chosen = "sample = 0 and run_id in (select run_id from runs where repeats > 1)"
        return " union all ".join(f"select {_SUMMED_BY} from ({each}) where {chosen}" for each in sources)

    def _examples(self, task: Task, runs: Sequence[Run]) -> str:
        missing = empty_query(self.connection, stored_schema(task))
        rows = f"(from {self._shards(runs, 'predictions')} union all by name {missing})"
        if task.has_observer:
            rows = f"""(
                select * from (select * exclude (gold, prediction) from {rows})
                inner join {self._observations(runs)} using (run_id, example_index)
            )"""
        return many_runs_sql(rows, [Scorable.of(run) for run in runs])

    def _observations(self, runs: Sequence[Run]) -> str:
        return f"""(
            select * exclude (filename), parse_path(filename)[-4] as run_id
            from {self._derived(runs, "observations", ", filename = true")}
        )"""

    def _groups(self, runs: Iterable[Run]) -> list[tuple[Task, list[Run]]]:
        """Group the runs whose shards have the same columns, so that DuckDB opens one file to plan a query, not all."""
        groups = defaultdict(list)
        for run in (run for run in runs if not run.is_throughput):
            # Only in format 1 does a run's folder have another name than the run.
            groups[run.task, run.prediction_id == run.run_id].append(run)
        return [(get_task(task), alike) for (task, _), alike in groups.items()]

    def _shards(self, runs: Sequence[Run], folder: str) -> str:
        paths = dict.fromkeys(path for run in runs for path in run.files_in(folder))
        # Early timings have fewer columns.
        options = f", filename = true, union_by_name = {folder == 'timings'}"
        shards = _parquet(map(self.lake.storage.pattern, paths), options)
        if all(run.prediction_id == run.run_id for run in runs):
            # A filter on this opens no other run's files.
            return f"(select * exclude (filename), parse_path(filename)[-2] as run_id from {shards})"
        return f"""(
            select shards.* exclude (filename), files.run_id
            from {shards} as shards
            inner join files on files.path = array_to_string(parse_path(shards.filename)[-3:], '/')
        )"""

    def _derived(self, runs: Sequence[Run], table: str, options: str = "") -> str:
        return _parquet((self.stored[run.run_id].pattern(table) for run in runs), options)

    def _union(self, source: str, parts: Sequence[str]) -> str:
        union = " union all by name ".join(
            f"({part})" for part in (empty_sql(self.connection, source), *parts)
        )
        return f"select {', '.join(map(identifier, _SCHEMAS[source].names))} from ({union})"


def _parquet(patterns: Iterable[str], options: str) -> str:
    # One long text parses far quicker than a list. No path holds "///".
    listed = f"string_split({literal('///'.join(patterns))}, '///')"
    return f"read_parquet({listed}, hive_partitioning = false{options})"
