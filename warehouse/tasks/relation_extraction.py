"""Finding the directed relations between a text's mentions."""

from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa

from evallake.ingest.predicates import PREDICATES, predicate_id
from evallake.ingest.readers.relations import RelationReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.label_maps import settle_label_map
from evallake.warehouse.tasks.limits import USUAL_LIMIT
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS


@dataclass(frozen=True)
class RelationScoring:
    # The predicates that the provider can answer with. The `own_` metrics keep to them.
    predicates: tuple[str, ...] = ()
    # Whether the provider was given the gold's mentions, or found its own.
    mentions: Literal["gold", "predicted"] = "gold"
    label_map: dict[str, str] = field(default_factory=dict)


def _settle(examples: pa.Table, options: RelationScoring) -> RelationScoring:
    options = replace(
        options,
        predicates=tuple(sorted(set(map(predicate_id, options.predicates)))),
        label_map={predicate_id(theirs): predicate_id(ours) for theirs, ours in options.label_map.items()},
    )
    return settle_label_map(examples, options, "predicate")


TASK = Task(
    name="relation_extraction",
    summary="Directed relations between mentions, matched on the predicate's id",
    reader=RelationReader,
    scorer="relation_extraction",
    headline="f1",
    options=RelationScoring,
    settle=USUAL_LIMIT.before(_settle),
    too_long=USUAL_LIMIT.too_long,
    own_settings={"predicates": "own_*"},
    caveats={
        "mentions:predicted": "End to end: the provider found its own mentions, while others are given the gold's."
    },
    # The SQL is long, so small chunks would spend most of their time being planned.
    chunk_bytes=64_000_000,
    layout=Layout(
        columns=MATCH_COLUMNS,
        criteria={"all predicates": "", "the provider's own predicates": "own_"},
        class_heading="predicate",
        class_names=PREDICATES,
        explanation=(
            "A relation is right when its head, tail and predicate are. The headline is over all the gold's "
            "predicates, so a provider gains nothing by declaring few. Figures over different sets of own "
            "predicates can't be compared."
        ),
    ),
)
