"""Parts of speech, or any other tag that is scored token by token."""

from dataclasses import dataclass, field, replace

from evallake.ingest.readers.tokens.tags import TagReader
from evallake.warehouse.tasks.base import Task
from evallake.warehouse.tasks.classes import LABEL_LAYOUT


@dataclass(frozen=True)
class TagScoring:
    label_map: dict[str, str] = field(default_factory=dict)


TASK = Task(
    name="pos",
    summary="One tag per token, by accuracy and by weighted and macro F1",
    reader=TagReader,
    scorer="pos",
    headline="accuracy",
    options=TagScoring,
    layout=replace(LABEL_LAYOUT, class_heading="tag"),
)
