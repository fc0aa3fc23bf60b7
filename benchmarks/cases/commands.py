"""The commands other than `evaluate` and `run`, on a lake of two small runs and on one of two large runs."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import START_UP_FLOOR, Case, evallake, materialize, measure, python, test_data

_QUERY = "select name, value from metrics where metric = 'accuracy'"
# The command's words, the same call from Python, and the asset that does the same.
_COMMANDS = [
    (["sql", _QUERY], f"sql({_QUERY!r})", None),
    (["list", "runs"], "catalog('runs')", None),
    (["show", "new"], "show('new')", None),
    (["rescore", "new", "--scoring", "fold=false"], "rescore('new', scoring={'fold': False})", None),
    (["tag", "new", "stage=timed"], "tag('new', {'stage': 'timed'})", None),
    (["compare", "old", "new"], "compare('old', 'new').to_markdown()", None),
    (["export", "new", "--out", "new.out.csv"], "export('new', 'new.out.csv')", None),
    (["dbt", "build"], "dbt('build')", None),
    (["verify"], "verify()", None),
    (["dashboard"], "dashboard()", None),
    (["publish"], "publish()", "results_page"),
    (["pin", "rows"], "pin('rows')", None),
    (
        ["throughput", "classification", "--data", "new.csv", "--provider", "idle.py:predict"],
        "throughput('idle.py:predict', 'new.csv', task='classification')",
        None,
    ),
]
_CONFIG = """
[datasets.rows]
files = "new.csv"
corpus_licence = "MIT"
toolkit_licence = "MIT"
credit = "Generated"
[suites.rows]
task = "classification"
dataset = "rows"
provider = "files:new.csv"
"""


def _make_project(project: Path, rows: int) -> None:
    if project.exists():
        return
    project.mkdir()
    rng = random.Random(0)
    gold = [rng.randrange(10) for _ in range(rows)]
    for name, skill in (("old", 0.80), ("new", 0.82)):
        lines = (
            f"text {n},c{label},c{label if rng.random() < skill else rng.randrange(10)}\n"
            for n, label in enumerate(gold)
        )
        (project / f"{name}.csv").write_text("text,label,prediction\n" + "".join(lines))
        measure(evallake("evaluate", "classification", "--gold", f"{name}.csv", "--save", name), project)
    (project / "idle.py").write_text("def predict(texts):\n    return ['c0'] * len(texts)\n")
    (project / "evallake.toml").write_text(_CONFIG)
    measure(evallake("pin", "rows"), project)
    measure(evallake("run", "--suite", "rows"), project)


def cases(folder: Path) -> Iterator[Case]:
    floor = partial(Case, peer=START_UP_FLOOR, peer_name="start-up floor")
    yield floor("--help", evallake("--help"), target=1, repeats=9)
    for rows in (1000, 1_000_000):
        project = folder / str(rows)
        inside = ("env", "-C", project)
        for words, call, asset in _COMMANDS:
            interfaces = {"Python": (*inside, *python(f"evallake.{call}"))}
            interfaces |= {"Dagster": (*inside, *materialize(asset))} if asset else {}
            yield floor(
                f"{words[0]}, {rows:,} examples a run",
                (*inside, *evallake(*words)),
                prepare=partial(_make_project, project, rows),
                interfaces=interfaces,
                repeats=3 if rows == 1000 else 1,
            )
    jevbench, samples = (
        Path(test_data(), name) for name in ("jevbench", "latency-samples/latency-samples.csv")
    )
    yield floor(
        "latency, 300 saved samples",
        evallake("latency", "--samples", samples),
        interfaces={"Python": python(f"evallake.score_latency({str(samples)!r})")},
    )
    saved = ("--dataset-root", jevbench, "--provider", f"files:{jevbench / 'runs/shisa-de-1'}")
    yield floor(
        "figures, the two of JevBench",
        evallake("figures"),
        prepare=partial(measure, evallake("run", "--suite", "jevbench", *saved), folder),
        interfaces={"Python": python("evallake.figures()"), "Dagster": materialize("model_card_figures")},
        repeats=1,
    )
