"""Reads the answers and the usage out of a decision model's response, which may have any shape."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from evallake.providers.base import INPUT_TRUNCATED, Detailed, Failure


def answer_in(response: Any, name: str) -> Any:
    """The answer to the named question, or a Failure if the response has none."""
    if isinstance(response, Failure):
        return response
    answers = response.get("answers", response) if isinstance(response, Mapping) else None
    if not isinstance(answers, Mapping):
        return Failure('A response is a dict such as {"answers": {question\'s name: answer}}.', "invalid")
    if answers.get(name) is None:
        return Failure(f'The response has no answer to the question "{name}".', "invalid")
    return answers[name]


def detailed_answer(response: Any, name: str, details: Mapping[str, Any]) -> Detailed:
    answer = answer_in(response, name)
    if isinstance(answer, Mapping) and (answer.get("input_truncated") or name in _cut_questions(response)):
        return Detailed(answer, {**details, **INPUT_TRUNCATED})
    return Detailed(answer, details)


def _cut_questions(response: Mapping[str, Any]) -> list[Any]:
    """The questions that were truncated, as laya-serve and laya's agents report them."""
    usage = response.get("usage")
    names = usage.get("truncated_questions") if isinstance(usage, Mapping) else None
    return names if isinstance(names, list) else []


def served_by(response: Any) -> dict[str, str]:
    """The model that the response names, since an alias such as jev-latest changes its meaning."""
    model = response.get("model") if isinstance(response, Mapping) else None
    return {"model": model} if isinstance(model, str) else {}


def usage_in(response: Any) -> dict[str, float] | None:
    """The finite numbers of the response's `usage`. Its other values may not fit in JSON."""
    usage = response.get("usage") if isinstance(response, Mapping) else None
    if not isinstance(usage, Mapping):
        return None
    return {
        str(name): int(count) if isinstance(count, Integral) else float(count)
        for name, count in usage.items()
        if isinstance(count, Real) and abs(float(count)) < float("inf")
    }
