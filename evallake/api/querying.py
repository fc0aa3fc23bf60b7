"""Reading the lake: `evallake.connect`, `sql` and `catalog`."""

import duckdb
import pyarrow as pa

from evallake.api import Location
from evallake.ingest.errors import unknown_name
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring import querying


def connect(lake: Location = None) -> duckdb.DuckDBPyConnection:
    """Return a DuckDB connection with the lake's relations as they are now. Keeping it open blocks no run."""
    return querying.connect(Lake(lake))


def sql(query: str, *, lake: Location = None) -> pa.Table:
    """Run a DuckDB `query` over the lake's relations, and return its rows as an Arrow table."""
    return querying.query(Lake(lake), query)


def catalog(what: str, *, lake: Location = None) -> pa.Table:
    """Return what `evallake list` prints, as an Arrow table.

    `what` is "suites", "parts", "tasks", "sources", "providers", "datasets" or "runs".
    """
    from evallake.warehouse.catalog import LISTINGS

    if what not in LISTINGS:
        raise unknown_name("list", what, LISTINGS)
    return LISTINGS[what](Lake(lake))
