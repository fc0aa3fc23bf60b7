"""From saved results to the folder of figures."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evallake.warehouse.dashboard.theme import assign_styles
from evallake.warehouse.figures import folder as files_of
from evallake.warehouse.figures import jevbench
from evallake.warehouse.figures.applications import applications
from evallake.warehouse.figures.bars import grouped_bars
from evallake.warehouse.figures.content import NoDataError, Plate
from evallake.warehouse.figures.dumbbells import dumbbells
from evallake.warehouse.figures.latency import latency
from evallake.warehouse.figures.lines import latency_panels
from evallake.warehouse.figures.marks import Styles
from evallake.warehouse.figures.multilingual import multilingual
from evallake.warehouse.figures.rendering import combined, render
from evallake.warehouse.figures.results import Results, load_results
from evallake.warehouse.figures.stacks import stacks
from evallake.warehouse.figures.systems import Cast, make_cast
from evallake.warehouse.figures.vision import vision
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publisher import JSON_OUT
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.machine_paths import from_current_folder, without_folders

# What each figure shows, and how it is drawn.
FIGURES: dict[str, tuple[Callable[[Results, Cast], Plate], Callable[[Plate, Styles], Any]]] = {
    "01_jevbench": (jevbench.accuracy, grouped_bars),
    "02_applications": (applications, dumbbells),
    "03_multilingual": (multilingual, grouped_bars),
    "04_vision": (vision, grouped_bars),
    "05_latency": (latency, latency_panels),
    "06_agreement": (jevbench.paired_outcomes, stacks),
}


@dataclass(frozen=True)
class Drawn:
    folder: Path
    # Each is there as .png, .svg and .pdf.
    names: list[str]
    # Why each of the others has no data, and the command that would supply it.
    skipped: dict[str, str]

    def __str__(self) -> str:
        outcomes = dict.fromkeys(self.names, "drawn") | {
            name: f"skipped. {why}" for name, why in self.skipped.items()
        }
        lines = [f"{name}: {outcome}" for name, outcome in sorted(outcomes.items())]
        return "\n".join([*lines, f"Wrote {self.folder / files_of.INDEX}"])


def draw_figures(
    lake: Lake,
    suites: Mapping[str, Suite],
    sidecar: Path,
    out: Path | None,
    model: str | None,
    against: Sequence[str],
) -> Drawn:
    folder = out or sidecar.parent / "figures"
    paths = files_of.own_paths(folder, FIGURES)
    results = load_results(lake, suites, sidecar)
    plates, skipped = make_plates(results, model, against)
    command = shlex.join(_command(sidecar, out, model, against))
    files = _images(plates) | {files_of.INDEX: files_of.index(plates, skipped, command).encode()}
    drawn = [run for plate in plates.values() for runs in plate.sections().values() for run in runs]
    facts = {
        "command": command,
        "libraries": {name: version(name) for name in ("altair", "vl-convert-python")},
        "sources": results.checksums(drawn),
    }
    files[files_of.MANIFEST] = files_of.manifest(plates, skipped, files, **facts).encode()
    files_of.write_files(paths, files)
    return Drawn(folder, list(plates), {name: str(why) for name, why in skipped.items()})


def make_plates(
    results: Results, model: str | None, against: Sequence[str]
) -> tuple[dict[str, Plate], dict[str, NoDataError]]:
    cast = make_cast(results.sections, _published_names(results), model, against)
    plates, skipped = {}, {}
    for name, (compose, _) in FIGURES.items():
        try:
            plates[name] = compose(results, cast)
        except NoDataError as why:
            skipped[name] = why
    return plates, skipped


def _published_names(results: Results) -> Iterator[str]:
    for claim in results.snapshot.claims:
        if claim.suite in results.suites and results.suites[claim.suite].task == "decision":
            yield claim.system
    for section in results.sections:
        yield from (system.name for system in jevbench.published_outcomes(results, section).values())


def _images(plates: Mapping[str, Plate]) -> dict[str, bytes]:
    if not plates:
        return {}
    groups = [list(plate.sections()) for plate in plates.values()]
    # Those that were scored here choose their colours first.
    ours = [[system for system in group if system.origin != "published"] for group in groups]
    styles = assign_styles([system.name for system in group] for group in (*ours, *groups))
    files = {
        f"{name}.{ending}": content
        for name, plate in plates.items()
        for ending, content in render(plate, FIGURES[name][1](plate, styles)).items()
    }
    return files | {
        files_of.COMBINED: combined([files[f"{name}.pdf"] for name in plates]),
        files_of.DATA: files_of.chart_data(plates).encode(),
    }


def _command(sidecar: Path, out: Path | None, model: str | None, against: Sequence[str]) -> list[str]:
    """The index may be published, so it names no folder of this machine."""
    paths = (("--out", out), ("--sidecar", None if sidecar == Path(JSON_OUT) else sidecar))
    flags = [("--model", model), *(("--against", name) for name in against)]
    flags += [(flag, from_current_folder(str(path))) for flag, path in paths if path]
    words = (word for flag, value in flags if value for word in (flag, without_folders(value)))
    return ["evallake", "figures", *words]
