"""Finds the user's modules that some code imports, by reading import statements and running nothing.

What a process happens to have imported plays no part, so every process finds the same modules.
"""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from evallake.ingest.digests import file_digest, value_digest

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_IMPORTING_FUNCTIONS = ("import_module", "__import__")


class Module(NamedTuple):
    # Empty for a provider's own file, which is run and not imported by name.
    name: str
    file: Path
    digest: str


def modules_of_file(path: Path) -> set[Module]:
    """The file and the user's modules that it imports, however indirectly."""
    own = Module("", path, file_digest(path))
    return {own} | modules_named(_imported_by(own), beside=path.parent)


def modules_named(names: Iterable[str], beside: Path | None = None, package: str = "") -> set[Module]:
    """Those of `names` that are the user's, and all that they import.

    The folder `beside` is searched as well as Python's path. `package` counts as the user's even if installed.
    """
    found: set[Module] = set()
    seen, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        if "." in name:
            waiting.append(name.rpartition(".")[0])
        for file in _files_of(name, beside, package):
            found.add(module := Module(name, file, file_digest(file)))
            waiting += _imported_by(module)
    return found


def modules_digest(modules: Iterable[Module]) -> str:
    """A digest of the modules' names and contents, but not their paths."""
    return value_digest(sorted({(module.name, module.digest) for module in modules}))


def is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or _STANDARD_LIBRARY in path.parents


def _files_of(name: str, beside: Path | None, package: str) -> set[Path]:
    top, *below = name.split(".")
    if top == "evallake":
        return set()
    places = {*_places_of(top), *([beside / top] if beside else [])}
    stems = [place.joinpath(*below) for place in places if top == package or not is_installed(place)]
    files = (file for stem in stems for file in (stem / "__init__.py", stem.parent / f"{stem.name}.py"))
    return set(filter(Path.is_file, files))


def _places_of(top: str) -> list[Path]:
    """Where Python finds a top-level name: a package's folders, or a module's file without its suffix.

    Every finder is asked, since an editable install may have its own.
    """
    for finder in sys.meta_path:
        with suppress(ImportError):
            if spec := finder.find_spec(top, None):
                if spec.submodule_search_locations:
                    return [Path(folder).absolute() for folder in spec.submodule_search_locations]
                return (
                    [Path(spec.origin).absolute().with_suffix("")]
                    if spec.origin and spec.has_location
                    else []
                )
    return []


@cache
def _imported_by(module: Module) -> frozenset[str]:
    """The names in its imports, also inside functions. `from a import b` gives a.b, which may be no module."""
    try:
        tree = ast.parse(module.file.read_bytes())
    except (SyntaxError, ValueError):
        # If it is really imported, Python says what is wrong.
        return frozenset()
    package = module.name if module.file.name == "__init__.py" else module.name.rpartition(".")[0]
    return frozenset(absolute_names((name for node in ast.walk(tree) for name in _names_in(node)), package))


def absolute_names(names: Iterable[str], package: str) -> Iterator[str]:
    """Resolve the leading dots of relative imports. One that leaves its package names nothing."""
    for name in names:
        with suppress(ImportError):
            yield resolve_name(name, package)


def _names_in(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names=aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module=module, names=aliases, level=level):
            return ["." * level + ".".join(filter(None, (module, alias.name))) for alias in aliases]
        case ast.Call(
            func=ast.Name(id=called) | ast.Attribute(attr=called), args=[ast.Constant(str(name)), *_]
        ):
            return [name] if name and called in _IMPORTING_FUNCTIONS else []
    return []
