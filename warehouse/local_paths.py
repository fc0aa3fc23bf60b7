"""Places that a user names for output, which unlike the lake must be on this machine."""

import os
import re
from pathlib import Path

from evallake.ingest.errors import InputError


def local_path(location: str | os.PathLike[str]) -> Path:
    """Return the location as a Path, refusing a URL. A Path would take s3://bucket for a folder called "s3:"."""
    if url := re.match(r"(\w{2,})://|(s3):/", str(location), re.IGNORECASE):
        raise InputError(
            f"Only the lake can be a URL. Name a local path in place of the {url[1] or url[2]}:// one."
        )
    return Path(location).expanduser()
