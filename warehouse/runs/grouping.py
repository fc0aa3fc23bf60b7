"""`--group`: the column of the gold whose values are a run's units of resampling."""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa

from evallake.ingest.errors import unknown_name
from evallake.ingest.files.sheet import match_name
from evallake.warehouse.runs.writer import Draft


def group_column(name: str | None, columns: Collection[str]) -> str | None:
    """Return the column's name as the gold spells it. Raise InputError if the gold lacks it."""
    if name is None:
        return None
    if (found := match_name([name], list(columns))) is None:
        raise unknown_name("column of the gold for --group:", name, columns)
    return found


def grouped_by(draft: Draft, name: str | None) -> Draft:
    """Return the draft grouped by this column in place of its own, or unchanged if `name` is None."""
    if name is None:
        return draft
    entries: pa.MapScalar = draft.rows["columns"][0]
    group = group_column(name, [key for key, _ in entries.as_py() or ()])
    columns = draft.arguments.get("columns", {}) | {"group": group}
    return replace(draft, arguments={**draft.arguments, "columns": columns})
