"""Draws the figures from saved results, and writes their folder."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evallake.warehouse import templates
from evallake.warehouse.dashboard.theme import assign_styles
from evallake.warehouse.figures import folder as files_of
from evallake.warehouse.figures.captions import caption
from evallake.warehouse.figures.charts import chart_of
from evallake.warehouse.figures.designs import DESIGNS
from evallake.warehouse.figures.lineup import Lineup, NoDataError
from evallake.warehouse.figures.rendering import combined, render
from evallake.warehouse.figures.results import Results, load_results
from evallake.warehouse.figures.systems import find_systems
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publisher import JSON_OUT
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.machine_paths import from_current_folder, without_folders


@dataclass(frozen=True)
class Drawn:
    """What `figures` returns: the figures that were drawn, and those that were skipped."""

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
    paths = files_of.own_paths(folder, DESIGNS)
    results = load_results(lake, suites, sidecar)
    figures, skipped = make_figures(results, model, against)
    captions = {name: caption(name, figure) for name, figure in figures.items()}
    # The systems that were scored here choose their colours first.
    ours = [[system for system in each.drawn if not system.is_published] for each in figures.values()]
    groups = (*ours, *(each.drawn for each in figures.values()))
    styles = assign_styles([system.name for system in group] for group in groups)
    files = {
        f"{name}.{ending}": content
        for name, figure in figures.items()
        for ending, content in render(captions[name], chart_of(figure, styles), folder / name).items()
    }
    if figures:
        files[files_of.COMBINED] = combined([files[f"{name}.pdf"] for name in figures])
        files[files_of.DATA] = files_of.chart_data(figures).encode()
    command = shlex.join(_command(sidecar, out, model, against))
    index = templates.render("figures.md.jinja", captions=captions, skipped=skipped, command=command)
    files[files_of.INDEX] = index.encode()
    files[files_of.MANIFEST] = files_of.manifest(results, figures, captions, skipped, files, command).encode()
    files_of.write_files(paths, files)
    return Drawn(folder, list(figures), {name: str(why) for name, why in skipped.items()})


def make_figures(
    results: Results, model: str | None, against: Sequence[str]
) -> tuple[dict[str, Lineup], dict[str, NoDataError]]:
    systems = find_systems(results.sections, results.published_names(), model, against)
    figures, skipped = {}, {}
    for name, design in DESIGNS.items():
        try:
            figures[name] = Lineup(design, results, systems)
        except NoDataError as why:
            skipped[name] = why
    return figures, skipped


def _command(sidecar: Path, out: Path | None, model: str | None, against: Sequence[str]) -> list[str]:
    """Return the command that draws these figures again. It names no folder of this machine, as it may be published."""
    paths = (("--out", out), ("--sidecar", None if sidecar == Path(JSON_OUT) else sidecar))
    flags = [("--model", model), *(("--against", name) for name in against)]
    flags += [(flag, from_current_folder(str(path))) for flag, path in paths if path]
    words = (word for flag, value in flags if value for word in (flag, without_folders(value)))
    return ["evallake", "figures", *words]
