"""Giving each text one label."""

from dataclasses import dataclass, replace

import pyarrow as pa

from evallake.ingest.files.cells import rename
from evallake.ingest.readers.labels import ClassReader
from evallake.warehouse.tasks.base import Task
from evallake.warehouse.tasks.classes import LABEL_LAYOUT, LabelScoring, label_counts, settle_classes
from evallake.warehouse.tasks.limits import USUAL_LIMIT


@dataclass(frozen=True)
class ClassScoring(LabelScoring):
    # Labels that differ only in case or spaces are one class.
    fold: bool = True


def settle(examples: pa.Table, options: ClassScoring) -> ClassScoring:
    if options.allow_disjoint and not (options.fold or options.label_map):
        return replace(options, relabel="predictions")
    gold, predicted = label_counts(examples["gold"]), label_counts(examples["prediction"])
    return settle_classes(gold, predicted, options, options.fold)


def observe(chunk: pa.Table, options: ClassScoring) -> pa.Table:
    chunk = chunk.append_column("gold_class", rename(chunk["gold"], options.gold_classes))
    return chunk.append_column("predicted_class", rename(chunk["prediction"], options.predicted_classes))


TASK = Task(
    name="classification",
    summary="One label per text, by accuracy and by weighted and macro F1",
    reader=ClassReader,
    scorer="classification",
    headline="accuracy",
    why_no_early_stop="",
    options=ClassScoring,
    settle=USUAL_LIMIT.before(settle),
    too_long=USUAL_LIMIT.too_long,
    observe=observe,
    layout=LABEL_LAYOUT,
)
