"""Refuses saved answers that are all invalid in the same way, which is more often a mix-up than a result."""

from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, loosely
from evallake.ingest.readers.signs import VERBATIM

_SAMPLE_ROWS = 200

Pair = tuple[dict[str, Any], dict[str, Any]]


def check_answers(name: str, gold: Column, answers: Column) -> None:
    rows = zip(gold[:_SAMPLE_ROWS].to_pylist(), answers[:_SAMPLE_ROWS].to_pylist(), strict=True)
    answered = [(key, answer) for key, answer in rows if key["label"] and answer and answer["probabilities"]]
    if answered and (problem := _number_problem(answered) or _label_problem(answered)):
        raise InputError(f"{name}: {problem} Such answers are invalid, and count as wrong. {VERBATIM}")


def _number_problem(answered: list[Pair]) -> str | None:
    distributions = [answer["probabilities"] for _, answer in answered]
    if len(distributions) < 2:
        distributions = [
            each for each in distributions if not all(0 <= share <= 1 for share in filter(None, each))
        ]
    if distributions and all(set(each) == {None} for each in distributions):
        return "the probabilities are no numbers. Write them without quotes."
    invalid = [
        each
        for each in distributions
        if abs(sum(filter(None, each)) - 1) > 0.1 or min(filter(None, each)) < 0
    ]
    out_of_range = [each for each in invalid if not all(0 <= share <= 1 for share in filter(None, each))]
    if distributions and (len(invalid) == len(distributions) or len(out_of_range) * 2 > len(distributions)):
        return "the probabilities don't add up to 1, and may be logits or percentages. Save them from 0 to 1."
    return None


def _label_problem(answered: list[Pair]) -> str | None:
    ours = {label for key, _ in answered for label in key["labels"] or [key["label"]]}
    theirs = {label for _, answer in answered for label in answer["labels"] or ours}
    is_yes_or_no = answered[0][0]["type"] == "noul" and ours & set(map(str.lower, theirs))
    if ours.isdisjoint(theirs) and not is_yes_or_no:
        return f'the gold ("{min(ours)}", ...) and the answers ("{min(theirs)}", ...) share no label. Spell them alike.'
    for key, answer in answered:
        # Where the gold lists no candidates, nothing else would show a slip in its spelling.
        is_unlisted = key["labels"] is None and key["type"] != "noul" and key["label"] not in theirs
        if is_unlisted and loosely(key["label"]) in map(loosely, answer["labels"] or ()):
            return f'the gold "{key["label"]}" is none of its answer\'s labels. Spell them alike.'
    return None
