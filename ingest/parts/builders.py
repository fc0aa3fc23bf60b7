"""Builders that several parts share. The order of their calls to the generator is part of the protocol."""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.parts.base import BuildInputs, Case, Decision, Question
from evallake.ingest.parts.rows import Rows

_DRAWN_CANDIDATES = 20
_BANKING_INTENTS = 77


def candidates(question: Question) -> list[str]:
    """The labels of a question's possible answers, in order."""
    if question["type"] == "noul":
        return ["false", "true"]
    criteria = question["criteria"]
    return [str(level) for level in range(len(criteria))] if question["type"] == "score" else list(criteria)


def first_rows(inputs: BuildInputs, *, state: Mapping[str, str], label: str = "label") -> Iterator[Case]:
    """A case for each of the first rows. `state` maps each of the state's keys to its column."""
    rows = inputs.tables[0].rows(*state.values(), label)
    golds = rows.indices(label, len(candidates(inputs.question)))[: inputs.count]
    for gold, *texts in zip(golds, *map(rows.texts, state.values()), strict=False):
        yield inputs.case(dict(zip(state, texts, strict=True)), gold)


def drawn_candidates(inputs: BuildInputs, *, labels: int) -> Iterator[Case]:
    """Cases whose candidates are the row's label and 19 random others. The whole split has `labels` labels."""
    rows, *references = inputs.tables[0].each("text", "label_text")
    space = sorted({label for each in (rows, *references) for label in each.labels("label_text")})
    _check_labels(inputs, rows, len(space), labels)
    for text, gold in islice(zip(rows.texts("text"), rows.labels("label_text"), strict=True), inputs.count):
        others = [label for label in space if label != gold]
        drawn = [gold, *inputs.generator.sample(others, min(_DRAWN_CANDIDATES - 1, len(others)))]
        inputs.generator.shuffle(drawn)
        criteria = {label: label.replace("_", " ").replace(".", ": ") for label in drawn}
        yield inputs.case({"utterance": text}, drawn.index(gold), criteria)


def banking_intents(inputs: BuildInputs, *, label: str, listed: bool) -> Iterator[Case]:
    """Cases with all 77 intents as candidates: in the order of the second file if `listed`, or else sorted."""
    rows = inputs.tables[0].rows("text", label)
    intents = Source(inputs.tables[0].paths[1]).json() if listed else sorted(set(rows.labels(label)))
    if not isinstance(intents, list) or not all(isinstance(intent, str) for intent in intents):
        raise InputError(f"{inputs.tables[0].paths[1]} must be a JSON list of the intents' names.")
    places = {intent: at for at, intent in enumerate(dict.fromkeys(intents))}
    _check_labels(inputs, rows, len(places), _BANKING_INTENTS)
    golds = rows.look_up(label, places, "one of the listed intents")
    criteria = dict.fromkeys(intent.replace("_", " ") for intent in places)
    for text, gold in islice(zip(rows.texts("text"), golds, strict=True), inputs.count):
        yield inputs.case({"message": text}, gold, criteria)


def teacher_labelled(inputs: BuildInputs) -> Iterator[Case]:
    """Cases from rows that hold their own state, questions and a teacher's answers, each as JSON text."""
    rows = inputs.tables[0].rows("state", "questions", "gold", "workflow")
    for index, workflow in enumerate(rows.texts("workflow")[: inputs.count]):
        try:
            golds = rows.parsed("gold", index)
            decisions = [
                _teacher_decision(name, question, golds[name])
                for name, question in rows.parsed("questions", index).items()
            ]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise rows.error(index, '"gold" doesn\'t give a label for each of "questions".') from None
        yield Case(rows.parsed("state", index), decisions, workflow=workflow)


def _teacher_decision(name: str, question: Question, gold: Mapping) -> Decision:
    labels, taught = candidates(question), gold.get("probabilities", {})
    if question["type"] == "noul":
        true = float(taught.get("true", gold.get("noul", 0.5)))
        return Decision(name, question, labels.index(str(gold["label"]).lower()), [1 - true, true])
    index = labels.index(str(gold["label"]))
    score = float(gold.get("score", index)) if question["type"] == "score" else None
    return Decision(name, question, index, [float(taught.get(label, 0)) for label in labels], score)


def reordered(
    inputs: BuildInputs, *, original: Callable[[BuildInputs], Iterator[Case]], seed: int
) -> Iterator[Case]:
    """The cases that `original` builds with `seed`, each with its candidates shuffled."""
    for case in original(replace(inputs, generator=random.Random(seed))):
        [decision] = case.decisions
        criteria = list(decision.question["criteria"].items())
        order = list(range(len(criteria)))
        inputs.generator.shuffle(order)
        yield inputs.case(case.state, order.index(decision.gold), dict(criteria[old] for old in order))


def _check_labels(inputs: BuildInputs, rows: Rows, found: int, expected: int) -> None:
    """Refuse data with more or fewer labels than the test split, since every case's candidates would differ."""
    if found < expected:
        inputs.report_partial(f"{rows.sheet.name} has {found} of the {expected} labels")
    if found > expected:
        raise InputError(
            f"{rows.sheet.name} has {found} labels, but the test split has {expected}. Give that split alone."
        )
