"""Every task through the CLI, Python and Dagster, on a small and a large input of the other modules.

Under Dagster the gold is a pinned dataset and the predictions are a `files:` provider. So that time also covers
checking the pin, committing the run, intervals and publishing, on top of the orchestration floor.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import tomlkit

from benchmarks.cases import (
    answers,
    decisions,
    knowledge,
    labels,
    records,
    replies,
    retrieval,
    scores,
    segments,
    summaries,
    tokens,
)
from benchmarks.harness import START_UP_FLOOR, Case, evallake, materialize, measure, python, test_data
from benchmarks.varied_olmocr import FULL_SIZE, write_bench

# The large case of each task, and the small one. None stands for the first rows of the large input.
_CHOSEN = {
    "binary, 1M": None,
    "classification, 1M names, CSV": "classification, TweetEval",
    "decision, 100,000 answers over 20 labels in one table, against rows": None,
    "dependencyparsing, conllu": "dependencyparsing, a real test set",
    "disambiguation, a million, jsonl": None,
    "entity_extraction, a million, jsonl": None,
    "extraction, 100,000 invoices": None,
    "generation, 100,000 replies": None,
    "imageclassification, 100k ranked": None,
    "languagedetection, 100k": None,
    "multilabel, 1M": None,
    "multiplechoice, 100,000 replies": None,
    "ner, conll, default": "ner, a real test set",
    "pos, jsonl": "pos, a real test set",
    "preference, 100,000 replies": None,
    "questionanswering, 100,000 questions in SQuAD's files": "questionanswering, a real test set",
    "rating, 100,000 replies": None,
    "redaction, a million, jsonl": None,
    "regression, 1M": None,
    "relation_extraction, a million, jsonl": None,
    "retrieval, a million rows and 1.3 million judgments, beside pytrec_eval": "retrieval, a real run",
    "speechrecognition, WER of 100,000 segments": "speechrecognition, 3,000 segments",
    "spellcheck, 100k": None,
    "summarization, 100,000 summaries": "summarization, a real test set",
    "translation, BLEU of 100,000 segments": "translation, WMT22 de-en with two references",
    "wordsegmentation, conllu": "wordsegmentation, a real test set",
}
_SMALL_ROWS = 1000


def cases(folder: Path) -> Iterator[Case]:
    modules = (
        answers,
        decisions,
        knowledge,
        labels,
        records,
        replies,
        retrieval,
        scores,
        segments,
        summaries,
        tokens,
    )
    known = {case.name: case for module in modules for case in module.cases(folder)}
    chosen = []
    for large, small in _CHOSEN.items():
        chosen += [known[small] if small else _first_rows(known[large], folder), known[large]]
    for number, case in enumerate([*chosen, *_parse(folder)]):
        yield _through_each(case, folder, folder / f"project-{number}")


def _scoring(name: str, gold: object, *rest: object) -> Case:
    command = evallake("evaluate", name.partition(",")[0], "--gold", gold, *rest, "--json")
    return Case(name, command, START_UP_FLOOR, "start-up floor")


def _values(case: Case, flag: str) -> list[str]:
    """What follows each use of `flag` in our command."""
    words = list(map(str, case.ours))
    uses = (words[at + 1 :] for at, word in enumerate(words) if word == flag)
    return [value for after in uses for value in takewhile(lambda word: not word.startswith("--"), after)]


def _first_rows(large: Case, folder: Path) -> Case:
    whole = folder / _values(large, "--gold")[0]
    head = whole.with_name(f"head-{whole.name}")

    def prepare() -> None:
        large.prepare()
        with whole.open("rb") as file:
            head.write_bytes(b"".join(islice(file, _SMALL_ROWS)))

    options = (word for value in _values(large, "--scoring") for word in ("--scoring", value))
    case = _scoring(f"{large.name.partition(',')[0]}, {_SMALL_ROWS:,} rows", head, *options)
    return replace(case, prepare=prepare, target=1 / 3)


def _parse(folder: Path) -> Iterator[Case]:
    """With the equations already rendered. `parse_scoring` times the official scorer."""
    sample, bench = test_data() / "olmocr-bench-sample", folder / "bench_data"
    small = _scoring("parse, the real sample", sample / "bench_data", "--pred", sample / "outputs/marker")
    yield replace(small, prepare=partial(measure, small.ours, folder))
    large = _scoring(f"parse, {FULL_SIZE:,} tests", bench, "--pred", bench / "parser")
    yield replace(large, prepare=lambda: (write_bench(bench, FULL_SIZE), measure(large.ours, folder)))


def _through_each(case: Case, folder: Path, project: Path) -> Case:
    task = case.name.partition(",")[0]
    gold, saved = ([str(folder / path) for path in _values(case, flag)] for flag in ("--gold", "--pred"))
    scoring = dict(pair.split("=") for pair in _values(case, "--scoring"))
    call = f"evaluate(data={gold}, predictions={next(iter(saved), None)!r}, task={task!r}, scoring={scoring})"
    report, inside = project / "report.json", ("env", "-C", project)

    def prepare() -> None:
        case.prepare()
        project.mkdir()
        files = [str(path) for each in gold for path in sorted(Path(each).glob("*.jsonl")) or [each]]
        home = os.path.commonpath([Path(path).parent for path in files])
        dataset = {
            "path": home,
            "files": [os.path.relpath(path, home) for path in files],
            "credit": "Benchmark",
        }
        dataset |= dict.fromkeys(("corpus_licence", "toolkit_licence"), "proprietary")
        suite = {
            "task": task,
            "dataset": "timed",
            "provider": f"files:{(saved or gold)[0]}",
            "scoring": scoring,
        }
        config = {"datasets": {"timed": dataset}, "suites": {"timed": suite}}
        (project / "evallake.toml").write_text(tomlkit.dumps(config), encoding="utf-8")
        measure(evallake("pin", "timed"), project)

    def agree(ours: str, theirs: str) -> bool:
        overall = json.loads(ours)["overall"]
        (section,) = json.loads((project / "docs/benchmarks/results.json").read_bytes())["sections"]
        published = {
            each["metric"]: each["value"] for each in section["metrics"] if each["slice_by"] == "all"
        }
        is_same = json.loads(report.read_bytes()) == overall and overall.items() <= published.items()
        return is_same and (case.agree is None or case.agree(ours, theirs))

    interfaces = {
        "Python": python(f"import json; json.dump(evallake.{call}.overall, open({str(report)!r}, 'w'))"),
        "Dagster": (*inside, *materialize("*timed_predictions*")),
    }
    return replace(case, prepare=prepare, agree=agree, interfaces=interfaces)
