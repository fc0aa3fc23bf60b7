"""Typed decisions: a probability distribution over each question's candidates."""

import json
from dataclasses import dataclass, replace
from typing import Any, Literal

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.readers.decisions.reader import DecisionReader
from evallake.providers.base import RUN_STOPPED
from evallake.warehouse.tasks.base import Layout, Task

_PROTOCOLS = {
    "jevbench": {"bins": 10, "edges": "lower", "ties": "smallest"},
    "laya": {"bins": 15, "edges": "upper", "ties": "first"},
}
_MAX_BINS = 99
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class DecisionScoring:
    """The protocol supplies whichever of `bins`, `edges` and `ties` are left out."""

    protocol: Literal["jevbench", "laya"] = "jevbench"
    bins: int | None = None
    # The edge of a confidence bin that belongs to it.
    edges: Literal["lower", "upper"] | None = None
    # Among equal probabilities, the smallest label or the first candidate.
    ties: Literal["smallest", "first"] | None = None
    # JevBench's own accuracy leaves out the tasks that a run never reached.
    unattempted: Literal["wrong", "excluded"] = "wrong"
    # Settled from the run: whether a suite's stop rule ended it before its last task.
    stopped: bool = False
    # Adds the temperature refit and the flip rate.
    diagnostics: bool = False

    def __post_init__(self) -> None:
        for name, value in _PROTOCOLS[self.protocol].items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        if not 1 <= (self.bins or 0) <= _MAX_BINS:
            raise InputError(f'The scoring option "bins" takes a whole number from 1 to {_MAX_BINS}.')


def _check_labels(sample: pa.Table) -> None:
    """Refuse probabilities that have no labels, either in the answer or in the gold."""
    rows = zip(sample["gold"].to_pylist(), sample["prediction"].to_pylist(), strict=True)
    answered = [
        (gold, answer) for gold, answer in rows if gold["label"] and answer and answer["probabilities"]
    ]
    if not answered:
        return
    ours = {label for gold, _ in answered for label in gold["labels"] or [gold["label"]]}
    if not any(
        gold["labels"] or answer["labels"] or gold["label"].isdecimal() or gold["type"] == "noul"
        for gold, answer in answered
    ):
        raise InputError(
            f'The probabilities don\'t say which label each belongs to, and the gold has "{min(ours)}". Give them by '
            'label, as in {"cat": 0.8, "dog": 0.2}, or list the labels in their order in a gold column "labels".'
        )


def _settle(examples: pa.Table, options: DecisionScoring) -> DecisionScoring:
    _check_labels(examples.slice(0, _SAMPLE_ROWS))
    details = examples["details"].drop_null()
    return replace(
        options, stopped=len(details) > 0 and json.dumps(RUN_STOPPED) in details.unique().to_pylist()
    )


def _brief(value: dict[str, Any]) -> Any:
    """A gold's label, or an answer's probabilities: the largest first if they are named."""
    if "label" in value:
        return value["label"]
    shares = [share if share is None else round(share, 3) for share in value["probabilities"] or ()]
    if not value["labels"]:
        return shares
    named = sorted(zip(value["labels"], shares, strict=False), key=lambda pair: -(pair[1] or 0))
    return ", ".join(f"{label} {share}" for label, share in named)


_COLUMNS = {
    "Accuracy": "accuracy",
    "Valid": "schema_validity",
    "ECE": "ece",
    "Brier": "brier",
    "NLL": "nll",
    "AURC": "aurc",
}

TASK = Task(
    name="decision",
    summary="Typed questions about a state, each answered with a probability distribution",
    reader=DecisionReader,
    scorer="decision",
    headline="accuracy",
    why_no_repeats="Its answers are distributions already, and some of its metrics pair one example with another.",
    why_no_early_stop="The decisions of one case are asked together, and are not independent.",
    options=DecisionScoring,
    settle=_settle,
    asks_once=lambda options: options.protocol == "jevbench",
    caveats={"stopped:true": "The run was stopped early. The tasks that it never reached count as wrong."},
    # A case's questions vary together, and so do paraphrases.
    resampling_unit="coalesce(gold['case'], gold['group'])",
    not_resampled={
        **dict.fromkeys(("aurc", "acc_at_*_coverage"), "It ranks all the answers, which sums can't do."),
        **dict.fromkeys(
            ("*latency_*", "first_decision_s", "public_speed_*"), "It is read from ranked timings."
        ),
        "paraphrase_*": "A pair that is drawn twice is no longer a pair.",
        "majority_class_accuracy": "It describes the gold.",
        "*_refit": "It rests on one fitted temperature.",
    },
    ceilings={"ece": 1, "ece_*": 1, "mean_ece*": 1, "tvd": 1, "flip_rate": 1, "*brier*": 2},
    path_field="image",
    asked_field="labels",
    chunk_bytes=32_000_000,
    brief=_brief,
    needs_whole_run=lambda options: options.diagnostics,
    layout=Layout(
        columns=_COLUMNS,
        slice_columns={
            "confidence_bin": {"Confidence": "mean_confidence", "Accuracy": "accuracy"},
            "*/confidence_bin": {},
            "published": {},
            "*/published": {},
            "suite/class": {},
            "suite_set": {},
            "refit_bucket": {},
            "*": _COLUMNS,
        },
        plain=("ece", "brier", "nll", "aurc"),
        # A candidate may be a phrase from the example.
        class_heading=None,
        explanation=(
            "A failed, rejected or invalid answer is wrong. It has no distribution, so ECE, Brier, NLL and AURC "
            "leave it out. Confidence is an answer's largest probability."
        ),
    ),
)
