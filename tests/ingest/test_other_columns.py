"""The gold's columns that aren't scored are kept, so that a run can be sliced by them later."""

import pyarrow as pa

from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns, Examples
from evallake.ingest.readers.decisions.reader import DecisionReader
from evallake.ingest.readers.labels import ClassReader
from evallake.ingest.readers.questions import QuestionsReader
from evallake.ingest.readers.spans import SpanReader

ROWS = [
    {
        "id": "a",
        "text": "x",
        "label": "p",
        "prediction": "p",
        "Customer": " c7 ",
        "n": 1.0,
        "tags": ["u", "v"],
    },
    {"id": "b", "text": "y", "label": "q", "prediction": "p", "Customer": "", "n": 2.5, "tags": None},
]


def kept(examples: Examples) -> dict[str, list[str | None]]:
    return {name: cells.to_pylist() for name, cells in examples.columns.items()}


def test_other_columns_are_text_under_their_own_names():
    examples = ClassReader(Columns(by=("customer",)), predictions_from="gold").examples([Source(ROWS)])
    assert kept(examples) == {"Customer": ["c7", None], "n": ["1", "2.5"], "tags": ['["u", "v"]', None]}
    assert kept(examples.take(pa.array([1]))) == {"Customer": [None], "n": ["2.5"], "tags": [None]}


def test_they_are_not_built_where_nothing_is_kept():
    assert kept(ClassReader(keeps_inputs=False).examples([Source(ROWS)])) == {}


def test_a_passage_is_part_of_the_input():
    rows = [{"question": "Who?", "context": "Ann did.", "answers": ["Ann"], "title": "T"}]
    assert kept(QuestionsReader().examples([Source(rows)])) == {"title": ["T"]}


def test_a_column_is_null_in_the_gold_files_that_lack_it():
    files = [[{"id": "a", "text": "x", "spans": [], "site": "s"}], [{"id": "b", "text": "y", "spans": []}]]
    assert kept(SpanReader().examples(list(map(Source, files)))) == {"site": ["s", None]}


def test_decisions_keep_theirs():
    rows = [{"id": "a", "state": "s", "labels": ["x", "y"], "expected": "x", "meta": {"k": 1}}]
    assert kept(DecisionReader().examples([Source(rows)])) == {"meta": ['{"k": 1}']}
