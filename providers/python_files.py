"""Imports what `path/to/file.py:object` names, with the user's modules as they are on disk now."""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from evallake.ingest.digests import file_digest, value_digest
from evallake.ingest.errors import InputError, unknown_name
from evallake.providers.harness import describe_error
from evallake.providers.user_modules import Module, modules_digest, modules_of_file

# By a file's path and the digest of its code. Set only within `importing_once`.
_imported: ContextVar[dict[tuple[Path, str], Any]] = ContextVar("imported")


def object_in_file(reference: str) -> tuple[Any, str]:
    """What `path/to/file.py:object` names, and a digest of the file and of the user's modules that it imports."""
    location, _, name = reference.rpartition(":")
    if not location.endswith(".py"):
        raise InputError(f"Name the object in the file too, as in {reference}:predict.")
    path = Path(location).resolve()
    if not path.is_file():
        raise InputError(f"The provider's file {location} doesn't exist.")
    _modules.switch_to(path.parent)
    imported, digest = _imported.get({}), _modules.note(path)
    if (module := imported.get((path, digest))) is None:
        try:
            module = _import_file(path, location)
        finally:
            # The file may have added folders to sys.path, and so more modules are found now.
            digest = _modules.note(path)
        imported[path, digest] = module
    sys.modules[module.__name__] = module
    if not hasattr(module, name):
        public = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise unknown_name(f"object of {location}", name, public)
    return getattr(module, name), digest


@contextmanager
def importing_once() -> Iterator[None]:
    """Within the block, an unchanged file is imported only once.

    A command builds a provider to check it and again to run it, and importing a file may load a model.
    """
    token = _imported.set({})
    try:
        yield
    finally:
        _imported.reset(token)


def code_files(path: Path) -> dict[Path, str]:
    """The digests of the file and of the modules in its folder that it imports, however indirectly."""
    return {each.file: each.digest for each in modules_of_file(path) if path.parent in each.file.parents}


def _import_file(path: Path, location: str) -> Any:
    """Run the file as a module, from its source and never from cached bytecode."""
    name = f"evallake_provider_{value_digest(str(path))[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{location} could not be imported. {describe_error(error)}") from error
    return module


class _ImportedModules:
    """Tracks the user's imported modules, and drops those that are out of date from `sys.modules`.

    Python imports a name once, so a provider would otherwise get another's `utils`, or its own from before an
    edit.
    """

    def __init__(self) -> None:
        self.folder: Path | None = None
        self.is_folder_added = False
        # As each file was when it was imported.
        self.digests: dict[Path, str] = {}

    def switch_to(self, folder: Path) -> None:
        """Put the folder on sys.path in place of the last one, and forget the modules that are out of date."""
        if edited := [
            file for file, was in self.digests.items() if file.is_file() and file_digest(file) != was
        ]:
            _remove_bytecode(edited)
        # Any other module may hold on to something from one that has changed.
        if edited or not all(map(Path.is_file, self.digests)):
            self._forget(set(self.digests))
        elif folder != self.folder:
            self._forget({file for file in self.digests if self.folder in file.parents})
        if self.is_folder_added and str(self.folder) in sys.path:
            sys.path.remove(str(self.folder))
        self.folder, self.is_folder_added = folder, str(folder) not in sys.path
        if self.is_folder_added:
            sys.path.append(str(folder))
        importlib.invalidate_caches()

    def note(self, path: Path) -> str:
        """Remember the modules of a provider's file, and return their digest."""
        return modules_digest(
            Module(name, file, self.digests.setdefault(file, digest))
            for name, file, digest in modules_of_file(path)
        )

    def _forget(self, files: set[Path]) -> None:
        self.digests = {file: digest for file, digest in self.digests.items() if file not in files}
        paths = set(map(str, files))
        for name, module in list(sys.modules.items()):
            # A lazy module would import something on being asked for an attribute.
            if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in paths:
                del sys.modules[name]
                # A package without __init__.py stays, and `from package import module` would find it there.
                package, _, last = name.rpartition(".")
                if (parent := sys.modules.get(package)) and not vars(parent).get("__file__"):
                    vars(parent).pop(last, None)


def _remove_bytecode(files: Iterable[Path]) -> None:
    """Delete the files' cached bytecode, which Python trusts if an edit kept the size and the second."""
    for file in files:
        with suppress(OSError):
            Path(importlib.util.cache_from_source(str(file))).unlink()


_modules = _ImportedModules()
