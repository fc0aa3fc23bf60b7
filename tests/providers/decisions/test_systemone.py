import base64
import io
import json
import time

import pytest
from PIL import Image

from evallake.ingest.errors import InputError, UnavailableError
from evallake.providers.base import ProviderError
from evallake.providers.building import build_provider
from tests.providers.decisions.asking import ANSWER, QUESTION, decision, outputs
from tests.providers.mock_server import Response, mock_server

KEY = "made-up-key-0123456789"
GOOD = Response(200, {"model": "jev-9", "answers": {"q": ANSWER}, "usage": {"input_tokens": 5}})
CASES = [decision(str(at)) for at in range(6)]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("SYSTEMONE_BASE_URL", "SYSTEMONE_API_KEY"):
        monkeypatch.delenv(name, raising=False)


def replying(*responses):
    waiting = iter(responses)
    return mock_server(lambda call: next(waiting))


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/systemone"])
def test_a_request_follows_the_protocol(ending):
    listed = {"type": "choice", "instructions": "Which?", "criteria": ["z", "a"]}
    with replying(GOOD) as (url, calls):
        inputs = [
            decision("1", state={"z": "é", "a": 1}),
            decision("1", "r", {"z": "é", "a": 1}, question=listed),
        ]
        found, missing = outputs("systemone:", inputs, base_url=url.removesuffix("/v1") + ending)
    questions = {"q": QUESTION, "r": {**listed, "criteria": {"z": None, "a": None}}}
    expected = {"model": "jev-latest", "state": {"z": "é", "a": 1}, "questions": questions}
    assert [(call.path, json.dumps(call.body)) for call in calls] == [("/v1/systemone", json.dumps(expected))]
    assert "authorization" not in calls[0].headers
    assert (found.value, found.details["model"], found.details["usage"]) == (
        ANSWER,
        "jev-9",
        {"input_tokens": 5},
    )
    assert missing.value.kind == "invalid"


def test_failures_are_not_retried_and_a_rejection_is_no_outage():
    with replying(*map(Response, (500, 0, 422, 503)), Response(200, "<html>"), GOOD) as (url, calls):
        found = outputs("systemone:m", CASES, base_url=url)
    assert [each.value.kind for each in found[:5]] == ["error", "error", "rejected", "error", "error"]
    assert (found[5].value, len(calls)) == (ANSWER, 6)


@pytest.mark.parametrize("statuses", [(401,), (200, 403), (200, 429), (200, 500, 0, 502), (404,)])
def test_what_ends_the_run(statuses):
    with replying(*(GOOD if status == 200 else Response(status) for status in statuses)) as (url, calls):
        with pytest.raises(ProviderError, match=str(statuses[-1])):
            outputs("systemone:m", CASES, base_url=url)
        assert len(calls) == len(statuses)


def test_only_someone_whose_key_was_withheld_is_told_to_name_it(monkeypatch):
    with replying(Response(401), Response(401)) as (url, _):
        with pytest.raises(ProviderError, match="api_key_env"):
            outputs("systemone:m", CASES, base_url=url)
        monkeypatch.setenv("SYSTEMONE_BASE_URL", url)
        with pytest.raises(ProviderError, match=r"your quota and the key\.$"):
            outputs("systemone:m", CASES)


def test_a_slow_server_times_out():
    with mock_server(lambda call: time.sleep(0.5) or GOOD) as (url, _):
        (found,) = outputs("systemone:m", CASES[:1], base_url=url, timeout=0.05)
    assert found.value.kind == "timeout"


def test_a_key_goes_only_where_it_was_meant_to(monkeypatch):
    monkeypatch.setenv("SYSTEMONE_API_KEY", KEY)
    with mock_server(lambda call: GOOD) as (other, strays):
        moved = Response(307, headers={"Location": f"{other}/systemone"})
        with replying(GOOD, moved, GOOD) as (url, calls):
            monkeypatch.setenv("SYSTEMONE_BASE_URL", url)
            assert outputs("systemone:m", CASES[:2])[1].value.kind == "error"
            outputs("systemone:m", CASES[:1], base_url=url, api_key_env="SYSTEMONE_API_KEY")
        outputs("systemone:m", CASES[:1], base_url=other)
    assert [call.headers["authorization"] for call in calls] == [f"Bearer {KEY}"] * 3
    assert [call.headers.get("authorization") for call in strays] == [None]


def test_a_key_that_the_server_repeats_is_hidden(monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    with replying(Response(422, KEY), Response(200, {**GOOD.body, "model": KEY}), Response(401, KEY)) as (
        url,
        _,
    ):
        options = {"base_url": url, "api_key_env": "MINE"}
        found = outputs("systemone:m", CASES[:2], **options)
        with pytest.raises(ProviderError) as stopped:
            outputs("systemone:m", CASES, **options)
    said = repr([found, stopped.value, build_provider("systemone:m", "decision", options).describe()])
    assert KEY not in said and said.count("[hidden]") == 3


def test_the_server_must_be_named_and_without_a_password():
    with pytest.raises(UnavailableError, match="base_url"):
        build_provider("systemone:m", "decision", {})
    with pytest.raises(InputError, match="SYSTEMONE_BASE_URL"):
        build_provider("systemone:m", "decision", {"base_url": "http://me:secret@127.0.0.1:8000"})


def test_an_image_is_an_asset_on_request(tmp_path):
    Image.new("RGB", (3, 2)).save(path := str(tmp_path / "a.png"))
    with replying(GOOD) as (url, calls):
        assert outputs("systemone:m", [decision("1", image=path)], base_url=url)[0].kind == "rejected"
        outputs("systemone:m", [decision("1", image=path)], base_url=url, images=True)
    asset = calls[0].body["assets"][calls[0].body["state"]["image"]]
    assert Image.open(io.BytesIO(base64.b64decode(asset["data_base64"]))).size == (3, 2)
