"""What the providers need of a GLiNER library. Nothing imports torch before `load`."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

from evallake.providers.gliner.chunks import Splitter, with_cjk_characters
from evallake.providers.gliner.merging import Found
from evallake.providers.gliner.options import Options
from evallake.providers.hf.snapshot import Snapshot

UNLIMITED = sys.maxsize


class Library:
    distribution: ClassVar[str]
    # The rest is set by `load`.
    model: Any
    tokenizer: Any
    split: Splitter
    # What the library adds to each text: the labels, and the markers around them.
    prompt_tokens: int
    # The most tokens, prompt included, and the most words that are read. The rest is dropped or is an error.
    most_tokens: int
    most_words: int

    def __init__(
        self, snapshot: Snapshot, options: Options, labels: Sequence[str], relations: Sequence[str]
    ) -> None:
        self.snapshot, self.options, self.labels, self.relations = snapshot, options, labels, relations

    def describe(self) -> dict[str, Any]:
        """Whatever can change the output and is not covered by the snapshot's revision."""
        raise NotImplementedError

    def load(self) -> None:
        """Load the model on the CPU, from local files alone."""
        raise NotImplementedError

    def find(self, texts: list[str]) -> list[Found]:
        """The mentions and relations in each text, from one forward pass."""
        raise NotImplementedError

    def token_counts(self, words: list[str]) -> list[int]:
        if not words:
            return []
        encoded = self.tokenizer(words, is_split_into_words=True, add_special_tokens=False, verbose=False)
        counts = Counter(encoded.word_ids())
        return [counts[at] for at in range(len(words))]

    def splitter_over(self, own: Splitter) -> Splitter:
        return with_cjk_characters(own) if self.options.split_cjk else own


def position_limit(encoder_config: Any) -> int:
    """The most tokens that an encoder takes. DeBERTa's positions are relative, so it has no limit."""
    if not getattr(encoder_config, "position_biased_input", True):
        return UNLIMITED
    # The RoBERTa family keeps its first two positions for itself.
    return int(getattr(encoder_config, "max_position_embeddings", UNLIMITED)) - 2
