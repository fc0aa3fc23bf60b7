"""Decides which labels are the same class. This is done once for a run, since a chunk has only some labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, loosely, to_keys
from evallake.ingest.files.reading import advice
from evallake.warehouse.tasks.base import DERIVED, Layout
from evallake.warehouse.tasks.label_maps import (
    abbreviation,
    check_map,
    disjoint_labels,
    listed,
    look_alike,
)

LABEL_LAYOUT = Layout(
    columns={
        "Accuracy": "accuracy",
        "Weighted precision": "weightedPrecision",
        "Weighted recall": "weightedRecall",
        "Weighted F1": "weightedF1",
        "Macro F1": "macroF1",
    }
)
ALLOW_DISJOINT_ADVICE = "add --scoring allow_disjoint=true"
_FRACTION = re.compile(r"-?\d*[.,]\d+(e-?\d+)?|\d(\.\d+)?e-\d+")
_NUMBER = re.compile(r"-?\d*[.,]?\d+(e[-+]?\d+)?")

Relabel = Literal["auto", "predictions", "gold", "both"]


@dataclass(frozen=True)
class LabelScoring:
    label_map: dict[str, str] = field(default_factory=dict)
    # Whose labels `label_map` renames. "auto" is the predictions, but refuses a pair that only fits the gold.
    relabel: Relabel = "auto"
    # Scores the labels as they stand, even if the two sides share none or seem to spell a class differently.
    allow_disjoint: bool = False
    # The class of each label that isn't its own.
    gold_classes: dict[str, str] = field(default_factory=dict, metadata=DERIVED)
    predicted_classes: dict[str, str] = field(default_factory=dict, metadata=DERIVED)


Scoring = TypeVar("Scoring", bound=LabelScoring)


def label_counts(labels: Column) -> dict[str, int]:
    counts = pc.value_counts(labels.drop_null())
    return dict(zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True))


def settle_classes(
    gold: Mapping[str, int], predicted: Mapping[str, int], options: Scoring, fold: bool
) -> Scoring:
    """Return the options with each label's class, given how often the gold and the predictions use each label.

    A class is spelled as the gold most often spells it.
    """
    spelled = [*gold, *predicted, *options.label_map, *options.label_map.values()]
    keys = _folded(spelled) if fold else {label: label for label in spelled}
    targets = {keys[label]: target for label, target in options.label_map.items()}
    if options.relabel == "auto" and targets:
        check_map(
            {key: keys[target] for key, target in targets.items()},
            {keys[label] for label in gold},
            {keys[label] for label in predicted},
            " To rename the gold's labels, add --scoring relabel=gold.",
        )

    def renamed(labels: Iterable[str], applies: bool) -> dict[str, str]:
        return {label: targets.get(keys[label], label) if applies else label for label in labels}

    gold_names = renamed(gold, options.relabel in ("gold", "both"))
    predicted_names = renamed(predicted, options.relabel != "gold")
    spellings = _spellings(predicted, predicted_names, keys.__getitem__)
    spellings |= _spellings(gold, gold_names, keys.__getitem__)
    if fold:
        spellings = {key: _tidy(name, key) for key, name in spellings.items()}
    ours, theirs = (
        {label: spellings[keys[name]] for label, name in names.items()}
        for names in (gold_names, predicted_names)
    )
    if predicted and not options.allow_disjoint:
        _check_classes({*ours.values()}, {*theirs.values()}, options, fold)
        _check_numerals(gold_names.values(), keys)
    return replace(
        options,
        relabel="predictions" if options.relabel == "auto" else options.relabel,
        gold_classes={label: name for label, name in ours.items() if name != label},
        predicted_classes={label: name for label, name in theirs.items() if name != label},
    )


def _check_classes(gold: set[str], predicted: set[str], options: LabelScoring, fold: bool) -> None:
    """Refuse labels that were probably not meant as they stand.

    A label that the gold lacks is simply wrong, unless it may be a class of the gold in another spelling.
    """
    foreign = sorted(predicted - gold)
    fractions = list(filter(_FRACTION.fullmatch, foreign))
    if fractions and not any(map(_FRACTION.fullmatch, gold)):
        raise InputError(
            f"The predictions hold fractions ({listed(fractions)}), but the gold holds classes. Score probabilities "
            "of one class with the task binary, and estimates of a number with regression. For classification, save "
            f"the predicted class, or a probability for each class. If they are wrong labels, {ALLOW_DISJOINT_ADVICE}."
        )
    if all(map(_NUMBER.fullmatch, gold)) and any(float(name.replace(",", ".")) % 1 for name in gold):
        raise InputError(
            f"The gold holds real numbers ({listed(sorted(gold))}), and each would be a class of its own. Score "
            f"them with the task regression. If they are the names of classes, {ALLOW_DISJOINT_ADVICE}."
        )
    if gold.isdisjoint(predicted):
        refusal = disjoint_labels(gold, predicted, ALLOW_DISJOINT_ADVICE)
        if options.label_map and options.relabel == "auto":
            raise InputError(f"{refusal} To rename the gold's labels too, add --scoring relabel=both.")
        raise refusal
    lookalikes = abbreviation(gold - predicted, foreign)
    # Where labels are compared exactly, only two encodings of the same characters are in doubt.
    key = loosely if fold else partial(unicodedata.normalize, "NFKC")
    lookalikes = (
        lookalikes or look_alike(gold, foreign, key) or look_alike(gold - predicted, gold & predicted, key)
    )
    if lookalikes:
        label, other = lookalikes
        fix = advice("--label-map", f"{label}={other}")
        if label in gold:
            fix = f"{advice('--label-map', f'{other}={label}')} --scoring relabel=both"
        raise InputError(
            f'"{label}" and "{other}" may be one class. If they are, add {fix}. If not, {ALLOW_DISJOINT_ADVICE}.'
        )


def _check_numerals(gold: Iterable[str], keys: Mapping[str, str]) -> None:
    """Refuse a gold that has both `1` and `1.0`. They would be one class, but may be meant as two."""
    seen: dict[str, str] = {}
    for label in gold:
        if (other := seen.setdefault(keys[label], _fold(label))) != _fold(label):
            raise InputError(
                f'The gold has both "{other}" and "{label}". If they are two classes, add --scoring fold=false. '
                f"If they are one, {ALLOW_DISJOINT_ADVICE}."
            )


def _folded(labels: list[str]) -> dict[str, str]:
    """Map each label to its key for comparing. Python folds case by the Unicode standard, and DuckDB doesn't."""
    keys = to_keys(pa.array(labels, pa.string())).to_pylist()
    return {label: _fold(key or "") for label, key in zip(labels, keys, strict=True)}


def _fold(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.split()).casefold())


def _tidy(name: str, key: str) -> str:
    """Return the name without stray spaces, and `1` for `1.0`."""
    return " ".join(name.split()) if _fold(name) == key else key


def _spellings(
    counts: Mapping[str, int], names: Mapping[str, str], key: Callable[[str], str]
) -> dict[str, str]:
    """Map each class's key to its most frequent spelling."""
    uses: Counter[str] = Counter()
    for label, count in counts.items():
        uses[names[label]] += count
    return {key(name): name for name in sorted(uses, key=lambda name: (uses[name], name))}
