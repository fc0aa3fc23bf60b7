"""A decision model as a provider: the decisions of one case go to it in one call."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from evallake.providers.base import INPUT_TRUNCATED, Detailed, Failure, Provider
from evallake.providers.decisions.base import Decider, timed_call
from evallake.providers.decisions.questions import READS_ONLY_TEXT
from evallake.providers.hf.media import read_image
from evallake.providers.usage import Usage

# `case`, `state` (JSON), `image` (a path or None), `question_id` and `question` (JSON).
Decision = Mapping[str, Any]


class CaseByCase(Provider):
    """Calls are serial, and none is repeated or split."""

    can_split = False

    def __init__(self, decider: Decider) -> None:
        self.decider, self.neutral_options = decider, decider.neutral_options

    def describe(self) -> dict[str, Any]:
        return self.decider.describe()

    def load(self) -> None:
        self.decider.load()

    def batches(self, inputs: Sequence[Decision]) -> Iterable[Sequence[int]]:
        calls: dict[Any, list[int]] = {}
        asked: Counter[Any] = Counter()
        for at, decision in enumerate(inputs):
            case = (decision["case"], decision["state"], decision["image"])
            # A request holds each name once, so a name's second use belongs to a second call.
            asked[case, decision["question_id"]] += 1
            calls.setdefault((case, asked[case, decision["question_id"]]), []).append(at)
        return calls.values()

    def predict(self, inputs: Sequence[Decision]) -> Sequence[Any]:
        if inputs[0]["image"] and not self.decider.takes_images:
            return [Failure(READS_ONLY_TEXT, "rejected")] * len(inputs)
        questions = {decision["question_id"]: json.loads(decision["question"]) for decision in inputs}
        names = list(questions)
        response, seconds = self.decider.beside(timed_call, _state(inputs[0]), questions)
        details = {"seconds": seconds, "usage": usage_in(response), **_served_by(response)}
        first, *others = (_detailed(response, name, details) for name in names)
        # One call answered them all.
        return [
            replace(first, usage=Usage.reported(details["usage"]))
            if self.decider.is_billed and details["usage"]
            else first,
            *others,
        ]

    def synchronize(self) -> None:
        self.decider.synchronize()

    def close(self) -> None:
        self.decider.close()


def _state(decision: Decision) -> Any:
    state = json.loads(decision["state"])
    if not decision["image"]:
        return state
    if not isinstance(state, dict):
        state = {"text": state} if state else {}
    return {**state, "image": read_image(decision["image"], "white")}


def answer_in(response: Any, name: str) -> Any:
    if isinstance(response, Failure):
        return response
    answers = response.get("answers", response) if isinstance(response, Mapping) else None
    if not isinstance(answers, Mapping):
        return Failure('A response is a dict such as {"answers": {question\'s name: answer}}.', "invalid")
    if answers.get(name) is None:
        return Failure(f'The response has no answer to the question "{name}".', "invalid")
    return answers[name]


def _detailed(response: Any, name: str, details: Mapping[str, Any]) -> Detailed:
    answer = answer_in(response, name)
    if isinstance(answer, Mapping) and (answer.get("input_truncated") or name in _cut_questions(response)):
        return Detailed(answer, {**details, **INPUT_TRUNCATED})
    return Detailed(answer, details)


def _cut_questions(response: Mapping[str, Any]) -> list[Any]:
    """As laya-serve, or an agent of laya that the user loaded, reports them."""
    usage = response.get("usage")
    names = usage.get("truncated_questions") if isinstance(usage, Mapping) else None
    return names if isinstance(names, list) else []


def _served_by(response: Any) -> dict[str, str]:
    """A name such as jev-latest stands for another model from time to time."""
    model = response.get("model") if isinstance(response, Mapping) else None
    return {"model": model} if isinstance(model, str) else {}


def usage_in(response: Any) -> dict[str, float] | None:
    """Only its numbers: the rest may be anything, and is stored as JSON."""
    usage = response.get("usage") if isinstance(response, Mapping) else None
    if not isinstance(usage, Mapping):
        return None
    return {
        str(name): int(count) if isinstance(count, Integral) else float(count)
        for name, count in usage.items()
        if isinstance(count, Real) and abs(float(count)) < float("inf")
    }
