"""Refuses a `--min` or `--max` that can't be what the user meant, such as one in percent."""

import math
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from evallake.ingest.errors import InputError
from evallake.warehouse.tasks import IMPORTED
from evallake.warehouse.tasks.base import Task

# Patterns for the scores that run from 0 to 1 in every task, in lower case. `Task.ceilings` has a task's others.
_FRACTIONS = (
    *("*accuracy", "accuracy_attempted", "accuracy_norm", "accuracy_bytes", "accuracy_mutual_info"),
    *("acc_at_*", "*f1", "specificity", "*auroc"),
    *("*precision", "precision@*", "precision_[1-4]", "*recall", "recall@*"),
    *("exact_match", "hasans_exact", "noans_exact", "uas", "las", "clas", "valid"),
    *("bleu", "brevity_penalty", "chrf*", "rouge*"),
    *("ndcg*", "map", "map@*", "mrr*", "success@*", "judged@*", "rprec", "bpref"),
    *("*pass_rate", "pass[@^]*", "majority@*", "*win_rate"),
    *("*agreement", "agreement_without_ties", "consistency"),
    *("coverage", "operational_success", "schema_validity*", "paraphrase_both_correct"),
)
# Insertions can take these past 1, but nobody gates on two errors for each word.
_ERROR_RATES = ("wer", "cer")
_LEAST_PERCENTAGE = 2


def check_bound(task: Task, figure: Mapping[str, Any], side: str, bound: float) -> None:
    """Raise unless `bound` is a sensible "min" or "max" for `figure`, a row of the candidate's metrics.

    A minimum of 0 is allowed: it is 0 in any unit, and it still fails a metric that is undefined.
    """
    name, kind = figure["metric"], figure["kind"]
    if side == "min" and kind in ("error", "seconds", "usage"):
        raise InputError(f"Lower is better for {name}, so --min would pass the worst. Use --max.")
    if side == "max" and kind == "score":
        raise InputError(f"Higher is better for {name}, so --max would pass the worst. Use --min.")
    lowest, highest = _value_range(task, name, kind)
    # A team's own metric may have a familiar name and another scale.
    if figure["value"] is not None and not lowest <= round(figure["value"], 9) <= highest:
        return
    given = f"--{side} {name}={bound:g}"
    as_fraction = f" For {bound:g}%, write --{side} {name}={bound / 100:g}." if bound <= 100 else ""
    if bound < lowest:
        outcome = "never fail" if side == "min" else "never pass"
        raise InputError(f"{given} could {outcome}, since {name} is at least {lowest:g}.")
    if bound > highest or (side == "max" and bound == highest):
        outcome = "never pass" if side == "min" else "never fail"
        advice = as_fraction if highest == 1 else ""
        raise InputError(f"{given} could {outcome}, since {name} is at most {highest:g}.{advice}")
    if name in _ERROR_RATES and task.name != IMPORTED and bound >= _LEAST_PERCENTAGE:
        raise InputError(f"{given} would allow {bound:.0%} errors, since {name} is a fraction.{as_fraction}")


def _value_range(task: Task, name: str, kind: str) -> tuple[float, float]:
    """The least and the most that a metric can be. An end that isn't known is infinite."""
    if kind in ("seconds", "usage") or name in _ERROR_RATES:
        return 0, math.inf
    # Another tool's metric may be in percent.
    if kind == "count" or task.name == IMPORTED:
        return -math.inf, math.inf
    if (ceiling := task.ceiling(name)) is not None:
        return (0 if kind == "error" else -math.inf), ceiling
    if kind == "score" and any(fnmatchcase(name.lower(), pattern) for pattern in _FRACTIONS):
        return 0, 1
    return -math.inf, math.inf
