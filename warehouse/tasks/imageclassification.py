"""Ranking the classes of each image."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column
from evallake.ingest.readers.images import ImageReader
from evallake.warehouse.tasks.base import DERIVED, Task
from evallake.warehouse.tasks.classes import ALLOW_DISJOINT_ADVICE, LabelScoring, settle_classes
from evallake.warehouse.tasks.label_maps import disjoint_labels
from evallake.warehouse.tasks.limits import Limit

# A mention of a class is its label and its number as one string, joined by a character that no label holds.
_JOINER = "\x1f"


@dataclass(frozen=True)
class ImageScoring(LabelScoring):
    top_k: int = 5
    # What makes two mentions the same class.
    class_key: Literal["auto", "index", "name"] = "auto"
    # No prediction ranks k classes, or all of them, so top-k accuracy isn't known.
    ranks_too_few: bool = field(default=False, metadata=DERIVED)

    def __post_init__(self) -> None:
        if not 1 <= self.top_k <= 1_000_000:
            raise InputError(f"--top-k takes a number from 1 to 1,000,000, not {self.top_k}.")


def settle(examples: pa.Table, options: ImageScoring) -> ImageScoring:
    gold = _distinct_mentions(examples["gold"].chunks)
    predicted = _distinct_mentions(chunk.flatten() for chunk in examples["prediction"].chunks)
    longest = pc.max(pc.list_value_length(examples["prediction"])).as_py() or 0
    classes = max(len(gold), len(predicted), 2 if longest == 1 else 1)
    options = replace(options, ranks_too_few=0 < longest < min(options.top_k, classes))
    numbered = all(_index(mention) for mention in (*gold, *predicted))
    if options.class_key == "index" and not numbered:
        raise InputError(
            "class_key=index needs a class number for every label, in the gold and the predictions."
        )
    if options.class_key == "auto":
        by_index = numbered and not options.label_map and not _numbered_differently(gold, predicted)
        options = replace(options, class_key="index" if by_index else "name")
    return (_settle_by_index if options.class_key == "index" else _settle_by_name)(gold, predicted, options)


def observe(chunk: pa.Table, options: ImageScoring) -> pa.Table:
    ranked = chunk["prediction"].combine_chunks()
    items = ranked.flatten()
    offsets = pc.subtract(ranked.offsets, ranked.offsets[0])
    columns = {
        "gold_class": _classes(chunk["gold"].combine_chunks(), options.gold_classes),
        "listed_classes": pa.ListArray.from_arrays(offsets, _classes(items, options.predicted_classes)),
        "listed_scores": pa.ListArray.from_arrays(offsets, items.field("score").fill_null(-math.inf)),
        "is_vector": _are_vectors(ranked),
        "ranks_too_few": pa.repeat(options.ranks_too_few, len(ranked)),
    }
    for name, values in columns.items():
        chunk = chunk.append_column(name, values)
    return chunk


def _are_vectors(ranked: pa.Array) -> pa.Array:
    firsts = pc.list_element(ranked, 0)
    return pc.and_(pc.struct_field(firsts, "label").is_null(), pc.struct_field(firsts, "score").is_valid())


def _mentions(items: pa.Array) -> tuple[list[str], Column]:
    """The distinct mentions among `{label, index}` records, and which of them each record is."""
    labels, indices = pc.struct_field(items, "label"), pc.struct_field(items, "index")
    if labels.null_count == len(items):
        encoded, pattern = indices.dictionary_encode(), _JOINER + "{}"
    elif indices.null_count == len(items):
        encoded, pattern = labels.dictionary_encode(), "{}" + _JOINER
    else:
        joined = pc.binary_join_element_wise(
            labels, indices.cast(pa.string()), _JOINER, null_handling="replace"
        )
        encoded, pattern = joined.dictionary_encode(), "{}"
    return [pattern.format(value) for value in encoded.dictionary.to_pylist()], encoded.indices


def _distinct_mentions(chunks: Iterable[pa.Array]) -> list[str]:
    return sorted({mention for items in chunks for mention in _mentions(items)[0]})


def _classes(items: pa.Array, classes: Mapping[str, str]) -> pa.Array:
    mentions, which = _mentions(items)
    return pa.array([classes.get(mention) or _name(mention) for mention in mentions], pa.string()).take(which)


def _name(mention: str) -> str:
    label, _, index = mention.rpartition(_JOINER)
    return label or index


def _index(mention: str) -> str | None:
    label, _, index = mention.rpartition(_JOINER)
    return index or (label if re.fullmatch(r"0|[1-9][0-9]*", label) else None)


def _numbered_differently(gold: list[str], predicted: list[str]) -> bool:
    """Whether most names that both sides use have other numbers on each, as when one counts from 1."""
    ours, theirs = _indices_by_label(gold), _indices_by_label(predicted)
    shared = ours.keys() & theirs.keys()
    if not shared:
        # Two sets of names with none in common are two sets of classes, whatever their numbers.
        return all(any(not label.isdecimal() for label in side) for side in (ours, theirs))
    return sum(ours[label].isdisjoint(theirs[label]) for label in shared) * 2 > len(shared)


def _indices_by_label(mentions: list[str]) -> dict[str, set[str | None]]:
    indices = defaultdict(set)
    for mention in mentions:
        if not mention.startswith(_JOINER):
            indices[_name(mention)].add(_index(mention))
    return indices


def _settle_by_index(gold: list[str], predicted: list[str], options: ImageScoring) -> ImageScoring:
    if predicted and set(map(_index, gold)).isdisjoint(map(_index, predicted)) and not options.allow_disjoint:
        ours, theirs = ([f"{_name(one)} ({_index(one)})" for one in side] for side in (gold, predicted))
        raise disjoint_labels(ours, theirs, ALLOW_DISJOINT_ADVICE)
    # The last entry for a number wins: a real name over a bare number, and the gold's over the predictions'.
    mentions = sorted([*predicted, *gold], key=lambda mention: _name(mention) != _index(mention))
    names = {_index(mention): _name(mention) for mention in mentions}
    uses = Counter(names.values())
    classes = {index: name if uses[name] == 1 else f"{name} ({index})" for index, name in names.items()}
    return _with_classes(
        options, *({one: classes[_index(one)] for one in side} for side in (gold, predicted))
    )


def _settle_by_name(gold: list[str], predicted: list[str], options: ImageScoring) -> ImageScoring:
    options = settle_classes(Counter(map(_name, gold)), Counter(map(_name, predicted)), options, fold=False)
    sides = ((gold, options.gold_classes), (predicted, options.predicted_classes))
    named = [{one: classes.get(_name(one), _name(one)) for one in side} for side, classes in sides]
    return _with_classes(options, *named)


def _with_classes(options: ImageScoring, *sides: Mapping[str, str]) -> ImageScoring:
    gold, predicted = ({one: name for one, name in side.items() if name != _name(one)} for side in sides)
    relabel = "predictions" if options.relabel == "auto" else options.relabel
    return replace(options, relabel=relabel, gold_classes=gold, predicted_classes=predicted)


# As many classes as --top-k can count.
_LIMIT = Limit(list_items=1_000_000)

TASK = Task(
    name="imageclassification",
    summary="Ranked classes per image, by top-k accuracy and the label metrics of the best",
    reader=ImageReader,
    scorer="imageclassification",
    headline="accuracy",
    why_no_early_stop="",
    options=ImageScoring,
    settle=_LIMIT.before(settle),
    too_long=_LIMIT.too_long,
    observe=observe,
    chunk_bytes=16_000_000,
    input_is_path=True,
)
