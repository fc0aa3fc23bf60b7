"""Options that choose between a reference scorer's behaviour and a departure from it."""

from dataclasses import replace
from typing import Any, TypeVar

Options = TypeVar("Options")


def settle_auto(options: Options, **choices: Any) -> Options:
    """Each of these options that is still "auto" takes the value given.

    A stored run that lacks the option keeps "auto", which scores as the reference does, and so as it first did.
    """
    settled = {name: choice for name, choice in choices.items() if getattr(options, name) == "auto"}
    return replace(options, **settled)  # type: ignore[type-var]
