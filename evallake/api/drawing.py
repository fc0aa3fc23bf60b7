"""`evallake.figures`."""

from collections.abc import Sequence

from evallake.api.lakes import Location
from evallake.ingest.errors import InputError
from evallake.warehouse.figures.drawing import Drawn, draw_figures
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.local_paths import local_path
from evallake.warehouse.publisher import JSON_OUT
from evallake.warehouse.suites.registry import load_registry


def figures(
    out: Location = None,
    *,
    model: str | None = None,
    against: str | Sequence[str] = (),
    lake: Location = None,
    sidecar: Location = None,
) -> Drawn:
    """Draw the model-card figures from the lake and the sidecar, into the folder `out`. No provider is called.

    `model` is the system that they are about, and `against` the only ones to set beside it.
    """
    results = local_path(sidecar or JSON_OUT)
    if results.is_dir() or (sidecar and not results.exists()):
        raise InputError(f"There is no file {results}. Name the results.json that `evallake run` wrote.")
    folder = local_path(out) if out else None
    names = [against] if isinstance(against, str) else against
    return draw_figures(Lake(lake), load_registry().suites, results, folder, model, names)
