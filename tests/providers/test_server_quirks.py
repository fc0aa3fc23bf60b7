"""What real servers do beyond the protocol, each reproduced with the reply that it is known by."""

import json
import threading
import time
from pathlib import Path

import pytest

import evallake
from evallake.providers import replies
from evallake.providers.openai.concurrency import MOST, ConcurrencyWindow
from evallake.providers.openai.connection import ChatOptions
from tests.projects import rows
from tests.providers.mock_server import Response, completion, mock_server

ROWS = [{"text": f"film {n}", "label": "a"} for n in range(30)]
SUMMARY = [{"text": "long", "label": "b c"}]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(time, "sleep", (slept := []).append)
    return slept


def evaluate(url, data=ROWS[:1], task="classification", save=None, model="mock", **options):
    options = {"base_url": url, **({"labels": "a,b"} if task == "classification" else {}), **options}
    return evallake.evaluate(f"openai:{model}", data, task=task, options=options, save=save, reuse=True)


def error(status, message, headers=None, **more):
    return Response(status, {"error": {"message": message, **more}}, headers or {})


@pytest.mark.parametrize(
    "empty",
    [
        error(400, "Your credit balance is too low to access the Anthropic API."),
        error(403, "Key limit exceeded (total limit)."),
        error(402, "Payment required"),
        error(429, "You exceeded your current quota.", code="insufficient_quota"),
        error(403, "Words that no list has."),
    ],
)
def test_an_empty_account_is_no_wrong_answer(empty, waits):
    is_empty = True
    with mock_server(lambda call: empty if is_empty and len(calls) > 25 else "a") as (url, calls):
        with pytest.raises(evallake.ProviderError, match="unfinished"):
            evaluate(url, ROWS, save="own", concurrency=1)
        is_empty, before = False, len(calls)
        assert evaluate(url, ROWS, save="own", concurrency=1).overall["accuracy"] == 1
    assert len(calls) == before + 5 and not waits


@pytest.mark.parametrize(
    "passing",
    [
        error(200, "Upstream is overloaded", code=502),
        error(402, "Requests in flight have reserved your credit", {"Retry-After": "2"}),
        completion("b", "error"),
    ],
)
def test_an_error_that_passes_is_tried_again(passing):
    with mock_server(lambda call: passing if len(calls) == 1 else "a") as (url, calls):
        assert evaluate(url).overall["accuracy"] == 1
    assert len(calls) == 2


def test_the_message_of_an_error_within_a_200_is_kept():
    with (
        mock_server(lambda call: error(200, "Upstream is overloaded", code=502)) as (url, _),
        pytest.raises(evallake.ProviderError, match=r"502.*Upstream is overloaded"),
    ):
        evaluate(url)


def test_a_quota_by_the_minute_is_waited_out(waits):
    limited = error(429, "You exceeded your current quota, please check your plan and billing details.")
    with mock_server(lambda call: limited if sum(waits) < 60 else "a") as (url, _):
        assert evaluate(url).overall["accuracy"] == 1


def test_a_slow_model_gets_ten_minutes_and_is_asked_once():
    done = threading.Event()
    with mock_server(lambda call: ("film 1" in call.prompt and done.wait(30)) or "a") as (url, calls):
        report = evaluate(url, ROWS[:2], timeout=1, concurrency=1)
        done.set()
    assert ChatOptions().timeout == 600 and len(calls) == 2 and report.counts == {"failures_timeout": 1}


def reasoning_model(call):
    if "max_tokens" in call.body:
        return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if "temperature" in call.body:
        return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
    return "a"


def test_a_reasoning_model_is_asked_in_its_own_way(warnings):
    with mock_server(reasoning_model) as (url, calls):
        assert evaluate(url, ROWS[:3], max_tokens=9, concurrency=1).overall["accuracy"] == 1
        assert len(calls) == 5 and calls[-1].body["max_completion_tokens"] == 9
        with pytest.raises(evallake.ProviderError, match='Leave the option "temperature" out'):
            evaluate(url, temperature=0.3)
    assert len(warnings) == 1 and "takes no temperature" in warnings[0]


def test_opus_is_sent_as_ogg():
    Path("hello.opus").write_bytes(b"OggS")
    with mock_server(lambda call: Response(200, {"text": "hello"})) as (url, calls):
        evaluate(url, [{"text": "hello.opus", "label": "hello"}], "speechrecognition")
    assert b'filename="audio.ogg"' in calls[0].raw


@pytest.mark.parametrize("message", [{"message": {"content": "b c"}}, {}])
def test_a_filtered_reply_is_rejected(message):
    reply = Response(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", **message}]})
    with mock_server(lambda call: reply) as (url, _):
        assert evaluate(url, SUMMARY, "summarization").counts == {"failures_rejected": 1}


@pytest.mark.parametrize(
    ("reply", "precision", "counts"),
    [
        ("<thought>x y</thought>b c", 1, {}),
        ("<think>x</think><think>y</think>\n\nb c", 1, {}),
        ("<think>b c", 0, {"failures_invalid": 1}),
        (completion("<thought>b c", "length"), 0, {"failures_rejected": 1}),
    ],
)
def test_thoughts_are_never_scored(reply, precision, counts):
    with mock_server(lambda call: reply) as (url, _):
        report = evaluate(url, SUMMARY, "summarization")
    assert (report.overall["rouge1_precision"], report.counts) == (precision, counts)


def test_a_cut_thought_has_no_tag_where_the_template_opened_it():
    def answer(call):
        return completion("b c", "length") if "long" in call.prompt else "Hm.</think>OK"

    with mock_server(answer) as (url, _):
        report = evaluate(url, SUMMARY, "summarization")
    assert report.overall["rouge1"] == 0 and report.counts == {"failures_rejected": 1}


def counting_to(context):
    def answer(call):
        reply = completion("a")
        reply.body["usage"] = {"prompt_tokens": min(context, len(call.prompt) // 4), "completion_tokens": 1}
        return reply

    return answer


@pytest.mark.parametrize(
    ("context", "options", "counts"),
    [
        (4096, {}, {"failures_rejected": 2}),
        (4096, {"truncate": True}, {"inputs_truncated": 2}),
        (9000, {}, {}),
    ],
)
def test_a_prompt_that_the_server_cut_is_not_taken_for_a_whole_one(context, options, counts):
    data = [{"text": "x" * length, "label": "a"} for length in (10, 4 * 2048, 20_000, 30_000)]
    with mock_server(counting_to(context)) as (url, _):
        assert evaluate(url, data, prompt="{text}", **options).counts == counts


def test_a_server_that_answers_with_another_model_is_refused_and_an_alias_is_not(warnings):
    with (
        mock_server(lambda call: "a", ["mock-1"]) as (url, _),
        pytest.raises(evallake.ProviderError, match="openai:mock-1"),
    ):
        evaluate(url, model="qwen", save="own")
    with mock_server(lambda call: "a", ["mock-1", "latest"]) as (url, _):
        assert evaluate(url, model="latest").overall["accuracy"] == 1
    assert 'with the model "mock-1"' in warnings[-1] and not rows("from runs")


@pytest.mark.parametrize(
    "reply",
    [
        "This is not positive.",
        "It isn't very positive",
        "Non-positive",
        "It isnt positive",
        "Positive: false",
        "Is it positive? No.",
        "Positive, it is not",
        "不是positive",
    ],
)
def test_a_label_that_is_denied_is_not_the_answer(reply):
    with pytest.raises(ValueError, match="deny"):
        replies.label(reply, ["positive", "negative"])


def test_the_chinese_for_very_denies_nothing():
    assert replies.label("这条评论非常积极。", ["积极", "消极"]) == "积极"
    with pytest.raises(ValueError, match="deny"):
        replies.label("这条评论并非积极。", ["积极", "消极"])


def test_a_labels_own_words_and_other_sentences_deny_nothing():
    assert replies.label("I think it is not spam", ["spam", "not spam"]) == "not spam"
    assert replies.label("Positive. Nobody could not like it.", ["positive", "negative"]) == "positive"


SPAN = [{"start": 0, "end": 3, "type": "PER"}]


@pytest.mark.parametrize(
    ("task", "example", "prefixes"),
    [
        ("ner", {"text": ["Ann", "ran"], "label": ["B-PER", "O"]}, [""]),
        ("entity_extraction", {"text": "Ann ran", "label": SPAN}, ["exact_", "exact_type_"]),
        (
            "redaction",
            {"text": "Ann ran", "label": SPAN},
            ["coverage_", "exact_", "exact_type_", "type_coverage_"],
        ),
    ],
)
def test_an_invented_entity_is_a_false_positive(task, example, prefixes):
    reply = json.dumps([{"text": name, "type": "PER"} for name in ("Ann", "Bob", "Cy", "Di")])
    with mock_server(lambda call: reply) as (url, _):
        report = evaluate(url, [example], task, save="own", labels="PER")
    assert {(report.overall[f"{each}precision"], report.overall[f"{each}recall"]) for each in prefixes} == {
        (0.25, 1)
    }
    assert report.per_class["PER"]["precision"] == 0.25 and report.counts == {
        "outputs_with_invented_items": 1
    }
    assert rows("select is_correct from outcomes") == [(False,)]


@pytest.mark.parametrize(
    "renames", [{"PERSON": "PER", "DATE": "O"}, {"B-PERSON": "B-PER", "B-DATE": "O"}], ids=["types", "tags"]
)
def test_an_invented_entity_follows_the_label_map(renames):
    found = {"Ann": "PERSON", "today": "DATE", "Bob": "PERSON", "May": "DATE"}
    reply = json.dumps([{"text": text, "type": kind} for text, kind in found.items()])
    data = [{"text": ["Ann", "ran", "today"], "label": ["B-PER", "O", "O"]}]
    with mock_server(lambda call: reply) as (url, _):
        report = evallake.evaluate(
            "openai:mock", data, task="ner", options={"base_url": url}, label_map=renames
        )
    assert list(report.per_class) == ["PER"] and report.per_class["PER"]["precision"] == 0.5
    assert report.overall["fp"] == 1


def test_a_probe_that_meets_an_outage_settles_nothing():
    def answer(call):
        if "word OK" in call.prompt:
            return error(503, "Busy") if is_down else "hm</think>OK"
        return completion("b c", "length")

    with mock_server(answer) as (url, _):
        is_down = True
        with pytest.raises(evallake.ProviderError, match="unfinished"):
            evaluate(url, SUMMARY, "summarization", save="own")
        is_down = False
        assert evaluate(url, SUMMARY, "summarization", save="own").counts["failures_rejected"] == 1


def test_a_prompt_uses_the_columns_that_it_names_and_never_the_gold():
    Path("gold.csv").write_text("text,label,Zip Code,desk,note\nx,a,007,NA,secret\nx,a,008,,secret\n")
    with mock_server(lambda call: "a") as (url, calls):
        evaluate(url, "gold.csv", prompt="{text} {Zip Code} [{desk}] {Other}", concurrency=1)
        for placeholder, said in (("label", "is the gold"), ("dsk", 'Did you mean "desk"')):
            with pytest.raises(evallake.InputError, match=said):
                evaluate(url, "gold.csv", prompt=f"{{text}} {{{placeholder}}}")
    assert [call.prompt for call in calls] == ["x 007 [NA] {Other}", "x 008 [] {Other}"]


def test_concurrency_rises_by_itself():
    arrived, crowded = [], threading.Event()

    def answer(call):
        arrived.append(call)
        if len(calls) > 100:
            if len(arrived) >= 5:
                crowded.set()
            crowded.wait(20)
        arrived.pop()
        return "a"

    with mock_server(answer) as (url, calls):
        evaluate(url, [{"text": str(n), "label": "a"} for n in range(150)])
    assert crowded.is_set()


def after_rounds(seconds_at, timeout=600):
    window = ConcurrencyWindow(None, timeout)
    for _ in range(3000):
        window.answered(seconds_at(window.size))
    return window.size


def test_the_window_grows_until_replies_slow_down():
    assert after_rounds(lambda size: 0.2) == MOST
    assert after_rounds(lambda size: 0.2 * max(1, size / 64)) >= 64
    assert after_rounds(lambda size: 10 * size) * 10 < 600 / 4


def test_refusals_of_requests_that_were_sent_together_are_one_push():
    window = ConcurrencyWindow(None, 600)
    with window.sending() as first, window.sending() as second, window.sending(), window.sending():
        window.refused(first)
        window.refused(second)
    assert window.has_room(2) and not window.has_room(3)
