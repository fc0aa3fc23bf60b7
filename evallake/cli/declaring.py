"""How a command and its flags are declared, and added to argparse.

A flag's `dest` is a parameter of the command's Python twin. A flag that wasn't given isn't passed on, so the
twin's signature holds the only default.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Flag(NamedTuple):
    """A flag or a positional argument."""

    names: tuple[str, ...]
    # Keywords for `add_argument`. `dest` is always among them.
    settings: Mapping[str, Any]
    # Turns what argparse collected into what the twin takes.
    convert: Callable[[Any], Any] | None = None
    # Flags with the same group can't be given together.
    exclusive_group: str | None = None

    @property
    def dest(self) -> str:
        return str(self.settings["dest"])

    def but(self, **settings: Any) -> "Flag":
        """A copy with other settings, such as a `help` that suits one command."""
        return self._replace(settings={**self.settings, **settings})

    def add_to(self, parser: argparse.ArgumentParser) -> None:
        settings = {**self.settings, "default": argparse.SUPPRESS}
        if settings.get("action") == "append":
            settings["help"] += "; may be repeated"
        parser.add_argument(*self.names, **settings)


def flag(
    names: str,
    metavar: str | None,
    help: str,
    *,
    convert: Callable[[Any], Any] | None = None,
    exclusive_group: str | None = None,
    **settings: Any,
) -> Flag:
    """A flag that takes a value. `names` has its spellings, as in "--out -o"."""
    spellings = tuple(names.split())
    settings.setdefault("dest", spellings[0].removeprefix("--").replace("-", "_"))
    if metavar:
        settings["metavar"] = metavar
    return Flag(spellings, {**settings, "help": help}, convert, exclusive_group)


def argument(dest: str, metavar: str | None, help: str, **settings: Any) -> Flag:
    """A positional argument."""
    return flag(dest, metavar, help, **settings)._replace(names=())


def switch(name: str, help: str, **settings: Any) -> Flag:
    """A flag without a value."""
    return flag(name, None, help, **{"action": "store_true", **settings})


def repeated(name: str, metavar: str, help: str, **settings: Any) -> Flag:
    """A flag that may be given several times. Its twin gets a list."""
    return flag(name, metavar, help, action="append", **settings)


def pairs(name: str, help: str, metavar: str = "KEY=VALUE", **settings: Any) -> Flag:
    """A repeated KEY=VALUE flag. Its twin gets a dict."""
    return repeated(name, metavar, help, convert=lambda given: as_dict(given, name), **settings)


def as_dict(given: list[str], name: str) -> dict[str, str]:
    from evallake.ingest.options import split_pairs

    return split_pairs(given, name)


def positive(text: str) -> int:
    """An argparse type for a count."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from 1 up')
    return int(text)


class Once(argparse.Action):
    """Refuses a second, different value. argparse would keep the last without a word."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: object,
        name: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest, value) != value:
            parser.error(f"{name} takes one value, but was given several")
        setattr(namespace, self.dest, value)


# It takes the flags that were given as keywords, prints the result, and may return an exit status.
Function = Callable[..., int | None]


class Command(NamedTuple):
    name: str
    # The first paragraph is the command's line in `evallake --help`.
    description: str
    flags: tuple[Flag, ...]
    function: Function

    def add_flags(self, parser: argparse.ArgumentParser) -> None:
        groups = defaultdict[str, Any](parser.add_mutually_exclusive_group)
        for each in self.flags:
            each.add_to(groups[each.exclusive_group] if each.exclusive_group else parser)

    def run(self, given: Mapping[str, Any]) -> int:
        """Call the function with what argparse collected, and return the exit status."""
        converted = {
            each.dest: each.convert(given[each.dest])
            for each in self.flags
            if each.convert and each.dest in given
        }
        return self.function(**{**given, **converted}) or 0


def command(*flags: Flag) -> Callable[[Function], Command]:
    """Make a function a command of the same name, which its docstring describes. `list_` becomes `list`."""

    def declare(function: Function) -> Command:
        description = (function.__doc__ or "").replace("\n    ", "\n").strip()
        return Command(function.__name__.rstrip("_"), description, flags, function)

    return declare
