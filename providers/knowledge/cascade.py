"""`disambiguation.exact_surface` and `disambiguation.cascade`: clusters from the mentions' text alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evallake.providers.base import Provider, Request
from evallake.providers.knowledge.clustering import components, normalise

MERGE_AT = 0.82
_TOKEN = re.compile(r"[^\W_]+")
# Below this size, two sets of tokens reach MERGE_AT only if they are equal or one has a single token more.
_LARGE_SET = 10


@dataclass(frozen=True)
class CascadeOptions:
    # Surfaces that mean the same, as `NYC=New York City`.
    aliases: dict[str, str] = field(default_factory=dict)


@dataclass
class Surface:
    text: str
    types: set[str | None] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.tokens = tuple(_TOKEN.findall(self.text))
        self.token_set = frozenset(self.tokens)
        self.initials = "".join(token[0] for token in self.tokens) if len(self.tokens) > 1 else None


def confidence(one: Surface, other: Surface) -> float:
    """How surely two names match, by the first rule that fires: acronym, substring, then Jaccard similarity."""
    short, long = sorted((one.tokens, other.tokens), key=len)
    if not short:
        return 0
    if one.types & other.types:
        if one.text == other.initials or other.text == one.initials:
            return 0.9
        if 2 * len(short) >= len(long) and f" {' '.join(short)} " in f" {' '.join(long)} ":
            return len(short) / len(long)
    similarity = len(one.token_set & other.token_set) / len(one.token_set | other.token_set)
    return similarity if similarity >= 0.75 else 0


def candidates(surfaces: Sequence[Surface]) -> Iterator[tuple[int, int]]:
    """Every pair that could reach MERGE_AT, found through indexes rather than by trying all."""
    by_text = {surface.text: at for at, surface in enumerate(surfaces)}
    by_tokens, by_set = defaultdict(list), defaultdict(list)
    for at, surface in enumerate(surfaces):
        if surface.tokens:
            by_tokens[surface.tokens].append(at)
            by_set[surface.token_set].append(at)
    for at, surface in enumerate(surfaces):
        tokens, size = surface.tokens, len(surface.tokens)
        found = [by_text[surface.initials]] if surface.initials in by_text else []
        found += by_set.get(surface.token_set, [])
        for length in range(math.ceil(MERGE_AT * size), size):
            for start in range(size - length + 1):
                found += by_tokens.get(tokens[start : start + length], [])
        if len(surface.token_set) - 1 >= MERGE_AT * len(surface.token_set):
            for token in surface.token_set:
                found += by_set.get(surface.token_set - {token}, [])
        yield from ((at, other) for other in found if other != at)
    yield from _large_candidates(surfaces)


def _large_candidates(surfaces: Sequence[Surface]) -> Iterator[tuple[int, int]]:
    """Find pairs by prefix filtering: sets that are similar enough share one of their few rarest tokens."""
    large = [(at, each.token_set) for at, each in enumerate(surfaces) if len(each.token_set) >= _LARGE_SET]
    frequency = Counter(token for _, tokens in large for token in tokens)
    seen = defaultdict[str, list[int]](list)
    for at, tokens in large:
        rarest = sorted(tokens, key=lambda token: (frequency[token], token))
        for token in rarest[: len(tokens) - math.floor(MERGE_AT * len(tokens)) + 1]:
            yield from ((at, other) for other in seen[token])
            seen[token].append(at)


class Cascade(Provider):
    def __init__(self, options: CascadeOptions, exact_only: bool) -> None:
        self.aliases = [(normalise(one), normalise(other)) for one, other in options.aliases.items()]
        self.exact_only = exact_only

    def describe(self) -> dict[str, Any]:
        return {
            "rules": "exact, alias" if self.exact_only else "all five",
            "merge_at": MERGE_AT,
            "aliases": sorted(map(list, self.aliases)),
        }

    def predict(self, inputs: Sequence[Mapping[str, Any]]) -> Sequence[int]:
        texts = [normalise(mention["text"]) for mention in inputs]
        numbers = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        links = [
            (numbers[one], numbers[other]) for one, other in self.aliases if {one, other} <= numbers.keys()
        ]
        if not self.exact_only:
            surfaces = [Surface(text) for text in numbers]
            for text, mention in zip(texts, inputs, strict=True):
                surfaces[numbers[text]].types.add(mention["type"])
            links += [
                (a, b) for a, b in candidates(surfaces) if confidence(surfaces[a], surfaces[b]) >= MERGE_AT
            ]
        clusters = components(len(numbers), links)
        return [clusters[numbers[text]] for text in texts]


def build(request: Request) -> Provider:
    return Cascade(request.parse(CascadeOptions), exact_only=request.name.endswith("exact_surface"))
