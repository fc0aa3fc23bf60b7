"""The table of a run: one row per example and sample, with its input, gold and prediction side by side."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.digests import remembered_digest, value_digest
from evallake.ingest.readers.base import Column, Examples, Reader, positions_as_ids
from evallake.warehouse.database import open_database
from evallake.warehouse.tasks.base import Task

TEXT_MAP = pa.map_(pa.string(), pa.string())
# What a provider said to one input. `answer` is the JSON of its output or failure, and of its details.
ANSWERS = pa.schema(
    [
        ("input_digest", pa.string()),
        ("sample", pa.int32()),
        ("answer", pa.string()),
        ("answered_at", pa.timestamp("us", "UTC")),
        # An earlier attempt at this input had ended in an error or a time-out.
        ("is_retry", pa.bool_()),
    ]
)
_TOKENS = ("prompt_tokens", "completion_tokens", "cached_tokens", "reasoning_tokens")
# The calls that were billed for an answer.
USAGE = pa.field(
    "usage", pa.list_(pa.struct([*((name, pa.int64()) for name in _TOKENS), ("cost", pa.float64())]))
)
# Every answer that was billed, without its text.
BILLS = pa.schema(
    [
        *((name, pa.string()) for name in ("name", "provider", "fingerprint")),
        *map(ANSWERS.field, ("input_digest", "sample", "answered_at")),
        USAGE,
    ]
)
BILLS_FOLDER = "usage"
# `slice_by` has these values of its own, so a gold column of the same name is told apart.
_RESERVED_SLICES = {"all": "gold.all", "class": "gold.class"}
_MAPPED_AT_ONCE = 500_000


def run_schema(reader: type[Reader]) -> pa.Schema:
    """The columns that every run's table has."""
    return pa.schema(
        [
            ("example_index", pa.int64()),
            ("example_id", pa.string()),
            ("input", reader.input_type),
            ("gold", reader.gold_type),
            ("slices", TEXT_MAP),
            ("prediction", reader.prediction_type),
            ("failure", pa.string()),
            ("error", pa.string()),
            ("details", pa.string()),
        ]
    )


def run_table(task: Task, examples: Examples, **answers: Column) -> pa.Table:
    """Return a run's table: the examples, and `answers` as the columns from `prediction` on. The rest are null."""
    given = {
        "example_index": pa.arange(0, len(examples)),
        "example_id": examples.ids,
        "input": examples.inputs,
        "gold": examples.gold,
        "slices": slice_maps(examples.slices),
        **answers,
    }
    schema = run_schema(task.reader)
    # Even a column of nulls takes memory, so those of one type are one column.
    nulls = cache(partial(pa.nulls, len(examples)))
    arrays = [nulls(field.type) if given.get(field.name) is None else given[field.name] for field in schema]
    table = pa.Table.from_arrays(arrays, schema=schema)
    if examples.columns:
        # A struct shares the columns' memory. `as_stored` copies them into a map, a shard at a time.
        table = table.append_column("columns", pa.table(dict(examples.columns)).to_struct_array())
    for name in (name for name in (*ANSWERS.names, USAGE.name) if name in answers):
        table = table.append_column(name, answers[name])
    return table


def stored_schema(task: Task) -> pa.Schema:
    return pa.schema([*run_schema(task.reader), ("columns", TEXT_MAP), *ANSWERS, USAGE])


def as_stored(task: Task, rows: pa.Table) -> pa.Table:
    """Return the rows with all the columns of a shard. Saved predictions and format 1 have fewer."""
    given = dict(zip(rows.column_names, rows.columns, strict=True))
    if "columns" in given and pa.types.is_struct(given["columns"].type):
        given["columns"] = _as_maps(pa.Table.from_struct_array(given["columns"]))
    schema, nulls = stored_schema(task), cache(partial(pa.nulls, rows.num_rows))
    arrays = [given[field.name] if field.name in given else nulls(field.type) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def with_column(rows: pa.Table, name: str, values: Column) -> pa.Table:
    return rows.set_column(rows.column_names.index(name), name, values)


def with_ids(table: pa.Table) -> pa.Table:
    """Give examples that have no id their position as one.

    Scoring needs no ids, so this waits until they are stored.
    """
    if not table["example_id"].null_count:
        return table
    return with_column(table, "example_id", positions_as_ids(table["example_index"]))


def renumbered(rows: pa.Table) -> pa.Table:
    """Number the rows' `example_index` from 0, as a run of their own. They keep their ids."""
    return with_column(rows, "example_index", pa.arange(0, rows.num_rows))


def columns_digest(table: pa.Table, *columns: str) -> str:
    """Return a digest of the columns' values, however they are laid out in memory or were spelled in a file."""
    with open_database() as connection:
        connection.register("examples", table.select(["example_index", *columns]))
        row = f"to_json(struct_pack(example_index, {', '.join(columns)}))"
        return value_digest(connection.sql(f"select bit_xor(md5_number({row})) from examples").fetchall())


def inputs_digest(task: Task, table: pa.Table) -> str:
    """Return a digest of all the inputs and slices. An input that names a file stands for that file's content."""
    if task.input_is_path:
        return value_digest([columns_digest(table, "slices"), file_contents(table["input"])])
    digest = columns_digest(table, "input", "slices")
    paths = pc.struct_field(table["input"], task.path_field).drop_null() if task.path_field else ()
    return value_digest([digest, file_contents(paths)]) if len(paths) else digest


def file_contents(files: Column) -> list[str | bool | None]:
    """The digest of each file. It is False where there is no such file."""
    paths = files.to_pylist()
    contents = {path: path and Path(path).is_file() and remembered_digest(Path(path)) for path in set(paths)}
    return [contents[path] for path in paths]


def slice_maps(slices: Mapping[str, Column]) -> Column | None:
    """The column `slices`, from each slicing's values."""
    if not slices:
        return None
    table = pa.table({_RESERVED_SLICES.get(name, name): values for name, values in slices.items()})
    starts = range(0, table.num_rows, _MAPPED_AT_ONCE)
    return pa.chunked_array((_as_maps(table.slice(start, _MAPPED_AT_ONCE)) for start in starts), TEXT_MAP)


def map_columns(maps: Column) -> dict[str, Column]:
    """A column for each key of a stored run's `slices` or `columns`. All of a run's maps have the same keys."""
    keys = [key for key, _ in maps[0].as_py() or ()]
    return {key: pc.map_lookup(maps, key, "first") for key in keys}


def _as_maps(table: pa.Table) -> pa.Array:
    names, rows = pa.array(table.column_names), table.num_rows
    stacked = pa.concat_tables(pa.Table.from_arrays([values], ["value"]) for values in table.columns)
    entries = pa.arange(0, rows * len(names))
    row = pc.divide(entries, len(names))
    which = pc.subtract(entries, pc.multiply(row, len(names)))
    values = stacked["value"].take(pc.add(pc.multiply(which, rows), row)).combine_chunks()
    offsets = pa.arange(0, (rows + 1) * len(names), len(names)).cast(pa.int32())
    return pa.MapArray.from_arrays(offsets, names.take(which), values, TEXT_MAP)
