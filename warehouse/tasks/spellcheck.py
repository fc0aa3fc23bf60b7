"""Correcting each text. A correction is right only if it is the gold, character for character."""

from dataclasses import dataclass, replace

import pyarrow as pa

from evallake.ingest.readers.labels import LabelReader
from evallake.warehouse.tasks import classification
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.unicode_text import Form, composed


@dataclass(frozen=True)
class SpellingScoring(classification.ClassScoring):
    allow_disjoint: bool = True
    fold: bool = False
    unicode: Form = "auto"


def settle(examples: pa.Table, options: SpellingScoring) -> classification.ClassScoring:
    options = settle_auto(options, unicode="nfc")
    return classification.settle(
        composed(examples, options) if options.fold or options.label_map else examples, options
    )


def observe(chunk: pa.Table, options: SpellingScoring) -> pa.Table:
    return classification.observe(composed(chunk, options), options)


TASK = replace(
    classification.TASK,
    name="spellcheck",
    summary="A correction of each text, by exact match",
    reader=LabelReader,
    options=SpellingScoring,
    settle=settle,
    observe=observe,
    layout=replace(classification.TASK.layout, class_heading=None),
)
