import json
import random
from types import SimpleNamespace

import pytest
from transformers.data.metrics import squad_metrics

import evallake
from evallake.ingest.errors import InputError
from tests.references import assert_every_figure

AWKWARD = [
    *(
        "a",
        "A",
        "an",
        "An",
        "the",
        "THE",
        "año",
        "l’a",
        "thé",
        "a\u0301",
        "İ",
        "ΟΔΟΣ",
        "οδος",
        "U.S.",
        "1–2",
        "1-2",
    ),
    *(
        "fox",
        "red",
        "²",
        "٣",
        "好",
        "😀",
        "_",
        ".",
        "“",
        "”",
        "\\",
        "[",
        "]",
        "^",
        "`",
        "~",
        "$",
        "\x7f",
        "\x00",
        "ª",
    ),
]
GAPS = [" ", " ", " ", "", "", "\n", "\t", "\x0b", "\x1c", "\x85", "\xa0", "\u200b", "\u3000", "-", "—"]


def evaluate(golds, predictions, by=(), **scoring):
    rows = [
        {"row": row, "label": gold, "prediction": prediction}
        for row, (gold, prediction) in enumerate(zip(golds, predictions, strict=True))
    ]
    return evallake.evaluate(data=rows, task="questionanswering", scoring=scoring, by=by)


@pytest.mark.parametrize(
    "system",
    [
        "v1.1/bert-ensemble.json",
        "v1.1/logistic-regression.json",
        "v2.0/bert-single.json",
        "v2.0/bidaf-elmo.json",
    ],
)
def test_squad(cli, data, system):
    expected = json.loads((data / "squad/expected.json").read_text())["systems"][system]
    files = ("--gold", data / "squad" / expected.pop("gold"), "--pred", data / "squad" / system)
    report = json.loads(cli("evaluate", "questionanswering", *files, "--json"))
    total, missing = expected.pop("total"), expected.pop("questions_without_prediction")
    assert report["support"] == total
    assert report["counts"].get("missing_predictions", 0) == missing
    assert report["counts"]["predictions_outside_gold"] == expected.pop("predictions_in_file") - (
        total - missing
    )
    for name, figure in expected.items():
        found = report["overall"]["exact_match" if name == "exact" else name]
        assert found * (1 if name.endswith("total") else 100) == pytest.approx(figure, abs=1e-9)


def test_awkward_unicode():
    rng = random.Random(1)

    def text(words):
        return "".join(rng.choice(words) + rng.choice(GAPS) for _ in range(rng.randrange(7)))

    vocabularies = [rng.sample(AWKWARD, 4) for _ in range(2000)]
    golds = [[text(words) for _ in range(rng.randrange(4))] for words in vocabularies]
    predictions = list(map(text, vocabularies))
    found = evaluate(
        golds, predictions, by="row", articles="dropped", unspaced="words", unicode="as_is"
    ).slices["row"]
    for row, (gold, prediction) in enumerate(zip(golds, predictions, strict=True)):
        accepted = list(filter(squad_metrics.normalize_answer, gold)) or [""]
        expected = [
            max(score(answer, prediction) for answer in accepted)
            for score in (squad_metrics.compute_exact, squad_metrics.compute_f1)
        ]
        scores = found[str(row)]
        assert [scores["exact_match"], scores["f1"]] == pytest.approx(expected, abs=1e-12), (gold, prediction)


def test_random_answers_equal_the_squad_scorer():
    rng = random.Random(2)

    def text(fewest):
        return " ".join(rng.choices(["red", "Fox", "fox,", "den"], k=rng.randint(fewest, 3)))

    golds = [[text(1) for _ in range(rng.randrange(3))] for _ in range(300)]
    predictions = [text(0) for _ in golds]
    questions = [
        SimpleNamespace(qas_id=row, answers=[{"text": each} for each in gold])
        for row, gold in enumerate(golds)
    ]
    theirs = squad_metrics.squad_evaluate(questions, dict(enumerate(predictions)))
    expected = {
        "exact_match" if name == "exact" else name: figure / (1 if name.endswith("total") else 100)
        for name, figure in theirs.items()
        if name != "total" and not name.startswith("best_")
    }
    assert_every_figure(evaluate(golds, predictions).overall, expected)


@pytest.mark.parametrize(
    ("prediction", "gold", "first_rule", "second_rule"),
    [
        ("the red red fox", ["red fox"], (0, 0.8), (0, 0.8)),
        ("1–2", ["1-2"], (0, 0), (0, 0)),
        ("A", ["A"], (1, 0), (1, 1)),
        ("", [".", "fox"], (1, 0), (0, 0)),
        ("ño", ["año"], (0, 0), (0, 0)),
        (None, ["A"], (0, 0), (0, 0)),
    ],
)
def test_the_two_rules(prediction, gold, first_rule, second_rule):
    for scoring, expected in [({"rule": "v1.1"}, first_rule), ({}, second_rule)]:
        overall = evaluate([gold], [prediction], **scoring).overall
        assert (overall["exact_match"], overall["f1"]) == pytest.approx(expected)


def test_silence_is_wrong_for_an_unanswerable_question():
    report = evaluate([[], [], [], ""], ["", "the", None, "fox"])
    assert (report.overall["NoAns_exact"], report.overall["NoAns_total"]) == (0.5, 4)
    assert report.overall["HasAns_f1"] is None
    assert report.counts == {"empty_predictions": 1, "missing_predictions": 1}


def test_the_first_rule_refuses_unanswerable_questions():
    with pytest.raises(InputError, match=r"Question 2 .* has no answer"):
        evaluate([["fox"], []], ["fox", ""], rule="v1.1")
