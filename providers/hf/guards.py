"""Checks for checkpoints that a library other than transformers loads, and loads too trustingly."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evallake.ingest.errors import InputError


def refuse_code(name: str, *configs: Mapping[str, Any]) -> None:
    """Refuse a checkpoint that names code of its own, which the GLiNER libraries would run unasked."""
    if any(config.get("auto_map") for config in configs):
        raise InputError(
            f"{name} names Python code of its own under auto_map. It would be fetched "
            "unpinned and run, so the model was not loaded. Name one with an encoder that transformers has."
        )


def refuse_missing_weights(name: str, module: Any, folder: Path) -> None:
    """Refuse a checkpoint that lacks some weights, which gliner would leave random.

    Its own option `strict` would also refuse the spare buffers of older checkpoints.
    """
    import torch
    from safetensors import safe_open

    if (folder / "model.safetensors").is_file():
        with safe_open(folder / "model.safetensors", "pt") as file:
            stored = set(file.keys())
    else:
        stored = set(torch.load(folder / "pytorch_model.bin", map_location="meta", weights_only=True))
    weights = dict(module.named_parameters(remove_duplicate=False))
    # Tied weights are stored under one of their names.
    loaded = {id(weights[key]) for key in stored & weights.keys()}
    if missing := [key for key, weight in weights.items() if id(weight) not in loaded]:
        raise InputError(
            f"{name} lacks {len(missing)} of its weights, such as {missing[0]}, which would "
            "be random. Fetch or save it again."
        )
