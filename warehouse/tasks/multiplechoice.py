"""Choosing among a question's answers, by a score for each or by naming one."""

from typing import Any

from evallake.ingest.readers.choices import ChoicesReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.limits import USUAL_LIMIT


def _brief(value: dict[str, Any]) -> str:
    """A reply, or the index of the right choice, of the chosen one or of the one with the highest score."""
    if scores := value.get("scores"):
        return str(scores.index(max(scores)))
    return str(value.get("reply") or "" if value["choice"] is None else value["choice"])


TASK = Task(
    name="multiplechoice",
    summary="One of a question's choices, by log-likelihood or by its letter",
    reader=ChoicesReader,
    scorer="multiplechoice",
    headline="accuracy",
    why_no_early_stop="",
    settle=USUAL_LIMIT.before(lambda examples, options: options),
    too_long=USUAL_LIMIT.too_long,
    asked_field="choices",
    brief=_brief,
    ceilings={"unextracted": 1},
    layout=Layout(
        columns={"Accuracy": "accuracy", "Accuracy, normalised": "accuracy_norm"},
        class_heading=None,
        explanation="Accuracy takes the choice with the highest log-likelihood. "
        "The normalised one first divides that by the choice's length in characters.",
    ),
)
