"""What the disambiguation providers share: comparing surfaces, and merging them transitively."""

import unicodedata
from collections.abc import Iterable, Sequence


def normalise(surface: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", surface).casefold().split())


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
