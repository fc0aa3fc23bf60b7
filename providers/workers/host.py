"""The other side of a `SubprocessProvider`: it holds the real provider, and calls functions on it."""

import dataclasses
import io
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import PurePath
from time import perf_counter
from typing import Any

from evallake.providers.base import Provider, Wrapper
from evallake.providers.building import build_bare
from evallake.providers.identity import InEnvironment, UsersProvider
from evallake.providers.workers.serving import portable_error


class Host(AbstractContextManager["Host"]):
    """The state of the worker process: its provider, once `build` has been called."""

    provider: Provider | None = None

    def __exit__(self, *error: object) -> None:
        """Do nothing. The parent closes the provider with a call of its own, which has no time limit."""

    def call(self, function: Callable[..., Any], *arguments: Any) -> tuple[bytes, float]:
        """The pickled error and result of `function(provider, *arguments)`, and the seconds that it took."""
        started = perf_counter()
        try:
            error, result = None, function(self.provider, *arguments)
        except (Exception, SystemExit) as raised:
            error, result = portable_error(raised), None
        seconds = perf_counter() - started
        if function is build:
            self.provider, result = result, None
        return _portable((error, result)), seconds


def build(_: None, name: str, task: str, options: Mapping[str, Any]) -> Provider:
    provider = build_bare(name, task, {key: options[key] for key in options if key != "python"}, None)
    if "python" in options:
        return InEnvironment(provider, PurePath(str(options["python"])).as_posix())
    return provider


def properties(provider: Provider) -> dict[str, Any]:
    """What the parent needs to know about the provider, in one reply."""
    return {
        "description": provider.describe(),
        "can_split": provider.can_split,
        "is_proven": provider.is_proven,
        "sees_paths": provider.sees_paths,
        "has_own_read": _has_own_read(provider),
        "has_default_batches": provider.has_default_batches(),
        "tolerates_cuts": provider.tolerates_cuts(),
        "scoring": provider.scoring(),
        "scored_columns": provider.scored_columns(),
    }


def close(provider: Provider) -> None:
    provider.close()


def batches(provider: Provider, inputs: Sequence[Any]) -> list[list[int]]:
    return [list(batch) for batch in provider.batches(inputs)]


def predict(provider: Provider, inputs: Sequence[Any]) -> list[Any]:
    """Predict, and wait for the device, since this process's clock is read next."""
    outputs = list(provider.predict(inputs))
    provider.synchronize()
    return outputs


def read(provider: Provider, inputs: Sequence[Any], answers: Sequence[Any]) -> list[Any]:
    return list(provider.read(inputs, answers))


def _has_own_read(provider: Provider) -> bool:
    while isinstance(provider, Wrapper) and type(provider).read in (Wrapper.read, UsersProvider.read):
        provider = provider.inner
    return type(provider).read is not Provider.read


class _PlainPickler(pickle.Pickler):
    """Pickles libraries' objects as plain values. The parent may lack a library, or have another version."""

    def reducer_override(self, value: Any) -> Any:
        library = type(value).__module__.partition(".")[0]
        if library in ("numpy", "pandas", "torch") and hasattr(value, "tolist"):
            plain = value.tolist()
            return type(plain), (plain,)
        if library in ("builtins", "evallake"):
            return NotImplemented
        if isinstance(value, str):
            # Of a member of an Enum, str() would give the name.
            return str, (str.__str__(value),)
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return dict, (value._asdict(),)
        if dataclasses.is_dataclass(type(value)):
            return dict, ({field.name: getattr(value, field.name) for field in dataclasses.fields(value)},)
        kind: Any = next((kind for kind in (int, float, list, tuple) if isinstance(value, kind)), None)
        kind = dict if isinstance(value, Mapping) else kind
        return (kind, (kind(value),)) if kind else NotImplemented


def _portable(value: Any) -> bytes:
    buffer = io.BytesIO()
    _PlainPickler(buffer, protocol=5).dump(value)
    return buffer.getvalue()
