"""Typed spans of a text: redaction and entity extraction."""

import string
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from evallake.providers.hf.pii_types import PII_TYPES, pii_type
from evallake.providers.hf.tokens import OUTSIDE, Label, Piece, TokenHead, trimmed

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


class EntityHead(TokenHead):
    """Finds typed spans. A word takes the label of its first token, so no span ends inside a word."""

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), **({"pii_types": PII_TYPES} if self.task == "redaction" else {})}

    def label_map(self, names: list[str]) -> Mapping[str, str]:
        types = {Label.parse(name).type for name in names} if self.task == "redaction" else set()
        return {**{name: pii_type(name) for name in types}, **self.options.label_map}

    def run(self, inputs: Sequence[str]) -> Sequence[Any]:
        return [
            self._spans(text, pieces) for text, pieces in zip(inputs, self.pieces(list(inputs)), strict=True)
        ]

    def _spans(self, text: str, pieces: list[Piece]) -> list[dict[str, Any]]:
        spans: list[dict[str, Any]] = []
        previous = None
        for word in _words(text, pieces):
            label = self.mapped_labels[word.label]
            if label.type == OUTSIDE:
                previous = None
                continue
            if previous and self._continues(text, previous, word):
                spans[-1]["end"] = word.end
            else:
                spans.append({"start": word.start, "end": word.end, "type": label.type or "entity"})
            previous = word
        return spans

    def _continues(self, text: str, previous: Piece, word: Piece) -> bool:
        before, label = self.mapped_labels[previous.label], self.mapped_labels[word.label]
        if before.type != label.type:
            return False
        if not (label.opens or before.closes):
            return True
        # A first name and a surname that are mapped to one type are one name.
        first, second = (self.own_labels[each.label] for each in (previous, word))
        are_parts = bool(second.prefix) and first.type != second.type
        return are_parts and text[previous.end : word.start] == " "


def _words(text: str, pieces: list[Piece]) -> Iterator[Piece]:
    """Each word as one piece, with its first token's label."""
    words: list[Piece] = []
    for piece in pieces:
        if words and _is_same_word(text, words[-1], piece):
            words[-1] = words[-1]._replace(end=max(words[-1].end, piece.end))
        else:
            words.append(piece)
    for word in words:
        start, end = trimmed(text, word.start, word.end)
        if start < end:
            yield Piece(word.word, start, end, word.label)


def _is_same_word(text: str, word: Piece, piece: Piece) -> bool:
    """Whether a token continues the word before it.

    SentencePiece ends words only at spaces, which would make one word of `Berlin,` or of a Chinese sentence.
    """
    if piece.start < word.end or piece.start == piece.end:
        return piece.word == word.word or piece.start < word.end
    if piece.word != word.word:
        return False
    last = text[word.end - 1 : word.end] if word.start < word.end else " "
    return last.isspace() or not (_stands_alone(last) or _stands_alone(text[piece.start]))


@cache
def _stands_alone(character: str) -> bool:
    is_punctuation = character in string.punctuation or unicodedata.category(character).startswith("P")
    return is_punctuation or unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
