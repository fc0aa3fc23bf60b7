"""A DuckDB query in place of a file, for layouts that no reader knows."""

import os
import re
from typing import TYPE_CHECKING

from evallake.ingest.errors import InputError

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa


class Query(str):
    """A string that is marked as a query, for a list that could also hold labels or segments."""


def is_query(text: str) -> bool:
    starts_like_one = re.match(r"(?i)\s*(select|from|with|pivot|unpivot)[\s'(*]", text)
    return bool(starts_like_one) and not os.path.exists(text)  # noqa: PTH110 - it never raises


def connect() -> "duckdb.DuckDBPyConnection":
    """A database in memory that never downloads an extension or reads a Python variable."""
    import duckdb

    return duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})


def run_query(query: str, name: str) -> "pa.Table":
    import duckdb

    try:
        with connect() as connection:
            if [each.type for each in connection.extract_statements(query)] != [duckdb.StatementType.SELECT]:
                raise InputError(f"{name} must be a single SELECT statement.")
            return connection.sql(query).to_arrow_table()
    except duckdb.Error as error:
        raise InputError(f"{name} names no file, and fails as a query: {error}") from None
