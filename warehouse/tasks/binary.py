"""The task `binary`: a score for one of two classes."""

from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.ingest.readers.binary import BinaryReader, positive_class
from evallake.warehouse.tasks.base import Layout, Task

_ONE_THRESHOLD = "It rests on one threshold, which was chosen on these same examples."


@dataclass(frozen=True)
class BinaryScoring:
    # The class that a high score stands for. It may be left out where the names make it plain.
    positive: str | None = None
    # Renames the classes of predictions that have a score for each.
    label_map: dict[str, str] = field(default_factory=dict)
    # By default, scores that are all from 0 to 1 are probabilities.
    probabilities: bool | None = None
    # The least score that is flagged as positive. For probabilities it is 0.5 by default.
    threshold: float | None = None
    # Asks for the best threshold that has at least this precision, or this recall.
    precision: float | None = None
    recall: float | None = None

    def __post_init__(self) -> None:
        wanted = [share for share in (self.precision, self.recall) if share is not None]
        if len(wanted) > 1:
            raise InputError(
                'One threshold is chosen, so give the scoring option "precision" or "recall", not both.'
            )
        if not all(0 < share <= 1 for share in wanted):
            raise InputError("A wanted precision or recall is above 0 and at most 1, such as 0.9.")


def settle(examples: pa.Table, options: BinaryScoring) -> BinaryScoring:
    lowest, highest = pc.min_max(examples["prediction"]).as_py().values()
    are_fractions = lowest is None or 0 <= lowest <= highest <= 1
    if options.probabilities and not are_fractions:
        raise InputError(f"The scores run from {lowest} to {highest}, so they are no probabilities.")
    probabilities = are_fractions if options.probabilities is None else options.probabilities
    if probabilities and options.threshold is None and (options.precision or options.recall):
        log.info(
            "accuracy, precision, recall, specificity and f1 are at the fixed_threshold 0.5. To have them at the "
            "threshold that is found, give that one as --scoring threshold=."
        )
    return replace(
        options,
        positive=positive_class(examples["gold"].unique().to_pylist(), options.positive),
        probabilities=probabilities,
        threshold=0.5 if probabilities and options.threshold is None else options.threshold,
    )


TASK = Task(
    name="binary",
    summary="A score for one of two classes, by AUROC, average precision and calibration",
    reader=BinaryReader,
    scorer="binary",
    headline="auroc",
    example_metric="accuracy",
    options=BinaryScoring,
    settle=settle,
    chunk_bytes=16_000_000,
    not_resampled=dict.fromkeys(("recall_at_precision", "precision_at_recall"), _ONE_THRESHOLD),
    ceilings={"brier": 1, "ece": 1},
    # Each model has its own scale and its own threshold, and every metric that both have can still be compared.
    own_settings=dict.fromkeys(("label_map", "probabilities", "threshold"), ""),
    layout=Layout(
        columns={
            "AUROC": "auroc",
            "Average precision": "average_precision",
            "F1": "f1",
            "Log loss": "log_loss",
        },
        plain=("log_loss", "brier", "ece", "threshold", "fixed_threshold"),
        class_heading=None,
    ),
)
