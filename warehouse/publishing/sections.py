"""Turns a run into a section of a snapshot, with only what may be published of it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.parts.dataset import SUPPLIED_QUESTIONS
from evallake.ingest.progress import log
from evallake.warehouse.database import fetch, literal
from evallake.warehouse.lake.records import Run, as_json
from evallake.warehouse.lake.store import DamagedError, Lake
from evallake.warehouse.publishing.systems import (
    is_system,
    public_command,
    public_system,
    with_floor_stated,
    without_secrets,
)
from evallake.warehouse.report import nested_intervals, split_intervals, withheld_intervals
from evallake.warehouse.results.snapshot import Details, Figure, Point, Section, sliced
from evallake.warehouse.results.wording import EARLY_STOP, headline_metric
from evallake.warehouse.scoring.relations import connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.tasks import MEASUREMENT_NAMES, get_task


def key_of(run: Run) -> tuple[str, str]:
    """The `key` of the run's section."""
    return run.run_id, run.committed_at.isoformat()


def unscored_section(run: Run) -> Section:
    """Return the run's section without its figures."""
    task = get_task(run.task)
    options: Mapping[str, Any] = run.options
    command = run.command or ""
    # A run of format 1 has the floor in its provider's details, and not in its options.
    if "floor" in run.provider_details:
        options, command = with_floor_stated(run.provider, options, command)
    public = public_system(run.provider, options) | {
        "command": public_command(command, run.provider, options),
        "measured_at": run.measured_at.isoformat(),
        "committed_at": run.committed_at.isoformat(),
        "scoring": as_json({name: run.scoring[name] for name in task.settings if name in run.scoring}),
        "supplied_questions": run.dataset_details.get(SUPPLIED_QUESTIONS, ""),
    }
    if caveat := task.caveat(run.scoring):
        public |= {"is_comparable": False, "caveats": {"task": caveat}}
    if run.task in MEASUREMENT_NAMES:
        public |= {name: run.provider_details.get(name) for name in ("conditions", "load_average")}
    if revision := run.provider_details.get("revision"):
        public["weights_revision"] = str(revision)
    section = without_secrets(Section(**vars(run) | public, metrics=[]))
    return with_caveat(section, EARLY_STOP, _why_stopped(run.against)) if run.stopped_early else section


def _why_stopped(against: Mapping[str, Any]) -> str:
    return (
        f"It stopped early, after a random {against['asked']:,} of {against['example_count']:,} examples, "
        f'with the verdict "{against["verdict"]}" against {against["name"]}.'
    )


def scored_section(scores: Scores, run: Run, is_public: bool = True) -> Section:
    """Return the run's section with its figures.

    A public one has no class that the gold lacks, since a provider may have copied its name from an example.
    """
    figures = _figures(metrics := scores.metrics(run))
    classes = {figure.slice: figure.n for figure in figures if figure.slice_by == "class"}
    if get_task(run.task).layout.class_heading is None:
        classes = {}
    public = [
        each for each in figures if not is_public or each.slice_by != "class" or classes.get(each.slice)
    ]
    claimed = {figure.slice_by for figure in figures if figure.kind == "claim"}
    found = {
        "metrics": [figure for figure in public if figure.slice_by not in claimed],
        "claimed_outcomes": [figure for figure in public if figure.slice_by in claimed],
        "classes_withheld": sum(not support for support in classes.values()) if is_public else 0,
        "has_images": _has_images(scores.lake, run),
        "no_interval": withheld_intervals(metrics),
        "scored_by": scores.project.version,
    }
    return unscored_section(run).model_copy(update=found)


def with_suite_fields(section: Section, suite: Suite) -> Section:
    """Add what the suite says today: its description, its caveat, and whether this is its default provider."""
    found = {
        "is_default": is_system(section, suite.provider, suite.options),
        "description": suite.description,
    }
    return with_caveat(section.model_copy(update=found), "suite", suite.caveat)


def described_section(run: Run, suite: Suite) -> Section:
    return with_suite_fields(unscored_section(run), suite)


def with_caveat(section: Section, source: str, caveat: str) -> Section:
    """Set the caveat of one source. An empty one removes it."""
    caveats = sorted((section.caveats | {source: caveat}).items(), reverse=True)
    return section.model_copy(update={"caveats": {name: text for name, text in caveats if text}})


def point_of(section: Section) -> Point:
    figure = section.overall.get(headline_metric(section))
    return Point(**vars(section), **(vars(figure) if figure else {}))


def details_of(scores: Scores, run: Run, section: Section) -> Details | None:
    """Return the run's confusions and call times, or None if its files can't be read. Its metrics still stand."""
    try:
        with connect_to(scores, [run]) as database:
            return details_in(database, scores, [section], is_public=True)[run.run_id]
    except (DamagedError, duckdb.Error) as error:
        log.warning("Only the metrics of run %s are published. %s", run.run_id, str(error).partition("\n")[0])
        return None


def details_in(
    database: duckdb.DuckDBPyConnection, scores: Scores, sections: Sequence[Section], is_public: bool
) -> dict[str, Details]:
    """Return each section's details by run id, from a connection that has their runs.

    Public details name only the classes that their section has.
    """
    classes = {each.run_id: list(sliced(each.metrics, "class")) for each in sections}
    database.execute(f"set variable classes = {literal(classes if is_public else None)}")
    found: dict[str, dict[str, list[Any]]] = {run_id: {"confusions": [], "calls": []} for run_id in classes}
    for name in Details.model_fields:
        for row in fetch(database, scores.project.sql[f"snapshot_{name}"]).to_pylist():
            if row["run_id"] in found:
                found[row["run_id"]][name].append(row)
    return {run_id: Details(**rows) for run_id, rows in found.items()}


def _has_images(lake: Lake, run: Run) -> bool:
    # The numbers stand without the predictions, so losing those must not stop a publication.
    with suppress(DamagedError):
        shards = lake.predictions(run, ["input"]) if run.task == "decision" else ()
        return any(pc.count(pc.struct_field(shard["input"], "image")).as_py() for shard in shards)
    return False


def _figures(metrics: pa.Table) -> list[Figure]:
    rows, bounds = split_intervals(metrics)
    nested = nested_intervals(bounds)

    def figure(row: dict[str, Any]) -> Figure:
        low, high = nested.get(row["slice_by"], {}).get(row["slice"], {}).get(row["metric"], (None, None))
        return Figure(**row, ci_low=low, ci_high=high)

    return list(map(figure, rows.to_pylist()))
