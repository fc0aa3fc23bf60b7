"""The folder of figures: its data, manifest and index, and what may be overwritten there."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evallake.ingest.errors import InputError
from evallake.warehouse.figures import captions
from evallake.warehouse.figures.content import NoDataError, Plate
from evallake.warehouse.lake.atomic import atomic_file
from evallake.warehouse.markdown import code, text
from evallake.warehouse.spreadsheets import as_csv

ENDINGS = ("png", "svg", "pdf")
COMBINED, DATA, MANIFEST, INDEX = "model-card-comparisons.pdf", "chart-data.csv", "manifest.json", "README.md"
_GENERATOR = "evallake figures"
_RUN_FIELDS = {
    *(
        "run_id",
        "suite",
        "provider",
        "options",
        "weights_revision",
        "fingerprint",
        "dataset",
        "pin",
        "revision",
    ),
    *("is_subset", "is_verified", "signature", "conditions", "measured_at", "command"),
}


def own_paths(folder: Path, names: Iterable[str]) -> list[Path]:
    """Every file that may be written or removed. Raises if one is there already and isn't ours."""
    files = [MANIFEST, *(f"{name}.{ending}" for name in names for ending in ENDINGS), COMBINED, DATA, INDEX]
    paths = [folder / file for file in files]
    for path in (each for each in (folder, *folder.parents) if each.is_file()):
        raise InputError(f"{path} is a file. Name a folder with --out.")
    is_ours = _is_our_manifest(folder / MANIFEST)
    for path in (each for each in paths if each.is_dir() or (each.exists() and not is_ours)):
        raise InputError(
            f"{path} was not written by evallake, so it is left alone. Name another folder with --out."
        )
    return paths


def _is_our_manifest(path: Path) -> bool:
    # Not parsed, so that one with a merge conflict in it is still replaced.
    return path.is_file() and f'"generator": "{_GENERATOR}"'.encode() in path.read_bytes()


def write_files(paths: Iterable[Path], files: Mapping[str, bytes]) -> None:
    """The manifest is first among `paths`, so that a command that is killed leaves a folder that is ours."""
    for path in paths:
        if path.name not in files:
            path.unlink(missing_ok=True)
        else:
            with atomic_file(path) as draft:
                draft.write_bytes(files[path.name])


def chart_data(plates: Mapping[str, Plate]) -> str:
    return as_csv([row for name, plate in plates.items() for row in _data_rows(name, plate)])


def _data_rows(name: str, plate: Plate) -> Iterator[dict[str, Any]]:
    for row, value in plate.values():
        is_elsewhere = plate.scope == "local_same_ids" and not value.section
        yield {
            "figure": name,
            "task": row.task,
            "system": value.system.name,
            "metric": value.metric,
            "value": value.value,
            "n": value.n,
            "scope": "published_other_ids" if is_elsewhere else plate.scope,
            "ci_low": value.low,
            "ci_high": value.high,
            "origin": value.system.origin,
            "run_id": value.section and value.section.run_id,
            "paired_with": plate.subject and plate.subject.system.name,
        }


def manifest(
    plates: Mapping[str, Plate], skipped: Mapping[str, NoDataError], files: Mapping[str, bytes], **facts: Any
) -> str:
    content = {
        "generator": _GENERATOR,
        "version": 1,
        "figures": [_entry(name, plate) for name, plate in plates.items()],
        "skipped": [
            {"name": name, "reason": why.reason, "command": why.command} for name, why in skipped.items()
        ],
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    }
    return json.dumps(content | facts, indent=1) + "\n"


def _entry(name: str, plate: Plate) -> dict[str, Any]:
    systems = [
        {
            "name": system.name,
            "origin": system.origin,
            "runs": [run.model_dump(include=_RUN_FIELDS) for run in runs],
        }
        for system, runs in plate.sections().items()
    ]
    notes = [*captions.notes(plate), *captions.provenance(plate)]
    return {
        "name": name,
        "title": plate.title,
        "subtitle": captions.subtitle(plate),
        "notes": notes,
        "systems": systems,
    }


def index(plates: Mapping[str, Plate], skipped: Mapping[str, NoDataError], command: str) -> str:
    blocks = [
        "# Model-card figures",
        f"Drawn from saved results by {code(command)}. Edits here are overwritten.",
    ]
    if plates:
        blocks.append(
            f"[All as one PDF]({COMBINED}) · [Every plotted value]({DATA}) · [Checksums]({MANIFEST})"
        )
    for name, plate in plates.items():
        blocks += [
            f"## {text(plate.title)}",
            f"![{text(captions.subtitle(plate))}]({name}.png)",
            " · ".join(f"[{ending.upper()}]({name}.{ending})" for ending in ENDINGS),
            *map(text, captions.notes(plate)),
            "\n".join(f"- {text(line)}" for line in captions.provenance(plate)),
        ]
    if skipped:
        lines = (
            f"- **{name}**: {text(why.reason)} Run {code(why.command)}." for name, why in skipped.items()
        )
        blocks += ["## Not drawn", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"
