"""Waiting for whichever accelerator a user's own code has started. Nothing here starts one."""

import sys


def synchronize_started() -> None:
    """Libraries queue work and return at once, so a clock that is read before this misses most of it."""
    if torch := sys.modules.get("torch"):
        for device in (torch.cuda, getattr(torch, "xpu", None)):
            if device and device.is_initialized():
                device.synchronize()
        if hasattr(torch, "mps") and torch.mps.is_available():
            torch.mps.synchronize()
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(jax.live_arrays())
