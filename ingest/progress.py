"""Progress bars and messages. Both go to stderr, so that stdout holds only results."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("evallake")


@contextmanager
def progress(label: str, total: int, unit: str = "examples") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a bar. It shows on a terminal, once the work has taken a second."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, total=total, unit=f" {unit}", delay=1, leave=False) as bar:
        yield bar.update
