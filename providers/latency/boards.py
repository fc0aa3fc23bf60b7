"""Graphics boards, as their drivers report them. A board's figures cover every process on it."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

NVML_LIBRARY = "nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1"
DRM_FOLDER = Path("/sys/class/drm")
# NVML's power and utilisation are means over up to this long, so earlier readings tell of what ran before.
NVML_AVERAGING_SECONDS = 1.0
_AMD_VENDOR = "0x1002"
_NVML_TEMPERATURE_GPU = 0

# Each column of `timings` that can be read, to what reads it. None is a reading that failed.
Gauges = dict[str, Callable[[], int | None]]


@dataclass(frozen=True)
class Address:
    """Which board. Device numbers won't do: CUDA orders and hides devices, and the drivers don't."""

    uuid: str | None = None
    # As in 0000:03:00.0.
    pci: str | None = None


class _Memory(ctypes.Structure):
    _fields_ = (("total", ctypes.c_ulonglong), ("free", ctypes.c_ulonglong), ("used", ctypes.c_ulonglong))


class _Utilisation(ctypes.Structure):
    _fields_ = (("gpu", ctypes.c_uint), ("memory", ctypes.c_uint))


class Nvml:
    """The few calls of NVIDIA's management library that are needed. Its bindings may not be installed."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library

    def handles(self) -> list[ctypes.c_void_p]:
        count = self._get("nvmlDeviceGetCount_v2", ctypes.c_uint())
        indices = range(count.value if count else 0)
        found = (self._get("nvmlDeviceGetHandleByIndex_v2", ctypes.c_void_p(), at) for at in indices)
        return list(filter(None, found))

    def names(self) -> list[str]:
        return [self._text("nvmlDeviceGetName", handle) or "NVIDIA board" for handle in self.handles()]

    def driver(self) -> str | None:
        return self._text("nvmlSystemGetDriverVersion")

    def gauges(self, address: Address) -> Gauges:
        if address.uuid:
            # CUDA gives the bare UUID, of a whole board or of a MIG slice.
            names = (f"{kind}-{address.uuid}".encode() for kind in ("GPU", "MIG"))
            found = [self._get("nvmlDeviceGetHandleByUUID", ctypes.c_void_p(), name) for name in names]
        else:
            found = self.handles()
        handles = list(filter(None, found))
        if len(handles) != 1:
            return {}

        def read(function: str, kind: type, field: str, scale: int, *arguments: int) -> int | None:
            result = self._get(function, kind(), handles[0], *arguments)
            return None if result is None else getattr(result, field) * scale

        settled = monotonic() + NVML_AVERAGING_SECONDS

        def read_mean(function: str, kind: type, field: str, scale: int) -> int | None:
            return read(function, kind, field, scale) if monotonic() >= settled else None

        return {
            "board_vram_bytes": partial(read, "nvmlDeviceGetMemoryInfo", _Memory, "used", 1),
            "gpu_busy_percent": partial(read_mean, "nvmlDeviceGetUtilizationRates", _Utilisation, "gpu", 1),
            "power_microwatts": partial(read_mean, "nvmlDeviceGetPowerUsage", ctypes.c_uint, "value", 1000),
            "temperature_millidegrees": partial(
                read, "nvmlDeviceGetTemperature", ctypes.c_uint, "value", 1000, _NVML_TEMPERATURE_GPU
            ),
        }

    def succeeds(self, function: str, *arguments: Any) -> bool:
        """A driver may lack a function, or return an error such as "not supported" from it."""
        return hasattr(self.library, function) and getattr(self.library, function)(*arguments) == 0

    def _get(self, function: str, result: Any, *arguments: Any) -> Any:
        return result if self.succeeds(function, *arguments, ctypes.byref(result)) else None

    def _text(self, function: str, *arguments: Any) -> str | None:
        buffer = ctypes.create_string_buffer(96)
        is_read = self.succeeds(function, *arguments, buffer, len(buffer))
        return buffer.value.decode(errors="replace") if is_read else None


@contextmanager
def nvml() -> Iterator[Nvml | None]:
    opened = None
    with suppress(OSError):
        opened = Nvml(ctypes.CDLL(NVML_LIBRARY))
    if opened is None or not opened.succeeds("nvmlInit_v2"):
        yield None
        return
    try:
        yield opened
    finally:
        opened.succeeds("nvmlShutdown")


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def amd_cards() -> list[Path]:
    """Each card's folder, which is named after its PCI address. `card1-DP-1` is only a socket on one."""
    devices = (card / "device" for card in DRM_FOLDER.glob("card*") if card.name[4:].isdecimal())
    return sorted({device.resolve() for device in devices if read_text(device / "vendor") == _AMD_VENDOR})


def amd_gauges(address: Address) -> Gauges:
    cards = [card for card in amd_cards() if address.pci in (None, card.name)]
    if len(cards) != 1:
        return {}
    patterns = {
        "board_vram_bytes": ["mem_info_vram_used"],
        "gpu_busy_percent": ["gpu_busy_percent"],
        # Some cards have only the power at this instant.
        "power_microwatts": ["hwmon/hwmon*/power1_average", "hwmon/hwmon*/power1_input"],
        "temperature_millidegrees": ["hwmon/hwmon*/temp1_input"],
    }
    return {
        column: partial(_first_number, [path for each in choices for path in sorted(cards[0].glob(each))])
        for column, choices in patterns.items()
    }


def _first_number(paths: list[Path]) -> int | None:
    for path in paths:
        with suppress(ValueError):
            return int(read_text(path) or "")
    return None


def board_names() -> list[str]:
    with nvml() as library:
        nvidia = [f"{name} (driver {library.driver()})" for name in library.names()] if library else []
    return nvidia + [f"AMD device {read_text(card / 'device')}" for card in amd_cards()]
