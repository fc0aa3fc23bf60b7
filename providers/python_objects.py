"""A user's own Python as a provider: an object passed in, or one named in a file."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.options import parse_options
from evallake.providers.base import Provider, Request
from evallake.providers.decisions.objects import as_decider
from evallake.providers.hf import is_pipeline
from evallake.providers.identity import UsersProvider
from evallake.providers.object_digest import object_digest, qualified_name
from evallake.providers.python_files import object_in_file

# A library's module, to what makes a provider of an object whose class or base class is from there.
_ADAPTERS = {
    "sklearn": "evallake.providers.scikit:Estimator",
    "spacy.language": "evallake.providers.spacy_pipelines:SpacyPipeline",
    "pyspark.ml": "evallake.providers.spark.provider:SparkPipeline",
}


@dataclass(frozen=True)
class BatchOptions:
    batch_size: int = 32


class FunctionProvider(Provider):
    """A function from a list of inputs to a list of predictions. Other options are its keyword arguments."""

    neutral_options = ("batch_size",)

    def __init__(self, function: Callable[..., Any], request: Request) -> None:
        self.function = function
        self.keywords = dict(request.options)
        batching = {"batch_size": self.keywords.pop("batch_size")} if "batch_size" in self.keywords else {}
        self.batch_size = max(1, parse_options(BatchOptions, batching, "option").batch_size)
        self.is_size_chosen = bool(batching)
        if self.keywords:
            try:
                inspect.signature(function).bind([], **self.keywords)
            except TypeError as error:
                raise InputError(f"{request.name} can't be called with these options: {error}.") from None

    def describe(self) -> dict[str, Any]:
        return {"batch_size": self.batch_size}

    def has_default_batches(self) -> bool:
        return not self.is_size_chosen

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        outputs = self.function(list(inputs), **self.keywords)
        if outputs is None or isinstance(outputs, str | Mapping):
            raise InputError(
                "A provider's function takes a list of inputs and returns a list of predictions."
            )
        return list(outputs)


def adapt(target: Any, request: Request) -> Provider:
    """Wrap a function, an estimator or a pipeline as a provider. A Provider is returned as it is."""
    if isinstance(target, Provider):
        return target
    if request.task == "decision":
        return as_decider(target, request)
    if is_pipeline(target):
        from evallake.providers.hf.provider import from_pipeline

        return from_pipeline(target, request)
    # Known by its classes' modules, so that no library is imported just to ask.
    modules = [f"{kind.__module__}." for kind in type(target).__mro__]
    for library, adapter in _ADAPTERS.items():
        if any(module.startswith(f"{library}.") for module in modules):
            adapted: Provider = resolve_name(adapter)(target, request)
            return adapted
    if any(module.startswith("sparknlp.pretrained.") for module in modules) and hasattr(target, "model"):
        # Spark NLP's PretrainedPipeline only holds a fitted pipeline.
        return adapt(target.model, request)
    if callable(target) and not inspect.isclass(target):
        return FunctionProvider(target, request)
    raise InputError(
        f"{request.name} is no provider. Give a function from a list of inputs to a list of predictions, "
        "a fitted scikit-learn estimator, or a pipeline of transformers, spaCy or Spark."
    )


def from_object(target: Any, request: Request) -> Provider:
    """The provider for an object that was passed from Python."""
    name = f"python:{qualified_name(target)}"
    return UsersProvider(adapt(target, request), name, request.options, lambda: object_digest(target))


def from_file(request: Request) -> Provider:
    """The provider for `file.py:object`. The file's content identifies it, and not its name or folder."""
    target, digest = object_in_file(request.target)
    name = f"file:{request.target.rpartition(':')[2]}"
    return UsersProvider(adapt(target, request), name, request.options, lambda: digest)
