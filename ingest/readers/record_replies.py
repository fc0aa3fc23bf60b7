"""Finds the JSON record in a model's reply. Nothing is repaired: a record that is broken or cut off is none."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import msgspec

from evallake.ingest.thoughts import OPENING, THOUGHTS

Record: TypeAlias = dict[str, Any] | list[Any]

_FENCE_MARK = "```"
_JSON_FENCE = re.compile(r"(?i:json\w*)?\s*(?=[\[{])")
_START = re.compile(r"(?:\[\s*)?\{")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]')
_DEPTHS = {"{": 1, "[": 1, "}": -1, "]": -1}


def parse_record(text: str) -> Record | None:
    """The object or list that the whole text is, by JSON's strict grammar."""
    try:
        value = msgspec.json.decode(text)
    except msgspec.DecodeError:
        return None
    return value if isinstance(value, dict | list) else None


def find_record(reply: str) -> Record | None:
    """Return the reply's record, after any thoughts: the whole text, else its last JSON fence, else its last object.

    An earlier object never stands in for a last one that is broken, since it may be a draft.
    """
    if (whole := parse_record(reply)) is not None:
        return whole
    answer = reply[thoughts.end() :] if (thoughts := THOUGHTS.match(reply)) else reply
    if OPENING.match(answer):
        return None
    for text in (answer, *_fenced(answer)[-1:]):
        if (record := parse_record(text)) is not None:
            return record
    spans = list(_object_spans(answer))
    # After a key, it is only a part of a record that closed too early.
    if not spans or answer[: spans[-1].start].rstrip().endswith('":'):
        return None
    return parse_record(answer[spans[-1]])


def _fenced(reply: str) -> list[str]:
    blocks = reply.split(_FENCE_MARK)[1::2]
    return [block[opening.end() :] for block in blocks if (opening := _JSON_FENCE.match(block))]


def _object_spans(text: str) -> Iterator[slice]:
    """Yield each outermost `{...}` that has a colon, with any list around it. The last may never close."""
    end = 0
    while start := _START.search(text, end):
        depth, end = 0, len(text)
        for mark in _STRING_OR_BRACKET.finditer(text, start.start()):
            if not (depth := depth + _DEPTHS.get(mark[0], 0)):
                end = mark.end()
                break
        if depth or ":" in text[start.start() : end]:
            yield slice(start.start(), end)
