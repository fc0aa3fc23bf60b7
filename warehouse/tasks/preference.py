"""A judge's choice between two responses, corrected by people's where there are some."""

from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.progress import log
from evallake.ingest.readers.preferences import PreferencesReader, numbers_in
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.judged import JudgedScoring, refuse_unreadable, settle_basis, shared_fields

_COLUMNS = {
    "Win rate": "win_rate",
    "Corrected": "corrected_win_rate",
    "Consistency": "consistency",
    "Longer wins": "longer_wins",
    "Unreadable": "unreadable",
}


@dataclass(frozen=True)
class PreferenceScoring(JudgedScoring):
    # Whether a number runs from 1 (A) to 2 (B) with 0 for a tie, or is the probability that B is better.
    numbers: Literal["auto", "position", "probability"] = "auto"
    # Whether the second order's verdict names the sides as they were shown, or has been mapped back.
    swapped: Literal["auto", "shown", "mapped"] = "auto"
    # The run that `judge --versus` took for A.
    versus: str | None = None


def settle(examples: pa.Table, options: PreferenceScoring) -> PreferenceScoring:
    if options.numbers == "auto":
        # evallake's own judges are asked for a letter, and a stray number must not stop their run.
        found = None if options.judge else numbers_in(pc.list_flatten(examples["prediction"]))
        options = replace(options, numbers="probability" if found == "probability" else "position")
    return settle_basis(examples, settle_auto(options, swapped="shown"))


def accept(metrics: pa.Table, options: PreferenceScoring) -> None:
    """Fail a run with too many unreadable verdicts, and warn if the systems' ratings aren't finite."""
    refuse_unreadable(metrics, options)
    rows = metrics.filter((pc.field("metric") == "reaches") & pc.field("value").is_valid()).to_pylist()
    if len(rows) > 2 and (cut_off := sorted(row["slice"] for row in rows if row["value"] < len(rows) - 1)):
        log.warning(
            "No Bradley-Terry rating is finite, since no chain of wins or ties leads to every other system from: %s.",
            ", ".join(cut_off),
        )


TASK = Task(
    name="preference",
    summary="How often a judge prefers B to A, and Bradley-Terry ratings of several systems",
    reader=PreferencesReader,
    scorer="preference",
    options=PreferenceScoring,
    settle=settle,
    accept=accept,
    not_resampled={"standard_error": "It is itself a measure of spread."},
    layout=Layout(
        columns=_COLUMNS,
        class_heading="system",
        slice_columns={"*": _COLUMNS},
        plain=("rating", "kappa"),
        explanation="The win rate is B's, with a tie as half. The corrected one estimates people's choices.",
        is_judged=True,
    ),
    **shared_fields("win_rate"),
)
