"""From a model's words to a prediction. A reply that can't be read raises ValueError, and counts against it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from evallake.ingest.predicates import predicate_id
from evallake.providers.base import Detailed, Failure
from evallake.providers.credentials import without_secrets
from evallake.providers.harness import describe_error
from evallake.providers.offsets import Span, entity_tags, joined

CUT_BEFORE_ANSWER = Failure(
    "The reply reached its token cap before the answer began. Raise --option max_tokens.", "rejected"
)

_CUT = Failure(
    "The reply was cut at its token cap. Raise --option max_tokens, "
    "or score cut replies with --option truncate=true.",
    "rejected",
)
# Some chat templates put the opening tag in the prompt, so that the reply has only the closing one.
_THINKING = re.compile(r"\A.*?</think>\s*", re.DOTALL)
_DECORATION = " \t\r\n\"'`*.“”"
_LIST_START = re.compile(r'\[\s*[\]{"]')
_MAX_LIST_ATTEMPTS = 20
# Scripts that put spaces between words end here, and Thai, Chinese and the like come after.
_LAST_SPACED = "\u0dff"


def read(answer: Any, parse: Callable[[str], Any], truncate: bool) -> Any:
    """Parse a raw answer of `ChatClient`, keeping the reply in its details where the two differ.

    Whatever `parse` raises makes the answer `invalid`, and not an `error`: asking again wouldn't help.
    """
    if not isinstance(answer, Detailed) or not isinstance(reply := answer.value, str):
        return answer
    is_cut = answer.details.get("finish_reason") == "length"
    value: Any
    if is_cut and reply.lstrip().startswith("<think>") and "</think>" not in reply:
        value = CUT_BEFORE_ANSWER
    elif is_cut and not truncate:
        value = _CUT
    else:
        try:
            value = parse(_THINKING.sub("", reply))
        except ValueError as error:
            value = Failure(without_secrets(str(error)), "invalid")
        except (Exception, SystemExit) as error:
            value = Failure(describe_error(error), "invalid")
    is_unchanged = isinstance(value, str) and value == reply
    return Detailed(value, answer.details if is_unchanged else {**answer.details, "reply": reply})


def label(reply: str, labels: Sequence[str]) -> str:
    """The class that the reply is, or else the only one that it names."""
    bare = reply.strip(_DECORATION)
    if not labels:
        return bare
    spelled = {name.casefold(): name for name in labels}
    for form in (reply.strip().casefold(), bare.casefold()):
        if form in spelled:
            return spelled[form]
    # Longest first, so that `very good` is not also a mention of `good`.
    pattern = "|".join(_whole(name, re.escape(name)) for name in sorted(spelled, key=len, reverse=True))
    named = set(re.findall(pattern, reply.casefold()))
    if len(named) != 1:
        raise ValueError(f"The reply names {len(named)} of the labels, and it must name one.")
    return spelled[named.pop()]


def answer(reply: str) -> str:
    return "" if reply.strip(_DECORATION).casefold() == "unanswerable" else reply.strip()


def strings(reply: str) -> list[str]:
    items = _json_list(reply)
    if not all(isinstance(item, str) for item in items):
        raise ValueError("The reply's list must hold only strings.")
    return items


def spans(reply: str, text: str, labels: Sequence[str]) -> list[Span]:
    """Models can't count characters, so they quote. Each place where a quotation stands is a span.

    Where two overlap, the longer wins. One that is not in the text marks nothing.
    """
    spelled = {name.casefold(): name for name in labels}
    quotations: dict[str, str] = {}
    for item in _json_list(reply):
        if not isinstance(item, dict) or not all(isinstance(item.get(key), str) for key in ("text", "type")):
            raise ValueError('The reply\'s list must hold only {"text", "type"} records.')
        kind: str = item["type"]
        quotations.setdefault(item["text"].strip(), spelled.get(kind.casefold(), kind))
    taken, found = bytearray(len(text)), []
    for quotation in sorted(filter(None, quotations), key=len, reverse=True):
        for start, end in _places(quotation, text):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                found.append(Span(start, end, quotations[quotation]))
    return sorted(found)


def tags(reply: str, tokens: Sequence[str], labels: Sequence[str]) -> list[str]:
    text, bounds = joined(tokens)
    return entity_tags(bounds, spans(reply, text, labels))


def relations(reply: str, document: Mapping[str, Any], labels: Sequence[str]) -> list[dict[str, Any] | None]:
    """None stands for an item with an unknown mention or label, or that joins a mention to itself."""
    mentions = {str(number): mention for number, mention in enumerate(document["mentions"])}
    predicates = {predicate_id(name).casefold(): predicate_id(name) for name in labels}
    found: list[dict[str, Any] | None] = []
    for item in _json_list(reply):
        if not isinstance(item, dict):
            raise ValueError('The reply\'s list must hold only {"head", "tail", "label"} records.')
        head, tail = (mentions.get(str(item.get(end))) for end in ("head", "tail"))
        predicate = predicates.get(predicate_id(str(item.get("label", ""))).casefold())
        is_valid = head and tail and predicate and head is not tail
        found.append({"head": head, "predicate": predicate, "tail": tail} if is_valid else None)
    return found


def _places(quotation: str, text: str) -> Iterator[tuple[int, int]]:
    """As it is written if it stands so anywhere, or else with any case and spacing."""
    loose = "(?i:" + r"\s*".join(map(re.escape, "".join(quotation.split()))) + ")"
    for pattern in (re.escape(quotation), loose):
        if matches := list(re.finditer(_whole(quotation, pattern), text)):
            return (match.span() for match in matches)
    return iter(())


def _whole(words: str, pattern: str) -> str:
    """So that `Ann` isn't found in `Annual`."""
    letter = r"[^\W_\u0e00-\U0010ffff]"
    opens, closes = (char.isalnum() and char <= _LAST_SPACED for char in (words[0], words[-1]))
    return f"(?<!{letter})" * opens + pattern + f"(?!{letter})" * closes


def _json_list(reply: str) -> list[Any]:
    """The first in the reply, which may stand in a code fence, in an object or after some words."""
    for _, match in zip(range(_MAX_LIST_ATTEMPTS), _LIST_START.finditer(reply), strict=False):
        try:
            return list(json.JSONDecoder().raw_decode(reply, match.start())[0])
        except (ValueError, RecursionError):
            continue
    raise ValueError("The reply holds no JSON list.")
