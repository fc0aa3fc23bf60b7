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
                found = next(logits)
                details: dict[str, Any] = {
                    "probabilities": dict(zip(self.names, self._probabilities(found), strict=True))
                }
                details |= INPUT_TRUNCATED if length > self.limit else {}
                outputs.append(Detailed(self.names[found.argmax()], details))
        return outputs

    def _probabilities(self, logits: Any) -> list[float]:
        import numpy as np

        logits = logits.astype(float)
        is_multi_label = self.model.config.problem_type == "multi_label_classification"
        total = np.logaddexp(0, logits) if is_multi_label else np.logaddexp.reduce(logits)
        return list(np.exp(logits - total).tolist())
