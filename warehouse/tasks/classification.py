"""Giving each text one label."""

from dataclasses import dataclass, field, replace

import pyarrow as pa

from evallake.ingest.files.cells import rename
from evallake.ingest.readers.labels import ClassReader
from evallake.warehouse.tasks.base import DERIVED, Task
from evallake.warehouse.tasks.classes import LABEL_LAYOUT, LabelScoring, label_counts, settle_classes
from evallake.warehouse.tasks.limits import USUAL_LIMIT
from evallake.warehouse.tasks.probabilities import distributed_labels, with_probabilities


@dataclass(frozen=True)
class ClassScoring(LabelScoring):
    # Labels that differ only in case or spaces are one class.
    fold: bool = True
    # Whether every answer came with a probability for each class.
    has_probabilities: bool = field(default=False, metadata=DERIVED)


def settle(examples: pa.Table, options: ClassScoring) -> ClassScoring:
    scored = distributed_labels(examples)
    options = replace(options, has_probabilities=bool(scored))
    if options.allow_disjoint and not (options.fold or options.label_map):
        return replace(options, relabel="predictions")
    gold, predicted = label_counts(examples["gold"]), label_counts(examples["prediction"])
    settled = settle_classes(gold, predicted, options, options.fold)
    if not scored:
        return settled
    # A label that is never the likeliest needs its class too, but is no prediction to check.
    unchecked = replace(settled, allow_disjoint=True)
    named = settle_classes(gold, dict.fromkeys(scored, 0) | predicted, unchecked, options.fold)
    return replace(settled, predicted_classes=named.predicted_classes)


def observe(chunk: pa.Table, options: ClassScoring) -> pa.Table:
    chunk = chunk.append_column("gold_class", rename(chunk["gold"], options.gold_classes))
    chunk = chunk.append_column("predicted_class", rename(chunk["prediction"], options.predicted_classes))
    return with_probabilities(chunk, options.has_probabilities, options.predicted_classes)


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
    chunk_bytes=16_000_000,
    ceilings={"brier": 2, "ece": 1},
    layout=replace(LABEL_LAYOUT, plain=("log_loss", "brier", "ece")),
)
