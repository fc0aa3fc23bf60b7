"""Runs that belong to no suite, as sections of the boards that they form."""

from dataclasses import replace
from pathlib import PurePath

from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.choosing import unscored_section
from evallake.warehouse.results.snapshot import Section
from evallake.warehouse.scoring.leaderboards import examples_digest


def board_title(run: Run) -> str:
    path = PurePath(run.dataset)
    name = path.name if path.suffix or path.is_absolute() else run.dataset
    if name in ("the gold", "the data"):
        name = f"{run.task} data"
    return name if run.gold_digest else f"Throughput on {name}"


def saved_section(run: Run, board: str) -> Section:
    """It goes by the name that it was saved under, and has no pin to be verified against."""
    # An imported run is named `<task>/<model>`, and a model keeps its colour from task to task.
    name = run.name.removeprefix(f"{run.dataset}/")
    section = unscored_section(
        replace(run, suite=board, pin="", is_verified=True, revision=examples_digest(run))
    )
    provider = " ".join([run.provider, *(f"{key}={value}" for key, value in section.options.items())])
    details = {"provider": provider, **section.dataset_details}
    return section.model_copy(update={"provider": name, "options": {}, "dataset_details": details})
