"""Writes one run's rows of a relation as a file that other tools read."""

import json
from pathlib import Path

import duckdb

from evallake.ingest.readers.preferences import REVERSED
from evallake.warehouse.database import literal
from evallake.warehouse.lake.records import Run
from evallake.warehouse.spreadsheets import for_spreadsheet_sql

_FORMATS = {"csv": "format csv", "jsonl": "format json", "parquet": "format parquet, compression zstd"}
FORMATS = tuple(_FORMATS)
# Longer options, such as a map of a thousand labels, would outweigh the examples if each row had them.
_REPEATED_BYTES = 1000
QUERIES = {
    "examples": """
        with totals as (
            select example_index, statistic, sum(value) as value from example_scores where run_id = $run group by all
        ),
        scores as (
            select example_index, map(list(statistic order by statistic), list(value order by statistic)) as scores
            from totals group by example_index
        )
        select * from (from predictions where run_id = $run) left join scores using (example_index)
        order by example_index
    """,
    "metrics": "from metrics where run_id = $run order by slice_by != 'all', slice_by, slice, metric",
    "example_scores": "from example_scores where run_id = $run order by example_index, statistic, class",
    "timings": "from timings where run_id = $run",
}


def write_export(
    connection: duckdb.DuckDBPyConnection, run: Run, table: str, path: Path, format: str, sample: int | None
) -> None:
    run_id = literal(run.run_id)
    query = _sample_query(connection, run_id, sample) if sample else QUERIES[table].replace("$run", run_id)
    rows = connection.sql(query)
    if table == "examples" and not sample and (asked := run.arguments.get("scoring", run.scoring)):
        scoring = json.dumps(asked, ensure_ascii=False)
        is_stated = f"example_index = 0 or {len(scoring) <= _REPEATED_BYTES}"
        rows = rows.project(f"*, if({is_stated}, {literal(scoring)}, null) as scoring")
    if format == "csv":
        cells = (
            _cell(f'"{name}"', str(kind)) + f' as "{name}"'
            for name, kind in zip(rows.columns, rows.types, strict=True)
        )
        rows = rows.project(", ".join(cells))
    rows.create_view("exported")
    connection.execute(f"copy exported to {literal(path)} ({_FORMATS[format]})")


def _sample_query(connection: duckdb.DuckDBPyConnection, run_id: str, size: int) -> str:
    """Return SQL for a sample of the examples that a judge saw, for people to label, without verdicts or names.

    A hash of the id draws them, so a larger sample extends a smaller one. Another decides which response is first.
    """
    rows = f"predictions where run_id = {run_id}"
    [(columns,)] = connection.sql(f"select coalesce(json_keys(columns), []) from {rows} limit 1").fetchall()
    cells = [
        f"columns ->> '{name}' as {name}" for name in ("context", "reference", "response") if name in columns
    ]
    if "response_a" in columns:
        cells += [
            f"md5(example_id || ' order') < '8' as {REVERSED}",
            f"columns ->> if({REVERSED}, 'response_b', 'response_a') as response_a",
            f"columns ->> if({REVERSED}, 'response_a', 'response_b') as response_b",
        ]
    failed = f"select example_index from example_scores where run_id = {run_id} and statistic = 'failed'"
    return f"""
        select {", ".join(["example_id as id", "input as question", *cells, "null::varchar as label"])}
        from {rows} and example_index not in ({failed})
        order by md5(example_id) limit {int(size)}
    """


def _cell(column: str, sql_type: str) -> str:
    """Return SQL for a column as a CSV cell. Lists and records become JSON, which other programs can read."""
    if sql_type.startswith(("MAP", "STRUCT")) or sql_type.endswith("]"):
        return f"to_json({column})"
    return for_spreadsheet_sql(column) if sql_type == "VARCHAR" else column
