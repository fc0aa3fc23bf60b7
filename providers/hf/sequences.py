"""One label for a whole text: classification and language detection."""

from collections.abc import Sequence
from typing import Any

from evallake.providers.base import INPUT_TRUNCATED, Detailed
from evallake.providers.hf.encoder import EncoderHead
from evallake.providers.hf.options import TextOptions


class SequenceHead(EncoderHead[TextOptions]):
    declared = TextOptions
    architectures = ("SequenceClassification",)

    def prepare(self) -> None:
        self.names = self.labels()
        super().prepare()

    def run(self, inputs: Sequence[str]) -> Sequence[Any]:
        rows, lengths = self.fitted(inputs)
        logits = iter(self.logits([row for row in rows if row]))
        outputs: list[Any] = []
        for row, length in zip(rows, lengths, strict=True):
            if row is None:
                outputs.append(self.too_long(length))
            else:
                label = self.names[next(logits).argmax()]
                outputs.append(Detailed(label, INPUT_TRUNCATED) if length > self.limit else label)
        return outputs
