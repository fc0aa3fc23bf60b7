"""Every shape of gold and answers gives the figures of the plain one."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.decisions.reader import DecisionReader, decision_examples

LABELS = ["dog", "cat", "owl"]
GOLD = ["dog", "cat", "owl", "cat"]
SHARES = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.05, 0.05, 0.9], [0.25, 0.5, 0.25]]
SPREADS = [dict(zip(LABELS, shares, strict=True)) for shares in SHARES]
TABLE = [{"id": f"r{n}", "label": GOLD[n], "probabilities": SPREADS[n]} for n in range(4)]
TASKS = [
    {"id": f"r{n}", "question": {"type": "choice"}, "labels": LABELS, "expected": GOLD[n]} for n in range(4)
]
EXPECTED = {"accuracy": 0.75, "brier": (0.14 + 0.62 + 0.015 + 0.375) / 4, "valid": 4}

QUESTIONS = {
    "desk": {
        "type": "choice",
        "instructions": "Pick a desk.",
        "criteria": {"sales": None, "returns": "broken"},
    },
    "damaged": {"type": "noul", "instructions": "Was it damaged?"},
    "hurry": {"type": "score", "instructions": "How pressing?", "criteria": ["later", "soon", "now"]},
}
ANSWERS = {
    "desk": {"type": "choice", "choice": "returns", "probabilities": {"returns": 0.9, "sales": 0.1}},
    "damaged": {"type": "noul", "noul": 0.75, "logits": {"true": 1.0, "false": -1.0}},
    "hurry": {"type": "score", "score": 1.1, "probabilities": {"0": 0.1, "1": 0.7, "2": 0.2}},
}
REQUEST = {
    "state": {"z": "The kettle is cracked.", "a": 1},
    "questions": QUESTIONS,
    "label": {"desk": "returns", "damaged": True, "hurry": 2},
}


def score(data, predictions=None, **more):
    return evallake.evaluate(data=data, predictions=predictions, task="decision", **more)


def figures(report, names=EXPECTED):
    return pytest.approx({name: report.overall[name] for name in names})


def lines(name, records):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def spreadsheet(name, records, spell=json.dumps):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        for record in records:
            writer.writerow({k: spell(v) if isinstance(v, dict | list) else v for k, v in record.items()})
    return name


def parquet(records):
    pd.DataFrame(records).to_parquet("table.parquet")
    return "table.parquet"


def document(value):
    Path("all.json").write_text(json.dumps(value, indent=1))
    return "all.json"


def wide(prefix):
    return [{"label": GOLD[n], **{prefix + label: p for label, p in SPREADS[n].items()}} for n in range(4)]


SHAPES = {
    "records": lambda: (TABLE,),
    "json lines": lambda: (lines("table.jsonl", TABLE),),
    "the same file twice": lambda: (lines("table.jsonl", TABLE), "table.jsonl"),
    "a json list": lambda: (document(TABLE),),
    "a list under a key": lambda: (document({"version": 1, "rows": TABLE}),),
    "json by column": lambda: (document(pd.DataFrame(TABLE).to_dict()),),
    "csv": lambda: (spreadsheet("table.csv", TABLE),),
    "csv as pandas writes it": lambda: (spreadsheet("table.csv", TABLE, str),),
    "parquet": lambda: (parquet(TABLE),),
    "pandas": lambda: (pd.DataFrame(TABLE).set_index("id"),),
    "polars": lambda: (pl.DataFrame(TABLE),),
    "a column for each label": lambda: (spreadsheet("wide.csv", wide("")),),
    "headings in capitals": lambda: (
        [{name.upper(): cell for name, cell in row.items()} for row in wide("p_")],
    ),
    "prefixed columns": lambda: (wide("p_"),),
    "indices and a matrix": lambda: ([LABELS.index(label) for label in GOLD], np.array(SHARES)),
    "labels and distributions": lambda: (GOLD, SPREADS),
    "vectors in the labels' order": lambda: (TASKS, SHARES),
    "distributions by id": lambda: (TASKS, document({f"r{n}": SPREADS[n] for n in (3, 1, 2, 0)})),
    "runner records": lambda: (
        TASKS,
        [{"task_id": f"r{n}", "ok": True, "correct": False, "probs": SPREADS[n]} for n in (3, 1, 2, 0)],
    ),
    "responses": lambda: (
        TASKS,
        [{"id": f"r{n}", "answers": {"decision": {"probabilities": SPREADS[n]}}} for n in range(4)],
    ),
    "answers": lambda: (TASKS, [{"prediction": {"type": "choice", "probabilities": p}} for p in SPREADS]),
    "a pipeline's rankings": lambda: (
        TASKS,
        [[{"label": k, "score": p} for k, p in each.items()] for each in SPREADS],
    ),
    "dohnuts": lambda: (
        [
            {
                "suite": "s",
                "case": n // 2,
                "qid": f"q{n % 2}",
                "type": "choice",
                "keys": LABELS,
                "error": None,
            }
            | {"gold": {"idx": LABELS.index(GOLD[n])}, "probabilities": SHARES[n], "logits": [1, 2, 3]}
            for n in range(4)
        ],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_same_figures(shape):
    assert figures(score(*SHAPES[shape]())) == EXPECTED


@pytest.mark.parametrize("labels", [[True, False], ["Yes", "no"], [1, 0], ["TRUE", "FALSE"]])
def test_one_number_is_the_probability_of_yes(labels):
    rows = [{"label": label, "probability": 0.8} for label in labels]
    assert figures(score(spreadsheet("rows.csv", rows)), ["accuracy", "brier"]) == {
        "accuracy": 0.5,
        "brier": 0.68,
    }


def test_answers_may_have_more_candidates_than_the_golds_yes_and_no():
    answer = {"Maybe": 0.5, "Yes": 0.3, "No": 0.2}
    found = score([{"label": label, "probabilities": answer} for label in ("Yes", "No")]).overall
    assert (found["valid"], found["accuracy"]) == (2, 0)


@pytest.mark.parametrize("where", ["own", "by id", "by order", "csv", "provider"])
def test_a_request_is_one_decision_for_each_question(where):
    requests = [{"id": name, **REQUEST} for name in "ab"]
    asked = []

    def provider(state, questions):
        asked.append(json.dumps([state, questions]))
        return {"answers": ANSWERS}

    report = {
        "own": lambda: score([{**each, "answers": ANSWERS} for each in requests]),
        "by id": lambda: score(requests, [{"id": name, "answers": ANSWERS} for name in "ba"]),
        "by order": lambda: score([REQUEST] * 2, [{"model": "m", "answers": ANSWERS}] * 2),
        "csv": lambda: score(spreadsheet("requests.csv", requests), [ANSWERS] * 2),
        "provider": lambda: score(lines("requests.jsonl", requests), provider=provider),
    }[where]()
    expected = {"valid": 6, "accuracy": 2 / 3, "score_mae": 0.9, "brier": (0.02 + 0.125 + 1.14) / 3}
    assert figures(report, expected) == expected
    assert asked == [json.dumps([REQUEST["state"], QUESTIONS])] * 2 * (where == "provider")


def test_a_failed_response_fails_each_of_its_questions():
    responses = [{"id": "a", "answers": ANSWERS}, {"id": "b", "error": "Too long.", "status_code": 422}]
    report = score([{"id": name, **REQUEST} for name in "abc"], responses)
    assert report.counts == {"failures_rejected": 3, "missing_predictions": 3}
    assert report.overall["accuracy"] == pytest.approx(2 / 9)


def test_teacher_gold_has_a_distribution_and_a_score():
    gold = {
        "desk": {"label": "returns", "probabilities": {"returns": 2}},
        "damaged": {"label": "true", "probabilities": {"true": 0.6}},
        "hurry": {"label": "2", "probabilities": {"1": 0.5, "2": 0.5}, "score": 1.5},
    }
    report = score([{"questions": QUESTIONS, "gold": gold, "answers": ANSWERS}])
    expected = {"soft_accuracy": (0.9 + 0.55 + 0.45) / 3, "score_mae": 0.4, "ordinal_mae": 0.9}
    assert figures(report, expected) == expected


def test_the_lake_keeps_raw_probabilities_logits_and_failures():
    saved = [{"answers": ANSWERS}, {"ok": False, "error": "Down.", "latency_s": 3}]
    score([REQUEST] * 2, saved, save="kept")
    query = (
        "select prediction, error from predictions where example_id like '%damaged' order by example_index"
    )
    first, second = evallake.sql(query).to_pylist()
    stored = json.loads(first["prediction"])
    assert (stored["probabilities"], stored["logits"]) == ([0.25, 0.75], [-1, 1])
    assert second == {"prediction": None, "error": "Down."}


def test_files_named_after_tiers_are_read_in_the_order_of_a_run():
    for name, task in zip(["hard", "easy", "original"], TASKS, strict=False):
        lines(f"gold/{name}.jsonl", [task])
    lines("run/results.jsonl", TABLE[:3])
    lines("run/ledger.jsonl", [{"charged_usd": 0}])
    for gold in ("gold", sorted(Path("gold").iterdir())):
        score(gold, "run", save="tiers")
        rows = evallake.sql("select example_id, slices['tier'] from examples order by example_index")
        assert [tuple(row.values()) for row in rows.to_pylist()][-1] == ("r0", "hard")
        assert rows[1].unique().to_pylist() == ["standard", "easy", "hard"]


def test_a_run_may_lie_in_several_files(cli):
    gold, run = lines("gold.jsonl", TASKS), [lines("b.jsonl", TABLE[2:]), lines("a.jsonl", TABLE[:2])]
    assert figures(score(gold, run)) == EXPECTED
    assert (
        json.loads(cli("evaluate", "decision", "--gold", gold, "--pred", *run, "--json"))["overall"]["valid"]
        == 4
    )
    assert "one file of predictions" in cli(
        "evaluate", "classification", "--gold", run[0], "--pred", *run, status=2
    )


def test_a_long_file_is_the_same_in_blocks(monkeypatch):
    late = [
        {"id": 7, "label": "cat", "family": "f", "ok": False},
        {"id": "x", "label": "cat", "probs": SPREADS[3]},
    ]
    requests = [{**REQUEST, "answers": ANSWERS}] * 3
    files = [lines("table.jsonl", [*TABLE, *late]), lines("requests.jsonl", requests)]
    whole = [score(file).to_dict() for file in files] + [score(file, file).to_dict() for file in files]
    monkeypatch.setattr("evallake.ingest.readers.decisions.blocks._BLOCK_BYTES", 1)
    assert [score(file).to_dict() for file in files] + [
        score(file, file).to_dict() for file in files
    ] == whole
    with pytest.raises(InputError, match='line 5: the id "r1" repeats line 2'):
        score(lines("table.jsonl", [*TABLE, TABLE[1]]))


def test_a_state_that_looks_like_json_is_an_object_only_in_a_tables_cell():
    task = {"state": '{"a": 1}', "question": QUESTIONS["damaged"], "expected": "no"}
    files = [lines("tasks.jsonl", [task]), spreadsheet("tasks.csv", [task])]
    states = [DecisionReader().examples([Source(file)]).inputs[0]["state"].as_py() for file in files]
    assert list(map(json.loads, states)) == ['{"a": 1}', {"a": 1}]


def test_dohnuts_rows_hold_rejections_and_a_teachers_distribution():
    row = {"suite": "s", "qid": "q", "type": "noul", "keys": ["false", "true"], "error": None}
    rows = [
        {**row, "case": 0, "gold": {"idx": 1, "soft": [1, 3]}, "probabilities": [0.2, 0.8]},
        {**row, "case": 1, "gold": {"idx": 0, "soft": [1, 0]}, "error": "Too long."},
    ]
    report = score(lines("predictions.jsonl", rows), scoring={"protocol": "laya"})
    expected = {"accuracy": 0.5, "failed": 1, "soft_accuracy": 0.65}
    assert figures(report, expected) == expected


def test_requests_without_gold_can_be_timed():
    unlabelled = [{"state": "A note.", "questions": QUESTIONS}]
    examples = DecisionReader().unlabelled(Source(unlabelled))
    assert [each["question_id"] for each in examples.inputs.to_pylist()] == list(QUESTIONS)


def test_records_become_inputs_in_their_own_order():
    record = {"id": "x", "case": "c", "question_id": "desk", "state": REQUEST["state"], "expected": "returns"}
    examples = decision_examples(
        [{**record, "question": QUESTIONS["desk"], "part": "p"}], "parts", by=["part"]
    )
    assert examples.inputs.to_pylist() == [
        {
            "case": "c",
            "state": json.dumps(REQUEST["state"]),
            "image": None,
            "question_id": "desk",
            "question": json.dumps(QUESTIONS["desk"]),
        }
    ]
    assert (examples.gold[0]["labels"].as_py(), examples.slices["part"].to_pylist()) == (
        ["sales", "returns"],
        ["p"],
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": None}, '"label" is empty'),
        ({"label": " "}, '"label" is empty'),
        ({"labels": ["x", "y"]}, 'the gold "cat" is none of the labels'),
        ({"labels": ["cat", "cat"]}, "each listed once"),
        ({"labels": ["cat", *range(2000)]}, "2,000 labels"),
        ({"labels": "cat"}, "takes a list"),
        ({"type": "essay"}, "one of choice, noul, score"),
        ({"type": "noul"}, "yes or no"),
        ({"id": "r0"}, "repeats line 1"),
        ({"gold_probs": {"cat": -1, "dog": 2}}, "a number from 0 up"),
        ({"gold_score": "high"}, "takes a number"),
        ({"latency_s": -1}, "from 0 up"),
        ({"latency_s": "slow"}, "takes a number"),
        ({"probabilities": '{"cat": 0.'}, "isn't valid JSON"),
    ],
)
def test_a_mistake_is_named_with_its_line(change, message):
    with pytest.raises(InputError, match=f"table.jsonl, line 2: .*{message}"):
        score(lines("table.jsonl", [TABLE[0], TABLE[1] | change]))


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        (GOLD, "holds labels"),
        (SPREADS[:3], "4 rows but"),
        ([{"id": "other", "probs": SPREADS[0]}], "no id in common"),
        ([{"guess": 1}] * 4, 'no column "probabilities"'),
    ],
)
def test_answers_that_cannot_belong_are_refused(predictions, message):
    with pytest.raises(InputError, match=message):
        score(TASKS, predictions)


def test_answers_with_other_labels_or_none_are_refused():
    with pytest.raises(InputError, match="share no label"):
        score(TASKS, [{"probs": {"DOG": 0.5, "CAT": 0.5}}] * 4)
    with pytest.raises(InputError, match="which label each belongs to"):
        score(GOLD, SHARES)


@pytest.mark.parametrize("numbers", [(70, 20, 10), (2.5, -1, -0.5), (-0.1, -2.4, -3)])
def test_percentages_and_logits_are_refused(numbers):
    answers = [{"probs": dict(zip(("dog", "cat", "owl"), numbers, strict=True))}] * 4
    with pytest.raises(InputError, match="may be logits or percentages"):
        score(TASKS, answers)
    assert score(TASKS, answers, reading={"verbatim": True}).overall["invalid"] == 4


@pytest.mark.parametrize(
    "text",
    [
        "label,prediction,probability\n1,1,0.9\n0,0,0.2\n1,0,0.4\n",
        "label,prediction,prob\nTrue,True,0.9\nFalse,False,0.2\nTrue,False,0.4\n",
        "label,prediction,p_0,p_1\n1,1.0,0.1,0.9\n0,0.0,0.8,0.2\n1,0.0,0.6,0.4\n",
    ],
)
def test_a_predicted_class_is_not_taken_for_its_probability(text):
    Path("saved.csv").write_text(text)
    assert score("saved.csv").overall["brier"] == pytest.approx((0.02 + 0.08 + 0.72) / 3)


@pytest.mark.parametrize(("no", "yes"), [(0, 1), ("no", "yes"), (False, True)])
def test_a_confidence_is_not_taken_for_the_probability_of_yes(no, yes):
    rows = [{"label": label, "prediction": label, "probability": 0.9} for label in (no, yes)]
    with pytest.raises(InputError, match="probability of the predicted label"):
        score(rows)
    assert score(rows, predicted_col="probability").overall["accuracy"] == 0.5


def test_a_provider_that_gives_no_distribution_is_invalid():
    report = score([REQUEST], provider=lambda state, questions: {"answers": ANSWERS | {"desk": "returns"}})
    assert (report.counts, report.overall["invalid"], report.overall["failed"]) == (
        {"failures_invalid": 1},
        1,
        0,
    )
