"""Changes to the whole process for the length of a command, which a library call could not safely make."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Send all output to stderr, that of C libraries and child processes too, so that none mixes with the results."""
    import ctypes

    sys.stdout.flush()
    results = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        if os.name == "posix":
            # C keeps a buffer of its own, which would otherwise be written at exit.
            ctypes.CDLL(None).fflush(None)
        os.dup2(results, 1)
        os.close(results)


@contextmanager
def without_pandas() -> Iterator[None]:
    """Make importing pandas fail, since pyarrow would import it wherever it is installed, which doubles start-up.

    Don't use it around a provider, which may need pandas.
    """
    can_hide = "pandas" not in sys.modules and "pyarrow" not in sys.modules
    refused = {"pandas", "numpy"} if can_hide else set()

    class RefusingFinder:
        def find_spec(self, name: str, *_: object) -> None:
            if name in refused:
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, finder := RefusingFinder())
    try:
        # pyarrow looks for NumPy only as it loads, so other libraries may have it afterwards.
        import_module("pyarrow.compute")
        refused.discard("numpy")
        yield
    finally:
        sys.meta_path.remove(finder)
