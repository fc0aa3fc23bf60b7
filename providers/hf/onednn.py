"""Runs a model's linear layers through oneDNN, which torch ships but by default uses for few of them.

Its default for float32 is MKL, which uses only part of an AMD processor, and it rearranges a layer's
weights on every call. Here they are rearranged once. The arithmetic keeps the model's dtype.
"""

import platform
from contextlib import ExitStack
from functools import partial
from typing import Any

# Rearranged weights are a second copy, which a larger model may have no room for.
_MOST_COPIED_BYTES = 2 * 2**30
_TYPICAL_ROWS = 256


def use_onednn(model: Any, undo: ExitStack) -> None:
    """Route the model's linear layers through oneDNN, if torch, the processor and the dtype have a kernel."""
    import torch
    from transformers.pytorch_utils import Conv1D

    # Subclasses, such as quantised layers, and layers with a forward of their own compute something else.
    layers = [
        layer
        for layer in model.modules()
        if type(layer) in (torch.nn.Linear, Conv1D)
        and "forward" not in vars(layer)
        and _is_supported(layer.weight)
    ]
    is_copied = sum(layer.weight.nbytes for layer in layers) <= _MOST_COPIED_BYTES
    for layer in layers:
        weight = layer.weight.detach()
        # GPT-2's linear layers keep their weights transposed.
        is_transposed = type(layer) is Conv1D
        if is_copied:
            weight = weight.T.contiguous() if is_transposed else weight
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        elif is_transposed:
            continue
        vars(layer)["forward"] = partial(_linear, torch.ops.mkldnn._linear_pointwise.default, weight, layer)
        undo.callback(delattr, layer, "forward")


def _is_supported(weight: Any) -> bool:
    import torch

    if platform.machine().lower() not in ("x86_64", "amd64") or not torch.backends.mkldnn.is_available():
        return False
    if type(weight) is not torch.nn.Parameter or weight.device.type != "cpu" or not weight.numel():
        return False
    if not all(hasattr(torch.ops.mkldnn, name) for name in ("_linear_pointwise", "_reorder_linear_weight")):
        return False
    is_bfloat16 = weight.dtype == torch.bfloat16
    return bool(
        torch.ops.mkldnn._is_mkldnn_bf16_supported() if is_bfloat16 else weight.dtype == torch.float32
    )


def _linear(kernel: Any, weight: Any, layer: Any, input: Any) -> Any:
    # The kernel takes only rows, and a mixture of experts may send a layer none.
    if input.dim() < 2 or not input.numel():
        return type(layer).forward(layer, input)
    return kernel(input, weight, layer.bias, "none", [], "")
