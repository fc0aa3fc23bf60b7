"""Giving each text one label."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import first_true, rename
from evallake.ingest.progress import log
from evallake.ingest.readers.labels import ClassReader
from evallake.warehouse.tasks.base import Task
from evallake.warehouse.tasks.classes import (
    LABEL_LAYOUT,
    LabelScoring,
    label_counts,
    settle_classes,
    warn_of_foreign_labels,
)
from evallake.warehouse.tasks.limits import USUAL_LIMIT

_SAMPLE_EXAMPLES = 10_000


@dataclass(frozen=True)
class ClassScoring(LabelScoring):
    # Labels that differ only in case or spaces are one class.
    fold: bool = True


def settle(examples: pa.Table, options: ClassScoring) -> ClassScoring:
    if not options.fold:
        _warn_of_stray_spaces(examples.slice(0, _SAMPLE_EXAMPLES))
    if options.allow_disjoint and not (options.fold or options.label_map):
        return replace(options, relabel="predictions")
    gold, predicted = label_counts(examples["gold"]), label_counts(examples["prediction"])
    settled = settle_classes(gold, predicted, options, options.fold)
    if not options.allow_disjoint:
        warn_of_foreign_labels(gold, predicted, settled)
    return settled


def _warn_of_stray_spaces(examples: pa.Table) -> None:
    sides = examples["gold"], examples["prediction"]
    is_stray = pc.and_(pc.not_equal(*sides), pc.equal(*map(pc.utf8_trim_whitespace, sides)))
    if (index := first_true(is_stray)) is not None:
        log.warning("Example %d counts as wrong only for the spaces around it, as may others.", index + 1)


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
