"""Clustering a corpus's mentions by what they refer to."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.readers.clusters import ClusterReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS


@dataclass(frozen=True)
class ClusterScoring:
    # In RED^FM's files, a few mentions have an empty uri rather than "None". The reference counts take it
    # for one more literal. In any other data, an empty identity is unlinked.
    empty_uri: Literal["literal", "unlinked"] = "literal"


def _observe(chunk: pa.Table, options: ClusterScoring) -> pa.Table:
    """Cells are per language anyway, so SQL is spared grouping by a map unless there are other slices."""
    others = pa.nulls(chunk.num_rows, pa.string())
    if chunk.num_rows and {name for name, _ in chunk["slices"][0].as_py() or ()} - {"language"}:
        slices = chunk["slices"].combine_chunks()
        others = pc.binary_join(pa.ListArray.from_arrays(slices.offsets, slices.items.fill_null("")), "\0")
    return chunk.append_column("other_slices", others)


TASK = Task(
    name="disambiguation",
    summary="Clusters of mentions, by pairs that share an identity",
    reader=ClusterReader,
    scorer="disambiguation",
    headline="f1",
    options=ClusterScoring,
    observe=_observe,
    chunk_bytes=None,
    layout=Layout(
        columns=MATCH_COLUMNS,
        class_heading="kind",
        explanation=(
            "The unit is a pair of linked mentions in one language. Equal dates and numbers share an identity "
            "and make most of the pairs, so entities and such literals are also scored apart."
        ),
    ),
)
