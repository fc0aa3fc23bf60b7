"""Ranked classes for an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from evallake.providers.base import Failure
from evallake.providers.harness import describe_error
from evallake.providers.hf.head import Head
from evallake.providers.hf.media import Background, read_image
from evallake.providers.hf.options import Options

# About what a vision transformer makes of a picture of 224 by 224 pixels.
_TOKENS_PER_IMAGE = 256


@dataclass(frozen=True)
class ImageOptions(Options):
    # How many of the best classes are kept.
    top_k: int = 100
    background: Background = "white"


class ImageHead(Head[ImageOptions]):
    declared = ImageOptions
    architectures = ("ImageClassification",)
    # Where torchvision is installed, transformers resizes with it, and the pixels differ a little.
    libraries = ("pillow", *(("torchvision",) if find_spec("torchvision") else ()))

    def prepare(self) -> None:
        self.names = self.labels()
        self.processor = self.origin.part("image_processor", self.options)

    def lengths(self, inputs: Sequence[Any]) -> Sequence[int]:
        return [_TOKENS_PER_IMAGE] * len(inputs)

    def run(self, inputs: Sequence[str]) -> Sequence[Any]:
        outputs = [self._pixels(path) for path in inputs]
        # Some processors keep each picture's proportions, and only equal shapes can share a batch.
        by_shape: dict[Any, list[int]] = {}
        for at, pixels in enumerate(outputs):
            if not isinstance(pixels, Failure):
                by_shape.setdefault(pixels.shape, []).append(at)
        for group in by_shape.values():
            rankings = self.budget.map(self._ranked, [outputs[at] for at in group], self.lengths(group))
            for at, ranking in zip(group, rankings, strict=True):
                outputs[at] = ranking
        return outputs

    def _pixels(self, path: str) -> Any:
        try:
            image = read_image(path, self.options.background)
        except OSError as error:
            return Failure(describe_error(error))
        return self.processor(images=image, return_tensors="pt")["pixel_values"]

    def _ranked(self, images: list[Any]) -> list[list[dict[str, Any]]]:
        logits = image_logits(self, images)
        is_multi_label = self.model.config.problem_type == "multi_label_classification"
        scores = logits.sigmoid() if is_multi_label else logits.softmax(-1)
        best = logits.argsort(dim=-1, descending=True, stable=True)[:, : self.options.top_k]
        return [
            [
                {"label": self.names[index], "index": index, "score": score}
                for index, score in zip(*ranked, strict=True)
            ]
            for ranked in zip(best.tolist(), scores.gather(1, best).tolist(), strict=True)
        ]


def image_logits(head: Head[Any], images: list[Any]) -> Any:
    """The logits for images whose pixels, as the processor gives them, have one shape."""
    import torch

    pixels = torch.cat(images).to(head.model.device, head.model.dtype)
    # Convolutions are faster with the channels last.
    return head.checked(head.model(pixel_values=pixels.contiguous(memory_format=torch.channels_last)).logits)
