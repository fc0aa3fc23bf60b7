"""A user's own Python as a provider: an object passed in, or one named in a file."""

import importlib.util
import inspect
import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from evallake.ingest.digests import file_digest, value_digest
from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.options import parse_options
from evallake.providers.base import Provider, Request, Wrapper
from evallake.providers.harness import describe_error
from evallake.providers.hf import is_pipeline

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

    def __init__(self, function: Callable[..., Any], request: Request) -> None:
        self.function = function
        self.keywords = dict(request.options)
        batching = {"batch_size": self.keywords.pop("batch_size")} if "batch_size" in self.keywords else {}
        self.batch_size = max(1, parse_options(BatchOptions, batching, "option").batch_size)
        if self.keywords:
            try:
                inspect.signature(function).bind([], **self.keywords)
            except TypeError as error:
                raise InputError(f"{request.name} can't be called with these options: {error}.") from None

    def describe(self) -> dict[str, Any]:
        return {"batch_size": self.batch_size}

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        outputs = self.function(list(inputs), **self.keywords)
        if outputs is None or isinstance(outputs, str | Mapping):
            raise InputError(
                "A provider's function takes a list of inputs and returns a list of predictions."
            )
        return list(outputs)


class Identified(Wrapper):
    """Another provider, with what identifies the user's code added to its description."""

    def __init__(self, inner: Provider, identity: Mapping[str, Any]) -> None:
        super().__init__(inner)
        self.identity = identity

    def describe(self) -> dict[str, Any]:
        return {**self.inner.describe(), **self.identity}


def adapt(target: Any, request: Request) -> Provider:
    if isinstance(target, Provider):
        return target
    if is_pipeline(target):
        from evallake.providers.hf.provider import from_pipeline

        return from_pipeline(target, request)
    # Known by its classes' modules, so that no library is imported just to ask.
    modules = [f"{kind.__module__}." for kind in type(target).__mro__]
    for library, adapter in _ADAPTERS.items():
        if any(module.startswith(f"{library}.") for module in modules):
            adapted: Provider = resolve_name(adapter)(target, request)
            return adapted
    if callable(target) and not inspect.isclass(target):
        return FunctionProvider(target, request)
    raise InputError(
        f"{request.name} is no provider. Give a function from a list of inputs to a list of predictions, "
        "a fitted scikit-learn estimator, or a pipeline of transformers, spaCy or Spark."
    )


def from_object(target: Any, request: Request) -> Provider:
    if isinstance(target, Provider):
        return target
    # Nothing shows whether an object in memory has changed since last time, so its runs are never reused.
    return Identified(adapt(target, request), {"instance": uuid.uuid4().hex})


def from_file(request: Request) -> Provider:
    target, digest = object_in_file(request.target)
    return Identified(adapt(target, request), {"code": digest})


def object_in_file(reference: str) -> tuple[Any, str]:
    """What `path/to/file.py:object` names, and a digest of its code."""
    location, _, name = reference.rpartition(":")
    if not location.endswith(".py"):
        raise InputError(f"Name the object in the file too, as in {reference}:predict.")
    path = Path(location).resolve()
    if not path.is_file():
        raise InputError(f"The provider's file {location} doesn't exist.")
    module = _import_file(path, location)
    if not hasattr(module, name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise unknown_name(f"object of {location}", name, public)
    return getattr(module, name), _code_digest(path)


def _import_file(path: Path, location: str) -> Any:
    """As `python file.py` would, so that it can import its neighbours. Stale bytecode is never used."""
    name = f"evallake_provider_{value_digest(str(path))[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{location} could not be imported. {describe_error(error)}") from error
    return module


def _code_digest(path: Path) -> str:
    """Of the file and of the modules beside it that it imports, however indirectly."""
    import ast

    found, waiting = {}, [path]
    while waiting:
        file = waiting.pop()
        key = file.relative_to(path.parent).as_posix()
        if key in found:
            continue
        found[key] = file_digest(file)
        for node in ast.walk(ast.parse(file.read_bytes())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in {
                path.parent / name.partition(".")[0] for name in names if not name.startswith("evallake")
            }:
                waiting += [each for each in (top.with_suffix(".py"), *top.rglob("*.py")) if each.is_file()]
    return value_digest(found)
