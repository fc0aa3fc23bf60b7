"""Word segmentation, from labels that say where words begin and end."""

from collections.abc import Sequence
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.hf.tokens import Piece, TokenHead, trimmed


class SegmentHead(TokenHead):
    def prepare(self) -> None:
        super().prepare()
        if not any(label.opens or label.closes for label in self.mapped_labels):
            raise InputError(
                f"The labels of {self.origin.name} ({', '.join(map(str, self.mapped_labels[:8]))}) don't mark "
                "where words begin. Map them to B and I, or to B, M, E and S, with --option label_map."
            )

    def run(self, inputs: Sequence[str]) -> Sequence[Any]:
        return [
            self._words(text, pieces) for text, pieces in zip(inputs, self.pieces(list(inputs)), strict=True)
        ]

    def _words(self, text: str, pieces: list[Piece]) -> list[str]:
        words: list[list[int]] = []
        is_open = False
        for piece in pieces:
            start, end = trimmed(text, piece.start, piece.end)
            # Bytes of one character share its offsets, and the first speaks for it.
            if start == end or (words and end <= words[-1][1]):
                continue
            label = self.mapped_labels[piece.label]
            if words and (start < words[-1][1] or (is_open and label.prefix and not label.opens)):
                words[-1][1] = end
            else:
                words.append([start, end])
            is_open = bool(label.prefix) and not label.closes
        return [f"{start}:{end - 1}" for start, end in words]
