"""Makes a crash of this process, such as a segfault, name the examples that were being answered."""

import faulthandler
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def reporting_crashes() -> Iterator[None]:
    """Within the block, Python prints its stack if the process crashes."""
    if faulthandler.is_enabled() or sys.__stderr__ is None:
        yield
        return
    # A notebook's stderr may be no file.
    with suppress(OSError, ValueError):
        faulthandler.enable(sys.__stderr__)
    try:
        yield
    finally:
        faulthandler.disable()


def call_as(name: str, function: Callable[[Any], T], argument: Any) -> T:
    """Call `function(argument)` from a stack frame called `name`.

    No code runs after a crash, so only the printed stack can say which examples caused it.
    """
    result: T = FunctionType(_call.__code__.replace(co_name=name), {})(function, argument)
    return result


def _call(function: Callable[[Any], T], argument: Any) -> T:
    return function(argument)
