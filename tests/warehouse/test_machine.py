import logging
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

import evallake
from evallake.warehouse.machine import alone_on_the_machine, sharing_the_machine

GOLD = [{"text": "a", "label": "a", "prediction": "a"}]


def echo(texts):
    return texts


def predict():
    evallake.evaluate(echo, GOLD, task="classification")


def score():
    evallake.evaluate(data=GOLD, task="classification")


def measure():
    evallake.throughput(echo, GOLD, task="classification")


@contextmanager
def another_process(holding):
    script = f"from evallake.warehouse import machine\nwith machine.{holding.__name__}():\n print()\n input()"
    with subprocess.Popen(
        [sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        try:
            assert process.stdout.readline()
            yield
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("held", "work"),
    [
        (alone_on_the_machine, predict),
        (alone_on_the_machine, score),
        (alone_on_the_machine, measure),
        (sharing_the_machine, measure),
    ],
)
def test_work_waits_and_says_so_until_the_holder_is_killed(held, work, monkeypatch):
    waiting, done = threading.Event(), threading.Event()
    monkeypatch.setattr(logging.getLogger("evallake"), "warning", lambda *said: waiting.set())
    with another_process(held):
        threading.Thread(target=lambda: (work(), done.set()), daemon=True).start()
        assert waiting.wait(120) and not done.wait(0.2)
    assert done.wait(120)


def test_runs_never_wait_for_each_other(monkeypatch):
    monkeypatch.setattr(logging.getLogger("evallake"), "warning", lambda *said: pytest.fail("it waited"))
    with another_process(sharing_the_machine):
        predict()


@pytest.mark.parametrize("inner", [score, measure])
@pytest.mark.parametrize("outer", [evallake.evaluate, evallake.throughput])
def test_a_provider_may_itself_call_evallake(outer, inner, monkeypatch):
    monkeypatch.setattr(logging.getLogger("evallake"), "warning", lambda *said: pytest.fail("it waited"))
    options = {"trials": 1, "warmup_runs": 0} if outer is evallake.throughput else {}
    report = outer(lambda texts: inner() or texts, GOLD, task="classification", **options).to_dict()
    assert not report.get("failures") and not report.get("counts")
