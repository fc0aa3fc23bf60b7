"""Clustering a corpus's mentions by what they refer to."""

from dataclasses import dataclass
from typing import Literal

from evallake.ingest.readers.clusters import ClusterReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.limits import USUAL_LIMIT
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS


@dataclass(frozen=True)
class ClusterScoring:
    # Whether an empty link and NIL mark a mention as unlinked, or are identities like any other.
    empty_uri: Literal["literal", "unlinked"] = "unlinked"


TASK = Task(
    name="disambiguation",
    summary="Clusters of mentions, by pairs that share an identity",
    reader=ClusterReader,
    scorer="disambiguation",
    headline="f1",
    why_no_repeats="Its mentions are scored against one another.",
    options=ClusterScoring,
    settle=USUAL_LIMIT.before(lambda examples, options: options),
    too_long=USUAL_LIMIT.too_long,
    chunk_bytes=None,
    not_resampled={
        "*": "Pairs of mentions span documents, so documents are not independent and can't be resampled."
    },
    layout=Layout(
        columns=MATCH_COLUMNS,
        class_heading="kind",
        explanation=(
            "The unit is a pair of linked mentions in one language. Equal dates and numbers share an identity "
            "and make most of the pairs, so entities and such literals are also scored apart."
        ),
    ),
)
