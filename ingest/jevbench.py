"""JevBench's public tasks, and what the published systems made of each."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.base import Examples, Reader

_OUTCOMES = "results/v1.2/jevbench-v1.2-per-task.json"
_TASK_FILES = [f"datasets/public/{tier}.jsonl" for tier in ("original", "easy", "hard")]
_CODES = {"c": "correct", "w": "wrong", "f": "failed", "n": "unattempted"}


def places_in_copy(root: Path) -> dict[str, str]:
    """Where each of the repository's files lies in a local copy.

    A copy may keep the three task files in its top folder or in one just below, and may lack the outcomes.
    """
    folders = [root / "datasets/public", root, *sorted(path.parent for path in root.glob("*/original.jsonl"))]
    folder = next((each for each in folders if (each / "original.jsonl").is_file()), folders[0])
    paths = {file: folder / Path(file).name for file in _TASK_FILES}
    for path in (root / Path(_OUTCOMES).name, root / _OUTCOMES):
        paths |= {_OUTCOMES: path} if path.is_file() else {}
    return {file: path.relative_to(root).as_posix() for file, path in paths.items()}


def read_jevbench(reader: Reader, root: Path) -> Examples:
    """Read the tasks, and put the published outcomes in each one's gold, so that a run can be paired with them."""
    places = places_in_copy(root)
    examples = reader.examples([Source(root / places[file]) for file in _TASK_FILES])
    if _OUTCOMES not in places or examples.ids is None:
        return examples
    gold = whole(examples.gold)
    fields = dict(zip(gold.type.names, gold.flatten(), strict=True))
    outcomes = _outcomes(Source(root / places[_OUTCOMES]), examples.ids.to_pylist())
    fields["published"] = pa.array(outcomes, fields["published"].type)
    return replace(examples, gold=pa.StructArray.from_arrays(list(fields.values()), fields=list(gold.type)))


def _outcomes(source: Source, ids: list[str]) -> list[list[dict[str, Any]]]:
    """For each task of `ids`, every published system's outcome."""
    try:
        systems = source.json()["systems"].items()
        return [
            [
                {
                    "system": key,
                    "display": str(system.get("display", key)),
                    "outcome": _CODES[system["public_tasks"].get(task, "n")[0]],
                }
                for key, system in systems
            ]
            for task in ids
        ]
    except (KeyError, IndexError, TypeError, AttributeError):
        raise InputError(
            f'{source.name} isn\'t JevBench\'s outcomes file, in which each of the "systems" has "public_tasks" '
            "with the code c, w, f or n for each task. Fetch it again, or take it out of the copy."
        ) from None
