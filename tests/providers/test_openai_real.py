"""`openai:` against `transformers serve`, a server that others wrote."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import evallake

pytestmark = pytest.mark.models
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = [
    {
        "question": "What is the capital of France?",
        "context": "Paris is the capital of France.",
        "label": "Paris",
    }
]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    pytest.importorskip("fastapi", reason="transformers[serving] is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("server") / "log"
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 600
            while "Uvicorn running" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def ask(url, model=MODEL, save=None, **options):
    options = {"base_url": url, "concurrency": 1, "max_tokens": 40, **options}
    return evallake.evaluate(
        f"openai:{model}", QUESTIONS, task="questionanswering", options=options, save=save
    )


def test_a_real_model_answers_and_its_usage_is_stored(url):
    report = ask(url, save="smol", prompt="{context} {question}")
    (row,) = evallake.sql(
        "select prediction, details::json ->> 'total_tokens' as used from predictions"
    ).to_pylist()
    assert "Paris" in row["prediction"] and int(row["used"]) > 20
    assert report.overall["f1"] > 0 and not report.counts


def test_a_reply_cut_by_the_server_is_a_failure(url):
    assert ask(url, max_tokens=1).counts == {"failures_rejected": 1}


def test_a_wrong_model_or_path_stops_the_run(url):
    with pytest.raises(evallake.ProviderError, match="pinned"):
        ask(url, model="another")
    with pytest.raises(evallake.ProviderError, match="404"):
        ask(url.removesuffix("/v1"))
