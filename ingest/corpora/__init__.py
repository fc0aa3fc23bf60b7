"""Corpora that ship with evallake. The folder generators/ of the repository writes them."""

from pathlib import Path

FOLDER = Path(__file__).parent
WORKLOADS = FOLDER / "workloads.json"
