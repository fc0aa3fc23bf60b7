"""The suites that are declared as data, behind a chat server on loopback."""

import gzip
import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evallake
from evallake import InputError
from evallake.providers.building import build_provider
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.suites.measuring import Choices, measure
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.selecting import select_suites
from tests.providers.mock_server import completion, mock_server


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text if isinstance(text, str) else "".join(f"{json.dumps(row)}\n" for row in text))


def run(suite, answer, copy=None, limit=None):
    """The messages of each request, and the run's figures."""
    choices = Choices(limit=limit, dataset_roots={suite: copy} if copy else {})
    with mock_server(answer, ["mock-1"]) as (url, calls):
        measure(Lake("lake"), load_registry().suites[suite], choices, "openai:mock-1", {"base_url": url})
    figures = evallake.sql("select metric, value from metrics where slice = 'all'").to_pydict()
    messages = [[turn["content"] for turn in call.body["messages"]] for call in calls]
    return sorted(messages), dict(zip(*figures.values(), strict=True))


def test_gsm8k_shows_five_shots_and_records_neither_them_nor_their_file():
    write("copy/test.jsonl", [{"question": "Twice 500?", "answer": "2 * 500\n#### 1,000"}])
    write("copy/train-start.jsonl", [{"question": f"Shot {n}?", "answer": f"So\n#### {n}"} for n in range(9)])
    reply = completion("It is $1000.00.\n\nQuestion: And 7?", "length")
    asked, figures = run("gsm8k", lambda call: reply, "copy")
    # A reply that reached its cap is followed by a probe.
    messages = max(asked, key=len)
    assert messages[:2] == ["Question: Shot 0?\nAnswer:", "So\n#### 0"]
    assert messages[10:] == ["Question: Twice 500?\nAnswer:"] and figures["accuracy"] == 1
    [record] = evallake.sql("from runs").to_pylist()
    assert json.loads(record["counts"]) == {"outputs_cut_at_length_cap": 1} and not record["is_verified"]
    assert "Shot 0" not in str(record) and "train-start" not in str(record)


def test_bbh_gives_each_task_its_own_shots():
    for file in load_registry().suites["bbh"].dataset.files:
        task = Path(file).stem
        write(
            f"copy/{file}", json.dumps({"canary": "x", "examples": [{"input": "Is it?", "target": task}] * 2})
        )
        write(f"copy/cot-prompts/{task}.txt", f"A canary\n-----\n{task}\n\nQ: Was it?\nA: Yes.\n")
    messages, figures = run("bbh", lambda call: f"So the answer is {call.prompt.split()[0]}.", "copy", 1)
    assert messages[0] == [
        "boolean_expressions\n\nQ: Was it?\nA: Yes.\n\nQ: Is it?\nA: Let's think step by step."
    ]
    assert (len(messages), figures["macro_accuracy"]) == (27, 1)


def test_a_users_own_benchmark_on_github_with_shots_that_have_no_digest(hub):
    header = "question,A,B,answer,subject\n"
    files = {
        "test.csv": f"{header}Which barks?,cat,dog,B,pets\n",
        "dev.csv": f"{header}Which purrs?,cat,dog,A,cats\n",
    }
    commit = hub.add("acme/quiz", files)
    write(
        "evallake.toml",
        f"""
        [datasets.quiz]
        repo = "acme/quiz"
        repo_type = "github"
        pin = "{commit}"
        digests = {{ "test.csv" = "{hashlib.sha256(files["test.csv"].encode()).hexdigest()}" }}
        shots = "dev.csv"
        corpus_licence = "MIT"
        toolkit_licence = "MIT"
        credit = "Acme"

        [suites.quiz]
        task = "multiplechoice"
        dataset = "quiz"
        system = "Be brief."
        prompt = "On {{subject}}: {{question}}\\n{{choices}}"
        """,
    )
    [messages], figures = run("quiz", lambda call: "<think>A?</think>It barks. Answer: B")
    assert messages == [
        "Be brief.",
        "On cats: Which purrs?\nA. cat\nB. dog",
        "A",
        "On pets: Which barks?\nA. cat\nB. dog",
    ]
    assert (figures["accuracy"], figures["accuracy_norm"], figures["unextracted"]) == (1, None, 0)


@pytest.mark.parametrize("task", ["classification", "generation"])
def test_a_prompt_may_name_a_column_although_suites_are_checked_without_their_data(task):
    suite = replace(load_registry().suites["gsm8k"], task=task, scoring={})
    options = {"base_url": "http://127.0.0.1/v1", "prompt": "On {topic}: {text}"}
    choices = Choices(providers=["openai:mock-1"], options=options)
    assert select_suites({"gsm8k": suite}, ["gsm8k"], choices).runnable == [suite]
    with pytest.raises(InputError, match="where there are no columns"):
        build_provider("openai:mock-1", task, options)


def test_arc_easy_is_read_from_the_hub_without_the_shots_that_it_does_not_use(hub):
    suite, rows = load_registry().suites["arc_easy"], [{"id": "q", "question": "Wet?", "answerKey": "2"}]
    rows[0]["choices"] = {"text": ["sand", "rain"], "label": ["1", "2"]}
    Path("hub/ARC-Easy").mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(rows), Path("hub", *suite.dataset.files))
    hub.add(suite.dataset.repo, Path("hub"), commit=suite.dataset.pin)
    [[message]], figures = run("arc_easy", lambda call: "B")
    assert message.startswith("Question: Wet?\nA. sand\nB. rain\n") and figures["accuracy"] == 1


def test_the_real_gsm8k_is_the_pinned_one(data):
    Path("test.jsonl").write_bytes(gzip.decompress((data / "gsm8k/test.jsonl.gz").read_bytes()))
    saved = data / "gsm8k/outputs/175b_verification.jsonl.gz"
    choices = Choices(dataset_roots={"gsm8k": "test.jsonl"})
    measure(Lake("lake"), load_registry().suites["gsm8k"], choices, f"files:{saved}", {})
    query = "select is_verified, value from runs join metrics using (run_id) where metric = 'accuracy'"
    assert evallake.sql(query).to_pylist() == [{"is_verified": True, "value": pytest.approx(742 / 1319)}]
