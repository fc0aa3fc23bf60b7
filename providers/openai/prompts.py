"""What a model is asked for each task, and how its reply is read."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evallake.providers import replies

_UNIVERSAL_TAGS = (
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM",
    "PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X",
)  # fmt: skip


def _text(text: str) -> dict[str, str]:
    return {"text": text}


def _text_or_pair(given: str | Sequence[str]) -> dict[str, str]:
    return {"text": given if isinstance(given, str) else f"1. {given[0]}\n2. {given[1]}"}


def _tokens(tokens: Sequence[str]) -> dict[str, str]:
    listed = json.dumps(list(tokens), ensure_ascii=False)
    return {"text": " ".join(tokens), "tokens": listed, "count": str(len(tokens))}


def _numbered_mentions(document: Mapping[str, Any]) -> dict[str, str]:
    """List the mentions with their offsets, which tell two with the same text apart."""
    text, lines = document["text"], []
    for number, mention in enumerate(document["mentions"]):
        quoted = json.dumps(text[mention["start"] : mention["end"]], ensure_ascii=False)
        lines.append(f"{number}: {quoted} ({mention['type']}, at character {mention['start']})")
    return {"text": text, "mentions": "\n".join(lines)}


@dataclass(frozen=True)
class Prompt:
    template: str
    # Given the reply, the input and the option `labels`.
    read: Callable[[str, Any, Sequence[str]], Any] = lambda reply, given, labels: reply.strip()
    # From an input to the values of its placeholders.
    fields: Callable[[Any], Mapping[str, str]] = _text
    placeholders: tuple[str, ...] = ("text",)
    # Stands for `{labels}` in the built-in template when the user names none.
    any_label: str = ""


def _read_label(reply: str, given: Any, labels: Sequence[str]) -> str:
    return replies.label(reply, labels)


def _read_number(reply: str, given: Any, labels: Sequence[str]) -> float:
    return replies.number(reply)


def _read_strings(reply: str, given: Any, labels: Sequence[str]) -> list[str]:
    return replies.strings(reply)


_ENTITIES = (
    'Reply with only a JSON list like [{"text": "...", "type": "..."}], where "text" is copied exactly. '
    "Reply with [] if there is none.\n\nText:\n{text}"
)
_NAMED_ENTITIES = "List the entities in the text that are of these types: {labels}.\n" + _ENTITIES
_ENTITY_TYPES = "PER, ORG, LOC, MISC"
_TOKEN_PLACEHOLDERS = ("text", "tokens", "count")

PROMPTS = {
    "classification": Prompt(
        "Text:\n{text}\n\nWhich of these labels fits the text best: {labels}? Reply with only the label.",
        _read_label,
        any_label="the usual classes for such a text",
    ),
    "languagedetection": Prompt(
        "Text:\n{text}\n\nWhich language is the text in? Reply with only one of: {labels}.",
        _read_label,
        any_label="the two-letter codes of ISO 639-1",
    ),
    "binary": Prompt(
        "Text:\n{text}\n\nHow likely is it that this label fits the text: {labels}? "
        "Reply with only a probability from 0 to 1.",
        _read_number,
        _text_or_pair,
        any_label="positive",
    ),
    "multilabel": Prompt(
        "Text:\n{text}\n\nWhich of these labels fit the text: {labels}? "
        "Reply with only a JSON list of them, which is [] if none does.",
        lambda reply, given, labels: replies.label_set(reply, labels),
        any_label="the usual tags for such a text",
    ),
    "regression": Prompt(
        "Text:\n{text}\n\nEstimate {labels}. Reply with only a number.",
        _read_number,
        _text_or_pair,
        any_label="the usual rating of such a text",
    ),
    "imageclassification": Prompt(
        "Which of these labels fits the image best: {labels}? Reply with only the label.",
        _read_label,
        fields=lambda path: {},
        placeholders=(),
        any_label="the common names of things",
    ),
    "spellcheck": Prompt(
        "Correct the spelling of the text and change nothing else. Reply with only the result.\n\nText:\n{text}"
    ),
    "translation": Prompt(
        "Translate the text into {target_language}. Reply with only the translation.\n\nText:\n{text}"
    ),
    "summarization": Prompt(
        "Summarize the text in one to three sentences, in its own language. Reply with only the summary."
        "\n\nText:\n{text}"
    ),
    "questionanswering": Prompt(
        "Context:\n{context}\n\nQuestion: {question}\n\nReply with only the shortest part of the context that "
        'answers the question, or with "unanswerable" if no part does.',
        lambda reply, given, labels: replies.answer(reply),
        fields=dict,
        placeholders=("question", "context"),
    ),
    "ner": Prompt(_NAMED_ENTITIES, replies.tags, _tokens, _TOKEN_PLACEHOLDERS, _ENTITY_TYPES),
    "entity_extraction": Prompt(_NAMED_ENTITIES, replies.spans, any_label=_ENTITY_TYPES),
    "relation_extraction": Prompt(
        "Text:\n{text}\n\nMentions:\n{mentions}\n\n"
        "List the relations that the text states between these mentions. The labels are: {labels}.\n"
        "The head is the mention that a relation describes, and the tail is its value. Reply with only JSON "
        'like {"relations": [{"head": 0, "tail": 1, "label": "..."}]}, with an empty list if there is none.',
        replies.relations,
        _numbered_mentions,
        ("text", "mentions"),
    ),
    "extraction": Prompt(
        "Extract a record from the text. Reply with only a JSON object, with null for what the text doesn't "
        "state. Its fields are: {labels}\n\nText:\n{text}"
    ),
    "redaction": Prompt(
        "List the personal or secret values in the text that are of these types: {labels}.\n" + _ENTITIES,
        replies.spans,
        any_label="person, address, email, phone, account or card number, identity number, secret",
    ),
    "pos": Prompt(
        "Give each token its part of speech, one of: {labels}.\n"
        "Reply with only a JSON list of {count} strings, in the tokens' order.\n\nTokens:\n{tokens}",
        _read_strings,
        _tokens,
        _TOKEN_PLACEHOLDERS,
        ", ".join(_UNIVERSAL_TAGS),
    ),
    "dependencyparsing": Prompt(
        "Parse the sentence by Universal Dependencies. Tokens are numbered from 1, and the root's head is 0.\n"
        'Reply with only a JSON list of {count} strings like "2:nsubj", each a token\'s head and relation.'
        "\n\nTokens:\n{tokens}",
        _read_strings,
        _tokens,
        _TOKEN_PLACEHOLDERS,
    ),
    "wordsegmentation": Prompt(
        "Split the text into words and punctuation marks, changing no character. "
        "Reply with only a JSON list of strings.\n\nText:\n{text}",
        _read_strings,
    ),
}
