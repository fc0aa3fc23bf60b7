"""Finds and reads the logs of other evaluation harnesses."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.logs import inspect_ai, lm_eval
from evallake.ingest.logs.base import LoggedRun, UnscoredLogError, read_json
from evallake.ingest.progress import log

_EXPECTED = "lm-eval's results_*.json with its samples_*.jsonl, or inspect_ai's .eval or .json"


def read_logs(path: str | os.PathLike[str], refused: list[InputError] | None = None) -> Iterator[LoggedRun]:
    """The runs of one log, or of all those below a folder. There, one that has no scores is passed over.

    With `refused`, a damaged log in a folder is added to that, and doesn't stop the others.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} doesn't exist. Check the path.")
    if path.suffix == ".jsonl":
        yield from lm_eval.read_samples_file(path)
        return
    found = 0
    for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
        try:
            for run in _read(file, is_named=file == path):
                found += 1
                yield run
        except UnscoredLogError as reason:
            if file == path:
                raise
            log.warning("Skipped: %s", reason)
        except InputError as damage:
            if file == path or refused is None:
                raise
            refused.append(damage)
    if not found and not refused:
        raise InputError(f"{path} holds no finished log. It should have {_EXPECTED}.")


def _read(file: Path, is_named: bool) -> Iterator[LoggedRun]:
    """Read the runs of one file. A JSON file is recognised by its keys, since a folder of logs holds others too."""
    if file.suffix.lower() == ".eval" and file.is_file():
        yield inspect_ai.read_archive(file)
    elif file.suffix.lower() == ".json" and file.is_file():
        document = _document(file, is_named)
        if {"results", "configs"} <= document.keys():
            yield from lm_eval.read_results(document, file)
        elif {"eval", "status"} <= document.keys():
            yield inspect_ai.read_document(document, file)


def _document(file: Path, is_named: bool) -> dict[str, Any]:
    """Parse a JSON file. In a folder, a broken one that may be no log is skipped, so that the logs still load."""
    try:
        document = read_json(file)
    except InputError as error:
        if is_named or file.name.startswith("results_"):
            raise
        raise UnscoredLogError(str(error)) from None
    return document if isinstance(document, dict) else {}
