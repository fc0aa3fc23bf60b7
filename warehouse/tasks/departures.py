"""Options that choose between a reference scorer's behaviour and a departure from it."""

from dataclasses import replace
from typing import Any, TypeVar

Options = TypeVar("Options")


def settle_auto(options: Options, **choices: Any) -> Options:
    """Replace each of these options that is still "auto" with the value given.

    A run that was stored before the option existed keeps "auto". That scores as the reference does, so its figures
    don't change.
    """
    settled = {name: choice for name, choice in choices.items() if getattr(options, name) == "auto"}
    return replace(options, **settled)  # type: ignore[type-var]
