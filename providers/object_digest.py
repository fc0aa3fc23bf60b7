"""A digest of a function or object in memory that is the same in every process.

It covers the user's code and the plain values that this code names. It proves nothing: of a library's object,
such as a client, only the class is seen.
"""

import dis
import hashlib
import inspect
import re
import sys
import uuid
from argparse import Namespace
from collections import deque
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from evallake.ingest.digests import value_digest
from evallake.providers.base import Provider
from evallake.providers.credentials import HIDDEN, keys_in_environment, masked
from evallake.providers.user_modules import absolute_names, is_installed, modules_digest, modules_named

_PLAIN = (type(None), bytes, Number, Enum, PurePath, range, date)
_CONTAINERS = (list, dict, set, deque)
_CHANGING_METHODS = (
    "append",
    "appendleft",
    "extend",
    "add",
    "update",
    "setdefault",
    "pop",
    "insert",
    "clear",
)
# Not a prompt or an address, of which the rest would matter.
_KEY_SHAPE = re.compile(r"(Bearer )?[\w.~+/=-]{12,}")
_ASSIGNMENTS = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")


def object_digest(target: Any) -> str:
    walk = _Walk()
    try:
        described = walk.value(target)
    except Exception:
        # Looking at an object may run any code. Nothing shows whether this one has changed, so it matches nothing.
        return uuid.uuid4().hex
    return value_digest([described, modules_digest(modules_named(walk.modules - {"__main__"}))])


def qualified_name(target: Any) -> str:
    named = target if isinstance(target, type) or inspect.isroutine(target) else type(target)
    return f"{getattr(named, '__module__', None)}.{named.__qualname__}"


@dataclass
class _Names:
    """What a function's bytecode does with names."""

    globals: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    # As `calls` is by `calls.append(x)` or `calls[x] = 1`.
    changed: set[str] = field(default_factory=set)

    def add(self, code: CodeType) -> "_Names":
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        module = ""
        # The steps of `a.b.append` all start where `a` does.
        changes = {_start(s) for s in steps if s.opname == "STORE_SUBSCR" or _is_changing_method(s)}
        for at, step in enumerate(steps):
            if isinstance(step.argval, CodeType):
                self.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                level = steps[at - 2].argval
                module = "." * level + (f"{step.argval}." if step.argval else "")
                self.imports.add(module.removesuffix(".") if step.argval else module)
            elif step.opname == "IMPORT_FROM":
                self.imports.add(module + step.argval)
            elif step.opname in _ASSIGNMENTS:
                self.assigned.add(step.argval)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                self.globals.add(step.argval)
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                self.attributes.add(step.argval)
            if _start(step) in changes and step.opname.startswith("LOAD") and isinstance(step.argval, str):
                self.changed.add(step.argval)
        return self

    def is_state(self, name: str, value: Any) -> bool:
        """Whether the function itself changes the variable, as it does a cache or a count of calls."""
        return name in self.assigned or (name in self.changed and isinstance(value, _CONTAINERS))


class _Walk:
    """Turns a value into JSON values, and collects the names of the user's modules on the way."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._keys = keys_in_environment()
        # By id. Each is held, so that its id isn't used again.
        self._seen: dict[int, tuple[Any, str]] = {}

    def value(self, value: Any) -> Any:
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, str):
            return ["str", value]
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "cycle"
            self._seen[id(value)] = value, value_digest([qualified_name(value), self._content(value)])
        return self._seen[id(value)][1]

    def _content(self, value: Any) -> Any:
        match value:
            case list() | tuple() | deque():
                return [self.value(item) for item in value]
            case Set():
                return sorted(str(self.value(item)) for item in value)
            case dict():
                return [[self.value(key), self._entry(key, item)] for key, item in value.items()]
            case re.Pattern():
                return [repr(value.pattern), value.flags]
            case CodeType():
                arguments = [value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars]
                return [value.co_code.hex(), self.value(value.co_consts), value.co_names, arguments]
            case FunctionType():
                return self._function(value)
            case MethodType():
                return [self.value(value.__func__), self._instance(value.__self__, value.__func__)]
            case partial():
                return self.value([value.func, value.args, value.keywords])
            case property():
                return self.value(value.fget)
            case ModuleType():
                self.modules.add(value.__name__)
                return value.__name__
            case type():
                return self._class(value)
        return self._instance(value)

    def _function(self, function: FunctionType) -> Any:
        """Describe a function by its code, its defaults and the variables that it reads.

        Of a library's function only the closure is followed, since a decorator keeps the user's function there.
        """
        names, scope = _Names().add(function.__code__), function.__globals__
        variables = {}
        if _is_users_file(function.__code__.co_filename, scope.get("__name__")):
            self.modules.add(function.__module__ or "__main__")
            self.modules.update(absolute_names(names.imports, scope.get("__package__") or ""))
            variables = {name: scope[name] for name in names.globals - {"__file__"} if name in scope}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            # A cell is empty until its variable is assigned.
            with suppress(ValueError):
                variables[name] = cell.cell_contents
        parts = [function.__code__, function.__defaults__, function.__kwdefaults__]
        # A module in memory may be older than its file, so what is read from it counts as well.
        modules = [each for _, each in sorted(variables.items()) if _is_users_module(each)]
        read = [{name: vars(each)[name] for name in names.attributes & vars(each).keys()} for each in modules]
        return [self.value(parts), [self._variables(each, names) for each in (variables, *read)]]

    def _class(self, kind: type) -> Any:
        found = []
        for base in filter(_is_users_class, kind.__mro__):
            self.modules.add(base.__module__)
            methods = {name: each for name, each in vars(base).items() if isinstance(each, FunctionType)}
            names = _Names()
            for name in methods.keys() - {"__init__"}:
                names.add(methods[name].__code__)
            own = {name: each for name, each in vars(base).items() if name in methods or name[:2] != "__"}
            found.append(self._variables(own, names))
        return found

    def _instance(self, value: Any, called: Any = None) -> Any:
        kind = type(value)
        if isinstance(value, type):
            return self.value(value)
        if isinstance(value, Provider):
            # Its `describe` gives its state.
            return self.value(kind)
        if any(base.__module__.startswith("sklearn.") for base in kind.__mro__):
            return self._estimator(value)
        if kind.__module__ == "numpy" and hasattr(value, "tobytes"):
            content = (
                self.value(value.tolist())
                if value.dtype.hasobject
                else hashlib.sha256(value.tobytes()).hexdigest()
            )
            return [str(value.dtype), value.shape, content]
        if _is_users_class(kind) or kind in (SimpleNamespace, Namespace):
            called = called or getattr(kind, "predict", None) or kind.__call__
            names = _Names().add(called.__code__) if isinstance(called, FunctionType) else _Names()
            members = (each for base in kind.__mro__ for each in vars(base).items() if each[0][:2] != "__")
            slots = {
                name: getattr(value, name, None) for name, each in members if inspect.ismemberdescriptor(each)
            }
            return [self.value(kind), self._variables(slots | getattr(value, "__dict__", {}), names)]
        # What a library's decorator wraps, or the object of a compiled method such as `table.get`.
        inner = (
            value.__self__ if inspect.isbuiltin(value) else inspect.getattr_static(value, "__wrapped__", None)
        )
        return self.value(value.__func__ if isinstance(value, staticmethod | classmethod) else inner)

    def _estimator(self, estimator: Any) -> str:
        """Hash a scikit-learn estimator with joblib, and the user's functions and classes in it by their code."""
        from joblib.hashing import NumpyHasher

        walk, classes = self, []

        class Hasher(NumpyHasher):
            def save(self, part: Any) -> None:
                if isinstance(part, FunctionType):
                    part = walk.value(part)
                elif _is_users_class(type(part)):
                    classes.append(walk.value(type(part)))
                elif type(part) is dict and "_stop_words_id" in part:
                    # A vectorizer keeps an address in memory there.
                    part = part | {"_stop_words_id": None}
                super().save(part)

        return value_digest([Hasher().hash(estimator), classes])

    def _variables(self, variables: Mapping[str, Any], names: _Names) -> Any:
        kept = sorted(name for name, value in variables.items() if not names.is_state(name, value))
        return [[name, self._entry(name, variables[name])] for name in kept]

    def _entry(self, name: Any, value: Any) -> Any:
        """Describe a named value, unless it looks like a key or a password, which is never stored."""
        may_be_key = isinstance(value, str) and _KEY_SHAPE.fullmatch(value)
        is_key = may_be_key and (value in self._keys or masked(str(name), value) is not value)
        return self.value(HIDDEN if is_key else value)


def _start(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _is_changing_method(step: dis.Instruction) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _CHANGING_METHODS


def _is_users_file(file: str, module: str | None) -> bool:
    is_ours = (module or "").partition(".")[0] == "evallake"
    return not (is_ours or file.startswith("<frozen") or is_installed(Path(file)))


def _is_users_module(value: Any) -> bool:
    file = isinstance(value, ModuleType) and vars(value).get("__file__")
    return bool(file) and _is_users_file(str(file), value.__name__)


def _is_users_class(kind: type) -> bool:
    return kind.__module__ == "__main__" or _is_users_module(sys.modules.get(kind.__module__))
