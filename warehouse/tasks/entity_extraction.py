"""Finding and typing the mentions in a text."""

from evallake.ingest.readers.spans import MentionReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS, SpanScoring

TASK = Task(
    name="entity_extraction",
    summary="Mentions, by exact span, and exact span + type",
    reader=MentionReader,
    scorer="entity_extraction",
    headline="exact_f1",
    options=SpanScoring,
    layout=Layout(
        columns=MATCH_COLUMNS,
        criteria={"exact span": "exact_", "exact span + type": "exact_type_"},
        class_heading="type",
        explanation="A mention is right when both its ends are. The rows by type need its type to be right too.",
    ),
)
