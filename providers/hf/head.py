"""What every head shares: its description, loading, and batches."""

import gc
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any, ClassVar, Generic, TypeVar

from evallake.ingest.errors import InputError
from evallake.providers.base import Provider, Request, library_versions
from evallake.providers.hf import runtime
from evallake.providers.hf.batching import TokenBudget
from evallake.providers.hf.onednn import use_onednn
from evallake.providers.hf.options import Options
from evallake.providers.hf.origins import Origin

OptionsT = TypeVar("OptionsT", bound=Options)

_ACCELERATOR_TOKENS = 16_384
_CPU_TOKENS = 2048
# Tokens times parameters: what a few CPU cores work through in a few seconds.
_CPU_WORK = 3 * 10**11
_MOST_ITEMS = 1024


class Head(Provider, Generic[OptionsT]):
    """A provider that runs one kind of transformers model.

    A subclass names the kind, and writes `lengths` and `run`.
    """

    declared: type[OptionsT]
    # What follows `For` in the names of the architectures that fit. The first also names the auto class.
    architectures: ClassVar[tuple[str, ...]]
    libraries: ClassVar[tuple[str, ...]] = ()
    # For a head that gains from larger batches than an encoder does.
    budget_factor: ClassVar[int] = 1

    model: Any
    budget: TokenBudget

    def __init__(self, origin: Origin, request: Request) -> None:
        self.origin, self.task = origin, request.task
        defaults = {key: value for key, value in origin.defaults.items() if hasattr(self.declared, key)}
        self.options = Request(request.task, request.name, options={**defaults, **request.options}).parse(
            self.declared
        )
        self._refuse_other_heads()
        self._identity = origin.describe(self.options)
        self.undo = ExitStack()

    def describe(self) -> dict[str, Any]:
        libraries = library_versions("torch", "transformers", *self.libraries)
        return {**asdict(self.options), **self._identity, "libraries": libraries}

    def load(self) -> None:
        with without_gc():
            self.undo.enter_context(quiet_transformers())
            self.model = self.origin.model(self.auto_class(), self.options, self.undo)
            self.undo.callback(delattr, self, "model")
            if self.options.onednn:
                use_onednn(self.model, self.undo)
            self.budget = default_budget(self.model, self.options, self.budget_factor)
            self.prepare()

    def batches(self, inputs: Sequence[Any]) -> Iterable[Sequence[int]]:
        return self.budget.groups(self.lengths(inputs))

    def tolerates_cuts(self) -> bool:
        """Only default batches in float32 may be cut. At half precision, a batch's contents change its outputs."""
        is_chosen = self.options.batch_size or self.options.batch_tokens
        return not is_chosen and self._identity["dtype"] == "float32"

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        import torch

        with torch.inference_mode():
            return self.run(inputs)

    def synchronize(self) -> None:
        runtime.synchronize(str(self.model.device))

    def close(self) -> None:
        self.undo.close()

    def auto_class(self) -> str:
        return f"AutoModelFor{self.architectures[0]}"

    def prepare(self) -> None:
        """Load the preprocessors, once the model is there."""

    def lengths(self, inputs: Sequence[Any]) -> Sequence[int]:
        """What each input takes from the budget. A bad input must not raise here, but in `run`."""
        raise NotImplementedError

    def run(self, inputs: Sequence[Any]) -> Sequence[Any]:
        raise NotImplementedError

    def labels(self) -> list[str]:
        names = self.model.config.id2label
        if len(names) < 2:
            raise InputError(f"{self.origin.name} gives a single score, so it has no classes to choose from.")
        return [str(names[index]) for index in range(len(names))]

    def checked(self, logits: Any) -> Any:
        """The logits as float32. NaN raises, since its argmax is the first class, which may happen to be right."""
        if logits.isnan().any():
            raise ArithmeticError(
                "The model's scores are NaN. If it runs in float16, try --option dtype=float32."
            )
        return logits.float()

    def _refuse_other_heads(self) -> None:
        """Refuse a checkpoint that was trained for another kind of task.

        Two heads may share their weights' names and shapes, and then loading would notice nothing.
        """
        for name in self.origin.config.get("architectures") or ():
            found = re.search(r"For([A-Z]\w+)$", name)
            if found and not any(fitting in found[1] for fitting in self.architectures):
                raise InputError(
                    f"{self.origin.name} is a {name}, and {self.task} needs a model for "
                    f"{self.architectures[0]}. Name a checkpoint that was fine-tuned for it."
                )


def default_budget(model: Any, options: Options, factor: int = 1) -> TokenBudget:
    """The size of a batch: from the options, or else from the device and the model's size."""
    tokens = _ACCELERATOR_TOKENS
    if model.device.type == "cpu":
        tokens = min(_CPU_TOKENS, _CPU_WORK // sum(weight.numel() for weight in model.parameters()))
    return TokenBudget(options.batch_tokens or tokens * factor, options.batch_size or _MOST_ITEMS)


@contextmanager
def without_gc() -> Iterator[None]:
    """Pause the garbage collector, which would rescan the million objects that importing torch makes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Silence transformers. It warns of missing weights and long inputs, which the heads handle themselves."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
