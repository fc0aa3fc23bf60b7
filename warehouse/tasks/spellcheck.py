"""Correcting each text. A correction is right only if it is the gold, character for character."""

from dataclasses import dataclass, replace

from evallake.ingest.readers.labels import LabelReader
from evallake.warehouse.tasks import classification


@dataclass(frozen=True)
class SpellingScoring(classification.ClassScoring):
    allow_disjoint: bool = True
    fold: bool = False


TASK = replace(
    classification.TASK,
    name="spellcheck",
    summary="A correction of each text, by exact match",
    reader=LabelReader,
    options=SpellingScoring,
    layout=replace(classification.TASK.layout, class_heading=None),
)
