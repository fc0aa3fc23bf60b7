"""`entity.gazetteer`: runs of capitalised words, and numbers."""

import re
from collections.abc import Sequence
from typing import Any

from evallake.ingest.options import NoOptions
from evallake.providers.base import Provider, Request

_WORD = r"[A-ZÀ-ÖØ-Þ][\w'’.\-]{0,29}"
_PATTERNS = {"ENTITY": re.compile(rf"{_WORD}(?: {_WORD}){{0,4}}"), "NUMBER": re.compile(r"\d[\d.,]{0,14}")}


class Gazetteer(Provider):
    def describe(self) -> dict[str, Any]:
        return {label: pattern.pattern for label, pattern in _PATTERNS.items()}

    def predict(self, inputs: Sequence[str]) -> Sequence[Any]:
        return [_mentions(text) for text in inputs]


def _mentions(text: str) -> list[tuple[int, int, str]]:
    found = [
        (*match.span(), label) for label, pattern in _PATTERNS.items() for match in pattern.finditer(text)
    ]
    kept: list[tuple[int, int, str]] = []
    for start, end, label in sorted(found, key=lambda each: (each[0], -each[1], each[2])):
        if not kept or start >= kept[-1][1]:
            kept.append((start, end, label))
    return kept


def build(request: Request) -> Provider:
    request.parse(NoOptions)
    return Gazetteer()
