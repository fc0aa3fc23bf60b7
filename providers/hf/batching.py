"""Batches of similar length under a token budget, which shrinks when memory runs out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# A batch ends before an item that would be mostly padding, once it is large enough to run efficiently.
_LEAST_FILL = 0.8
_EFFICIENT_TOKENS = 256


@dataclass
class TokenBudget:
    """The most tokens, with padding, and the most items in one forward pass."""

    tokens: int
    items: int

    def groups(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Group positions, longest first, so that a lack of memory shows at once. Ties keep their order."""
        group: list[int] = []
        for at in sorted(range(len(lengths)), key=lambda at: -lengths[at]):
            if group and not self._has_room(len(group), lengths[group[0]], lengths[at]):
                yield group
                group = []
            group.append(at)
        if group:
            yield group

    def map(
        self, function: Callable[[list[T]], Sequence[R]], items: Sequence[T], lengths: Sequence[int]
    ) -> list[R]:
        """`function` over all items, a group at a time. Its results come back in the items' order."""
        results: dict[int, R] = {}
        for group in self.groups(lengths):
            try:
                results.update(zip(group, function([items[at] for at in group]), strict=True))
                continue
            except (MemoryError, RuntimeError) as error:
                if len(group) == 1 or not _is_out_of_memory(error):
                    raise
            # Retrying outside the `except` block lets the failed call's tensors go first.
            self.tokens = len(group) // 2 * max(1, lengths[group[0]])
            halved = self.map(function, [items[at] for at in group], [lengths[at] for at in group])
            results.update(zip(group, halved, strict=True))
        return [results[at] for at in range(len(items))]

    def _has_room(self, count: int, longest: int, length: int) -> bool:
        is_wasteful = length < longest * _LEAST_FILL and count * longest >= _EFFICIENT_TOKENS
        return count < self.items and (count + 1) * max(1, longest) <= self.tokens and not is_wasteful


def _is_out_of_memory(error: BaseException) -> bool:
    """Whether memory ran out. For that, torch's CPU and MPS allocators raise a plain RuntimeError."""
    message = str(error).lower()
    return isinstance(error, MemoryError) or "out of memory" in message or "can't allocate memory" in message
