"""Splitting a text into words."""

from evallake.ingest.readers.tokens.segments import SegmentReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.redaction import MATCH_COLUMNS

TASK = Task(
    name="wordsegmentation",
    summary="The words of a text, by precision, recall and F1",
    reader=SegmentReader,
    scorer="wordsegmentation",
    headline="f1",
    layout=Layout(
        columns=MATCH_COLUMNS, class_heading=None, explanation="A word is right when both of its ends match."
    ),
)
