"""Finding and typing the mentions in a text."""

from functools import partial

from evallake.ingest.readers.spans import MentionReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.label_maps import settle_label_map
from evallake.warehouse.tasks.limits import USUAL_LIMIT
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS, SpanScoring

TASK = Task(
    name="entity_extraction",
    summary="Mentions, by exact span, and exact span + type",
    reader=MentionReader,
    scorer="entity_extraction",
    headline="exact_f1",
    options=SpanScoring,
    settle=USUAL_LIMIT.before(partial(settle_label_map, field="type")),
    too_long=USUAL_LIMIT.too_long,
    # The SQL is long, so small chunks would spend most of their time being planned.
    chunk_bytes=32_000_000,
    layout=Layout(
        columns=MATCH_COLUMNS,
        criteria={"exact span": "exact_", "exact span + type": "exact_type_"},
        class_heading="type",
        explanation="A mention is right when both its ends are. The rows by type need its type to be right too.",
    ),
)
