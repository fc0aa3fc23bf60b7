"""Which runs took the same test, and so stand on one leaderboard."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from evallake.ingest.digests import value_digest
from evallake.warehouse.lake.records import Run
from evallake.warehouse.tasks import ALL_TASK_NAMES, get_task
from evallake.warehouse.tasks.base import NOT_COMPARABLE


class Scored(Protocol):
    """A run, or its section of a snapshot."""

    @property
    def task(self) -> str: ...

    @property
    def scoring(self) -> Mapping[str, Any]: ...

    @property
    def signature(self) -> str: ...


def board_ids(runs: Iterable[Run]) -> dict[str, str]:
    """Return each run's leaderboard, by run id.

    Runs share one if they have the same gold, scoring and group, and also the same inputs or file. The gold alone
    isn't enough: translations of one dataset have the same labels, and are different tests.
    """
    datasets: dict[tuple[str | None, str, str], str] = {}
    ids = {}
    for run in runs:
        dataset = datasets.setdefault((run.suite, run.gold_digest, run.inputs_digest), run.dataset)
        test = [examples_digest(run), board_settings(run), dataset, run.group]
        # A run that stopped early is no sample of fixed size, so it stands alone.
        test += [run.run_id] if run.stopped_early else []
        # No suite's name starts with `_`.
        ids[run.run_id] = f"{run.suite or ''}_{value_digest(test)[:8]}"
    return ids


def examples_digest(run: Run) -> str:
    """Return the digest of a run's gold, or of its inputs if it is a measurement of throughput, which has no gold."""
    return run.gold_digest or run.inputs_digest


def is_timed(scored: Scored) -> bool:
    """Whether it is a measurement of throughput. In a snapshot, only the signature says so."""
    return scored.signature.startswith("throughput|")


def board_settings(scored: Scored) -> dict[str, str]:
    """Return the settings that the runs of one leaderboard share. A model's own threshold, say, isn't one."""
    own = get_task(scored.task).own_settings if scored.task in ALL_TASK_NAMES else {}
    return {name: value for name, value in shared_settings(scored).items() if own.get(name) != ""}


def shared_settings(scored: Scored) -> dict[str, str]:
    """Return the task's name and the settings that two runs must share, as the signature spells them.

    A map that renames only predicted labels isn't among them, since each model has its own names for labels.
    """
    if is_timed(scored) or scored.task not in ALL_TASK_NAMES:
        # Only the signature lists the settings of a timing, or of a task that a later version added.
        parts = (part for part in scored.signature.split("|") if part != NOT_COMPARABLE)
        settings = dict(part.partition(":")[::2] for part in parts)
    else:
        settings = {scored.task: "", **get_task(scored.task).spelled(scored.scoring)}
    if "relabel" in settings:
        renames_gold = settings["relabel"] != "predictions"
    else:
        # Tags that are numbers are named on both sides.
        renames_gold = bool(re.search(r"(^|,)\d+=", settings.get("label_map", "")))
    if "label_map" in settings and not renames_gold:
        settings["label_map"] = "none"
    return settings
