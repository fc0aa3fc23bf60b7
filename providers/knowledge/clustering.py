"""What the disambiguation providers share: comparing surfaces, and merging them transitively."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# RED^FM's and OntoNotes' types for them.
_LITERAL_TYPES = {"DATE", "TIME", "NUMBER", "CARDINAL", "ORDINAL", "MONEY", "PERCENT", "QUANTITY"}
# Chinese numerals are also ordinary parts of names, so they count only alone, in a date or in an ordinal.
_HAN = "[〇零一二两三四五六七八九十百千万亿]"
_NUMERAL = re.compile(rf"\d|(?<![A-Za-z])[IVX]+(?![A-Za-z])|^{_HAN}+$|第{_HAN}|{_HAN}[年月日号世届]")


def normalise(surface: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", surface).casefold().split())


def is_literal(mention: Mapping[str, Any]) -> bool:
    """Whether the text is a date or has a number. A model would take Henry VII for Henry VIII."""
    text = unicodedata.normalize("NFKC", mention["text"]).strip()
    return (mention["type"] or "").upper() in _LITERAL_TYPES or bool(_NUMERAL.search(text))


def components(count: int, links: Iterable[tuple[int, int]]) -> Sequence[int]:
    """For each of `count` things, the least one that a chain of `links` joins it to."""
    parents = list(range(count))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for left, right in links:
        first, second = sorted((root(left), root(right)))
        parents[second] = first
    return [root(node) for node in range(count)]
