"""Finding the directed relations between a text's mentions."""

from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.sheet import fold_name
from evallake.ingest.predicates import PREDICATES, predicate_id
from evallake.ingest.readers.arrays import filter_items, items, whole
from evallake.ingest.readers.relations import RelationReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.label_maps import item_labels, settle_label_map
from evallake.warehouse.tasks.limits import USUAL_LIMIT
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS


@dataclass(frozen=True)
class RelationScoring:
    # The predicates that the provider can answer with. The `own_` metrics keep to them.
    predicates: tuple[str, ...] = ()
    # Whether the provider was given the gold's mentions, or found its own.
    mentions: Literal["gold", "predicted"] = "gold"
    label_map: dict[str, str] = field(default_factory=dict)
    # The predicate that says two mentions aren't related, or "none" to score every predicate.
    no_relation: str = "auto"


def _settle(examples: pa.Table, options: RelationScoring) -> RelationScoring:
    options = replace(
        options,
        predicates=tuple(sorted(set(map(predicate_id, options.predicates)))),
        label_map={predicate_id(theirs): predicate_id(ours) for theirs, ours in options.label_map.items()},
    )
    return settle_auto(settle_label_map(examples, options, "predicate"), no_relation="no_relation")


def _observe(chunk: pa.Table, options: RelationScoring) -> pa.Table:
    """Drops the pairs that are marked as having no relation."""
    for side, renames in (("gold", {}), ("prediction", options.label_map)):
        predicates = () if options.no_relation in ("auto", "none") else item_labels(chunk[side], "predicate")
        if unrelated := [
            each
            for each in predicates
            if fold_name(renames.get(each, each)) == fold_name(options.no_relation)
        ]:
            lists = whole(chunk[side])
            is_unrelated = pc.is_in(items(lists).field("predicate"), value_set=pa.array(unrelated))
            chunk = chunk.set_column(
                chunk.column_names.index(side), side, filter_items(lists, pc.invert(is_unrelated))
            )
    return chunk


TASK = Task(
    name="relation_extraction",
    summary="Directed relations between mentions, matched on the predicate's id",
    reader=RelationReader,
    scorer="relation_extraction",
    headline="f1",
    options=RelationScoring,
    settle=USUAL_LIMIT.before(_settle),
    too_long=USUAL_LIMIT.too_long,
    observe=_observe,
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
