"""Tokens and cost: each billed call once, beside the quality, and within a budget."""

import json
import threading
import time

import pytest

import evallake
from evallake.providers.usage import Usage
from evallake.warehouse.runs.outages import OutageWatch
from tests.projects import rows
from tests.providers.mock_server import Response, completion, mock_server

pytestmark = pytest.mark.slow


ROWS = [{"text": str(n), "label": "a"} for n in range(20)]
PRICES = {"prompt_price": 2000, "completion_price": 10_000, "cached_price": 500}
# (60 * 2000 + 40 * 500 + 10 * 10,000) / 1,000,000
PRICED = 0.24


def billed(text="a", ending="stop", **more):
    reply = completion(text, ending)
    reply.body["usage"] = {
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens_details": {"reasoning_tokens": 7},
        **more,
    }
    return reply


def evaluate(url, data=ROWS, save="own", reuse=True, **options):
    options = {"base_url": url, "labels": "a,b", **options}
    return evallake.evaluate(
        "openai:mock", data, task="classification", options=options, save=save, reuse=reuse
    )


def spent():
    return rows("select count(*), count(run_id), round(sum(cost), 9) from usage")[0]


def test_each_call_counts_once_however_often_its_answer_is_used():
    with mock_server(lambda call: billed()) as (url, calls):
        first = evaluate(url, ROWS[:4] * 2)
        assert first.usage["cost"] is None and "cost: n/a" in str(first) and spent() == (4, 4, None)
        second = evaluate(url, ROWS[:5], "other", **PRICES)
    rescored = evallake.rescore(
        "other", [row | {"label": "ab"[at % 2]} for at, row in enumerate(ROWS[:5])], save="fixed"
    )
    tokens = {"prompt_tokens": 500, "completion_tokens": 50, "cached_tokens": 200, "reasoning_tokens": 35}
    assert (
        second.usage
        == rescored.usage
        == second.to_dict()["usage"]
        == pytest.approx(tokens | {"cost": 5 * PRICED})
    )
    assert len(calls) == 5 and spent() == (5, 5, 5 * PRICED) and "cost" not in second.overall
    assert rows("select name, sum(reasoning_tokens)::int from usage group by all order by 2") == [
        ("other", 7),
        ("own", 28),
    ]


def test_the_servers_own_cost_comes_before_prices_and_an_unsaved_run_shows_it():
    with mock_server(lambda call: billed(cost=0.5)) as (url, _):
        assert evaluate(url, save=None, **PRICES).usage["cost"] == 10


def test_calls_that_no_run_kept_were_billed_too(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    script = [billed("", "abort", cost=1), billed(cost=1), billed(cost=1), Response(401)]
    with mock_server(lambda call: script.pop(0) if script else billed(cost=1)) as (url, _):
        with pytest.raises(evallake.ProviderError):
            evaluate(url, ROWS[:3], concurrency=1)
        assert spent() == (3, 0, 3)
        assert evaluate(url, ROWS[:3], reuse=False).usage["cost"] == 3
    assert spent() == (6, 3, 6)


def test_compare_and_the_gate_have_the_cost():
    with mock_server(lambda call: billed(cost=1 + call.body["temperature"])) as (url, _):
        evaluate(url, save="cheap"), evaluate(url, save="dear", temperature=0.5)
    compared = evallake.compare("cheap", "dear")
    assert compared["cost"]["delta"] == 10 and "prompt_tokens" in str(compared) and compared.passed
    verdicts = [
        evallake.compare("cheap", "dear", metrics="cost", tolerance=each).passed for each in ("10%", "60%")
    ]
    assert verdicts == [False, True]


def test_a_ranking_shows_each_runs_cost_and_small_costs_keep_their_digits():
    with mock_server(lambda call: billed(cost=6e-6 + 1e-6 * call.body["temperature"])) as (url, _):
        for temperature, name in enumerate("abc"):
            evaluate(url, save=name, temperature=temperature)
    ranked, paired = (" ".join(str(evallake.compare(*names)).split()) for names in ("abc", "ab"))
    assert "run cost prompt_tokens completion_tokens a 0.00012 2,000 200 b 0.00014 2,000 200 c" in ranked
    assert "cost 0.00012 0.00014 +2e-05" in paired and "prompt_tokens 2,000 2,000 +0" in paired


@pytest.mark.parametrize("concurrency", [1, 8, None])
def test_a_budget_stops_the_run_in_time_and_a_larger_one_continues_it(concurrency):
    with mock_server(lambda call: billed(cost=0.1)) as (url, calls):
        for budget, expected in ((0.7, 7), (0.7, 7), (1.25, 12)):
            with pytest.raises(evallake.ProviderError, match="budget"):
                evaluate(url, budget=budget, concurrency=concurrency)
            assert len(calls) == expected
        assert evaluate(url, budget=2, concurrency=concurrency).usage["cost"] == 2
    assert len(calls) == 20 and spent() == (20, 20, 2)


def test_a_budget_needs_a_cost():
    with mock_server(lambda call: billed()) as (url, calls):
        with pytest.raises(evallake.ProviderError, match="prompt_price"):
            evaluate(url, budget=5)
        with pytest.raises(evallake.InputError, match="both"):
            evaluate(url, budget=5, prompt_price=1)
    assert len(calls) == 1


def test_a_budget_stops_a_function_that_states_no_usage_and_warns_if_nothing_is_saved(warnings):
    asked = []

    def predict(texts):
        asked.extend(texts)
        return ["a"] * len(texts)

    with pytest.raises(evallake.ProviderError, match="must return its usage"):
        evallake.evaluate(predict, ROWS, task="classification", options={"budget": 5})
    assert len(asked) == 1 and "Without --save" in warnings[0]


def test_a_budget_counts_an_answer_once_over_the_rounds_of_a_comparison():
    def predict(texts):
        return [evallake.Detailed("a", usage=Usage(cost=1)) for _ in texts]

    data = [{"id": n, "text": str(n if n % 4 else 0), "label": "ab"[n % 2]} for n in range(200)]
    evallake.evaluate(lambda texts: ["a"] * len(texts), data, task="classification", save="base")
    report = evallake.evaluate(predict, data, task="classification", against="base", options={"budget": 151})
    assert report.usage["cost"] == 151


def test_throughput_refuses_a_budget():
    with pytest.raises(evallake.InputError, match="budget"):
        evallake.throughput(lambda texts: texts, ROWS, task="classification", options={"budget": 1})


def test_replies_in_flight_when_the_credit_ends_are_kept_and_billed(monkeypatch):
    found_down = threading.Event()
    describe = OutageWatch._error
    monkeypatch.setattr(OutageWatch, "_error", lambda *given: found_down.set() or describe(*given))

    def answer(call):
        if 0 < (number := int(call.prompt.split()[1])) < 4:
            found_down.wait(30)
        return billed(cost=1) if number < 4 else Response(402)

    with mock_server(answer) as (url, calls), pytest.raises(evallake.ProviderError, match="down"):
        evaluate(url, concurrency=4)
    assert len(calls) == 14 and spent() == (4, 0, 4)


def test_a_function_reports_its_own_details_and_usage_and_keeps_to_a_budget():
    asked = []

    def predict(texts):
        asked.extend(texts)
        return [
            evallake.Detailed("a", {"why": text}, evallake.Usage(prompt_tokens=3, cost=1)) for text in texts
        ]

    def save(**options):
        return evallake.evaluate(
            predict, ROWS, task="classification", options=options, save="own", reuse=True
        )

    with pytest.raises(evallake.ProviderError, match="budget"):
        save(budget=6)
    assert len(asked) == 6
    assert save().usage == {"prompt_tokens": 60, "completion_tokens": None, "cost": 20} and len(asked) == 20
    assert json.loads(rows("select details from predictions where input = '7'")[0][0]) == {"why": "7"}


def test_details_or_usage_of_another_type_are_refused_and_not_dropped():
    for make in (
        lambda: evallake.Detailed("a", "because"),
        lambda: evallake.Detailed("a", usage={"cost": 1}),
        lambda: evallake.Detailed("a", usage=iter([Usage(cost=1)])),
        lambda: evallake.Detailed("a", usage=None),
        lambda: evallake.Usage(cost="1"),
    ):
        with pytest.raises(evallake.InputError):
            make()


def test_thoughts_that_only_the_total_shows_are_billed():
    found = Usage.reported({"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 100})
    assert (found.completion_tokens, found.reasoning_tokens) == (95, 93)
