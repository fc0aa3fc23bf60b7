"""Presents a run as its scorer's dbt source, the same for the compiled SQL and for dbt itself."""

import typing
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.options import option_types, required_type
from evallake.ingest.parallel import usable_cores
from evallake.warehouse.database import literal
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.rows import stored_schema
from evallake.warehouse.scoring.units import unit_sql
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task

_SQL_TYPES = {
    bool: "boolean",
    int: "bigint",
    float: "double",
    tuple: "varchar[]",
    dict: "map(varchar, varchar)",
}
_LEAST_BYTES_PER_CORE = 1_000_000
# The number of buckets for a run of at most this many examples. In a short run, few examples share one.
_BUCKETS = {2048: 2**20, 100_000: 1024, 500_000: 512}
_FEWEST_BUCKETS = 128
_EXAMPLE_COLUMNS = "* exclude (input_digest, answered_at, is_retry) replace (to_json(columns) as columns)"
METRIC_COLUMNS = "run_id, slice_by, slice, metric, kind, value, n"


@dataclass(frozen=True)
class Scorable:
    """What scoring needs of a run, whether or not the run is in a lake."""

    run_id: str
    task: Task
    options: Any
    # Tables of `run_schema`, which may be read one at a time.
    tables: Iterable[pa.Table]
    # The column of the gold whose values are the units of resampling.
    group: str | None = field(default=None, kw_only=True)
    timings: pa.Table | None = None
    # How many buckets the examples are hashed into, for intervals. None where none are wanted.
    bucket_count: int | None = None
    name: str | None = None
    suite: str | None = None
    # How many samples each example has. No table has only some of them.
    repeats: int = field(default=1, kw_only=True)

    @classmethod
    def of(cls, run: Run, tables: Iterable[pa.Table] = (), timings: pa.Table | None = None) -> "Scorable":
        task = get_task(run.task)
        options, buckets = task.parse_scoring(run.scoring), bucket_count(task, run.example_count)
        buckets = None if run.stopped_early else buckets
        scorable = cls(run.run_id, task, options, tables, timings, buckets, run.name, run.suite)
        return replace(scorable, group=run.group, repeats=run.repeats)

    def chunks(self) -> Iterator[pa.Table]:
        """Yield the run's rows in pieces small enough that memory stays flat however long the run is."""
        if self.task.chunk_bytes is None or self.task.needs_whole_run(self.options):
            yield from [pa.concat_tables(tables)] if (tables := list(self.tables)) else []
            return
        for table in self.tables:
            size = table["gold"].nbytes + table["prediction"].nbytes
            # As many pieces for each core, unless they would take longer to plan than to score.
            cores = min(usable_cores(), size // _LEAST_BYTES_PER_CORE + 1)
            pieces = cores * (size // (self.task.chunk_bytes * cores) + 1)
            rows = max(1, -(-table.num_rows // (pieces * self.repeats))) * self.repeats
            if self.task.batch_bytes and table.num_rows:
                batch_rows = self.task.batch_bytes * table.num_rows // (size + 1) + 1
                table = pa.Table.from_batches(table.to_batches(batch_rows))
            yield from (table.slice(start, rows) for start in range(0, table.num_rows, rows))

    def run_columns(self) -> str:
        """Return SQL for the columns that are constant in a run: its names, its options and its number of buckets."""
        names = {"run_id": self.run_id, "name": self.name, "suite": self.suite}
        constants = [f"{literal(value)}::varchar as {name}" for name, value in names.items()]
        hints = option_types(self.task.options)
        for name in self.task.settings:
            hint = required_type(hints[name])
            sql_type = _SQL_TYPES.get(typing.get_origin(hint) or hint, "varchar")
            constants.append(f'{literal(getattr(self.options, name))}::{sql_type} as "{name}"')
        return ", ".join([*constants, f"{literal(self.bucket_count)}::integer as bucket_count"])

    def source_sql(self, chunk: pa.Table, relation: str) -> str:
        """Return the source's SQL for one chunk.

        Options are constants, so the planner drops the branches that are off.
        """
        # With no id, an example is known by its position, as it would be if it were stored.
        unit = unit_sql(self.task, self.group, relation) if self.bucket_count else "null"
        added = [self.run_columns(), f"{unit}::varchar as resampling_unit"]
        if "slice_group" not in chunk.column_names:
            added += ["null::bigint as slice_group", "null::map(varchar, varchar) as group_slices"]
        return f"select {_EXAMPLE_COLUMNS}, {', '.join(added)} from {relation}"


def many_runs_sql(rows: str, runs: Sequence[Scorable]) -> str:
    """The source for several runs of one task, from a relation of their observed rows and `run_id`.

    dbt resamples nothing, so the units make no difference here.
    """
    options = " union all ".join(f"select {run.run_columns()}" for run in runs)
    first_alike = "min(example_index) over (partition by run_id, to_json(slices))"
    return f"""
        select
            {_EXAMPLE_COLUMNS},
            if(bucket_count is null, null, example_id) as resampling_unit,
            if(slices is null, null, {first_alike}) as slice_group,
            if(example_index = slice_group, slices, null) as group_slices
        from {rows} inner join ({options}) using (run_id)
    """


def predictions_sql(task: Task, shards: str) -> str:
    """Rows of the source `predictions`. Each task has types of its own, so lists and records become JSON."""
    types = {"input": task.reader.input_type, "gold": task.reader.gold_type}
    types["prediction"] = task.reader.prediction_type
    texts = (
        f"{name if kind == pa.string() else f'to_json({name})::varchar'} as {name}"
        for name, kind in types.items()
    )
    return f"""
        select
            * replace ({", ".join(texts)}),
            prediction is not null as has_prediction,
            {types["prediction"] == pa.string()} as is_text
        from {shards}
    """


def bucket_count(task: Task, example_count: int) -> int | None:
    """How many buckets a run's examples are hashed into. None for a task that can't be resampled at all."""
    if "*" in task.not_resampled:
        return None
    return next((count for most, count in _BUCKETS.items() if example_count <= most), _FEWEST_BUCKETS)


def observations(task: Task, observed: pa.Table) -> pa.Table | None:
    """The columns that the task's observer adds or may have changed, which the lake keeps for dbt."""
    if not task.has_observer:
        return None
    unchanged = set(stored_schema(task).names) - {"example_index", "gold", "prediction"}
    return observed.drop_columns(list(unchanged))


def with_slice_groups(chunk: pa.Table) -> pa.Table:
    """Add `slice_group`, a number for each combination of slices, and `group_slices`, its map on its first row.

    Grouping by a number is far faster than grouping by a map.
    """
    if chunk["slices"].null_count == chunk.num_rows:
        return chunk
    slices = pa.concat_arrays(chunk["slices"].chunks)
    keys = slices.items.fill_null("")
    if len(keys) > len(slices):
        keys = pc.binary_join(pa.ListArray.from_arrays(slices.offsets, keys), "\0")
    first = pc.index_in(keys, value_set=keys)
    on_first = slices.take(pc.if_else(pc.equal(first, pa.arange(0, len(first))), first, None))
    groups = chunk["example_index"].take(first)
    return chunk.append_column("slice_group", groups).append_column("group_slices", on_first)
