"""Pages and charts from saved results: `evallake.publish`, `dashboard` and `figures`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evallake.api import Location
from evallake.api.arguments import run_reference
from evallake.ingest.errors import InputError
from evallake.warehouse import publisher
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.local_paths import local_path
from evallake.warehouse.publisher import JSON_OUT, MARKDOWN_OUT, Destination
from evallake.warehouse.report import Report
from evallake.warehouse.suites.registry import load_registry

if TYPE_CHECKING:
    from evallake.warehouse.figures.drawing import Drawn


def publish(
    *,
    lake: Location = None,
    markdown_out: Location = None,
    json_out: Location = None,
    carry_forward: bool = True,
    accept_regression: bool = False,
) -> Path:
    """Write the results page from the lake, and return its path. Calls no provider.

    - `markdown_out`: where the page goes. The default is docs/BENCHMARKS.md.
    - `json_out`: where its sidecar goes. The default is docs/benchmarks/results.json.
    - `carry_forward`: keeps the earlier sections that this lake has no run for.
    - `accept_regression`: publishes a run that its suite's gate would hold back.
    """
    to = destination(markdown_out, json_out, carry_forward, accept_regression)
    publisher.publish(Lake(lake), load_registry().suites, to)
    return to.markdown


def dashboard(
    out: Location = None,
    *,
    runs: str | Report | Sequence[str | Report] = (),
    no_text: bool = False,
    lake: Location = None,
) -> Path:
    """Write the lake's leaderboards, charts and examples as one HTML file that works offline, and return its path.

    - `out`: the file to write. The default is dashboard.html.
    - `runs`: the runs to show. The default is each name's last on each gold.
    - `no_text`: leaves out the examples, so that the file can be shared.
    """
    from evallake.warehouse.dashboard.published import require_unpublished
    from evallake.warehouse.dashboard.whole_lake import write_dashboard

    path = local_path(out or "dashboard.html")
    require_unpublished(path, destination(None, None, carry_forward=True).dashboard)
    references = list(map(run_reference, [runs] if isinstance(runs, str | Report) else runs))
    write_dashboard(Lake(lake), load_registry().suites, path, references, has_text=not no_text)
    return path


def figures(
    out: Location = None,
    *,
    model: str | None = None,
    against: str | Sequence[str] = (),
    lake: Location = None,
    sidecar: Location = None,
) -> "Drawn":
    """Draw the model-card figures from the lake and the published results. Calls no provider.

    - `out`: the folder to write to. The default is figures, beside the sidecar.
    - `model`: the provider that they are about, or a part of its name. The default is each figure's latest.
    - `against`: the only systems to show beside it.
    - `sidecar`: the published results. The default is docs/benchmarks/results.json.
    """
    from evallake.warehouse.figures.drawing import draw_figures

    results = local_path(sidecar or JSON_OUT)
    if results.is_dir() or (sidecar and not results.exists()):
        raise InputError(f"There is no file {results}. Name the results.json that `evallake run` wrote.")
    folder = local_path(out) if out else None
    names = [against] if isinstance(against, str) else against
    return draw_figures(Lake(lake), load_registry().suites, results, folder, model, names)


def destination(
    markdown_out: Location, json_out: Location, carry_forward: bool, accept_regression: bool = False
) -> Destination:
    """Say where and how to publish, with the default for each path that isn't given."""
    markdown, sidecar = local_path(markdown_out or MARKDOWN_OUT), local_path(json_out or JSON_OUT)
    return Destination(markdown, sidecar, carry_forward, accept_regression)
