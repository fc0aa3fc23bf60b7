"""A lake of 1,000 runs: adding one, and a leaderboard over them all."""

import json
import random
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from benchmarks.harness import START_UP_FLOOR, Case, evallake, measure

RUNS = 1000
EXAMPLES = 200
LEADERBOARD = """
    select name, value, ci_low, ci_high from metrics
    where metric = 'macroF1' and slice_by = 'all' order by value desc, name limit 20
"""


def _write_labels(path: Path) -> Path:
    dice, classes = random.Random(0), "abcde"
    gold = [classes[at % len(classes)] for at in range(EXAMPLES)]
    found = [label if dice.random() < 0.7 else dice.choice(classes) for label in gold]
    path.write_text("label,prediction\n" + "".join(f"{a},{b}\n" for a, b in zip(gold, found, strict=True)))
    return path


def build_lake(folder: Path, location: Path) -> None:
    """Nine in ten runs are of saved labels, and the rest of the redaction suite, on 20 documents.

    Making each would take long, so they are copies of two real runs, every one with files of its own.
    """
    from evallake.warehouse.lake.records import new_run_id
    from evallake.warehouse.lake.store import Lake
    from evallake.warehouse.runs.writer import draft_of, rewrite_run
    from evallake.warehouse.scoring.querying import refresh
    from evallake.warehouse.scoring.scores import MANIFEST

    gold = _write_labels(folder / "labels.csv")
    measure(
        evallake("evaluate", "classification", "--gold", gold, "--save", "model", "--lake", location), folder
    )
    measure(evallake("run", "--suite", "redaction", "--limit", 10, "--lake", location), folder)
    scores = refresh(lake := Lake(location))
    originals = lake.runs()
    drafts = [draft_of(lake, run) for run in originals]
    for number in range(RUNS - len(originals)):
        run, draft = originals[number % 10 == 0], drafts[number % 10 == 0]
        name = run.suite or f"model{number}"
        lake.commit(copy := rewrite_run(lake, replace(run, run_id=new_run_id(name), name=name), draft))
        digests = {}
        for path in lake.listing(scores.of(run).folder):
            if path.endswith(".parquet"):
                rows = lake.read(path)
                if "run_id" in rows.column_names:
                    rows = rows.set_column(0, "run_id", pa.repeat(copy.run_id, rows.num_rows))
                digests |= lake.write(f"{scores.folder(copy)}/{Path(path).name}", rows)
        lake.write_text(f"{scores.folder(copy)}/{MANIFEST}", json.dumps(digests))
    refresh(lake)


def cases(folder: Path) -> Iterator[Case]:
    large, empty = folder / "large", folder / "empty"

    def prepare() -> None:
        if not large.exists():
            build_lake(folder, large)

    def start_afresh() -> None:
        for made in (empty, folder / "docs"):
            shutil.rmtree(made, ignore_errors=True)

    def add_a_run() -> None:
        start_afresh()
        measure((*save, "--lake", large), folder)

    save = evallake(
        "evaluate", "classification", "--gold", "labels.csv", "--save", "new", "--force", "--json"
    )
    run = evallake("run", "--suite", "redaction", "--force")
    for name, command, repeats in (("evaluate --save", save, 7), ("run", run, 3)):
        yield Case(
            f"{name} in a lake of {RUNS:,} runs",
            (*command, "--lake", large),
            (*command, "--lake", empty),
            "an empty lake",
            1 / 1.2,
            prepare=prepare,
            reset=start_afresh,
            repeats=repeats,
        )
    query = evallake("sql", LEADERBOARD, "--lake", large, "--format", "json")
    for name, reset in (("", lambda: None), (", right after a new run", add_a_run)):
        yield Case(
            f"a leaderboard of {RUNS:,} runs{name}",
            query,
            START_UP_FLOOR,
            "start-up floor",
            1 / 4,
            prepare=prepare,
            reset=reset,
            agree=lambda ours, _: len(json.loads(ours)) == 20,
            repeats=5,
        )
