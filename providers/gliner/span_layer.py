"""gliner's span layer, with its widest product taken once for each word in place of each span. Imports torch."""

import torch
from gliner.modeling.span_rep import SpanMarkerV0


class WordwiseSpanMarker(torch.nn.Module):
    """A linear layer over `[start, end]` is one over `start` plus one over `end`, and a word starts many spans."""

    def __init__(self, marker: SpanMarkerV0) -> None:
        super().__init__()
        joint, _relu, _dropout, self.output = marker.out_project
        of_start, of_end = joint.weight.chunk(2, dim=1)
        self.start = torch.nn.Sequential(marker.project_start, torch.nn.ReLU(), _linear(of_start, joint.bias))
        self.end = torch.nn.Sequential(marker.project_end, torch.nn.ReLU(), _linear(of_end, None))
        self.max_width = marker.max_width

    def forward(self, words: torch.Tensor, spans: torch.Tensor) -> torch.Tensor:
        # Text by text, because all the spans of a batch take hundreds of megabytes at this width.
        rows = [
            self.output(starts[bounds[:, 0]].add_(ends[bounds[:, 1]]).relu_())
            for starts, ends, bounds in zip(self.start(words), self.end(words), spans, strict=True)
        ]
        return torch.stack(rows).unflatten(1, (-1, self.max_width))


def use_wordwise_spans(model: torch.nn.Module) -> None:
    """For inference. A model with another kind of span layer is left as it is."""
    for name, module in list(model.named_modules()):
        if type(module) is SpanMarkerV0:
            model.set_submodule(name, WordwiseSpanMarker(module))


def _linear(weight: torch.Tensor, bias: torch.nn.Parameter | None) -> torch.nn.Linear:
    layer = torch.nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = torch.nn.Parameter(weight.detach().contiguous())
    layer.register_parameter("bias", bias)
    return layer
