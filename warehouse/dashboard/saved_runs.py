"""Runs that belong to no suite, as sections of the boards that they form."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

from evallake.ingest.digests import value_digest
from evallake.warehouse.comparing.pairing import shared_settings
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.choosing import unscored_section
from evallake.warehouse.results.snapshot import Section


def board_ids(runs: Iterable[Run]) -> dict[str, str]:
    """By run id. Runs with the same gold and scoring share a board, if they also share their inputs or file.

    Translations of one dataset have the same labels, and are still different tests.
    """
    datasets: dict[tuple[str, str], str] = {}
    ids = {}
    for run in runs:
        dataset = datasets.setdefault((run.gold_digest, run.inputs_digest), run.dataset)
        scoring = shared_settings(run.signature)
        # No suite's name starts with `_`.
        ids[run.run_id] = f"_{value_digest([_examples_digest(run), scoring, dataset])[:8]}"
    return ids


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
        replace(run, suite=board, pin="", is_verified=True, revision=_examples_digest(run))
    )
    provider = " ".join([run.provider, *(f"{key}={value}" for key, value in run.options.items())])
    details = {"provider": provider, **section.dataset_details}
    return section.model_copy(update={"provider": name, "options": {}, "dataset_details": details})


def _examples_digest(run: Run) -> str:
    """A measurement of throughput has inputs, but no gold."""
    return run.gold_digest or run.inputs_digest
