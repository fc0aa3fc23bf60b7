"""Typed options from KEY=VALUE text. A dataclass declares the names, types and defaults."""

import dataclasses
import json
import math
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar

from evallake.ingest.errors import InputError, unknown_name

T = TypeVar("T")

# The type of each field. It is cached, since a command may parse the options of every run in a lake.
option_types: Callable[[type], Mapping[str, Any]] = cache(typing.get_type_hints)

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


@dataclasses.dataclass(frozen=True)
class NoOptions:
    pass


def split_pairs(pairs: Iterable[str], flag: str) -> dict[str, str]:
    """Read repeated KEY=VALUE arguments."""
    found: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f'{flag} takes KEY=VALUE, not "{pair}".')
        if found.setdefault(key.strip(), value) != value:
            raise InputError(f'{flag} gives "{key.strip()}" two different values.')
    return found


def parse_options(declared: type[T], given: Mapping[str, Any], kind: str) -> T:
    """Build `declared` from text or from values that already have their type.

    A field may be a bool, int, float, str or Literal, a `tuple[str, ...]` (typed as `a,b`), a
    `dict[str, str]` (typed as `a=x,b=y`), a `dict[str, Any]` (typed as JSON), or any of these `| None`.
    `kind` names the options in errors.
    """
    hints = option_types(declared)
    values = {}
    for key, value in given.items():
        name = key.replace("-", "_")
        if name not in hints:
            raise unknown_name(kind, key, hints)
        try:
            values[name] = _convert(hints[name], value)
        except (TypeError, ValueError) as error:
            raise InputError(f'The {kind} "{key}" can\'t be "{value}": {error}.') from None
    return declared(**values)


def required_type(hint: Any) -> Any:
    """`X` for `X | None`; any other type as it is."""
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return next(choice for choice in typing.get_args(hint) if choice is not type(None))
    return hint


def _convert(hint: Any, value: Any) -> Any:
    if value is None and required_type(hint) is not hint:
        return None
    hint = required_type(hint)
    origin, text = typing.get_origin(hint), str(value).strip().lower()
    if origin is Literal:
        choices = {str(choice).lower(): choice for choice in typing.get_args(hint)}
        if text not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return choices[text]
    if origin is tuple:
        items = str(value).split(",") if isinstance(value, str | int) else value
        return tuple(str(item).strip() for item in items)
    if hint == dict[str, Any]:
        return dict(json.loads(value) if isinstance(value, str) else value)
    if origin is dict:
        pairs = split_pairs(value.split(","), "it") if isinstance(value, str) else dict(value)
        return {str(key): str(item) for key, item in pairs.items()}
    if hint is bool:
        if text not in _BOOLEANS:
            raise ValueError("it takes true or false")
        return _BOOLEANS[text]
    if hint in (int, float):
        try:
            number = hint(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ValueError("it takes a whole number" if hint is int else "it takes a number")
        return number
    return str(value)
