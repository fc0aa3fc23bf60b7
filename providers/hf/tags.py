"""A tag for each of the gold's words: named entities and parts of speech."""

from collections.abc import Sequence
from typing import Any

from evallake.providers.hf.tokens import OUTSIDE, TokenHead


class TagHead(TokenHead):
    """Tags each word with the label of its first token, as these models are trained."""

    def prepare(self) -> None:
        super().prepare()
        self.tags = [str(label) for label in self.mapped_labels]
        # For a word that the tokenizer drops, such as a zero-width space. X is Universal Dependencies' "other".
        self.no_tag = "X" if self.task == "pos" else OUTSIDE
        # Byte-level tokenizers mark a word's start with its space, and not all put it back on separate words.
        apart = self.tokenizer(["a", "b"], is_split_into_words=True, add_special_tokens=False)["input_ids"]
        together = self.tokenizer("a b", add_special_tokens=False)["input_ids"]
        self.space = "" if apart[-1:] == together[-1:] and len(apart) >= len(together) else " "

    def text_of(self, input: Sequence[str]) -> str:
        return " ".join(map(str, input))

    def run(self, inputs: Sequence[Sequence[str]]) -> Sequence[Any]:
        sentences = [[self.space + word for word in words] or [""] for words in inputs]
        outputs = []
        for words, pieces in zip(inputs, self.pieces(sentences, is_split_into_words=True), strict=True):
            firsts = {piece.word: self.tags[piece.label] for piece in reversed(pieces)}
            outputs.append([firsts.get(at, self.no_tag) for at in range(len(words))])
        return outputs
