"""Gives a disambiguation provider all the mentions of one language in one call."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evallake.providers.base import Wrapper


class CorpusWide(Wrapper):
    # Clusters from two calls could share a name by chance, so a call that raises fails as a whole.
    can_split = False

    def batches(self, inputs: Sequence[Mapping[str, Any]]) -> Iterable[Sequence[int]]:
        by_language = defaultdict(list)
        for position, mention in enumerate(inputs):
            by_language[mention["language"]].append(position)
        return by_language.values()
