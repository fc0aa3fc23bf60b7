"""What the heads that label text share: logits for rows of any length, and windows over long ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from evallake.providers.hf.options import TextOptions
from evallake.providers.hf.text import OptionsT, Row, TextHead

if TYPE_CHECKING:
    from numpy import ndarray

_PROBES = ("A short one.", "A second sentence, which is a good deal longer than the first.")


@dataclass(frozen=True)
class WindowOptions(TextOptions):
    # How many tokens neighbouring windows share. It is held to half of a window.
    stride: int = field(default=128, metadata={"least": 0})


class Window(NamedTuple):
    """The part of a long input that one forward pass sees."""

    row: Row
    # Which tokens of the whole row it shows, and where the first of them stands in the window.
    shown: range
    offset: int


class EncoderHead(TextHead[OptionsT]):
    def prepare(self) -> None:
        super().prepare()
        if self.budget.items > 1 and not self._ignores_padding():
            self.budget.items = 1

    def logits(self, rows: Sequence[Row]) -> list["ndarray"]:
        """For each row: an array of classes, or of tokens by classes."""
        return self.budget.map(self._forward, rows, [len(row["input_ids"]) for row in rows])

    def logits_of(self, output: Any) -> Any:
        return output.logits

    def _forward(self, rows: Sequence[Row]) -> list["ndarray"]:
        logits = self.checked(self.logits_of(self.model(**self.padded(rows)))).cpu().numpy()
        if logits.ndim == 2:
            return list(logits)
        return [found[: len(row["input_ids"])] for found, row in zip(logits, rows, strict=True)]

    def _ignores_padding(self) -> bool:
        """Whether a padded input gives the same logits as it does alone.

        Some models mix padding into their answer (FNet, XLNet), or refuse it (GPT-2 with no pad token).
        """
        import torch

        rows = self.rows(self.tokenizer(list(_PROBES), truncation=True, max_length=self.limit))
        with torch.inference_mode():
            (alone,) = self._forward(rows[:1])
            try:
                beside, _ = self._forward(rows)
            except (ValueError, ArithmeticError):
                return False
        rounding = max(1e-4, 8 * torch.finfo(self.model.dtype).eps)
        return bool(abs(alone - beside).max() <= rounding * abs(alone).max())


def windows(row: Row, body: range, limit: int, stride: int) -> list[Window]:
    """Cut `body` into overlapping parts. The tokens before and after it go into every window."""
    size = limit - (len(row["input_ids"]) - len(body))
    if len(body) <= size:
        return [Window(row, body, body.start)]
    overlap = min(stride, size // 2)
    parts = (body[start : start + size] for start in range(0, len(body) - overlap, size - overlap))
    return [Window(_with_body(row, body, part), part, body.start) for part in parts]


def body_of(encoded: Any, at: int, sequence: int = 0) -> range:
    """Where a text's own tokens stand among the special ones."""
    owners = encoded.sequence_ids(at)
    if sequence not in owners:
        return range(0)
    start = owners.index(sequence)
    return range(start, start + owners.count(sequence))


def _with_body(row: Row, body: range, part: range) -> Row:
    return {
        name: values[: body.start] + values[part.start : part.stop] + values[body.stop :]
        for name, values in row.items()
    }
