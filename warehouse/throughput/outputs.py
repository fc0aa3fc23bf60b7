"""What a pass yielded, by kind of output. These are the `items` of its timing samples."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from evallake.providers.base import billed_calls

_USAGE = ("prompt_tokens", "completion_tokens")


def _count_entities(tags: Sequence[str]) -> int:
    """Count the entities in IOB, BIOES, BILOU or BMES tags."""
    return sum(
        tag != "O"
        and (tag[:2] in ("B-", "S-", "U-") or last[:2] in ("E-", "L-", "S-", "U-") or _differ(last, tag))
        for last, tag in pairwise(["O", *tags])
    )


def _differ(last: str, tag: str) -> bool:
    return last == "O" or last.partition("-")[2] != tag.partition("-")[2]


_TEXT: dict[str, Callable[[Any], int]] = {"words": lambda text: len(text.split()), "characters": len}
_KINDS: dict[str, Mapping[str, Callable[[Any], int]]] = {
    "ner": {"tokens": len, "entities": _count_entities},
    "pos": {"tokens": len},
    "dependencyparsing": {"tokens": len},
    "wordsegmentation": {"words": lambda segmentation: len(segmentation["words"])},
    "redaction": {"entities": len},
    "entity_extraction": {"entities": len},
    "relation_extraction": {"relations": len},
    "retrieval": {"documents": len},
    **dict.fromkeys(
        (
            "spellcheck",
            "translation",
            "summarization",
            "questionanswering",
            "speechrecognition",
            "generation",
        ),
        _TEXT,
    ),
}


def count_outputs(task: str, predictions: Sequence[Any], answers: Sequence[Any]) -> dict[str, int]:
    """Count a pass's outputs by kind. `predictions` are the `answers` as stored, with None for those that failed."""
    usable = [prediction for prediction in predictions if prediction is not None]
    counts = {"rows": len(usable)} | {
        kind: sum(map(size, usable)) for kind, size in _KINDS.get(task, {}).items()
    }
    usage: Counter[str] = Counter()
    for prediction, answer in zip(predictions, answers, strict=True):
        if prediction is None:
            continue
        for call in billed_calls(answer):
            usage.update({name: count for name in _USAGE if (count := getattr(call, name)) is not None})
    return counts | dict(usage)
