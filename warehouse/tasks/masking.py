"""`-100` among the gold's tags marks a position that isn't scored, as it does in Hugging Face's trainer."""

from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.readers.arrays import filter_items, items, lengths, running_total, spread, whole
from evallake.ingest.readers.tokens.tags import MASKED

Masked = Literal["auto", "skipped", "scored"]


def without_masked(chunk: pa.Table, options: Any) -> pa.Table:
    """Drops those positions from the gold and from the prediction."""
    if options.masked != "skipped" or not pc.any(pc.equal(pc.list_flatten(chunk["gold"]), MASKED)).as_py():
        return chunk
    gold, predicted = whole(chunk["gold"]), whole(chunk["prediction"])
    is_scored = pc.not_equal(items(gold), MASKED)
    positions = pc.subtract(
        pa.arange(0, len(items(predicted))), spread(predicted, running_total(lengths(predicted)))
    )
    # An aligned prediction lists the system's own words after those of the gold.
    has_partner = pc.less(positions, spread(predicted, lengths(gold)))
    partners = pc.if_else(
        has_partner, pc.add(positions, spread(predicted, running_total(lengths(gold)))), None
    )
    kept = {
        "gold": filter_items(gold, is_scored),
        "prediction": filter_items(predicted, is_scored.take(partners).fill_null(True)),
    }
    for side, tags in kept.items():
        chunk = chunk.set_column(chunk.column_names.index(side), side, tags)
    return chunk
