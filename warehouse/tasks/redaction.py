"""Finding the values in a text that must be masked."""

from dataclasses import dataclass, field
from functools import partial

from evallake.ingest.readers.spans import SpanReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.label_maps import settle_label_map
from evallake.warehouse.tasks.limits import USUAL_LIMIT

MATCH_COLUMNS = {"TP": "tp", "FP": "fp", "FN": "fn", "Precision": "precision", "Recall": "recall", "F1": "f1"}


@dataclass(frozen=True)
class SpanScoring:
    label_map: dict[str, str] = field(default_factory=dict)


TASK = Task(
    name="redaction",
    summary="Spans to mask, by coverage, exact span, and exact span + type",
    reader=SpanReader,
    scorer="redaction",
    headline="coverage_f1",
    options=SpanScoring,
    settle=USUAL_LIMIT.before(partial(settle_label_map, field="type")),
    too_long=USUAL_LIMIT.too_long,
    layout=Layout(
        columns=MATCH_COLUMNS,
        criteria={
            "coverage": "coverage_",
            "exact span": "exact_",
            "exact span + type": "exact_type_",
            "coverage, summed over types": "type_coverage_",
        },
        class_heading="type",
        explanation=(
            "A value is covered when one mask contains all of it, whatever the mask's type, and each mask "
            "covers one value at most. The rows by type match values and masks of that type alone."
        ),
    ),
)
