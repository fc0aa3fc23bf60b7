import base64
import io
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PIL import Image

import evallake
from evallake.cli import main
from evallake.providers import replies
from evallake.providers.base import Detailed
from evallake.providers.building import build_provider
from evallake.providers.harness import loaded
from evallake.providers.openai.client import ChatClient
from evallake.providers.openai.connection import ChatOptions
from tests.providers.mock_server import Response, completion, mock_server

KEY = "sk-test-0123456789abcdef"
REVIEWS = [{"text": "good film", "label": "positive"}, {"text": "bad film", "label": "negative"}]
LABELS = {"labels": "positive,negative"}


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


def sentiment(call):
    return "Positive." if "good" in call.prompt else "It is negative"


def evaluate(url, data=REVIEWS, task="classification", save=None, keep_failures=False, **options):
    given = {"base_url": url, "retries": 0, **(LABELS if task == "classification" else {}), **options}
    return evallake.evaluate(
        "openai:mock", data, task=task, options=given, save=save, reuse=True, keep_failures=keep_failures
    )


def everything_stored():
    tables = ("runs", "predictions", "metrics", "timings")
    return str([evallake.sql(f"select * from {table}").to_pylist() for table in tables])


def test_usage_and_the_raw_reply_are_stored_and_the_key_is_not():
    with mock_server(sentiment) as (url, calls):
        assert evaluate(url, save="a").overall["accuracy"] == 1
    assert {call.headers["authorization"] for call in calls} == {f"Bearer {KEY}"}
    assert calls[0].body["temperature"] == 0 and calls[0].body["model"] == "mock"
    query = "select sum((details ->> 'total_tokens')::int) as used, max(details ->> 'reply') as reply"
    assert evallake.sql(f"{query} from predictions").to_pylist() == [{"used": 20, "reply": "Positive."}]
    assert KEY not in everything_stored()


def test_the_target_language_is_never_assumed():
    with (
        mock_server(sentiment) as (url, calls),
        pytest.raises(evallake.InputError, match="--option target_language="),
    ):
        evaluate(url, task="translation")
    assert not calls


ENTITIES = '```json\n[{"text": "New York", "type": "loc"}]\n```'
SPANS = [{"start": 2, "end": 10, "type": "LOC"}]


@pytest.mark.parametrize(
    ("task", "example", "options", "reply", "metric"),
    [
        ("languagedetection", {"text": "Hallo", "label": "de"}, {"labels": "en,de"}, "de", "accuracy"),
        ("spellcheck", {"text": "teh cat", "label": "the cat"}, {}, "the cat\n", "accuracy"),
        ("translation", {"text": "a", "label": "w x y z"}, {"target_language": "German"}, "w x y z", "bleu"),
        ("summarization", {"text": "a", "label": "b c"}, {}, "<think>d e</think>\nb c", "rouge2"),
        ("questionanswering", {"question": "Q", "context": "C", "label": []}, {}, "Unanswerable.", "f1"),
        ("ner", {"text": ["in", "New", "York"], "label": ["O", "B-LOC", "I-LOC"]}, {"labels": "LOC"}, ENTITIES, "f1"),
        ("redaction", {"text": "😀 New York", "label": SPANS}, {"labels": "LOC"}, ENTITIES, "exact_type_f1"),
        ("pos", {"text": ["I", "ran"], "label": ["PRON", "VERB"]}, {}, 'Here: ["PRON", "VERB"]', "accuracy"),
        ("dependencyparsing", {"text": ["I", "ran"], "label": ["2:a", "0:root"]}, {}, '["2:a", "0:root"]', "las"),
        ("wordsegmentation", {"text": "今天好", "label": ["今天", "好"]}, {}, '["今天", "好"]', "f1"),
    ],
)  # fmt: skip
def test_each_task_is_asked_and_read(task, example, options, reply, metric):
    with mock_server(lambda call: reply) as (url, calls):
        report = evaluate(url, [example], task, **options)
    assert report.overall[metric] == pytest.approx(1)
    assert report.counts == ({"empty_predictions": 1} if task == "questionanswering" else {})
    given = example.get("text", example.get("context"))
    assert all(word in calls[0].prompt for word in ([given] if isinstance(given, str) else given))


def test_without_labels_the_model_is_asked_openly_and_the_user_is_told(monkeypatch, capsys):
    Path("gold.json").write_text(json.dumps(REVIEWS))
    with mock_server(lambda call: "Positive.") as (url, calls):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        assert (
            main(["evaluate", "classification", "--gold", "gold.json", "--provider", "openai:m", "--json"])
            == 0
        )
    out, err = capsys.readouterr()
    assert json.loads(out)["overall"]["accuracy"] == 0.5
    assert "--option labels=" in err and "negative" not in calls[0].prompt


def test_an_image_is_sent_upright_and_a_file_that_is_none_is_not_sent():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save("turned.jpg", exif=exif)
    Path("notes.png").write_text("not an image")
    Path("labels.txt").write_text("tiger, Panthera tigris\ncat\n")
    data = [{"file": name, "label": "tiger, Panthera tigris"} for name in ("turned.jpg", "notes.png")]
    with mock_server(lambda call: "tiger, Panthera tigris") as (url, calls):
        report = evaluate(url, data, "imageclassification", labels_file="labels.txt")
    (call,) = calls
    sent = call.body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2]
    assert Image.open(io.BytesIO(base64.b64decode(sent))).size == (20, 40)
    assert report.overall["accuracy"] == 0.5 and report.counts == {"failures_error": 1}


def test_speech_goes_to_the_transcription_endpoint():
    Path("hello_there.wav").write_bytes(b"RIFF-sound")
    with mock_server(lambda call: Response(200, {"text": " hello there"})) as (url, calls):
        report = evaluate(url, [{"text": "hello_there.wav", "label": "hello there"}], "speechrecognition")
    assert report.overall["wer"] == 0
    assert calls[0].path == "/v1/audio/transcriptions"
    assert b"RIFF-sound" in calls[0].raw and b"hello" not in calls[0].raw


def test_the_prompt_and_the_parser_can_be_replaced():
    Path("prompt.txt").write_text('Answer as {"class": 1}. {text}')
    Path("read.py").write_text("def read(reply, text):\n    return ['negative', 'positive'][int(reply)]\n")
    options = {"prompt_file": "prompt.txt", "reply_pattern": r": (\d)", "reply_parser": "read.py:read"}
    data = [{"text": "good {labels}", "label": "positive"}]
    with mock_server(lambda call: '{"class": 1}') as (url, calls):
        report = evaluate(
            url, data, system="Be brief.", extra_body='{"temperature": null, "seed": 3}', **options
        )
    assert report.overall["accuracy"] == 1
    assert calls[0].body == {
        "model": "mock",
        "seed": 3,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": 'Answer as {"class": 1}. good {labels}'},
        ],
    }


def test_a_stored_reply_is_read_anew_without_a_server():
    reply = f"<think>hm</think>Not positive. Verdict: negative {KEY}"
    with mock_server(lambda call: completion(reply, "length")) as (url, _):
        options = {"base_url": url, **LABELS}
        with loaded(asking := build_provider("openai:mock", "classification", options), "mock"):
            (raw,) = asking.predict(["a film"])
    stored = Detailed(*json.loads(json.dumps([raw.value, raw.details])))
    assert stored.value == reply.replace(KEY, "[hidden]") and stored.details["prompt_tokens"] == 7

    def read(**more):
        provider = build_provider("openai:mock", "classification", options | more)
        assert provider.describe() == asking.describe()
        return provider.read(["a film"], [stored])[0]

    assert [read().value.kind, read(truncate=True).value.kind] == ["rejected", "invalid"]
    found = read(truncate=True, reply_pattern=r"Verdict: (\w+)")
    assert found == Detailed("negative", {**stored.details, "reply": stored.value})


def test_a_parser_that_raises_fails_one_answer():
    Path("read.py").write_text("def read(reply, text):\n    return {'Positive.': 'positive'}[reply]\n")
    with mock_server(sentiment) as (url, _):
        report = evaluate(url, reply_parser="read.py:read")
    assert report.overall["accuracy"] == 0.5 and report.counts == {"failures_invalid": 1}


def test_another_server_or_prompt_file_is_another_run(monkeypatch):
    def fingerprint(url):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        run_id = evaluate(None, save="a", prompt_file="prompt.txt").run_id
        return evallake.sql(f"select fingerprint from runs where run_id = '{run_id}'")[0][0].as_py()

    Path("prompt.txt").write_text("{text}")
    with mock_server(sentiment) as (first, calls), mock_server(sentiment) as (second, _):
        found = [fingerprint(first), fingerprint(first), fingerprint(second)]
        assert len(calls) == 2
        Path("prompt.txt").write_text("Judge: {text}")
        assert found[0] == found[1] and len({*found, fingerprint(first)}) == 3


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"labels": "", "prompt": "{labels}: {text}"}, "--option labels="),
        ({"prompt": "Judge it."}, "no place for the input"),
        ({"prompt": "{txt}"}, 'Did you mean "text"'),
        ({"reply_pattern": "("}, "no regular expression"),
        ({"extra_body": "[1"}, "extra_body"),
        ({"concurrency": 0}, "from 1 to 256"),
        ({"api_key": KEY}, "environment variable"),
        ({"api_key_env": KEY}, "not the key"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(options, said):
    with mock_server(sentiment) as (url, calls), pytest.raises(evallake.InputError, match=said) as raised:
        evaluate(url, **options)
    assert not calls and KEY not in str(raised.value)


@pytest.mark.parametrize("form", ["http://me:hunter22@{}", "http://{}?key=hunter22", "me:hunter22@{}"])
def test_an_option_cannot_hold_credentials(form):
    with mock_server(sentiment) as (url, _), pytest.raises(evallake.InputError) as raised:
        evaluate(form.format(url.removeprefix("http://")), save="a")
    assert "hunter22" not in str(raised.value) and not Path("lake").exists()


def test_credentials_in_the_environment_are_used_and_hidden_where_the_server_repeats_them(monkeypatch):
    def echo(call):
        said = f"{call.path} {call.headers['authorization']} hunter22 {KEY}"
        return Response(400, {"error": {"message": said}}) if "bad" in call.prompt else f"positive {KEY}"

    with mock_server(echo) as (url, calls):
        monkeypatch.setenv("OPENAI_BASE_URL", url.replace("//", "//me:hunter22@") + "?token=swordfish")
        assert evaluate(None, save="a").counts == {"failures_rejected": 1}
    login = base64.b64encode(b"me:hunter22").decode()
    assert calls[0].headers["authorization"] == f"Basic {login}" and calls[0].path.endswith(
        "?token=swordfish"
    )
    stored = everything_stored()
    assert url in stored and "[hidden]" in stored
    assert not [secret for secret in (KEY, "hunter22", "swordfish", login) if secret in stored]


@pytest.mark.parametrize(
    "response",
    [
        Response(401, {"error": {"message": f"Incorrect API key: {KEY}"}}),
        Response(403),
        Response(404, {"error": {"message": "no such model"}}),
        Response(400, {"detail": "Server is pinned to another model"}),
        Response(500),
        Response(200, "<html>Welcome</html>", {"Content-Type": "text/html"}),
        Response(0),
    ],
)
def test_a_wrong_key_model_or_address_stops_the_run_at_once(response):
    with mock_server(lambda call: response) as (url, calls), pytest.raises(evallake.ProviderError) as raised:
        evaluate(url, REVIEWS * 100, save="a")
    assert len(calls) <= 5 and url in str(raised.value) and KEY not in str(raised.value)
    assert not evallake.sql("select * from runs").num_rows


def test_nobody_listening_stops_the_run():
    with socket.socket() as unlistened:
        unlistened.bind(("127.0.0.1", 0))
        with pytest.raises(evallake.ProviderError, match="ConnectError"):
            evaluate(f"http://127.0.0.1:{unlistened.getsockname()[1]}/v1")


def test_a_server_that_breaks_midway_stops_the_run_and_the_next_call_resumes_it():
    data = [{"text": f"good {number}", "label": "positive"} for number in range(40)]
    with mock_server(lambda call: Response(401) if len(calls) == 11 else "positive") as (url, calls):
        with pytest.raises(evallake.ProviderError):
            evaluate(url, data, save="a", concurrency=1)
        assert evaluate(url, data, save="a", concurrency=1).overall["accuracy"] == 1
    assert len(calls) == 41


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (Response(400, {"error": {"message": "too long"}}), "rejected"),
        (Response(500), "error"),
        (Response(0), "error"),
        (completion("negative", "abort"), "error"),
        (Response(200, {"choices": []}), "error"),
        (completion("negative", "length"), "rejected"),
        (completion(None), "rejected"),
        (completion("positive or negative"), "invalid"),
    ],
)
def test_one_bad_exchange_costs_one_example_even_if_it_is_the_first(response, kind):
    with mock_server(lambda call: response if "bad" in call.prompt else "positive") as (url, _):
        report = evaluate(url, REVIEWS[::-1], concurrency=1, keep_failures=True)
    assert report.overall["accuracy"] == 0.5 and report.counts == {f"failures_{kind}": 1}


def test_cut_replies_are_scored_on_request():
    with mock_server(lambda call: completion("positive", "length")) as (url, calls):
        assert evaluate(url, truncate=True, max_tokens=1).overall["accuracy"] == 0.5
    assert calls[0].body["max_tokens"] == 1


def test_a_hung_request_is_a_timeout():
    done = threading.Event()
    with mock_server(lambda call: ("bad" in call.prompt and done.wait(30)) or "positive") as (url, _):
        report = evaluate(url, timeout=1)
        done.set()
    assert report.counts == {"failures_timeout": 1}


def test_an_interrupt_does_not_wait_for_a_hung_request():
    Path("gold.json").write_text(json.dumps(REVIEWS))
    asked, done = threading.Event(), threading.Event()
    with mock_server(lambda call: asked.set() or done.wait(300)) as (url, _):
        call = ["evaluate", "summarization", "--gold", "gold.json", "--provider", "openai:mock"]
        with subprocess.Popen(
            [sys.executable, "-m", "evallake", *call, f"--option=base_url={url}"]
        ) as process:
            try:
                assert asked.wait(200)
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 130
            finally:
                process.kill()
                done.set()


def test_retry_after_is_honoured(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    busy = Response(429, {}, {"Retry-After": "7"})
    with mock_server(lambda call: busy if len(calls) == 1 else "positive") as (url, calls):
        assert evaluate(url, REVIEWS[:1], retries=1).overall["accuracy"] == 1
    assert sum(waits) == pytest.approx(7, abs=0.5)


def test_exactly_the_chosen_number_of_requests_are_in_flight():
    together, in_flight, seen = threading.Barrier(3, timeout=20), [], []

    def answer(call):
        in_flight.append(call)
        seen.append(len(in_flight))
        together.wait()
        in_flight.pop()
        return sentiment(call)

    with mock_server(answer) as (url, _):
        data = [row | {"text": f"{row['text']} {number}"} for number, row in enumerate(REVIEWS * 6)]
        assert evaluate(url, data, concurrency=3).overall["accuracy"] == 1
    assert max(seen) == 3


def test_throughput_counts_the_servers_tokens():
    with mock_server(sentiment) as (url, _):
        options = {"base_url": url, **LABELS}
        report = evallake.throughput(
            "openai:mock", ["a", "b"], task="classification", options=options, trials=2
        )
    totals = {rate.output: rate.total_items for rate in report.rates}
    assert totals == {"rows": 4, "prompt_tokens": 28, "completion_tokens": 12}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("**Very good**", "very good"),
        ("I'd say very good.", "very good"),
        ("C++", "C++"),
        ("答案是好的", "好"),
    ],
)
def test_a_label_is_found_in_a_reply(reply, label):
    assert replies.label(reply, ["good", "very good", "C", "C++", "好"]) == label


def test_quotations_become_spans():
    quoted = [("Ann", "A"), ("Ann Lee", "B"), ("u.s.", "C"), ("Oz", "D"), ("北京", "E")]
    reply = json.dumps({"entities": [{"text": text, "type": kind} for text, kind in quoted]})
    text = "Annual: Ann Lee, Ann, U.S . 在北京市"
    found = [(text[start:end], kind) for start, end, kind in replies.spans(reply, text, ()).value]
    assert found == [("Ann Lee", "B"), ("Ann", "A"), ("U.S .", "C"), ("北京", "E")]


SUMMARY = [{"text": "a", "label": "b c d e"}]


@pytest.mark.parametrize(
    ("reply", "options", "recall", "count"),
    [
        (completion("b c", "length"), {}, 0.5, "outputs_cut_at_length_cap"),
        (completion("b c", "model_length"), {}, 0.5, "outputs_cut_at_length_cap"),
        (completion("b c", "length"), {"truncate": False}, 0, "failures_rejected"),
        (completion("b c", "length"), {"reply_pattern": ".+"}, 0, "failures_rejected"),
        (completion("<think>b c", "length"), {}, 0, "failures_rejected"),
        (completion("", "length"), {}, 0, "failures_rejected"),
        (completion("d e</think>b c"), {}, 0.5, None),
        (
            completion([{"type": "thinking", "thinking": "d e"}, {"type": "text", "text": "b c"}]),
            {},
            0.5,
            None,
        ),
    ],
)
def test_a_text_is_scored_as_far_as_it_is_the_answer(reply, options, recall, count):
    with mock_server(lambda call: reply) as (url, _):
        report = evaluate(url, SUMMARY, "summarization", **options)
    assert report.overall["rouge1_recall"] == recall and report.counts == ({count: 1} if count else {})


@pytest.mark.parametrize(
    ("options", "default_server", "is_sent"),
    [
        ({}, "", True),
        ({"base_url": "http://localhost:1/v1"}, "", True),
        ({"base_url": "https://other.invalid/v1"}, "", False),
        ({"base_url": "https://other.invalid/v1", "api_key_env": "OPENAI_API_KEY"}, "", True),
        ({"base_url": "https://other.invalid/v1"}, "https://other.invalid/v1/", True),
        ({"base_url": "https://api.openai.com/v1"}, "https://other.invalid/v1", False),
    ],
)
def test_the_default_key_stays_with_its_own_server(monkeypatch, options, default_server, is_sent):
    monkeypatch.setenv("OPENAI_BASE_URL", default_server)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: pass")
    client = ChatClient("m", ChatOptions(**options))
    # Loading makes no request.
    client.load()
    assert (client.connection.sdk.api_key == KEY) == is_sent
    assert (client.connection.sdk.default_headers["X-Gateway"] == "pass") == is_sent
    client.close()
