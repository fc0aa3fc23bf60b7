"""Tables of what evallake knows, for `evallake list`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from evallake.providers.registry import provider_name, registrations
from evallake.warehouse.lake.records import Run, runs_table
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import headline_of
from evallake.warehouse.runs.writer import GIT_COMMIT
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import Choices, why_not_runnable
from evallake.warehouse.tasks import TASK_NAMES, get_task

if TYPE_CHECKING:
    from evallake.warehouse.suites.registry import Registry

_RUN_COLUMNS = ["run_id", "name", "task", "provider", "dataset", "example_count", "is_subset", "measured_at"]


def _registry() -> "Registry":
    """Load the suites. It imports pydantic, which the listings of runs, tasks and providers do without."""
    from evallake.warehouse.suites.registry import load_registry

    return load_registry()


def _needs(suite: Suite) -> str:
    """What stands between the user and running the suite, in words."""
    needs_download = suite.dataset.needs_download or suite.provider_needs_download
    return why_not_runnable(suite, Choices()) or ("a download" if needs_download else "nothing")


def _suites(lake: Lake) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {
                "suite": suite.name,
                "task": suite.task,
                "dataset": suite.dataset.name,
                "provider": suite.provider and provider_name(suite.provider),
                "needs": _needs(suite),
            }
            for suite in _registry().suites.values()
        ]
    )


def _parts(lake: Lake) -> pa.Table:
    from evallake.warehouse.suites.parts import parts_of, with_parts

    suites = _registry().suites
    alone = with_parts(suites, parts := parts_of(suites.values()))
    return pa.Table.from_pylist(
        [
            {
                "part": name,
                "suite": whole.name,
                "cases": part.cases,
                "datasets": ", ".join(
                    dict.fromkeys(t.dataset for each in part.with_earlier for t in each.tables)
                ),
                "needs": _needs(alone[name]),
            }
            for name, (whole, part) in parts.items()
        ]
    )


def _tasks(lake: Lake) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {
                "task": task.name,
                "headline": task.headline,
                "summary": task.summary,
                "scoring_options": ", ".join(task.settings),
            }
            for task in map(get_task, TASK_NAMES)
        ]
    )


def _sources(lake: Lake) -> pa.Table:
    """Each task's dbt source and its types, which a user's own metrics read."""
    return pa.Table.from_pylist(
        [
            {
                "task": task.name,
                "source": task.scorer,
                "gold": str(task.reader.gold_type),
                "prediction": str(task.reader.prediction_type),
            }
            for task in map(get_task, TASK_NAMES)
        ]
    )


def _providers(lake: Lake) -> pa.Table:
    rows = [
        {
            "provider": each.name,
            "extra": each.extra or "",
            "summary": each.summary,
            "tasks": ", ".join(each.tasks) or "any",
        }
        for each in registrations().values()
    ]
    for name, summary in (("files:PATH", "Outputs made elsewhere"), ("FILE.py:OBJECT", "Your own Python")):
        rows.append({"provider": name, "extra": "", "summary": summary, "tasks": "any"})
    return pa.Table.from_pylist(rows)


def _datasets(lake: Lake) -> pa.Table:
    return pa.Table.from_pylist(
        [
            {
                "dataset": each.name,
                "corpus_licence": each.corpus_licence,
                "toolkit_licence": each.toolkit_licence,
                "pin": each.pin,
            }
            for each in _registry().datasets.values()
        ]
    )


def _runs(lake: Lake) -> pa.Table:
    """Every run, with its headline, tags and size. One that can't be scored is listed without a headline."""
    runs = (scores := Scores(lake)).ensure(everything := lake.runs())
    sizes = lake.listing("predictions", "timings")
    headlines = dict(
        zip((run.run_id for run in runs), lake.each(partial(_headline, scores), runs), strict=True)
    )
    caveats = {run.run_id: get_task(run.task).caveat(run.scoring) for run in runs}
    added = {
        "metric": pa.array([headlines.get(run.run_id, (None, None))[0] for run in everything], pa.string()),
        "value": pa.array([headlines.get(run.run_id, (None, None))[1] for run in everything], pa.float64()),
        "caveat": pa.array([caveats.get(run.run_id, "") for run in everything], pa.string()),
        "tags": pa.array([_tags_in_words(run.tags) for run in everything], pa.string()),
        "size_bytes": pa.array(
            [sum(sizes[path].size for path in run.files if path in sizes) for run in everything], pa.int64()
        ),
    }
    table = runs_table(everything).select(_RUN_COLUMNS)
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | added)


def _headline(scores: Scores, run: Run) -> tuple[str, float | None]:
    metric, metrics = headline_of(run), scores.metrics(run)
    values = metrics["value"].filter(
        pc.and_(pc.equal(metrics["slice_by"], "all"), pc.equal(metrics["metric"], metric))
    )
    return metric, values[0].as_py() if len(values) else None


def _tags_in_words(tags: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value[:7] if key == GIT_COMMIT else value}" for key, value in tags.items())


LISTINGS: dict[str, Callable[[Lake], pa.Table]] = {
    "suites": _suites,
    "parts": _parts,
    "tasks": _tasks,
    "sources": _sources,
    "providers": _providers,
    "datasets": _datasets,
    "runs": _runs,
}
