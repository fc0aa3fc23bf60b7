"""Providers in a real second environment, which has only the standard library and one module of its own."""

import gc
import sys
import venv

import psutil
import pytest

import evallake
from evallake.ingest.errors import InputError, UnavailableError
from evallake.providers.base import Failure, ProviderError
from evallake.providers.building import build_provider
from evallake.providers.harness import answer, loaded
from evallake.providers.latency.measuring import measure
from tests.providers.decisions.asking import QUESTION, decision, outputs

MODEL = """
import os, time
import only_there

def shout(texts, ending=""):
    print("Noise on stdout.")
    if "crash" in texts:
        os.abort() if os.name == "nt" else os._exit(3)
    if "raise" in texts:
        raise KeyError("bad")
    return [text.upper() + ending for text in texts]

def decide(state, questions):
    if state == "long":
        raise ValueError("too long")
    return {"answers": dict.fromkeys(questions, only_there.Answer(noul=only_there.SHARE))}

def pooled(texts):
    import multiprocessing
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(str.upper, texts)

def piped(texts):
    import subprocess
    return [text.upper() + subprocess.check_output("cat", text=True) for text in texts]

def own_classes(texts):
    return [only_there.Letter(text.upper()) for text in texts]

def outlived(texts):
    if os.fork():
        os._exit(3)
    while os.path.exists("wait"):
        time.sleep(0.05)
    os._exit(0)

from evallake import Provider

class Reads(Provider):
    def describe(self):
        return {}

    def load(self):
        raise OSError("Reading needs no model.")

    def read(self, inputs, answers):
        return [f"{text}: {reply * only_there.SHARE}" for text, reply in zip(inputs, answers)]

reads = Reads()

def stop(texts):
    from evallake import ProviderError
    raise ProviderError("No more.")
"""
ONLY_THERE = "from collections import UserDict\nSHARE = 0.25\nclass Answer(UserDict): pass"
ONLY_THERE += "\nimport enum\nclass Letter(str, enum.Enum): first = 'A'"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other env")
    venv.create(folder, symlinks=sys.platform != "win32")
    (next(folder.rglob("site-packages")) / "only_there.py").write_text(ONLY_THERE)
    (next(folder.rglob("site-packages")) / "loud.pth").write_text("import os; os.write(1, b'Welcome')")
    return str(folder)


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (tmp_path / "model.py").write_text(MODEL)
    # A user's files must not replace the modules that the other process starts with.
    (tmp_path / "queue.py").write_text("raise SystemExit")


def test_any_task_runs_there_and_a_crash_costs_one_input(environment):
    rows = [{"text": text, "label": f"{text.upper()}!"} for text in ("a", "crash", "b", "raise")]
    with pytest.raises(InputError, match="only_there"):
        evallake.evaluate("model.py:shout", rows, task="classification")
    options = {"python": environment, "ending": "!"}
    provider = build_provider("model.py:shout", "classification", options)
    with loaded(provider, "it"):
        found = [each for batch in answer(provider, [row["text"] for row in rows]) for each in batch.outputs]
    crash = Failure("The provider's process crashed (exit status 3).")
    assert found == ["A!", crash, "B!", Failure("KeyError: 'bad'")]
    report = evallake.evaluate("model.py:shout", rows[::2], task="classification", options=options)
    assert report.overall["accuracy"] == 1


def test_decisions_are_made_and_timed_there(environment):
    found, rejected = outputs(
        "model.py:decide", [decision("1"), decision("2", state="long")], python=environment
    )
    assert (found.value, rejected.value.kind) == ({"noul": 0.25}, "rejected")
    cases = {state: {"state": state, "questions": {"q": QUESTION}} for state in ("short", "long")}
    measured = measure("model.py:decide", {"python": environment, "threads": 1}, cases)
    assert [(case.name, case.failure) for case in measured.cases] == [("short", None), ("long", "rejected")]
    assert sum(row["phase"] == "timed" for row in measured.timings) == 20
    assert measured.details["built_from"]["python"] == str(environment)


def test_a_model_that_fails_to_load_there_is_named(environment, tmp_path):
    (tmp_path / "broken.py").write_text(
        "from evallake import Provider\n"
        "class Broken(Provider):\n"
        "    def describe(self): return {}\n"
        "    def load(self): raise ValueError('no weights')\n"
        "model = Broken()"
    )
    provider = build_provider("broken.py:model", "classification", {"python": environment})
    with (
        pytest.raises(ProviderError, match=r"could not be loaded.*ValueError: no weights"),
        loaded(provider, "it"),
    ):
        pass


def test_the_clock_leaves_out_the_time_in_transit(environment, monkeypatch):
    provider = build_provider("model.py:shout", "classification", {"python": environment})
    # In this process, each reading of the clock is an hour after the last.
    hours = iter(range(0, 10**6, 3600))
    monkeypatch.setattr("evallake.providers.workers.proxy.perf_counter", lambda: next(hours))
    with loaded(provider, "it"):
        (batch,) = answer(provider, ["a"])
    # Of the three hours between the harness's readings, one passed during the exchange.
    assert batch.timings[0].seconds // 3600 == 2


def test_an_error_that_ends_the_run_does_so_from_there(environment):
    with pytest.raises(ProviderError, match="No more"):
        evallake.evaluate(
            "model.py:stop",
            [{"text": "a", "label": "a"}],
            task="classification",
            options={"python": environment},
        )


def test_stored_answers_are_read_there_without_loading(environment):
    provider = build_provider("model.py:reads", "classification", {"python": environment})
    provider.close()
    assert provider.read(["a"], [8]) == ["a: 2.0"]
    provider.close()


def test_answers_that_need_no_reading_start_no_process(environment):
    before = psutil.Process().children()
    provider = build_provider("model.py:shout", "classification", {"python": environment})
    provider.close()
    assert provider.read(["a"], ["A"]) == ["A"] and psutil.Process().children() == before


@pytest.mark.parametrize(
    ("name", "is_proven", "sees_paths"), [("entity.gazetteer", True, False), ("model.py:shout", False, True)]
)
def test_what_its_fingerprint_proves_is_the_same_there(environment, name, is_proven, sees_paths):
    provider = build_provider(name, "entity_extraction", {"python": environment})
    provider.close()
    assert (provider.is_proven, provider.sees_paths) == (is_proven, sees_paths)


def test_no_process_is_left_by_a_provider_that_never_ran(environment):
    before = psutil.Process().children()
    provider = build_provider("model.py:shout", "classification", {"python": environment})
    assert len(psutil.Process().children()) == len(before) + 1
    del provider
    gc.collect()
    assert psutil.Process().children() == before


def test_mistakes_name_their_cause(environment, tmp_path):
    for python in ("nowhere", "", tmp_path, tmp_path / "model.py"):
        with pytest.raises(InputError, match="is neither"):
            build_provider("model.py:shout", "classification", {"python": python})
    with pytest.raises(InputError, match=r"file\.py:object"):
        build_provider(str.upper, "classification", {"python": environment})
    with pytest.raises(UnavailableError, match=r"other env.*needs the extra"):
        build_provider("laya:x/y", "decision", {"python": environment})


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and cat")
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("pooled", "A"),
        ("piped", "A"),
        ("own_classes", "A"),
        ("outlived", Failure("The provider's process crashed (exit status 3).")),
    ],
)
def test_a_model_may_start_processes_and_return_its_own_classes(environment, tmp_path, function, expected):
    provider = build_provider(f"model.py:{function}", "classification", {"python": environment})
    (tmp_path / "wait").touch()
    try:
        with loaded(provider, "it"):
            assert [batch.outputs for batch in answer(provider, ["a"])] == [[expected]]
    finally:
        (tmp_path / "wait").unlink()
