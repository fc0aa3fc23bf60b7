"""Feeds mutated files to the parsers, under a cap on time and memory, and lists the faults.

A fault is any error but InputError, a run past a cap, time that grows faster than the file, or a result that
depends on how the text was stored or on the size of the blocks in which it was read.
"""

import argparse
import faulthandler
import logging
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from random import Random
from typing import Any
from unittest import mock

from benchmarks.fuzzing import mutations
from benchmarks.fuzzing.samples import Sample, samples
from evallake.ingest.errors import InputError
from evallake.warehouse.scoring.project import compiled_project

_MEMORY_BYTES = 4 * 2**30
_CPU_SECONDS = 5
_SWOLLEN_BYTES = 100_000
# At these sizes even a small file is read in many pieces, and by the routes that large ones take.
_SMALL_BLOCKS = {
    "files.json_files._SAMPLE_BYTES": 1,
    "files.content.BLOCK_BYTES": 16,
    "files.delimited._BATCH_ROWS": 2,
    "readers.items.JOINED_ROWS": 1,
    "readers.decisions.blocks._BLOCK_BYTES": 1,
}
_REFUSED = "refused"


class FaultError(BaseException):
    """No `except Exception` in the product can swallow it."""


class Trial:
    """A sample with one of its files open to change."""

    def __init__(self, sample: Sample, folder: Path, rng: Random) -> None:
        self.sample, self.rng = sample, rng
        self.paths = [folder / name for name in sample.files]
        for path in self.paths:
            path.write_bytes(sample.files[path.name])
        self.changed = rng.choice(self.paths)
        self.original = sample.files[self.changed.name]

    def read(self, data: bytes, score: bool = False) -> Any:
        self.changed.write_bytes(data)
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
        try:
            return self.sample.read(*self.paths, score=score)
        except InputError:
            return _REFUSED
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def resave(self) -> Any:
        if (expected := self.read(self.original)) == _REFUSED:
            raise FaultError("The sample itself is refused.")
        # TOML is UTF-8 by its specification, and the last line end of a parser's page is part of its text.
        is_exempt = self.changed.suffix in (".toml", ".md")
        if not is_exempt and self.read(mutations.resaved(self.original, self.rng)) != expected:
            raise FaultError("The same text, stored in another way, is read differently.")
        return expected

    def damage(self) -> Any:
        found = self.read(data := mutations.damaged(self.original, self.rng))
        with ExitStack() as stack:
            for name, size in _SMALL_BLOCKS.items():
                stack.enter_context(mock.patch(f"evallake.ingest.{name}", size))
            if self.read(data) != found:
                raise FaultError("The file is read differently in small blocks.")
        return self.read(data, score=True) if found != _REFUSED and self.rng.random() < 0.05 else found

    def swell(self, checks_growth: bool) -> Any:
        swollen = mutations.swelling(self.original, self.rng)
        found, seconds = _timed(lambda: self.read(swollen(_SWOLLEN_BYTES)))
        if (
            checks_growth
            and seconds > 0.1
            and _timed(lambda: self.read(swollen(4 * _SWOLLEN_BYTES)))[1] > 9 * seconds
        ):
            raise FaultError("Four times the bytes take over nine times as long.")
        return found


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def _faults(sample: Sample, args: argparse.Namespace, tally: Counter[str]) -> Iterator[str]:
    for seed in range(args.seed, args.seed + args.rounds):
        with tempfile.TemporaryDirectory(prefix="fuzzing-") as root:
            (folder := Path(root, "files")).mkdir()
            trial = Trial(sample, folder, Random(f"{sample.name} {seed}"))
            try:
                if seed % 20 == 0:
                    found = trial.resave()
                else:
                    found = trial.swell(not args.untimed) if seed % 5 == 0 else trial.damage()
                tally[_REFUSED if found == _REFUSED else "read"] += 1
            except (Exception, FaultError) as error:
                if args.keep:
                    shutil.copytree(folder, args.keep / f"{sample.name} {seed}", dirs_exist_ok=True)
                frames = [
                    frame
                    for frame in traceback.extract_tb(error.__traceback__)
                    if "evallake" in frame.filename
                ]
                where = "".join(f"{Path(frame.filename).name}:{frame.lineno} " for frame in frames[-2:])
                yield f"{sample.name}, seed {seed}: {where}{error!r:.200}"


def _past_the_cap(*_: object) -> None:
    raise FaultError(f"Reading takes over {_CPU_SECONDS} s of CPU.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="TEXT", help="only the samples with this in their name")
    parser.add_argument("--rounds", type=int, default=400, help="mutations of each sample")
    parser.add_argument("--seed", type=int, default=0, help="the first round's seed")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the files that showed a fault")
    parser.add_argument("--untimed", action="store_true", help="leaves out the check on growth")
    args = parser.parse_args()
    compiled_project()
    logging.disable()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    signal.signal(signal.SIGPROF, _past_the_cap)
    tally = Counter[str]()
    for sample in (each for each in samples() if args.k in each.name):
        for fault in _faults(sample, args, tally):
            tally["faults"] += 1
            print(fault, flush=True)
    print(f"{tally['read']:,} read, {tally[_REFUSED]:,} refused, {tally['faults']:,} faults")
    return int(tally["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
