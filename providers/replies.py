"""From a model's words to a prediction. A reply that can't be read raises ValueError, and counts against it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evallake.ingest.predicates import predicate_id
from evallake.ingest.thoughts import OPENING, THOUGHTS
from evallake.providers.base import INVENTED, Detailed, Failure
from evallake.providers.credentials import without_secrets
from evallake.providers.harness import describe_error
from evallake.providers.offsets import Span, entity_tags, joined

CUT_BEFORE_ANSWER = Failure(
    "The reply reached its token cap before the answer began. Raise --option max_tokens, or for hf: max_new_tokens.",
    "rejected",
)

# On a reply that was cut, where the chat template had opened a thought.
STARTS_IN_THOUGHT = {"starts_in_thought": True}

CUT = Failure(
    "The reply was cut at its token cap. Raise --option max_tokens, "
    "or score cut replies with --option truncate=true.",
    "rejected",
)
_PROMPT_CUT = Failure(
    "The server cut the prompt to fit its context. Give it a larger one, as with OLLAMA_CONTEXT_LENGTH, "
    "or score such replies with --option truncate=true.",
    "rejected",
)
_ONLY_THOUGHTS = Failure("The reply is a thought that never ends, with no answer after it.", "invalid")
_NEGATION = re.compile(
    r"\b(?:not|no|non|never|neither|nor|cannot|hardly|unlike|without|except|anything but|far from|rather than"
    r"|false|(?:is|was|are|does|do)nt"
    r"|instead of|opposite of|nicht|keine?[mnrs]?|pas|não|niet|nie|не)\b|n['’]t\b|[不没沒]|非(?!常)|ない|ません"
)
# A question runs on into its answer, as in "Positive? No."
_SENTENCE = re.compile(r"[^.!\n。]+")
# Stands for a label, whose own words negate nothing.
_NAMED = "\0"
_DECORATION = " \t\r\n\"'`*.“”"
_LIST_START = re.compile(r'\[\s*[\]{"]')
_NUMBER = re.compile(r"(-?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)( ?%)?")
_MAX_LIST_ATTEMPTS = 20
# Scripts that put spaces between words end here, and Thai, Chinese and the like come after.
_LAST_SPACED = "\u0dff"


def read(
    answer: Any, parse: Callable[[str], Any], scores_cut_reply: bool = True, scores_cut_prompt: bool = True
) -> Any:
    """Parse a model's raw reply without its thoughts. The details keep the reply where the two differ.

    Whatever `parse` raises makes the answer `invalid`, and not an `error`: asking again wouldn't help.
    """
    raw = answer if isinstance(answer, Detailed) else Detailed(answer)
    if not isinstance(reply := raw.value, str):
        return answer
    is_cut, thoughts = raw.details.get("finish_reason") == "length", THOUGHTS.match(reply)
    said = reply[thoughts.end() :] if thoughts else reply
    is_thinking = OPENING.match(said) or (raw.details.get("starts_in_thought") and not thoughts)
    value: Any
    if raw.details.get("input_truncated") and not scores_cut_prompt:
        value = _PROMPT_CUT
    elif is_thinking or (is_cut and thoughts and not said):
        value = CUT_BEFORE_ANSWER if is_cut else _ONLY_THOUGHTS
    elif is_cut and not scores_cut_reply:
        value = CUT
    else:
        value = _parsed(said, parse)
    if isinstance(value, str) and value == reply:
        return answer
    found = value if isinstance(value, Detailed) else Detailed(value)
    return replace(raw, value=found.value, details={**raw.details, **found.details, "reply": reply})


def has_thought_tag(reply: str) -> bool:
    return bool(OPENING.match(reply) or THOUGHTS.match(reply))


def closes_unopened_thought(reply: str) -> bool:
    return bool(THOUGHTS.match(reply) and not OPENING.match(reply))


def opens_thought(prompt: str) -> bool:
    """Whether a chat template has left the model within a thought."""
    return prompt.rstrip().endswith(("<think>", "<thought>", "<thinking>", "[THINK]"))


def label(reply: str, labels: Sequence[str]) -> str:
    """The class that the reply is, or else the only one that it names, in sentences that deny nothing."""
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
    sentences = _SENTENCE.findall(re.sub(pattern, _NAMED, reply.casefold()))
    if any(_NAMED in sentence and _NEGATION.search(sentence) for sentence in sentences):
        raise ValueError("The reply names one label, in a sentence that may deny it.")
    return spelled[named.pop()]


def label_set(reply: str, labels: Sequence[str]) -> list[str]:
    """A label that wasn't offered is kept, and counts against the model."""
    spelled = {name.casefold(): name for name in labels}
    return [spelled.get(name.strip().casefold(), name) for name in strings(reply)]


def number(reply: str) -> float:
    """The only number in the reply. A percentage is a fraction."""
    if len(found := _NUMBER.findall(reply.replace("−", "-"))) != 1:
        raise ValueError(f"The reply holds {len(found)} numbers, and it must hold one.")
    digits, percent = found[0]
    return float(digits.replace(",", "")) / (100 if percent else 1)


def answer(reply: str) -> str:
    return "" if reply.strip(_DECORATION).casefold() == "unanswerable" else reply.strip()


def strings(reply: str) -> list[str]:
    items = _json_list(reply)
    if not all(isinstance(item, str) for item in items):
        raise ValueError("The reply's list must hold only strings.")
    return items


def spans(reply: str, text: str, labels: Sequence[str]) -> Detailed:
    """Models can't count characters, so they quote. Each place where a quotation stands is a span.

    Where two overlap, the longer wins. One that is not in the text was invented.
    """
    spelled = {name.casefold(): name for name in labels}
    quotations: dict[str, str] = {}
    for item in _json_list(reply):
        if not isinstance(item, dict) or not all(isinstance(item.get(key), str) for key in ("text", "type")):
            raise ValueError('The reply\'s list must hold only {"text", "type"} records.')
        kind: str = item["type"]
        quotations.setdefault(item["text"].strip(), spelled.get(kind.casefold(), kind))
    taken, found, invented = bytearray(len(text)), [], []
    for quotation in sorted(filter(None, quotations), key=len, reverse=True):
        if not (places := list(_places(quotation, text))):
            invented.append(quotations[quotation])
        for start, end in places:
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                found.append(Span(start, end, quotations[quotation]))
    return _with_invented(sorted(found), invented)


def tags(reply: str, tokens: Sequence[str], labels: Sequence[str]) -> Detailed:
    text, bounds = joined(tokens)
    found = spans(reply, text, labels)
    return replace(found, value=entity_tags(bounds, found.value))


def relations(reply: str, document: Mapping[str, Any], labels: Sequence[str]) -> Detailed:
    """An item with an unknown mention or label, or that joins a mention to itself, was invented."""
    mentions = {str(number): mention for number, mention in enumerate(document["mentions"])}
    predicates = {predicate_id(name).casefold(): predicate_id(name) for name in labels}
    found, invented = [], []
    for item in _json_list(reply):
        if not isinstance(item, dict):
            raise ValueError('The reply\'s list must hold only {"head", "tail", "label"} records.')
        head, tail = (mentions.get(str(item.get(end))) for end in ("head", "tail"))
        named = predicate_id(str(item.get("label", "")))
        if (predicate := predicates.get(named.casefold())) and head and tail and head is not tail:
            found.append({"head": head, "predicate": predicate, "tail": tail})
        else:
            invented.append(predicate or named)
    return _with_invented(found, invented)


def _with_invented(found: list[Any], types: list[str]) -> Detailed:
    """JSON can spell half of a surrogate pair, which a class's name can't hold."""
    return Detailed(
        found, {INVENTED: [each.encode(errors="replace").decode() for each in types]} if types else {}
    )


def _parsed(reply: str, parse: Callable[[str], Any]) -> Any:
    try:
        return parse(reply)
    except ValueError as error:
        return Failure(without_secrets(str(error)), "invalid")
    except (Exception, SystemExit) as error:
        return Failure(describe_error(error), "invalid")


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
