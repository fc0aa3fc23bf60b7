"""How text is generated: the checkpoint's settings under the user's, and never by sampling."""

import math
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from evallake.providers.hf.options import Options

# What is recorded of a checkpoint's settings. Its revision covers the rest, such as suppressed tokens.
_SETTINGS = (
    "num_beams",
    "max_new_tokens",
    "min_new_tokens",
    "min_length",
    "length_penalty",
    "early_stopping",
    "repetition_penalty",
    "no_repeat_ngram_size",
)
# Old configs were saved with transformers' default of 20, which no one chose.
_UNCHOSEN_MAX_LENGTH = 20


@dataclass(frozen=True)
class DecodingOptions(Options):
    num_beams: int | None = None
    max_new_tokens: int | None = None
    min_length: int | None = field(default=None, metadata={"least": 0})
    length_penalty: float | None = None
    repetition_penalty: float | None = None
    no_repeat_ngram_size: int | None = field(default=None, metadata={"least": 0})


def decoding(options: DecodingOptions, *stated: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments for `generate`. Of the `stated` settings the later win, and the options win over all."""
    settings: dict[str, Any] = {"num_beams": 1}
    for each in (*stated, vars(options)):
        settings |= {key: each[key] for key in _SETTINGS if each.get(key) is not None}
    return {**settings, "do_sample": False, "num_return_sequences": 1}


def stated_length(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, with an encoder-decoder's `max_length`, which counts the start token, as new tokens."""
    length = settings.get("max_length") or _UNCHOSEN_MAX_LENGTH
    if settings.get("max_new_tokens") or length == _UNCHOSEN_MAX_LENGTH:
        return dict(settings)
    return {**settings, "max_new_tokens": length - 1}


class StragglerWatch:
    """Stops a greedy batch in which a few rows, often caught in a loop, keep all the others computing."""

    def __init__(self, stops: Collection[int]) -> None:
        self.stops = stops
        self.finished: set[int] = set()
        self.steps = 0
        self.last_step = math.inf

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        self.steps += 1
        self.finished |= {row for row, token in enumerate(input_ids[:, -1].tolist()) if token in self.stops}
        if len(self.finished) >= 0.75 * len(input_ids):
            # The rest will start again, so they first get time to end as ordinary long outputs do.
            self.last_step = min(self.last_step, 1.5 * self.steps)
        return input_ids.new_full([len(input_ids)], self.steps > self.last_step).bool()


def keep_cross_attention(model: Any, undo: ExitStack) -> None:
    """Make beam search reorder only the self-attention cache.

    It would copy the whole cache at each step, though an input's beams share their cross-attention.
    """
    if model.config.is_encoder_decoder and not hasattr(model, "_reorder_cache"):
        model._reorder_cache = _reorder_self_attention
        undo.callback(delattr, model, "_reorder_cache")


def _reorder_self_attention(cache: Any, beams: Any) -> Any:
    getattr(cache, "self_attention_cache", cache).reorder_cache(beams)
    return cache
