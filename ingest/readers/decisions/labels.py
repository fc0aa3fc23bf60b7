"""A question's type, its candidates, and which of them the gold names."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

from evallake.ingest.files.values import plain, to_text

TYPES = ("choice", "noul", "score")
# The type of a table's rows whose labels are all yes or no. Its answers may still name other candidates.
IMPLIED_NOUL = object()
# Matching an answer's labels to the candidates takes time in the square of their number.
MAX_CANDIDATES = 2000
_TRUTH = {"false": 0, "no": 0, "0": 0, "true": 1, "yes": 1, "1": 1}
_WORDS = {"false", "no", "true", "yes"}


class Unreadable(ValueError):
    """A problem with one row. The caller adds the row's place to the message."""


class Key(NamedTuple):
    type: str
    # None where only the answer lists them.
    labels: list[str] | None
    # None where the decision can't be scored.
    label: str | None


def spelled(label: Any) -> str:
    if type(label) is str and label.isascii():
        return label.strip()
    return normalize("NFC", to_text(plain(label))).strip()


def is_truth_word(label: Any) -> bool:
    return label is not None and spelled(label).lower() in _WORDS


def truth_of(label: Any) -> int | None:
    return _TRUTH.get(spelled(label).lower())


def candidates(question: dict[Any, Any]) -> Sequence[Any] | None:
    """The labels that a question's criteria imply."""
    criteria = plain(question.get("criteria"))
    if question.get("type") == "noul" or not isinstance(criteria, dict | list):
        return None
    return range(len(criteria)) if question.get("type") == "score" else list(criteria)


def key_of(kind: Any, listed: tuple[Any, ...] | None, label: Any, is_index: bool) -> Key:
    """Return a decision's type, candidates and gold label.

    With `is_index`, a whole number is a place among the candidates, even if one of them is spelled like it.
    """
    if kind is IMPLIED_NOUL:
        return Key("noul", None, spelled(label).lower())
    labels = None if listed is None else list(map(spelled, listed))
    kind = _type_of(kind, labels)
    if labels is not None and not 0 < len(set(labels)) == len(labels) <= MAX_CANDIDATES:
        raise Unreadable(f"a question takes from 1 to {MAX_CANDIDATES:,} labels, each listed once.")
    if kind == "noul":
        return _yes_or_no(labels, label)
    if label is None or labels is None:
        return Key(kind, labels, None if label is None else spelled(label))
    text = spelled(label).removesuffix(".0") if spelled(label) not in labels else spelled(label)
    is_place = text.isdecimal() and len(text) < 6 and int(text) < len(labels)
    if is_place and (is_index or (text not in labels and not any(map(str.isdecimal, labels)))):
        return Key(kind, labels, labels[int(text)])
    if text not in labels:
        raise Unreadable(f'the gold "{text}" is none of the labels ({_listing(labels)}). Correct either.')
    return Key(kind, labels, text)


def _type_of(kind: Any, labels: list[str] | None) -> str:
    if kind is None:
        is_yes_or_no = labels in (["no", "yes"], ["false", "true"])
        return "noul" if is_yes_or_no else "choice"
    if (name := spelled(kind).lower()) not in TYPES:
        raise Unreadable(f'the question\'s type is "{kind}", but it is one of {", ".join(TYPES)}.')
    return name


def _yes_or_no(labels: list[str] | None, label: Any) -> Key:
    """Return the key of a noul question. No comes first, since a lone number is the second label's probability."""
    if labels is None:
        labels = ["no", "yes"] if spelled(label).lower() in ("no", "yes") else ["false", "true"]
    if len(labels) != 2 or set(map(truth_of, labels)) != {0, 1}:
        raise Unreadable(
            f"a noul question has the labels no and yes, or false and true, not {_listing(labels)}."
        )
    labels = sorted(labels, key=lambda each: truth_of(each) or 0)
    if label is None:
        return Key("noul", labels, None)
    if (truth := truth_of(label)) is None:
        raise Unreadable(f'the gold of a noul question is yes or no, true or false, not "{label}".')
    return Key("noul", labels, labels[truth])


def _listing(labels: Sequence[str]) -> str:
    return ", ".join(label[:40] for label in labels[:10]) + (", ..." if len(labels) > 10 else "")
