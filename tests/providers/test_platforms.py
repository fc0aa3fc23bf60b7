"""Devices, networks and operating systems that this machine lacks, each by a stand-in for what it does."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

import evallake
from evallake.ingest.hub import transferred
from evallake.providers.hf import runtime
from tests.docs.files import write_rows

ROWS = [{"id": f"row-{n}", "text": str(n), "label": "a"} for n in range(5)]


def constant(texts):
    return ["a"] * len(texts)


@pytest.mark.parametrize(
    ("gpu", "device", "said"),
    [
        ((13, (9, 0)), "cuda", None),
        ((13, (7, 0)), "cpu", "capability is 7.0"),
        ((12, (9, 0)), "cpu", "driver"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_and_not_taken(monkeypatch, warnings, gpu, device, said):
    Path("version.py").write_text("cuda = '13.0'")
    monkeypatch.setattr(runtime, "find_spec", lambda name: SimpleNamespace(origin="__init__.py"))
    monkeypatch.setattr(runtime, "_first_gpu", lambda: gpu)
    assert runtime.choose_device("auto") == device
    assert said in warnings[0] if said else not warnings


def test_throughput_waits_for_the_device_after_a_users_function(monkeypatch):
    events = []
    cuda = SimpleNamespace(is_initialized=lambda: True, synchronize=lambda: events.append("wait"))
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))

    def predict(texts):
        events.append("call")
        return constant(texts)

    evallake.throughput(predict, ["x"], task="classification", trials=2)
    assert events[-6:] == ["wait", "call", "wait"] * 2


def test_a_failed_transfer_by_xet_is_made_again_without_it(monkeypatch, warnings):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)

    def xet_get():
        raise RuntimeError("CAS service error: 401 Unauthorized")

    assert transferred(lambda: "weights" if constants.HF_HUB_DISABLE_XET else xet_get()) == "weights"
    with pytest.raises(ZeroDivisionError):
        transferred(lambda: 1 / 0)
    assert len(warnings) == 1 and "HF_HUB_DISABLE_XET" in warnings[0]


def test_a_warehouse_that_cannot_be_replaced_while_open_stops_no_query(monkeypatch):
    evallake.evaluate(constant, ROWS, task="classification", save="first")
    replace = os.replace

    def as_on_windows(draft, path):
        if Path(path).name == "warehouse.duckdb":
            raise PermissionError(13, "The file is being used by another process")
        replace(draft, path)

    with evallake.connect():
        monkeypatch.setattr(os, "replace", as_on_windows)
        evallake.evaluate(constant, ROWS, task="classification", save="second")
        assert evallake.connect().sql("select count(*) from runs").fetchall() == [(2,)]


def test_a_segfault_names_its_example():
    write_rows("gold.csv", ROWS)
    Path("model.py").write_text(
        "import ctypes\ndef predict(texts):\n    return [ctypes.string_at(0) if each == '3' else 'a' for each in texts]"
    )
    command = ["evaluate", "classification", "--gold", "gold.csv", "--provider", "model.py:predict"]
    ended = subprocess.run(
        [sys.executable, "-m", "evallake", *command, "--option", "batch_size=2"],
        capture_output=True,
        text=True,
    )
    assert ended.returncode and "the call for example row-2 or row-3\n" in ended.stderr
