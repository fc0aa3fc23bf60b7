"""Parts of speech, or any other tag that is scored token by token."""

from dataclasses import dataclass, field, replace

import pyarrow as pa

from evallake.ingest.readers.tokens.tags import TagReader
from evallake.warehouse.tasks.base import Task
from evallake.warehouse.tasks.classes import LABEL_LAYOUT
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.label_maps import settle_label_map
from evallake.warehouse.tasks.masking import Masked, without_masked


@dataclass(frozen=True)
class TagScoring:
    label_map: dict[str, str] = field(default_factory=dict)
    masked: Masked = "auto"


def settle(examples: pa.Table, options: TagScoring) -> TagScoring:
    settle_label_map(examples, options, closed=True)
    return settle_auto(options, masked="skipped")


TASK = Task(
    name="pos",
    summary="One tag per token, by accuracy and by weighted and macro F1",
    reader=TagReader,
    scorer="pos",
    headline="accuracy",
    options=TagScoring,
    settle=settle,
    observe=without_masked,
    layout=replace(LABEL_LAYOUT, class_heading="tag"),
)
