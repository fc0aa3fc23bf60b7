"""Scoring saved outputs against the official olmOCR-bench scorer, with a cold and a warm equation cache.

EVALLAKE_OLMOCR_PYTHON names the Python of an environment with `olmocr`. To make one:

    uv venv olmocr-env
    uv pip install -p olmocr-env --no-deps olmocr==0.4.27
    uv pip install -p olmocr-env beautifulsoup4 fuzzysearch lxml numpy pillow playwright pypdf rapidfuzz tqdm

That release predates the current table rules, so table tests are checked against recorded verdicts.
EVALLAKE_PARSE_TESTS sets the number of tests of both cases.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PEERS, Case, evallake, measure
from benchmarks.varied_olmocr import FULL_SIZE, RECORDED, write_bench

# With a cold cache, the official scorer takes hours at the full size.
_COLD_SIZE = 100
_FAILED = "select test_id from parse_verdicts where not official_passed"


def cases(folder: Path) -> Iterator[Case]:
    if not (python := os.environ.get("EVALLAKE_OLMOCR_PYTHON")):
        raise SystemExit("Set EVALLAKE_OLMOCR_PYTHON to the Python of an environment that has olmocr.")
    size = int(os.environ.get("EVALLAKE_PARSE_TESTS") or 0)
    yield _case(folder / "cold", python, size or _COLD_SIZE, is_cold=True)
    yield _case(folder / "warm", python, size or FULL_SIZE, is_cold=False)


def _case(folder: Path, python: str, size: int, is_cold: bool) -> Case:
    bench, cache, home = folder / "bench_data", folder / "cache", folder / "home"
    own = ("env", f"EVALLAKE_CACHE={cache}", f"EVALLAKE_LAKE={folder / 'lake'}")
    ours = (*own, *evallake("evaluate", "parse", "--gold", bench, "--pred", bench / "parser", "--json"))
    theirs = ("env", f"HOME={home}", python, PEERS / "olmocr_scorer.py", bench)

    def prepare() -> None:
        write_bench(bench, size)
        measure((*ours, "--save", "verdicts"), folder)
        if not is_cold:
            measure((*theirs, "--fill-cache"), folder)

    def reset() -> None:
        for equations in (cache / "equations", home / ".cache/olmocr") if is_cold else ():
            shutil.rmtree(equations, ignore_errors=True)

    def agree(our_report: str, their_report: str) -> bool:
        """Test by test for the saved run, and by its counts for the timed one.

        The release on PyPI has older rules for tables, so those are held to the recorded verdicts.
        """
        rows = json.loads(measure((*own, *evallake("sql", _FAILED, "--format", "json")), folder).stdout)
        failed, report = set(re.findall(r"\[FAIL\] Test (\S+) on", their_report)), json.loads(our_report)
        recorded = json.loads((bench / RECORDED).read_text())
        failed = (failed - recorded.keys()) | {test for test, passed in recorded.items() if not passed}
        return (
            {row["test_id"] for row in rows} == failed
            and report["overall"]["official_passed"] == report["support"] - len(failed)
            and f"over {report['support']} tests." in their_report
        )

    return Case(
        name=f"parse scoring, {size:,} tests, {folder.name} equation cache",
        ours=ours,
        peer=theirs,
        peer_name="olmocr",
        target=5 if is_cold else 2,
        prepare=prepare,
        reset=reset,
        agree=agree,
        repeats=1,
    )
