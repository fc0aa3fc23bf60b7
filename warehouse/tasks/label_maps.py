"""Refuses a `--label-map`, or two sets of labels, that could mean something other than what would be scored."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import loosely
from evallake.ingest.files.reading import advice

_SAMPLE_EXAMPLES = 5000
_LISTED_LABELS = 12


def settle_label_map(examples: pa.Table, options: Any, field: str | None = None, closed: bool = False) -> Any:
    """Check `label_map` against examples that hold lists of labels, or of records whose `field` is a label.

    With `closed`, the two sides should use one set of tags, so having none in common is refused.
    """
    # Try a sample first. It usually shows that the sides share a label, which saves reading a large run.
    for part in (examples.slice(0, _SAMPLE_EXAMPLES), examples):
        gold, predicted = (item_labels(part[side], field) for side in ("gold", "prediction"))
        if not options.label_map and not gold.isdisjoint(predicted):
            return options
    check_map(options.label_map, gold, predicted)
    check_overlap(options.label_map, gold, predicted, closed)
    return options


def item_labels(lists: pa.ChunkedArray, field: str | None = None) -> set[str]:
    items = pc.list_flatten(lists)
    return set((pc.struct_field(items, field) if field else items).unique().drop_null().to_pylist())


def check_map(
    renames: Mapping[str, str], gold: Collection[str], predicted: Collection[str], gold_advice: str = ""
) -> None:
    """Refuse a pair of `--label-map` that is backwards or mistyped.

    A pair whose label no prediction has does nothing, which is right only if the model never gave that label.
    """
    renamed = {renames.get(label, label) for label in predicted}
    foreign = sorted(label for label in predicted if label not in renames and label not in gold)
    for old, new in renames.items():
        if old in predicted or old in renames.values() or not predicted:
            continue
        if old in gold:
            backwards = (
                f" If it is backwards, write {advice('--label-map', f'{new}={old}')}."
                if new in predicted
                else ""
            )
            raise InputError(
                f'--label-map takes PREDICTED=GOLD, but only the gold has "{old}", so "{old}={new}" would do '
                f"nothing.{backwards}{gold_advice} Otherwise leave that pair out."
            )
        if foreign and new in gold and new not in renamed:
            raise InputError(
                f'--label-map renames "{old}", which no prediction has, while the predicted {listed(foreign)} '
                "would count as wrong. Correct that pair, or leave it out."
            )


def check_overlap(
    renames: Mapping[str, str], gold: Collection[str], predicted: Collection[str], closed: bool
) -> None:
    """Refuse labels that have none in common, if they are a `closed` set or look alike.

    A pair such as `PER=PER` lifts this: it is the user's word that a label is meant as it stands.
    """
    renamed = {renames.get(label, label) for label in predicted}
    if (
        not gold
        or not renamed
        or not renamed.isdisjoint(gold)
        or any(renames.get(each) == each for each in predicted)
    ):
        return
    if closed or look_alike(gold, renamed, loosely):
        label = min(predicted)
        raise disjoint_labels(gold, renamed, f"add {advice('--label-map', f'{label}={label}')}")


def look_alike(
    gold: Iterable[str], predicted: Iterable[str], key: Callable[[str], str]
) -> tuple[str, str] | None:
    """Find a predicted label and a different gold label that have the same `key`."""
    spellings: dict[str, list[str]] = {}
    for label in sorted(gold):
        spellings.setdefault(key(label), []).append(label)
    lookalikes = (
        (label, other)
        for label in sorted(predicted)
        for other in spellings.get(key(label), ())
        if other != label
    )
    return next(lookalikes, None)


def abbreviation(gold: Collection[str], predicted: Collection[str]) -> tuple[str, str] | None:
    """Find a predicted label and a gold label of which one starts with the other, as `pos` and `positive`."""
    ours, theirs = ([label for label in sorted(side) if label.isalpha()][:100] for side in (gold, predicted))
    for label in theirs:
        for other in ours:
            short, long = sorted((label.casefold(), other.casefold()), key=len)
            if len(short) > 1 and long.startswith(short):
                return label, other
    return None


def disjoint_labels(gold: Iterable[str], predicted: Iterable[str], override: str) -> InputError:
    ours, theirs = sorted(set(gold)), sorted(set(predicted))
    return InputError(
        "The gold and the predictions have no label in common, so every example would count as wrong.\n"
        f"  gold       {listed(ours)}\n"
        f"  predicted  {listed(theirs)}\n"
        "Check --label-col and --predicted-col, or say which is which with one --label-map PREDICTED=GOLD for "
        f"each label. If they really differ, {override}."
    )


def listed(labels: Collection[str]) -> str:
    shown = ", ".join(f'"{label[:60]}"' for label in list(labels)[:_LISTED_LABELS])
    return shown + (f" and {len(labels) - _LISTED_LABELS:,} more" if len(labels) > _LISTED_LABELS else "")
