"""What the process and its accelerator use. Whatever can't be read is None, never 0."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

from evallake.providers.latency.boards import (
    Address,
    Gauges,
    amd_gauges,
    nvidia_gauges,
    nvml,
    read_text,
    warn_if_nvml_is_missing,
)

STATUS = Path("/proc/self/status")
SAMPLING_SECONDS = 0.02

Reading = dict[str, int | None]


def rss_bytes() -> int | None:
    found = re.search(r"^VmRSS:\s*(\d+) kB", read_text(STATUS) or "", re.MULTILINE)
    return int(found[1]) * 1024 if found else None


def _cuda() -> Any:
    """`torch.cuda`, which ROCm uses too, if the provider has started it. Nothing here starts it."""
    torch = sys.modules.get("torch")
    return torch.cuda if torch is not None and torch.cuda.is_initialized() else None


def reset_torch_memory() -> None:
    if cuda := _cuda():
        cuda.empty_cache()
        for index in range(cuda.device_count()):
            if cuda.max_memory_reserved(index):
                cuda.reset_peak_memory_stats(index)


@dataclass(frozen=True)
class TorchDevice:
    index: int

    @classmethod
    def in_use(cls) -> "TorchDevice | None":
        """The device on which torch has held the most memory, or None."""
        cuda = _cuda()
        held = [cuda.max_memory_reserved(index) for index in range(cuda.device_count())] if cuda else []
        return cls(held.index(max(held))) if any(held) else None

    @property
    def name(self) -> str:
        return str(_cuda().get_device_properties(self.index).name)

    @property
    def address(self) -> Address:
        properties, pci = _cuda().get_device_properties(self.index), None
        # Older releases of torch don't state the PCI address.
        with suppress(AttributeError):
            pci = (
                f"{properties.pci_domain_id:04x}:{properties.pci_bus_id:02x}:{properties.pci_device_id:02x}.0"
            )
        return Address(str(properties.uuid) if hasattr(properties, "uuid") else None, pci)

    def memory(self) -> Reading:
        cuda, free, total = _cuda(), None, None
        with suppress(RuntimeError):
            free, total = cuda.mem_get_info(self.index)
        return {
            "allocated_bytes": cuda.memory_allocated(self.index),
            "reserved_bytes": cuda.memory_reserved(self.index),
            "peak_allocated_bytes": cuda.max_memory_allocated(self.index),
            "peak_reserved_bytes": cuda.max_memory_reserved(self.index),
            "device_free_bytes": free,
            "device_total_bytes": total,
        }


@contextmanager
def open_gauges(device: TorchDevice | None, is_on_gpu: bool) -> Iterator[Gauges]:
    """The gauges of this process and of the model's board. Without torch, that is known only if there is one board."""
    process: Gauges = {"rss_bytes": rss_bytes}
    if device and sys.modules["torch"].version.hip:
        yield process | amd_gauges(device.address)
    elif device or is_on_gpu:
        with nvml() as has_nvml:
            if has_nvml:
                yield process | nvidia_gauges(device.address if device else Address())
            elif not device and (amd := amd_gauges(Address())):
                yield process | amd
            else:
                warn_if_nvml_is_missing()
                yield process
    else:
        yield process


@contextmanager
def sampling(gauges: Gauges) -> Iterator[list[tuple[float, Reading]]]:
    """Read the gauges on a thread until the block ends. Each reading comes with its `perf_counter`."""
    readings: list[tuple[float, Reading]] = []
    stop = threading.Event()

    def take() -> None:
        readings.append((perf_counter(), {column: read() for column, read in gauges.items()}))

    def keep_taking() -> None:
        while not stop.wait(SAMPLING_SECONDS):
            take()

    take()
    thread = threading.Thread(target=keep_taking, name="evallake-sampler", daemon=True)
    thread.start()
    try:
        yield readings
    finally:
        stop.set()
        thread.join()
