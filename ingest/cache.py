"""Where evallake keeps what it can make again."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("EVALLAKE_CACHE") or user_cache_path("evallake")).absolute() / name
