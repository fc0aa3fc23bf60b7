"""Runs of other harnesses. The tool scored each example, and the SQL only combines those scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Reader
from evallake.warehouse.tasks.base import Layout, Task

# Those of the tools' aggregations that `imported_metrics` computes.
AGGREGATIONS = (
    "mean",
    "percent",
    "perplexity",
    "weighted_perplexity",
    "bits_per_byte",
    "f1",
    "matthews_corrcoef",
)


class LogReader(Reader):
    gold_type = prediction_type = pa.string()

    def examples(self, sources: Sequence[Source]) -> Examples:
        raise InputError("To read another harness's logs, use: evallake import PATH")


@dataclass(frozen=True)
class ImportedScoring:
    scored_by: str = ""
    # The figure that the metric `score` stands for. Empty where the tool's headline can't be computed.
    headline: str = ""
    # Each figure's name, to its aggregation.
    figures: dict[str, str] = field(default_factory=dict)
    lower_is_better: tuple[str, ...] = ()


TASK = Task(
    name="imported",
    summary="A run of lm-evaluation-harness or inspect_ai, as scored by that tool",
    reader=LogReader,
    scorer="imported",
    headline="score",
    options=ImportedScoring,
    # The epochs of one sample are not independent.
    resampling_unit="details ->> '$.sample_id'",
    layout=Layout(class_heading=None),
)
