"""DuckDB connections, and text quoted for them."""

import re
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa


def open_database(path: str = ":memory:", **config: Any) -> duckdb.DuckDBPyConnection:
    """A connection that never downloads an extension."""
    connection = duckdb.connect(path, config={"autoinstall_known_extensions": False, **config})
    connection.execute("set python_enable_replacements = false")
    # In a notebook without ipywidgets the bar is off already, and DuckDB refuses to hear of it.
    with suppress(duckdb.InvalidInputException):
        connection.execute("set enable_progress_bar = false")
    return connection


def literal(value: Any) -> str:
    """A Python value as SQL, for the places that take no parameter."""
    if isinstance(value, dict):
        return f"map({literal(list(value))}, {literal(list(value.values()))})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if value is None:
        return "null"
    return "'" + str(value).replace("'", "''") + "'"


def fetch(connection: duckdb.DuckDBPyConnection, query: str) -> pa.Table:
    """Return a query's rows.

    `connection.sql` would tokenise it in Python and bind it twice, which is slow for long SQL.
    """
    connection.execute(f"create or replace temp table fetched as {query}")
    return connection.sql("from fetched").to_arrow_table()


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def empty_query(connection: duckdb.DuckDBPyConnection, schema: pa.Schema) -> str:
    """A query with the schema's columns and no rows."""
    shape = connection.from_arrow(schema.empty_table())
    columns = (
        f"null::{kind} as {identifier(name)}" for name, kind in zip(shape.columns, shape.types, strict=True)
    )
    return f"select {', '.join(columns)} where false"


def without_endpoint(failure: duckdb.Error) -> str:
    """Return the error's message without the S3 server's address, which the client's errors quote."""
    return re.sub(r'(endpoint URL): "[^"]*"', r"\1", str(failure))
