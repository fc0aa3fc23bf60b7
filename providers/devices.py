"""Waits for whichever accelerator a user's own code has started. Nothing here starts one."""

import sys


def synchronize_started() -> None:
    """Wait for the work that torch or JAX has queued. A clock that is read earlier would miss most of it."""
    if torch := sys.modules.get("torch"):
        for device in (torch.cuda, getattr(torch, "xpu", None)):
            if device and device.is_initialized():
                device.synchronize()
        if hasattr(torch, "mps") and torch.mps.is_available():
            torch.mps.synchronize()
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(jax.live_arrays())
