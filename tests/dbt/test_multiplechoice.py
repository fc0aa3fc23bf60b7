import gzip
import json
import math
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.choices import ChoicesReader
from tests.references import assert_every_figure

TEXTS = ["cat", "a dog", "eel"]


def evaluate(data, predictions=None, **more):
    return evallake.evaluate(data=data, predictions=predictions, task="multiplechoice", **more)


def read(data):
    reader = ChoicesReader(predictions_from="gold")
    examples = reader.examples([Source(data)])
    return examples.gold.to_pylist(), lambda: reader.predictions(None, examples).values.to_pylist()


def test_each_accuracy_is_numpys_argmax():
    dice, rows = random.Random(0), []
    for _ in range(500):
        choices = ["".join(dice.choices("aé好", k=dice.randint(1, 4))) for _ in range(dice.randint(2, 5))]
        scores, alone = ([-float(dice.randint(1, 6)) for _ in choices] for _ in range(2))
        scores[0] = -math.inf if dice.random() < 0.1 else scores[0]
        label = dice.randrange(len(choices))
        rows.append(
            {"choices": choices, "label": label, "scores": scores, "unconditional_loglikelihoods": alone}
        )
    variants = {
        "accuracy": lambda row: row["scores"],
        "accuracy_norm": lambda row: np.divide(row["scores"], [len(each) for each in row["choices"]]),
        "accuracy_bytes": lambda row: np.divide(
            row["scores"], [len(each.encode()) for each in row["choices"]]
        ),
        "accuracy_mutual_info": lambda row: np.subtract(row["scores"], row["unconditional_loglikelihoods"]),
    }
    right = {
        name: [np.argmax(ranked(row)) == row["label"] for row in rows] for name, ranked in variants.items()
    }
    expected = {name: np.mean(verdicts) for name, verdicts in right.items()}
    assert_every_figure(evaluate(rows).overall, expected | {"correct": sum(right["accuracy"])})


@pytest.mark.parametrize(
    "row",
    [
        {"choices": TEXTS, "label": 1},
        {"choices": TEXTS, "label": "1"},
        {"choices": TEXTS, "answer": "a dog"},
        {"choices": str(np.array(TEXTS)), "answer": 1},
        {"options": str(TEXTS), "answer": "(B)"},
        {"choices": {"text": TEXTS, "label": ["1", "2", "3"]}, "answerKey": "2"},
        {
            "choices": [{"text": text, "label": key} for text, key in zip(TEXTS, "xyz", strict=True)],
            "label": "y",
        },
        {"choices": dict(zip("ABC", TEXTS, strict=True)), "label": "B"},
        {**dict(zip("ABCD", [*TEXTS, ""], strict=True)), "answer": "B"},
        {**{f"ending{at}": text for at, text in enumerate(TEXTS)}, "label": 1.0},
    ],
)
def test_the_forms_of_a_question(row):
    assert read([row])[0] == [{"choice": 1, "choices": TEXTS}]


@pytest.mark.parametrize(
    "scores",
    [
        "[-3, -1.0, -2]",
        "[-3. -1. -2.]",
        {"B": -1, "A": -3, "C": -2},
        {"eel": -2, "cat": -3, "a dog": -1},
        [[-3, False], [-1, True], [-2, False]],
    ],
)
def test_the_forms_of_scores(scores):
    assert read([{"choices": TEXTS, "label": 1, "prediction": scores}])[1]()[0]["scores"] == [-3, -1, -2]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ({"label": 3}, "--reading choices=number"),
        ({"label": "ant"}, "not the index from 0, the letter or the text"),
        ({"choices": "cat|dog"}, "a list of two or more choices"),
        ({"choices": "[0 0.5 1]"}, "a list of two or more choices"),
        ({"prediction": 3}, 'the prediction is "3"'),
        ({"prediction": [-1.0, -2.0]}, "there are 2 scores, and each of the 3"),
        ({"prediction": "[-1, nan, -2]"}, "must be a number"),
        ({"prediction": {"A": 1, "X": 2}}, "the scores' keys"),
    ],
)
def test_what_names_no_choice_is_refused(row, problem):
    with pytest.raises(InputError, match=f"1: .*{problem}"):
        read([{"choices": TEXTS, "label": 1, "prediction": 1} | row])[1]()


def test_a_number_that_may_be_an_index_or_a_text_needs_the_users_word():
    Path("sums.csv").write_text('choices,label,prediction\n"[1, 2, 0]",1,A\n')
    with pytest.raises(InputError, match="--reading choices=text or --reading choices=index"):
        evaluate("sums.csv")
    Path("said.txt").write_text("prediction\n1\n")
    assert evaluate("sums.csv", "said.txt", reading={"choices": "number"}).overall["accuracy"] == 1


def test_so_does_such_a_number_in_a_gold_that_mixes_indices_and_texts():
    rows = [{"choices": TEXTS, "label": "a dog"}, {"choices": ["1", "2", "0"], "label": 1}]
    rows.append({"choices": TEXTS, "label": 2})
    with pytest.raises(InputError, match=r"row 2: .* may name two different choices"):
        read([row | {"prediction": 0} for row in rows])


@pytest.mark.parametrize("form", [list, pd.DataFrame, "quiz.jsonl"])
def test_and_even_if_each_of_its_values_is_a_choices_text(form):
    rows = [{"choices": TEXTS, "label": "a dog"}, {"choices": ["1", "2", "0"], "label": 1}]
    assert [each["choice"] for each in read([row | {"label": str(row["label"])} for row in rows])[0]] == [
        1,
        0,
    ]
    Path("quiz.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    data = form(rows) if callable(form) else form
    with pytest.raises(InputError, match="--reading choices=text or --reading choices=index"):
        read(data)
    assert evaluate(data, ["B", "B"], reading={"choices": "index"}).overall["accuracy"] == 1


@pytest.mark.parametrize("label_col", [None, "B"])
def test_mmlus_own_file_is_told_which_header_to_add(label_col):
    rows = "Which is a gas?,ice,steam,oak,tin,B\nWhich is a metal?,iron,oak,wool,air,A\n"
    Path("test.csv").write_text(rows)
    with pytest.raises(InputError, match=r"add this first line: question,A,B,C,D,answer$"):
        evaluate("test.csv", ["B", "A"], label_col=label_col)
    Path("test.csv").write_text(f"question,A,B,C,D,answer\n{rows}")
    assert evaluate("test.csv", ["steam", "iron"]).overall["accuracy"] == 1


def test_a_function_may_score_choose_or_reply():
    said = [[-2, -3, -9], 1, "a dog", "I think the answer is (B).", "A dog.", "Answer: D", "Pass", 7, None]
    rows = [{"question": str(at), "choices": TEXTS, "label": 1} for at in range(len(said))]
    report = evaluate(
        rows, provider=lambda asked: [said[int(each["question"])] for each in asked], save="run"
    )
    found = evallake.sql("select gold, prediction, failure from outcomes order by example_index").to_pydict()
    assert found["prediction"] == ["0", "1", "1", "1", "1", None, None, None, None]
    assert set(found["gold"]) == {"1"} and found["failure"][7] == "invalid"
    figures = [report.overall[name] * 9 for name in ("accuracy", "accuracy_norm", "unextracted")]
    assert figures == pytest.approx([4, 5, 2])
    assert evaluate(rows, [1] * 9).overall["accuracy_norm"] is None


def test_saved_replies_may_quote_a_choice_or_name_none_and_compare_shows_the_choices(cli):
    rows = [{"question": str(at), "choices": TEXTS, "label": 1} for at in range(3)]
    replied = evaluate(rows, ["Hm. **Answer:** a dog.", "42", "B"], save="replied").overall
    assert (replied["correct"], replied["unextracted"]) == (2, pytest.approx(1 / 3))
    evaluate(rows, [[-3, -1, -2], [-3, -1, -2], [-3, -2, -1]], save="scored")
    lines = [line.split()[-5:-2] for line in cli("compare", "replied", "scored").splitlines()]
    assert ["1", "42", "1"] in lines and ["1", "1", "2"] in lines


def test_arc_easy_has_its_reference_figures(data):
    with gzip.open(data / "arc-easy/test.jsonl.gz") as file:
        rows = list(map(json.loads, file))
    assert len(read(rows)[0]) == 2376
    for file, expected in json.loads((data / "arc-easy/expected.json").read_text())["systems"].items():
        found = evaluate(rows[: expected["examples"]], data / "arc-easy" / file).overall
        for name in {"acc", "acc_norm", "acc_bytes", "acc_mutual_info"} & expected.keys():
            assert found[name.replace("acc", "accuracy")] == pytest.approx(expected[name]), (file, name)
