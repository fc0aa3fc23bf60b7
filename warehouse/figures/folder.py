"""The folder of figures: its data and manifest, and what may be overwritten there."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evallake.ingest.errors import InputError
from evallake.warehouse.figures.captions import Caption
from evallake.warehouse.figures.lineup import Lineup, NoDataError
from evallake.warehouse.figures.results import Results
from evallake.warehouse.lake.atomic import atomic_file
from evallake.warehouse.spreadsheets import as_csv

# In the order of writing. A PDF is kept while its SVG is unchanged, so that comes last.
ENDINGS = ("png", "pdf", "svg")
COMBINED, DATA, MANIFEST, INDEX = "model-card-comparisons.pdf", "chart-data.csv", "manifest.json", "README.md"
_GENERATOR = "evallake figures"
_RUN_FIELDS = {
    *("run_id", "suite", "provider", "options", "weights_revision", "fingerprint", "dataset", "pin"),
    *("revision", "is_subset", "is_verified", "signature", "conditions", "measured_at", "command"),
}


def own_paths(folder: Path, names: Iterable[str]) -> list[Path]:
    """Every file that may be written or removed. Raises if one is there already and isn't ours."""
    files = [MANIFEST, *(f"{name}.{ending}" for name in names for ending in ENDINGS), COMBINED, DATA, INDEX]
    paths = [folder / file for file in files]
    for path in (folder, *folder.parents):
        if path.is_file():
            raise InputError(f"{path} is a file. Name a folder with --out.")
    is_ours = _is_our_manifest(folder / MANIFEST)
    for path in paths:
        if path.is_dir() or (path.exists() and not is_ours):
            raise InputError(
                f"{path} was not written by evallake, so it is left alone. Name another folder with --out."
            )
    return paths


def _is_our_manifest(path: Path) -> bool:
    # Not parsed, so that one with a merge conflict in it is still replaced.
    return path.is_file() and f'"generator": "{_GENERATOR}"'.encode() in path.read_bytes()


def write_files(paths: Iterable[Path], files: Mapping[str, bytes]) -> None:
    """Write the files, and delete those of `paths` that aren't among them.

    The manifest comes first, so that a command that is killed leaves a folder that is recognised as ours.
    """
    for path in paths:
        if path.name not in files:
            path.unlink(missing_ok=True)
        else:
            with atomic_file(path) as draft:
                draft.write_bytes(files[path.name])


def chart_data(figures: Mapping[str, Lineup]) -> str:
    rows = [
        {
            "figure": name,
            "task": value.task,
            "system": value.system.name,
            "metric": value.metric,
            "value": value.value,
            "n": value.n,
            "scope": "published_other_ids"
            if figure.scope == "local_same_ids" and not value.section
            else figure.scope,
            "ci_low": value.ci_low,
            "ci_high": value.ci_high,
            "origin": value.system.origin,
            "run_id": value.section and value.section.run_id,
            "paired_with": figure.model.name if figure.design.is_paired else None,
        }
        for name, figure in figures.items()
        for value in figure.values
    ]
    return as_csv(rows)


def manifest(
    results: Results,
    figures: Mapping[str, Lineup],
    captions: Mapping[str, Caption],
    skipped: Mapping[str, NoDataError],
    files: Mapping[str, bytes],
    command: str,
) -> str:
    content = {
        "generator": _GENERATOR,
        "version": 1,
        "figures": [_entry(name, figure, captions[name]) for name, figure in figures.items()],
        "skipped": [{"name": name, **vars(why)} for name, why in skipped.items()],
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
        "command": command,
        "libraries": {name: version(name) for name in ("altair", "vl-convert-python")},
        "sources": results.checksums(
            run for each in figures.values() for runs in each.drawn.values() for run in runs
        ),
    }
    return json.dumps(content, indent=1) + "\n"


def _entry(name: str, figure: Lineup, caption: Caption) -> dict[str, Any]:
    systems = [
        {
            "name": each.name,
            "origin": each.origin,
            "runs": [run.model_dump(include=_RUN_FIELDS) for run in runs],
        }
        for each, runs in figure.drawn.items()
    ]
    notes = [*caption.notes, *caption.provenance]
    return {
        "name": name,
        "title": caption.title,
        "subtitle": caption.subtitle,
        "notes": notes,
        "systems": systems,
    }
