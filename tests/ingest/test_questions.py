import csv
import json

import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns
from evallake.ingest.readers.questions import QuestionsReader

IDS = ["q1", "q2", "q3"]
GOLD = [["Zoë", "Zoë Li"], [], ["1984"]]
INPUTS = [
    {"question": "Who?", "context": 'Zoë Li said\n"hi".'},
    {"question": "Why?", "context": 'Zoë Li said\n"hi".'},
    {"question": "When?", "context": "In 1984."},
]


def squad(**article_fields):
    qas = [
        {
            "id": key,
            "question": given["question"],
            "answers": [{"text": text, "answer_start": 0} for text in gold],
        }
        for key, given, gold in zip(IDS, INPUTS, GOLD, strict=True)
    ]
    first, second = {"qas": qas[:2], "context": INPUTS[0]["context"]}, {"context": "In 1984.", "qas": qas[2:]}
    articles = [{"title": "One", "paragraphs": [first]}, {"title": "Two", "paragraphs": [second]}]
    return {"version": "v2.0", "data": [{**article, **article_fields} for article in articles]}


def rows(column, shape):
    return [
        {"id": key, **given, column: shape(gold)} for key, given, gold in zip(IDS, INPUTS, GOLD, strict=True)
    ]


def saved(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def assert_read(data, **columns):
    examples = QuestionsReader(Columns(**columns)).examples([Source(data)])
    assert [each.to_pylist() for each in (examples.ids, examples.inputs, examples.gold)] == [
        IDS,
        INPUTS,
        GOLD,
    ]
    return examples


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("extra", [{}, {"id": 7, "source": "wiki"}])
@pytest.mark.parametrize("name", ["dev.json", "dev"])
def test_squad_files(tmp_path, indent, extra, name):
    path = saved(tmp_path, name, json.dumps(squad(**extra), indent=indent, ensure_ascii=False))
    examples = assert_read(path, by=("title", "context"))
    assert examples.slices["title"].to_pylist() == ["One", "One", "Two"]
    assert examples.slices["context"][2].as_py() == "In 1984."


def test_squad_in_memory():
    assert_read(squad())


SHAPES = [
    ("label", list),
    ("answers", lambda gold: {"text": gold, "answer_start": [0] * len(gold)}),
    ("answers", lambda gold: [{"answer_start": 0, "text": text} for text in gold]),
]


@pytest.mark.parametrize(("column", "shape"), SHAPES)
def test_tables(tmp_path, column, shape):
    records = rows(column, shape)
    assert_read(records)
    assert_read(saved(tmp_path, "flat.json", json.dumps({"version": "1", "data": records})))
    with (tmp_path / "gold.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)
    assert_read(tmp_path / "gold.csv")


def test_inputs_under_other_names():
    whole = [
        {"id": key, "text": given, "label": gold} for key, given, gold in zip(IDS, INPUTS, GOLD, strict=True)
    ]
    assert_read(whole)
    renamed = [{**row, "q": row["text"]["question"], "doc": row["text"]["context"]} for row in whole]
    assert_read(renamed, text="q", fields={"context": "doc"})


@pytest.mark.parametrize(
    "predictions",
    [
        {"q3": 1984, "q1": "zoë", "q2": ""},
        {"q3": "1984", "q1": "zoë", "q2": "", **{f"other{number}": "x" for number in range(2000)}},
        {"q3": {"answer": "1984", "score": 1}, "q1": {"answer": "zoë"}, "q2": {"answer": ""}},
        [
            {"id": key, "prediction_text": text, "no_answer_probability": 0.0}
            for key, text in [("q2", ""), ("q1", "Zoë"), ("q3", "1984")]
        ],
        ["Zoë Li", "", "1984."],
    ],
)
def test_shapes_of_predictions(predictions):
    report = evallake.evaluate(data=squad(), predictions=predictions, task="questionanswering")
    assert report.overall["exact_match"] == 1


def test_a_provider_sees_question_and_context_and_is_saved(tmp_path):
    def answer(inputs):
        assert all(given in INPUTS for given in inputs)
        return [{"answer": given["context"].split()[1], "score": 0.5} for given in inputs]

    path = saved(tmp_path, "dev.json", json.dumps(squad()))
    report = evallake.evaluate(answer, path, task="questionanswering", save="second word")
    assert report.overall["f1"] == pytest.approx((2 / 3 + 0 + 1) / 3)
    assert report.run_id and not report.counts


def test_a_provider_needs_the_context():
    with pytest.raises(InputError, match='lacks the columns "question" and "context"'):
        evallake.evaluate(
            lambda inputs: inputs, [{"question": "Who?", "label": "Zoë"}], task="questionanswering"
        )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"q3"', '"q2"', "article 2, paragraph 1, question 1: .* repeats article 1, paragraph 1, question 2"),
        ('"answers": []', '"answers": null', 'question 2: "answers" is empty'),
        ('"text"', '"span"', 'no field "text"'),
        ('"qas": [', '"qas": [1], "x": [', '"qas" must be a list of records'),
        ('"When?"', "When?", "isn't valid JSON"),
        ('"When?"', "[" * 100 + "]" * 100, "64 levels"),
        ('"When?"', "[" * 100_000 + "]" * 100_000, "64 levels"),
    ],
    ids=range(7),
)
def test_errors_name_the_place(tmp_path, old, new, message):
    path = saved(tmp_path, "dev.json", json.dumps(squad()).replace(old, new))
    with pytest.raises(InputError, match=f"dev.json.*{message}"):
        QuestionsReader().examples([Source(path)])


@pytest.mark.parametrize(
    "articles", [[], [{"paragraphs": []}], [{"title": "One", "paragraphs": [{"context": "", "qas": []}]}]]
)
def test_no_questions(tmp_path, articles):
    with pytest.raises(InputError, match="holds no examples"):
        QuestionsReader().examples([Source(saved(tmp_path, "dev.json", json.dumps({"data": articles})))])


@pytest.mark.parametrize(("second", "exact"), [("", 0.5), ("dog", 0.5), ("{'answer': 'dog'}", 1)])
def test_a_spreadsheet_may_hold_a_pipelines_records(tmp_path, second, exact):
    path = tmp_path / "run.csv"
    path.write_text(f"""answer,prediction\nfox,"{{'score': 0.3, 'answer': 'fox'}}"\ndog,{second}\n""")
    assert evallake.evaluate(path, task="questionanswering").overall["exact_match"] == exact
