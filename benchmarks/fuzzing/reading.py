"""Takes each kind of input through the product's own parsers, as far as the SQL or through it."""

import os
from pathlib import Path
from typing import Any
from unittest import mock

import evallake
from evallake.ingest.files.source import Source
from evallake.ingest.logs import read_logs
from evallake.ingest.options import split_pairs
from evallake.ingest.readers.latency import read_samples
from evallake.warehouse.lake.rows import run_table
from evallake.warehouse.suites.config import read_config
from evallake.warehouse.tasks import TASK_NAMES, get_task


def task(name: str, gold: Path, found: Path | None = None, score: bool = False) -> Any:
    predictions = found.parent if found and found.suffix == ".md" else found
    scoring = {"math": "unsupported"} if name == "parse" else {}
    # A judge's unreadable replies are scored here, however many they are.
    scoring |= {"max_unreadable": "1"} if "max_unreadable" in get_task(name).settings else {}
    if score:
        return evallake.evaluate(data=gold, predictions=predictions, task=name, scoring=scoring).to_dict()
    chosen, source = get_task(name), predictions and Source(predictions)
    settings = chosen.parse_scoring(scoring)
    reader = chosen.reader(None, settings, "file" if source else "gold")
    examples = reader.examples([Source(gold)])
    examples = reader.without_padding(examples, source) if source else examples
    answers = reader.predictions(source, examples)
    table = run_table(chosen, examples, prediction=answers.values, **answers.answer_columns)
    table.validate(full=True)
    observed = chosen.observe(table, chosen.settle(table, settings))
    # As text, so that NaN equals itself.
    return repr(observed.to_pydict())


def latency(path: Path, score: bool = False) -> Any:
    return [each.cases for each in evallake.score_latency(path)] if score else read_samples(Source(path))


def config(path: Path, score: bool = False) -> Any:
    with mock.patch.dict(os.environ, EVALLAKE_CONFIG=str(path)):
        return repr(read_config({}))


def options(path: Path, score: bool = False) -> Any:
    given = split_pairs(filter(str.strip, Source(path).lines().to_pylist()), "--scoring")
    tasks = map(get_task, TASK_NAMES)
    return [
        each.signature(each.parse_scoring({key: given[key] for key in each.settings if key in given}))
        for each in tasks
    ]


def logs(*paths: Path, score: bool = False) -> Any:
    folder = paths[0].parent
    if score:
        return (
            evallake.import_logs(*paths[:1], lake=folder.with_name("lake")).drop_columns("run_id").to_pylist()
        )
    return list(read_logs(paths[0]))
