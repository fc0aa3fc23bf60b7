"""A CPU-bound provider on two local workers against one, as whole commands. It needs two idle cores."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Case, Command, evallake

_EXAMPLES = 2_500
# Pure Python, so that threads would be no help. It burns a fixed CPU time, so that the case is as long anywhere.
_PROVIDER = """
import time

def predict(texts):
    until = time.thread_time() + 0.02 * len(texts)
    while time.thread_time() < until:
        sum(range(10_000))
    return [str(int(text) % 3) for text in texts]
"""


def _write(folder: Path) -> None:
    (folder / "busy.py").write_text(_PROVIDER)
    (folder / "gold.csv").write_text("text,label\n" + "".join(f"{n},{n % 5}\n" for n in range(_EXAMPLES)))


def _on(workers: int) -> Command:
    flags = ("--provider", "busy.py:predict", "--save", "busy", "--json", "--workers", workers)
    return evallake("evaluate", "classification", "--gold", "gold.csv", *flags)


def _report(output: str) -> dict[str, object]:
    """Without the run's id, which is new each time."""
    return json.loads(output) | {"run_id": None}


def cases(folder: Path) -> Iterator[Case]:
    yield Case(
        name="50 s of a CPU-bound provider, on 2 workers",
        ours=_on(2),
        peer=_on(1),
        peer_name="1 worker",
        target=1.7,
        prepare=partial(_write, folder),
        reset=partial(shutil.rmtree, folder / "lake", ignore_errors=True),
        agree=lambda ours, theirs: _report(ours) == _report(theirs),
        repeats=1,
    )
