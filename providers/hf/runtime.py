"""Where a model runs and in which dtype. Both are decided without importing torch, which takes seconds."""

import ctypes
import re
import runpy
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.providers.base import ProviderError

Dtype = Literal["auto", "float32", "float16", "bfloat16", "float64"]
# By the major version of CUDA.
_LEAST_CAPABILITY = {13: (7, 5)}
# Of CUdevice_attribute in cuda.h.
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


def choose_device(asked: str) -> str:
    """The device for an option's value. `auto` is CUDA if torch could use it. A number names a CUDA device."""
    name = asked.strip().lower()
    if name == "auto":
        return "cuda" if _cuda_is_usable() else "cpu"
    if name.isdecimal():
        return f"cuda:{int(name)}"
    if not re.fullmatch(r"cpu|(cuda|mps|xpu|npu|hpu)(:\d+)?", name):
        raise InputError(
            f'The option "device" can\'t be "{asked}": give auto, cpu, cuda, cuda:1, mps or xpu.'
        )
    return name


def choose_dtype(asked: Dtype, config: Mapping[str, Any]) -> str:
    """The dtype for an option's value. `auto` becomes the one that the checkpoint's config states, if any."""
    return asked if asked != "auto" else str(config.get("dtype") or config.get("torch_dtype") or "auto")


def require_device(device: str) -> None:
    """Refuse a device that isn't there, before any weights are fetched. Imports torch."""
    import torch

    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).strip().splitlines()[0].rstrip(".")
        raise ProviderError(
            f"torch can't use the device {device}: {reason}. Try --option device=cpu."
        ) from None


def use_threads(threads: int | None, undo: ExitStack) -> None:
    """Set torch's number of threads for the whole process, until `undo` is closed. Imports torch."""
    import torch

    if threads:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)


def synchronize(device: str) -> None:
    if device != "cpu":
        import torch

        torch.accelerator.synchronize(device)


def _cuda_is_usable() -> bool:
    """Whether torch was built for CUDA, and the driver sees a device. It warns of one that this build can't use."""
    spec = find_spec("torch")
    built_for = (
        spec and spec.origin and runpy.run_path(str(Path(spec.origin).with_name("version.py")))["cuda"]
    )
    if not built_for or (gpu := _first_gpu()) is None:
        return False
    major, (driver, capability) = int(built_for.partition(".")[0]), gpu
    if driver < major:
        _say_unused(f"its driver is for CUDA {driver}, and torch was built for {built_for}")
    elif capability < _LEAST_CAPABILITY.get(major, (0, 0)):
        _say_unused(
            f"its compute capability is {capability[0]}.{capability[1]}, which CUDA {major} has dropped"
        )
    else:
        return True
    return False


def _first_gpu() -> tuple[int, tuple[int, int]] | None:
    """The newest major version of CUDA that the driver runs, and the device's compute capability."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version, device, major, minor = (ctypes.c_int() for _ in range(4))
    # Each call returns 0 on success. The driver writes version 12.4 as 12040.
    failed = (
        driver.cuInit(0)
        or driver.cuDriverGetVersion(ctypes.byref(version))
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    )
    return None if failed else (version.value // 1000, (major.value, minor.value))


@cache
def _say_unused(reason: str) -> None:
    log.warning("The model runs on the CPU and not the GPU: %s. Install a torch for an older CUDA.", reason)
