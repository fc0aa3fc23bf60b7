import json
from collections import Counter

import numpy as np
import pytest

from evallake.ingest.acquisition import content_digest
from evallake.ingest.corpora import WORKLOADS
from evallake.providers.decisions.objects import Function
from evallake.providers.latency.protocol import time_case
from evallake.warehouse.suites.shipped import shipped
from generators.latency import generate

CASES = json.loads(WORKLOADS.read_bytes())


def run(name, predict):
    outcome, rows = time_case(Function(predict, {}, True), name, CASES[name], False)
    return outcome, Counter(row["phase"] for row in rows if row["phase"] != "reading")


def answered(questions, answer=None):
    return {"answers": dict.fromkeys(questions, answer or {"noul": 0.5}), "usage": {"input_tokens": 7}}


def test_the_shipped_workload_is_the_generators_and_the_pins():
    assert WORKLOADS.read_bytes() == generate()
    assert content_digest(WORKLOADS.parent, [WORKLOADS.name]) == shipped().datasets["evallake-latency"].pin


def test_the_workload_has_the_published_shapes_in_other_words(data):
    def shape(case):
        questions = [(each["type"], len(each.get("criteria", ()))) for each in case["questions"].values()]
        return questions, len(case["state"]) if isinstance(case["state"], dict) else None

    published = json.loads((data / "latency-samples/workloads.json").read_bytes())
    assert list(CASES)[:8] == list(published)
    for name, theirs in published.items():
        assert shape(CASES[name]) == shape(theirs)
        assert (CASES[name]["state"] == theirs["state"]) == ("image" in name)
    assert len({each["instructions"] for each in CASES["distinct_text_50q"]["questions"].values()}) == 50


def test_the_stream_has_the_published_number_of_hindi_calls(data):
    expected = json.loads((data / "laya-chart/expected.json").read_bytes())["hindi_calls_by_share"]
    for share, count in expected.items():
        seen = []
        _, phases = run(f"hindi_share_{share}", lambda s, q, seen=seen: seen.append(s) or answered(q))
        assert phases == {"warmup": 2, "timed": 100}
        is_hindi = [not state["ticket"]["subject"].isascii() for state in seen]
        assert is_hindi[:2] == [False, True] and sum(is_hindi[2:]) == count


def test_each_call_gets_the_whole_request_with_the_picture_drawn():
    pictures = []

    def predict(state, questions):
        pictures.append(np.asarray(state.pop("image")))
        return answered([questions.popitem()[0] for _ in range(3)])

    outcome, phases = run("vision_protocol_image_3q", predict)
    assert phases == {"cold": 1, "warmup": 3, "timed": 20} and outcome.usage == {"input_tokens": 7}
    expected = np.full((96, 96, 3), 255)
    expected[24:72, 24:72] = (220, 20, 20)
    assert (pictures[-1] == expected).all()


@pytest.mark.parametrize(
    ("kind", "predict"),
    [
        ("rejected", lambda state, questions: int("too long")),
        ("error", lambda state, questions: 1 / 0),
        ("invalid", lambda state, questions: None),
        ("invalid", lambda state, questions: answered(list(questions)[:4])),
        ("invalid", lambda state, questions: answered(questions, {"probabilities": {}})),
        ("invalid", lambda state, questions: answered(questions, {"noul": float("nan")})),
        ("invalid", lambda state, questions: answered(questions, {"type": "choice"})),
    ],
)
def test_a_call_with_no_answer_is_no_sample(kind, predict):
    outcome, phases = run("batch_5q", predict)
    assert outcome.failure == kind and phases == {"unanswered_warmup": 3}


def test_a_case_goes_on_after_a_lone_failure():
    calls = iter(range(24))
    outcome, phases = run("batch_1q", lambda state, questions: 1 / (next(calls) - 10) and answered(questions))
    assert phases == {"cold": 1, "warmup": 3, "timed": 19, "unanswered": 1}
    assert "ZeroDivisionError" in outcome.error
