"""The hardware and settings under which a timing was made."""

import os
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError
from evallake.ingest.options import parse_options
from evallake.ingest.parallel import usable_cores
from evallake.providers.latency.boards import board_names, read_text

_PROTOCOL_THREADS = 8
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
_DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


@dataclass(frozen=True)
class _Threads:
    threads: int


def split_threads(options: Mapping[str, Any]) -> tuple[int, dict[str, Any]]:
    """Take the option `threads`, which is the harness's, out of the provider's options. Returns both."""
    rest, cores = dict(options), usable_cores()
    asked = {"threads": rest.pop("threads", min(_PROTOCOL_THREADS, cores))}
    threads = parse_options(_Threads, asked, "option").threads
    if not 1 <= threads <= cores:
        raise InputError(f'The option "threads" can\'t be {threads}: this machine allows 1 to {cores}.')
    return threads, rest


def hardware() -> dict[str, str]:
    model = re.search(r"^model name\s*:\s*(.+)", read_text(Path("/proc/cpuinfo")) or "", re.MULTILINE)
    found = {
        "processor": model[1] if model else platform.processor() or platform.machine(),
        "cores": str(usable_cores()),
    }
    if hasattr(os, "sysconf"):
        found["memory"] = f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') / 2**30:.0f} GiB"
    return found


def machine() -> dict[str, Any]:
    """What can change a timing besides the hardware. The host's name is kept only as a digest."""
    return {
        "host": value_digest([platform.node(), read_text(Path("/etc/machine-id"))])[:12],
        "system": platform.platform(),
        "python": platform.python_version(),
        "boards": board_names(),
        "visible_devices": {name: os.environ[name] for name in _DEVICE_VARIABLES if name in os.environ},
    }
