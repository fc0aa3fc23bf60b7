"""Reads decisions' answers as they were given. The SQL decides whether one is valid."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa

from evallake.ingest.files.values import plain
from evallake.ingest.readers.decisions.labels import spelled, truth_of
from evallake.ingest.readers.decisions.rows import as_array, distinct

_TEXTS = pa.list_(pa.string())
_NUMBERS = pa.list_(pa.float64())
PREDICTION = pa.struct(
    [
        # Null where the numbers are in the candidates' order.
        ("labels", _TEXTS),
        # What was no number is null. An answer that held no distribution has an empty list.
        ("probabilities", _NUMBERS),
        ("logits", _NUMBERS),
        # These two are set only for saved answers. A provider's are in the run's `details`.
        ("seconds", pa.float64()),
        ("input_tokens", pa.float64()),
    ]
)
DISTRIBUTION_NAMES = ("probs_as_returned", "probabilities", "probs")
_ANSWER_FIELDS = frozenset((*DISTRIBUTION_NAMES, "noul", "answers", "type", "choice"))


class _Labels(NamedTuple):
    lists: pa.Array
    # Every key that any answer has.
    spellings: set[Any]


def read_answers(
    answers: list[Any],
    logits: Sequence[Any] = (),
    seconds: pa.Array | None = None,
    tokens: pa.Array | None = None,
) -> pa.StructArray:
    """Read answers, each a distribution by label or in order, P(yes), or the record that a model returns."""
    kinds, distributions, missing = set(map(type, answers)), answers, None
    if type(None) in kinds:
        missing = pa.array([answer is None for answer in answers])
        distributions = [{} if answer is None else answer for answer in answers]
        kinds = kinds - {type(None)} | {dict}
    labels = (
        _labels(distributions, kinds)
        if kinds <= {dict, list} and not _is_ranking(next(filter(None, distributions), None))
        else None
    )
    if labels is None or not _ANSWER_FIELDS.isdisjoint(labels.spellings):
        unwrapped = list(map(_unwrapped, distributions))
        distributions, inner = [each[0] for each in unwrapped], [each[1] for each in unwrapped]
        logits = inner if any(inner) else logits
        kinds = set(map(type, distributions))
        labels = _labels(distributions, kinds)
    nothing = pa.nulls(len(answers), pa.float64())
    fields = [
        labels.lists,
        _numbers(distributions, kinds),
        _logits(distributions, logits) if any(logits) else pa.nulls(len(answers), _NUMBERS),
        nothing if seconds is None else seconds,
        nothing if tokens is None else tokens,
    ]
    return pa.StructArray.from_arrays(fields, fields=list(PREDICTION), mask=missing)


def answer_to(response: Any, question: str | None) -> Any:
    """One answer of a response. With no `question`, the response must have only one."""
    answers = response.get("answers", response) if isinstance(response, dict) else None
    if not isinstance(answers, dict):
        return None if response is None else []
    if question is None or (question not in answers and question == "decision"):
        return next(iter(answers.values())) if len(answers) == 1 else []
    found = answers.get(question)
    return [] if found is None else found


def _unwrapped(answer: Any) -> tuple[dict[Any, Any] | list[Any], Any]:
    """The distribution and the logits."""
    answer, logits = plain(answer), None
    if isinstance(answer, dict) and isinstance(answer.get("answers"), dict):
        return _unwrapped(answer_to(answer, None))
    if isinstance(answer, dict) and _is_record(answer):
        logits = plain(answer.get("logits"))
        names = ("noul", *DISTRIBUTION_NAMES)
        answer = plain(next((answer[name] for name in names if answer.get(name) is not None), None))
    if _is_ranking(answer):
        answer = {spelled(each["label"]): each["score"] for each in answer}
    if isinstance(answer, str):
        with suppress(ValueError):
            answer = float(answer.replace(",", "."))
    if (yes := _number(answer)) is not None:
        return [1 - yes, yes], logits
    return answer if isinstance(answer, dict | list) else [], logits


def _is_ranking(answer: Any) -> bool:
    """Whether it is a list of `{label, score}`, as a Hugging Face pipeline returns."""
    is_filled = isinstance(answer, list) and len(answer) > 0
    return is_filled and all(isinstance(each, dict) and each.keys() >= {"label", "score"} for each in answer)


def _is_record(answer: dict[Any, Any]) -> bool:
    """Whether it is a model's record. A distribution may have labels like its fields, but holds only numbers."""
    fields = _ANSWER_FIELDS & answer.keys()
    is_named_like_types = "choice" in fields and _number(answer["choice"]) is not None
    return ("noul" in fields and not is_named_like_types) or any(
        _number(answer[name]) is None for name in fields
    )


def _number(value: Any) -> float | None:
    value = plain(value)
    return float(value) if type(value) is float or (type(value) is int and abs(value) < 2**63) else None


def _labels(distributions: list[Any], kinds: set[type]) -> _Labels:
    if dict not in kinds:
        return _Labels(pa.nulls(len(distributions), _TEXTS), set())
    if kinds != {dict}:
        firsts, places = distinct(tuple(s) if type(s) is dict else None for s in distributions)
    elif _have_one_order(distributions):
        firsts, places = [0], pa.repeat(0, len(distributions))
    else:
        firsts, places = distinct(map(tuple, distributions))
    named = [distributions[row] for row in firsts]
    lists = [list(distribution) if type(distribution) is dict else None for distribution in named]
    spellings = set().union(*filter(None, lists))
    if any(spelled(label) != label for label in spellings):
        lists = [labels and list(map(spelled, labels)) for labels in lists]
    return _Labels(pa.array(lists, _TEXTS).take(places), spellings)


def _have_one_order(distributions: list[dict[Any, Any]]) -> bool:
    """Whether all have the same keys in the same order. None repeats a key, so one long comparison shows it."""
    first = list(distributions[0])
    return list(distributions[-1]) == first and list(chain.from_iterable(distributions)) == first * len(
        distributions
    )


def _numbers(distributions: list[Any], kinds: set[type], is_null: pa.Array | None = None) -> pa.Array:
    each = (
        map(dict.values, distributions)
        if kinds == {dict}
        else (s.values() if type(s) is dict else s for s in distributions)
    )
    values: list[Any] = list(chain.from_iterable(each))
    try:
        numbers = as_array("d", msgspec.convert(values, list[float]), pa.float64())
    except msgspec.ValidationError:
        numbers = pa.array(
            [value if type(value) is float else _number(value) for value in values], pa.float64()
        )
    offsets = as_array("i", list(accumulate(map(len, distributions), initial=0)), pa.int32())
    return pa.ListArray.from_arrays(offsets, numbers, mask=is_null)


def _logits(distributions: list[Any], logits: Sequence[Any]) -> pa.Array:
    """Return each answer's logits, in the order of its probabilities."""
    ordered = [
        _in_order(distribution, each) for distribution, each in zip(distributions, logits, strict=True)
    ]
    return _numbers(ordered, {list}, pa.array([not each for each in ordered]))


def _in_order(distribution: Any, logits: Any) -> list[Any]:
    if not isinstance(logits, dict):
        return logits if isinstance(logits, list) else []
    if isinstance(distribution, dict):
        return list(map(logits.get, distribution))
    if set(map(truth_of, logits)) == {0, 1}:
        return [logits[label] for label in sorted(logits, key=lambda label: truth_of(label) or 0)]
    return list(logits.values())
