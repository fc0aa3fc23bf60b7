"""Saved answers: JevBench's runner records, responses, Dohnuts' rows, or a table of probabilities."""

import json
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import as_numbers, first_true
from evallake.ingest.files.sheet import VALUE, fold_name
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.decisions.answers import DISTRIBUTION_NAMES, answer_to, read_answers
from evallake.ingest.readers.decisions.labels import spelled, truth_of
from evallake.ingest.readers.decisions.rows import Rows

ANSWER_NAMES = (
    *DISTRIBUTION_NAMES,
    "prediction",
    "response",
    "answers",
    "answer",
    "noul",
    "probability",
    "prob",
)
_PER_LABEL = re.compile(r"(?:p|prob|proba|probs|probability|probabilities)[_.: ](.+)", re.IGNORECASE)
_REJECTED = 422


def read_saved(
    rows: Rows,
    chosen: str | None,
    known: set[str],
    others: Sequence[str | None],
    questions: list[str] | None,
) -> tuple[dict[str, pa.Array], tuple[str, ...]]:
    """A run's `prediction`, `failure`, `error` and `details` for each row, and the fields that were read.

    `known` are the gold's labels, and `others` are fields that hold no answer.
    With `questions`, each row is a response that answers that one.
    """
    answers, columns = _answers(rows, chosen, known, others, questions)
    if questions is not None:
        answers = list(map(answer_to, answers, questions))
    elif columns == (rows.find("answers"),):
        answers = [answer_to(response, None) for response in answers]
    failures = _failures(rows, answers)
    seconds = _seconds(rows)
    values = read_answers(answers, rows.nested(rows.find("logits")), seconds, _input_tokens(rows))
    table = {"prediction": values}
    if failures:
        found = [failures.get(index, (None, None)) for index in range(len(rows))]
        times = {} if seconds is None else {index: seconds[index].as_py() for index in failures}
        details = {index: json.dumps({"seconds": time}) for index, time in times.items()}
        table["failure"] = pa.array([kind for kind, _ in found], pa.string())
        table["error"] = pa.array([message for _, message in found], pa.string())
        table["details"] = pa.array(map(details.get, range(len(rows))), pa.string())
    return table, columns


def _answers(
    rows: Rows,
    chosen: str | None,
    known: set[str],
    others: Sequence[str | None],
    questions: list[str] | None,
) -> tuple[list[Any], tuple[str, ...]]:
    if chosen:
        names = [rows.require(chosen, flag="--predicted-col")]
    else:
        names = [
            found for name in (*ANSWER_NAMES, VALUE) if (found := rows.find(name)) and found not in others
        ]
    answers: list[Any] = []
    used: list[str] = []
    labels: list[Any] = []
    has_others = not chosen and (len(names) > 1 or sum(map(bool, map(_PER_LABEL.fullmatch, rows.names))) > 1)
    for name in names:
        if answers and all(answers):
            break
        cells = rows.nested(name)
        may_be_labels = has_others and not used and name == rows.find("prediction", "answer")
        if _has_only_labels(cells) or (may_be_labels and _has_only_whole_numbers(cells)):
            labels = cells
        else:
            used.append(name)
            answers = (
                [b if a is None else a for a, b in zip(answers, cells, strict=True)] if answers else cells
            )
    if used and labels and _are_confidences(answers, labels):
        raise InputError(
            f'{rows.name}: "{used[0]}" seems to be the probability of the predicted label, but a lone number is '
            f"read as that of yes. Save the probability of yes, or if this is it, add --predicted-col {used[0]}."
        )
    if used:
        return answers, tuple(used)
    if questions and not rows.names.keys().isdisjoint(questions):
        return [record or None for record in rows.records], ()
    if by_label := _from_label_columns(rows, known, others):
        return by_label
    if names and rows.start:
        # Earlier blocks held probabilities, so these texts are invalid answers.
        return labels, (names[0],)
    if names:
        raise InputError(
            f'{rows.name}: "{names[0]}" holds labels, but a decision is scored on its probabilities, such as '
            '{"no": 0.2, "yes": 0.8}. Score labels alone with the task classification.'
        )
    if not rows.start and not rows.find("ok", "error"):
        rows.require("probabilities", flag="--predicted-col")
    return [None] * len(rows), ()


def _has_only_labels(cells: list[Any]) -> bool:
    if isinstance(cells[0], dict | list) or set(map(type, cells)) - {type(None)} != {str}:
        return False
    return not any(re.fullmatch(r"[\d.,eE+-]+", cell.strip()) for cell in set(cells) if cell)


def _has_only_whole_numbers(cells: list[Any]) -> bool:
    filled = (spelled(cell).removesuffix(".0") for cell in cells if cell is not None)
    is_whole = all(text.isdecimal() or truth_of(text) is not None for text in filled)
    return is_whole and cells.count(None) < len(cells)


def _are_confidences(answers: list[Any], labels: list[Any]) -> bool:
    """Whether the numbers seem to be confidences: none is under a half, though some stand beside a predicted no."""
    try:
        pairs = [
            (float(spelled(answer).replace(",", ".")), truth_of(spelled(label).removesuffix(".0")))
            for answer, label in zip(answers, labels, strict=True)
            if answer is not None
        ]
    except ValueError:
        return False
    return all(p >= 0.5 for p, _ in pairs) and any(p > 0.5 and truth == 0 for p, truth in pairs)


def _from_label_columns(
    rows: Rows, known: set[str], others: Sequence[str | None]
) -> tuple[list[Any], tuple[str, ...]] | None:
    """Read a column for each label, named `p_cat` or just `cat`. A blank cell is no candidate of its row."""
    names = [name for name in rows.names if name not in (*others, rows.find("latency_s"))]
    folded = {fold_name(label): label for label in sorted(known)}

    def label_of(heading: str) -> str:
        text = spelled(heading)
        return text if text in known else folded.get(fold_name(text), text)

    named = {name: label_of(found[1]) for name in names if (found := _PER_LABEL.fullmatch(name))}
    if not named and not known.isdisjoint(map(label_of, names)):
        named = {
            name: label_of(name) for name in names if label_of(name) in known or _is_share(rows.cells(name))
        }
    if len(named) < 2:
        return None
    sheet = rows.sheet(*named)
    columns = [as_numbers(sheet, name, pa.float64()).to_pylist() for name in named]
    by_row = (zip(named.values(), row, strict=True) for row in zip(*columns, strict=True))
    return [{label: p for label, p in row if p is not None} or None for row in by_row], tuple(named)


def _is_share(cells: list[Any]) -> bool:
    try:
        return all(
            0 <= float(spelled(cell).replace(",", ".")) <= 1 for cell in cells if cell not in (None, "")
        )
    except ValueError:
        return False


def _failures(rows: Rows, answers: list[Any]) -> dict[int, tuple[str, str]]:
    """Return the failed calls by row, and set their `answers` to None. A call that succeeded with none is invalid."""
    oks, errors = rows.cells(rows.find("ok")), rows.cells(rows.find("error"))
    if all(answers) and oks.count(True) + oks.count(None) == len(oks):
        return {}
    statuses, failures = rows.cells(rows.find("status_code")), {}
    for index, (ok, error) in enumerate(zip(oks, errors, strict=True)):
        if answers[index] is not None and ok in (True, None):
            continue
        succeeded = {"true": True, "1": True, "false": False, "0": False}.get(spelled(ok).lower())
        message = spelled(error)[:2000] if error and error == error else ""
        if succeeded is False or (succeeded is None and message and answers[index] is None):
            answers[index] = None
            kind = "rejected" if spelled(statuses[index]) == str(_REJECTED) else "error"
            failures[index] = kind, message or "The call failed."
        elif succeeded and answers[index] is None:
            answers[index] = []
    return failures


def _seconds(rows: Rows) -> pa.Array | None:
    if (name := rows.find("latency_s")) is None:
        return None
    return _amounts(rows, name, rows.cells(name))


def _input_tokens(rows: Rows) -> pa.Array | None:
    if (name := rows.find("usage")) is None:
        return None
    counts = [usage.get("input_tokens") if type(usage) is dict else None for usage in rows.nested(name)]
    return _amounts(rows, "input_tokens", counts)


def _amounts(rows: Rows, name: str, cells: list[Any]) -> pa.Array:
    try:
        numbers = pa.array(cells, pa.float64(), from_pandas=True)
    except (pa.ArrowException, OverflowError):
        sheet = Rows(rows.name, [{name: cell} for cell in cells], rows.place).sheet(name)
        numbers = whole(as_numbers(sheet, name, pa.float64()))
    if (index := first_true(pc.or_(pc.less(numbers, 0), pc.greater(numbers, 1e12)))) is not None:
        raise rows.error(index, f'"{name}" is {numbers[index]}, but it takes a number from 0 up.')
    return numbers
