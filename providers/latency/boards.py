"""Reads the memory, load, power and temperature of GPUs. A board's figures cover every process on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from time import monotonic
from typing import Any

from evallake.ingest.progress import log

DRM_FOLDER = Path("/sys/class/drm")
# NVML's power and utilisation are means over up to this long, so earlier readings tell of what ran before.
NVML_AVERAGING_SECONDS = 1.0
_AMD_VENDOR = "0x1002"

# Each column of `timings` that can be read, to what reads it. None is a reading that failed.
Gauges = dict[str, Callable[[], int | None]]


@dataclass(frozen=True)
class Address:
    """Identifies a board. A device number can't, because CUDA reorders and hides devices and the drivers don't."""

    uuid: str | None = None
    # As in 0000:03:00.0.
    pci: str | None = None


@contextmanager
def nvml() -> Iterator[bool]:
    """Start NVIDIA's management library for the length of the block. Yields whether there is one."""
    is_started = False
    if _has_bindings():
        import pynvml

        with suppress(pynvml.NVMLError):
            pynvml.nvmlInit()
            is_started = True
    try:
        yield is_started
    finally:
        if is_started:
            _or_none(pynvml.nvmlShutdown)


@cache
def warn_if_nvml_is_missing() -> None:
    if not _has_bindings():
        log.warning("The GPU's memory, load and power can't be read. Install nvidia-ml-py beside the model.")


def nvidia_gauges(address: Address) -> Gauges:
    """The gauges of the board at the address, or of the only board. They work within `nvml()`."""
    import pynvml

    if address.uuid:
        # CUDA gives the bare UUID, of a whole board or of a MIG slice.
        found = (
            _or_none(pynvml.nvmlDeviceGetHandleByUUID, f"{kind}-{address.uuid}") for kind in ("GPU", "MIG")
        )
        handles = list(filter(None, found))
    else:
        handles = _nvidia_handles()
    if len(handles) != 1:
        return {}
    board, settled = handles[0], monotonic() + NVML_AVERAGING_SECONDS

    def busy_percent() -> int | None:
        return pynvml.nvmlDeviceGetUtilizationRates(board).gpu if monotonic() >= settled else None

    def microwatts() -> int | None:
        return pynvml.nvmlDeviceGetPowerUsage(board) * 1000 if monotonic() >= settled else None

    readers = {
        "board_vram_bytes": lambda: pynvml.nvmlDeviceGetMemoryInfo(board).used,
        "gpu_busy_percent": busy_percent,
        "power_microwatts": microwatts,
        "temperature_millidegrees": lambda: (
            pynvml.nvmlDeviceGetTemperature(board, pynvml.NVML_TEMPERATURE_GPU) * 1000
        ),
    }
    return {column: partial(_or_none, read) for column, read in readers.items()}


def _has_bindings() -> bool:
    """Whether nvidia-ml-py is installed. A model may be timed in an environment with only its own libraries."""
    try:
        import pynvml  # noqa: F401
    except ImportError:
        return False
    return True


def _nvidia_handles() -> list[Any]:
    import pynvml

    indices = range(_or_none(pynvml.nvmlDeviceGetCount) or 0)
    return list(filter(None, (_or_none(pynvml.nvmlDeviceGetHandleByIndex, at) for at in indices)))


def _nvidia_names() -> list[str]:
    import pynvml

    driver = _or_none(pynvml.nvmlSystemGetDriverVersion)
    names = (_or_none(pynvml.nvmlDeviceGetName, handle) or "NVIDIA board" for handle in _nvidia_handles())
    return [f"{name} (driver {driver})" for name in names]


def _or_none(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call NVML. None if the driver lacks the function, or the board doesn't support it."""
    import pynvml

    try:
        return function(*arguments)
    except pynvml.NVMLError:
        return None


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def amd_cards() -> list[Path]:
    """Each AMD card's folder, which is named after its PCI address. `card1-DP-1` is a connector, not a card."""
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
    with nvml() as has_nvml:
        nvidia = _nvidia_names() if has_nvml else []
    return nvidia + [f"AMD device {read_text(card / 'device')}" for card in amd_cards()]
