"""An outage is not a score, and a crash on particular inputs is."""

import os
from pathlib import Path
from urllib.error import HTTPError

import httpx
import pytest

import evallake
from evallake.providers.outages import is_outage
from tests.docs.files import write_rows
from tests.projects import rows
from tests.providers.mock_server import Response, mock_server

ROWS = [{"text": str(n), "label": "a"} for n in range(200)]
MODEL = """
import os
from pathlib import Path

def predict(texts):
    with Path("calls.log").open("a") as log:
        print(*texts, file=log)
    calls = Path("calls.log").read_text().count("\\n")
    if any(eval(os.environ["FAILS"], {"n": int(text), "calls": calls}) for text in texts):
        raise eval(os.environ["ERROR"])("the model is away")
    return ["a"] * len(texts)
"""


@pytest.fixture(autouse=True)
def model(monkeypatch):
    Path("model.py").write_text(MODEL)
    for name in ("FAILS", "ERROR"):
        monkeypatch.setenv(name, "")


def save(fails="False", error="RuntimeError", data=ROWS, **more):
    os.environ.update(FAILS=fails, ERROR=error)
    Path("calls.log").write_text("")
    return evallake.evaluate("model.py:predict", data, task="classification", save="head", **more)


def calls():
    return Path("calls.log").read_text().splitlines()


@pytest.mark.parametrize("error", ["RuntimeError", "ConnectionError"])
def test_a_provider_that_is_down_stops_early_and_the_name_keeps_its_run(error):
    good = save()
    with pytest.raises(evallake.EvallakeError, match=f"{error}: the model is away") as raised:
        save("True", error)
    assert raised.value.exit_status == 1 and len(calls()) < 35
    assert rows("select run_id from runs") == [(good.run_id,)]


def test_a_few_inputs_that_all_fail_are_no_run_however_often_they_are_tried():
    for _ in range(2):
        with pytest.raises(evallake.EvallakeError, match="failed on every input"):
            save("True", data=ROWS[:3], reuse=True)
    assert save("True", data=ROWS[:3], reuse=True, keep_failures=True).counts == {"failures_error": 3}


def test_a_provider_that_goes_down_midway_keeps_its_answers():
    with pytest.raises(evallake.EvallakeError, match="seems to be down"):
        save("calls > 10", options={"batch_size": 10})
    assert save(options={"batch_size": 10}, reuse=True).overall["accuracy"] == 1
    assert " ".join(calls()).split() == [str(n) for n in range(100, 200)]


@pytest.mark.parametrize("fails", ["n < 50", "n >= 150", "n % 4 == 0"])
def test_crashes_on_particular_inputs_count_against_the_provider_even_in_a_row(fails):
    first = save(fails)
    assert first.overall["accuracy"] == 0.75 and first.counts == {"failures_error": 50}
    assert save(fails, reuse=True) == first


def test_one_lost_connection_leaves_the_run_unfinished():
    with pytest.raises(evallake.EvallakeError, match="unavailable for 1 of"):
        save("n == 7", "ConnectionResetError")
    assert not rows("select * from runs")
    assert save(reuse=True).overall["accuracy"] == 1 and calls() == ["7"]


def test_a_servers_failures_are_wrong_answers_only_on_request(cli):
    write_rows("gold.csv", ROWS[:10])
    with mock_server(lambda call: Response(503) if "7" in call.prompt else "a") as (url, received):
        command = [
            "evaluate",
            "classification",
            "--gold",
            "gold.csv",
            "--provider",
            "openai:m",
            "--save",
            "a",
        ]
        command += [f"--option={each}" for each in (f"base_url={url}", "labels=a,b", "retries=0")]
        said = cli(*command, status=1)
        assert "503" in said and "--keep-failures" in said and "To continue" in said
        before = len(received)
        assert "failures error: 1" in cli(*command, "--reuse", "--keep-failures") and len(received) == before


def test_outages_are_known_in_any_library():
    def wrapped(cause):
        error = RuntimeError("no answer")
        error.__cause__ = cause
        return error

    def status(code):
        return httpx.HTTPStatusError("", request=None, response=httpx.Response(code))

    outages = [httpx.ConnectError(""), status(429), wrapped(status(503)), HTTPError("", 502, "", {}, None)]
    assert all(map(is_outage, outages))
    assert not any(
        map(is_outage, [status(400), KeyError(503), BrokenPipeError(), TimeoutError(), httpx.ReadTimeout("")])
    )


def test_only_a_failure_that_may_pass_can_be_an_outage():
    with pytest.raises(evallake.InputError, match="An outage is"):
        evallake.Failure("no", "rejected", is_outage=True)


def test_the_latency_suite_refuses_a_budget():
    with pytest.raises(evallake.InputError, match="budget"):
        evallake.run(suites=["latency"], providers="model.py:decide", options={"budget": 1})
