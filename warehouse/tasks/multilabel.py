"""Giving each example any number of labels."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import loosely
from evallake.ingest.files.reading import advice
from evallake.ingest.readers.label_sets import LabelSetReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.label_maps import check_map, check_overlap, item_labels, look_alike
from evallake.warehouse.tasks.limits import USUAL_LIMIT


@dataclass(frozen=True)
class MultilabelScoring:
    label_map: dict[str, str] = field(default_factory=dict)
    # The least score for which a label is chosen. For scores that are all from 0 to 1 it is 0.5 by default.
    threshold: float | None = None
    # How many labels there are, where some may go unused. Columns, vectors and scores show it themselves.
    label_count: int | None = None
    # Whether to compute AUROC and average precision. By default, wherever there are scores.
    ranked: bool | None = None


def _check_spellings(gold: set[str], predicted: set[str], mapped: Collection[str]) -> None:
    """Refuse two labels that look alike, unless `--label-map` names them. This task compares labels exactly."""
    own = gold.difference(mapped)
    if lookalikes := look_alike(gold, predicted.difference(gold, mapped), loosely) or look_alike(
        own, own, loosely
    ):
        label, other = lookalikes
        fix = (
            "spell them alike in the gold"
            if label in gold
            else f"add {advice('--label-map', f'{label}={other}')}"
        )
        raise InputError(
            f'"{label}" and "{other}" may be one label. If they are, {fix}. '
            f"If not, add {advice('--label-map', f'{label}={label}')}."
        )


def settle(examples: pa.Table, options: MultilabelScoring) -> MultilabelScoring:
    gold, predicted = item_labels(examples["gold"]), item_labels(examples["prediction"], "label")
    check_map(options.label_map, gold, predicted)
    check_overlap(options.label_map, gold, predicted, closed=True)
    _check_spellings(gold, predicted, options.label_map)
    scores = pc.struct_field(pc.list_flatten(examples["prediction"]), "score")
    lowest, highest = pc.min_max(scores).as_py().values()
    if lowest is None:
        return replace(options, ranked=False)
    if options.threshold is None and not 0 <= lowest <= highest <= 1:
        raise InputError(
            f"The scores run from {lowest:.4g} to {highest:.4g}, so they are no probabilities. Say from which score "
            "on a label is chosen, as with --scoring threshold=0 for logits."
        )
    labels = gold | {options.label_map.get(label, label) for label in predicted}
    return replace(
        options,
        threshold=0.5 if options.threshold is None else options.threshold,
        label_count=max(options.label_count or 0, len(labels)),
        ranked=options.ranked is not False,
    )


TASK = Task(
    name="multilabel",
    summary="A set of labels per example, by micro, macro and per-example F1",
    reader=LabelSetReader,
    scorer="multilabel",
    headline="microF1",
    options=MultilabelScoring,
    settle=USUAL_LIMIT.before(settle),
    too_long=USUAL_LIMIT.too_long,
    chunk_bytes=16_000_000,
    brief=lambda labels: [
        label
        if isinstance(label, str)
        else label["label"] + ("" if label["score"] is None else f":{label['score']:.2g}")
        for label in labels
    ],
    ceilings={"hamming_loss": 1},
    own_settings=dict.fromkeys(("label_map", "threshold", "label_count", "ranked"), ""),
    layout=Layout(
        columns={
            "Micro F1": "microF1",
            "Macro F1": "macroF1",
            "Samples F1": "samplesF1",
            "Subset accuracy": "subset_accuracy",
            "Hamming loss": "hamming_loss",
        },
        class_heading="label",
    ),
)
