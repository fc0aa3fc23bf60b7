"""The probability of each label, which a run keeps in its `details`."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import rename
from evallake.ingest.readers.arrays import items, like, whole
from evallake.ingest.readers.rankings import SCORED_LABEL
from evallake.warehouse.database import open_database

_PARSED = """
    select prediction, if(prediction is null, null, from_json(
        try_cast(details as json) -> 'probabilities', '"map(varchar, double)"'
    )) as shares
    from stored
"""
# Rounded probabilities don't add up to exactly 1.
_LABELS = f"""
    select distinct map_keys(shares), coalesce(
        cardinality(shares) > 1 and map_contains(shares, prediction) and list_min(map_values(shares)) >= 0
        and list_count(map_values(shares)) = cardinality(shares) and abs(list_sum(map_values(shares)) - 1) <= 0.03,
        false
    )
    from ({_PARSED}) where prediction is not null
"""


def distributed_labels(rows: pa.Table) -> list[str]:
    """The labels that have probabilities, if every prediction has a whole distribution. Otherwise none."""
    if not pc.any(pc.match_substring(rows["details"].drop_null(), '"probabilities"')).as_py():
        return []
    with open_database() as database:
        database.register("stored", rows.select(["prediction", "details"]))
        labels, is_whole = database.sql(_LABELS).to_arrow_table().columns
    return sorted(items(labels).unique().to_pylist()) if pc.all(is_whole).as_py() else []


def with_probabilities(chunk: pa.Table, has_them: bool, classes: Mapping[str, str]) -> pa.Table:
    """Add the columns `has_probabilities` and `probabilities`, a list of each class's `label` and `score`."""
    lists = pa.nulls(chunk.num_rows, pa.list_(SCORED_LABEL))
    if has_them:
        with open_database() as database:
            database.register("stored", chunk.select(["prediction", "details"]))
            lists = whole(database.sql(f"select map_entries(shares) from ({_PARSED})").to_arrow_table()[0])
        labels, scores = items(lists).flatten()
        lists = like(
            lists, pa.StructArray.from_arrays([rename(labels, classes), scores], fields=list(SCORED_LABEL))
        )
    chunk = chunk.append_column("has_probabilities", pa.repeat(has_them, chunk.num_rows))
    return chunk.append_column("probabilities", lists)
