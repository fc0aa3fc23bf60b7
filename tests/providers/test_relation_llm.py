import json

import pytest

import evallake
from tests.providers.mock_server import completion, mock_server
from tests.redfm import DOCUMENTS

ENGLISH = [document for document in DOCUMENTS if document["lan"] == "en"]
RIGHT = [
    {"head": 0, "tail": 1, "label": "headquarters location"},
    {"head": 0, "tail": 2, "label": "inception"},
]


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


def ask(reply, data=ENGLISH, provider="relation.llm", **options):
    text = json.dumps({"relations": reply}) if isinstance(reply, list) else reply
    with mock_server(lambda call: text) as (url, calls):
        options = {"base_url": url, "retries": 0, **options}
        return evallake.evaluate(provider, data, task="relation_extraction", options=options), calls


def with_mentions(count):
    spans = [{"start": 2 * at, "end": 2 * at + 1, "type": "LOC"} for at in range(count)]
    relations = [{"head": spans[0], "predicate": "P17", "tail": spans[1]}] if count > 1 else []
    return {"text": "x " * count, "entities": spans, "relations": relations}


@pytest.mark.parametrize(
    ("provider", "options", "model"),
    [
        ("relation.llm", {}, "gpt-4o-mini"),
        ("relation.llm", {"model": "mine"}, "mine"),
        ("openai:it", {}, "it"),
    ],
)
def test_one_call_for_each_document_in_any_language(provider, options, model):
    report, calls = ask(RIGHT, DOCUMENTS, provider, **options)
    assert report.overall["f1"] == report.overall["own_f1"] == 1
    assert [(call.body["model"], call.body["temperature"]) for call in calls] == [(model, 0)] * 7
    assert any('0: "诺达船厂" (ORG, at character 1)' in call.prompt for call in calls)
    assert "mouth of the watercourse" in calls[0].prompt and "Q1" not in calls[0].prompt


def test_mentions_are_numbered_in_reading_order_and_a_fenced_reply_is_read():
    backwards = [{**ENGLISH[0], "entities": ENGLISH[0]["entities"][::-1]}]
    loose = [{"head": "0", "tail": "1", "label": "p159"}, {"head": 0, "tail": 2, "label": "Inception"}]
    assert ask(f"Here:\n```json\n{json.dumps({'relations': loose})}\n```", backwards)[0].overall["f1"] == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"tail": 4},
        {"tail": -1},
        {"tail": True},
        {"tail": [1]},
        {"tail": 0},
        {"label": "likes"},
        {"label": None},
    ],
)
def test_an_invented_relation_is_a_false_positive(bad):
    report, _ = ask([*RIGHT, {"head": 0, "tail": 3, "label": "country", **bad}])
    assert (report.overall["fp"], report.overall["own_fp"], report.overall["recall"]) == (1, 1, 1)
    assert report.counts == {"outputs_with_invented_items": 1}


@pytest.mark.parametrize(
    ("reply", "counts"),
    [
        ("Norda is in Aldby.", {"failures_invalid": 1}),
        ('{"relations": ["country"]}', {"failures_invalid": 1}),
        (completion('{"relations": [', "length"), {"failures_rejected": 1}),
        ([], {}),
    ],
)
def test_an_unreadable_reply_is_a_failure_and_an_empty_one_is_not(reply, counts):
    report, _ = ask(reply)
    assert report.overall["recall"] == 0 and report.counts == counts


def test_fewer_predicates_gain_nothing_in_the_headline():
    report, (call,) = ask(RIGHT, labels="P571,country")
    assert (report.overall["recall"], report.overall["own_recall"]) == (0.5, 1)
    assert "The labels are: inception, country." in call.prompt


def test_mentions_past_the_limit_are_never_cut_in_silence():
    reply = [{"head": 0, "tail": 1, "label": "country"}]
    data = [with_mentions(count) for count in (1, 100, 101)]
    report, calls = ask(reply, data)
    assert (report.overall["recall"], report.counts, len(calls)) == (0.5, {"failures_rejected": 1}, 1)
    report, calls = ask(reply, data, truncate=True)
    assert (report.overall["recall"], report.counts) == (1, {"inputs_truncated": 1})
    assert all("\n99: " in call.prompt and "\n100: " not in call.prompt for call in calls)
    assert ask(reply, data, max_mentions=101)[0].counts == {}
