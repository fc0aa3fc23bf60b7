"""The sampler against stand-ins: a compiled NVML under the real bindings, a sysfs tree and a part of torch."""

import ctypes
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pynvml
import pytest

from evallake.providers.decisions.objects import Function
from evallake.providers.latency import boards, resources
from evallake.providers.latency.protocol import time_case, torch_conditions

BOARD = ("board_vram_bytes", "gpu_busy_percent", "power_microwatts", "temperature_millidegrees")


@pytest.fixture(autouse=True)
def no_real_boards(monkeypatch, tmp_path):
    monkeypatch.setattr(pynvml, "nvmlLib", SimpleNamespace())
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    monkeypatch.setattr(boards, "DRM_FOLDER", tmp_path / "drm")
    monkeypatch.delitem(sys.modules, "torch", raising=False)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler to build the stand-in for NVML")
    path = tmp_path_factory.mktemp("nvml") / "stand_in.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("nvml_stand_in.c")], check=True
    )
    return str(path)


@pytest.fixture
def nvidia(monkeypatch, compiled):
    monkeypatch.setattr(pynvml, "nvmlLib", ctypes.CDLL(compiled))
    monkeypatch.setattr(boards, "NVML_AVERAGING_SECONDS", 0)
    yield
    assert ctypes.c_int.in_dll(ctypes.CDLL(compiled), "open_count").value == 0


def card(name, address, files, vendor="0x1002"):
    device = boards.DRM_FOLDER.parent / "pci" / address
    for file, text in {"vendor": vendor, "device": "0x744c", **files}.items():
        (device / file).parent.mkdir(parents=True, exist_ok=True)
        (device / file).write_text(f"{text}\n")
    (boards.DRM_FOLDER / name).mkdir(parents=True)
    (boards.DRM_FOLDER / name / "device").symlink_to(device)


def use_torch(monkeypatch, hip=None, **properties):
    """The model is on torch's device 1, and device 0 is idle."""
    events = []
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        device_count=lambda: 2,
        synchronize=lambda: events.append("sync"),
        empty_cache=lambda: events.append("empty"),
        reset_peak_memory_stats=lambda index: events.append(f"reset {index}"),
        get_device_properties=lambda index: [None, SimpleNamespace(name="Model's", **properties)][index],
        memory_allocated=lambda index: 10 * index,
        memory_reserved=lambda index: 20 * index,
        max_memory_allocated=lambda index: 30 * index,
        max_memory_reserved=lambda index: 40 * index,
        mem_get_info=lambda index: (50 * index, 60 * index),
    )
    torch = SimpleNamespace(cuda=cuda, version=SimpleNamespace(hip=hip), get_num_threads=lambda: 3)
    monkeypatch.setitem(sys.modules, "torch", torch)
    return events


def timed_row(is_on_gpu=False, events=None):
    def predict(state, questions):
        if events is not None:
            events.append("predict")
        return {"answers": {"q": {"noul": 0.5}}}

    _, rows = time_case(Function(predict, {}, False), "c", {"state": "s", "questions": {"q": {}}}, is_on_gpu)
    return next(row for row in rows if row["phase"] == "timed")


def board_of(row):
    return [row.get(column) for column in BOARD]


@pytest.mark.parametrize(
    ("uuid", "expected"),
    [
        # torch's device 1 is NVML's board 0, as under CUDA_VISIBLE_DEVICES=1,0.
        ("aaaa", [6_000_000_000, 40, 250_000_000, 61_000]),
        ("bbbb", [9_000_000_000, 0, None, 35_000]),
        ("cccc", [1_000_000_000, 7, None, 35_000]),
        ("dddd", [None] * 4),
    ],
)
def test_nvidia_board_is_found_by_uuid_and_kept_apart_from_torch(monkeypatch, nvidia, uuid, expected):
    use_torch(monkeypatch, uuid=uuid)
    row = timed_row()
    assert board_of(row) == expected
    memory = ("allocated", "reserved", "peak_allocated", "peak_reserved", "device_free", "device_total")
    assert [row[f"{name}_bytes"] for name in memory] == [10, 20, 30, 40, 50, 60]
    assert torch_conditions(None) == {"threads": "3", "device": "Model's"}


def test_peaks_are_reset_first_and_each_call_is_synchronised_on_both_sides(monkeypatch):
    events = use_torch(monkeypatch, uuid="aaaa")
    assert board_of(timed_row(events=events)) == [None] * 4
    assert events == ["empty", "reset 1", *["sync", "predict", "sync"] * 24]


def test_no_board_is_guessed(nvidia):
    assert board_of(timed_row()) == board_of(timed_row(is_on_gpu=True)) == [None] * 4
    assert boards.board_names() == ["First (driver 580.1)", "Second (driver 580.1)"]


def test_without_the_bindings_no_board_is_read_and_the_user_is_told(monkeypatch, warnings):
    monkeypatch.setitem(sys.modules, "pynvml", None)
    boards.warn_if_nvml_is_missing.cache_clear()
    use_torch(monkeypatch, uuid="aaaa")
    assert board_of(timed_row()) == board_of(timed_row()) == [None] * 4 and boards.board_names() == []
    assert len(warnings) == 1 and "Install nvidia-ml-py" in warnings[0]


def test_amd_card_is_found_by_its_pci_address(monkeypatch):
    card("card0", "0000:00:02.0", {}, vendor="0x8086")
    card("card1", "0000:03:00.0", {"mem_info_vram_used": 1, "hwmon/hwmon1/power1_average": 2})
    readings = {"mem_info_vram_used": 5, "gpu_busy_percent": "", "hwmon/hwmon7/power1_input": 8}
    card("card2", "0000:c4:00.0", {**readings, "hwmon/hwmon7/temp1_input": 64000})
    use_torch(monkeypatch, hip="6.4", pci_domain_id=0, pci_bus_id=196, pci_device_id=0)
    assert board_of(timed_row()) == [5, None, 8, 64000]
    use_torch(monkeypatch, hip="6.0")
    assert board_of(timed_row()) == [None] * 4


def test_the_only_amd_card_needs_no_address():
    card("card0", "0000:00:02.0", {"gpu_busy_percent": 1}, vendor="0x8086")
    card("card3", "0000:03:00.0", {"gpu_busy_percent": 0, "hwmon/hwmon1/power1_average": 2})
    card("card3-DP-1", "socket", {})
    assert board_of(timed_row(is_on_gpu=True)) == [None, 0, 2, None]
    assert board_of(timed_row()) == [None] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="RSS is read from /proc")
def test_rss_is_the_processes_own_or_null(monkeypatch, tmp_path):
    assert timed_row()["rss_bytes"] == pytest.approx(psutil.Process().memory_info().rss, rel=0.05)
    monkeypatch.setattr(resources, "STATUS", tmp_path / "absent")
    assert timed_row()["rss_bytes"] is None


def test_the_sampler_reads_until_its_block_ends():
    taken, enough = [], threading.Event()

    def gauge():
        taken.append(len(taken))
        if len(taken) == 3:
            enough.set()
        return taken[-1]

    with resources.sampling({"rss_bytes": gauge}) as readings:
        assert enough.wait(60)
    assert [reading["rss_bytes"] for _, reading in readings] == taken
    assert "evallake-sampler" not in [thread.name for thread in threading.enumerate()]


def test_nvmls_means_are_read_only_once_they_cover_nothing_earlier(nvidia, monkeypatch):
    monkeypatch.setattr(boards, "NVML_AVERAGING_SECONDS", 1)
    with boards.nvml():
        monkeypatch.setattr(boards, "monotonic", iter([10, 10.2, 11.1]).__next__)
        gauges = boards.nvidia_gauges(boards.Address("aaaa"))
        assert [gauges["power_microwatts"]() for _ in range(2)] == [None, 250_000_000]
        assert gauges["temperature_millidegrees"]() == 61_000
