"""Keeps this machine's folders, which may name its user, out of what is published."""

import os
import re
from pathlib import Path

from evallake.ingest.digests import value_digest

# An absolute path, alone or after `hf:`, `files:` or an option's `key=`. Two slashes would start a URL.
_ABSOLUTE = re.compile(
    r"(?P<before>(?:[\w.-]+=)?(?:\w\w+:)?)(?P<folder>(?:/(?!/)|[A-Za-z]:[\\/]).*[\\/])(?P<name>[^\\/]+[\\/]?)"
)


def without_folders(word: str) -> str:
    """Replace an absolute path's folder with a short digest, so that two models of one name stay apart."""
    if not (path := _ABSOLUTE.fullmatch(word)):
        return word
    return f"{path['before']}PATH-{value_digest(path['folder'])[:6]}/{path['name']}"


def from_current_folder(word: str) -> str:
    """Make an absolute path inside the current folder relative, so that it works in every clone."""
    if not (path := _ABSOLUTE.fullmatch(word)) or not path["folder"].startswith(
        here := f"{Path.cwd()}{os.sep}"
    ):
        return word
    # With the dot, `hf:` can't take a folder for a repository on the hub.
    return f"{path['before']}./{path['folder'].removeprefix(here)}{path['name']}"
