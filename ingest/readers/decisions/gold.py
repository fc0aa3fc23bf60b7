"""The gold of each decision, from JevBench's tasks, Dohnuts' rows or a user's table."""

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import pyarrow as pa

from evallake.ingest.files.cells import Column, as_keys
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.decisions.labels import (
    IMPLIED_NOUL,
    Key,
    Unreadable,
    candidates,
    is_truth_word,
    key_of,
    spelled,
    truth_of,
)
from evallake.ingest.readers.decisions.rows import Rows, distinct

_KEY = pa.struct([("type", pa.string()), ("labels", pa.list_(pa.string())), ("label", pa.string())])
# What other systems made of the decision: correct, wrong, failed or unattempted.
_PUBLISHED = pa.list_(pa.struct([(name, pa.string()) for name in ("system", "display", "outcome")]))
GOLD = pa.struct(
    [
        *_KEY,
        # In the order of `labels`.
        ("probabilities", pa.list_(pa.float64())),
        ("score", pa.float64()),
        ("family", pa.string()),
        ("group", pa.string()),
        ("case", pa.string()),
        ("published", _PUBLISHED),
    ]
)
LABEL_NAMES = ("label", "expected", "gold")
CANDIDATE_NAMES = ("labels", "keys", "candidates", "options", "choices")
_SOFT_NAMES = ("gold_probs", "gold_probabilities", "soft_label", "soft")


def read_gold(
    rows: Rows, column: str, family: Column | None, case: Column | None, is_labelled: bool
) -> pa.StructArray:
    labels, softs, scores, is_index = _targets(rows, column)
    questions = rows.nested(rows.find("question"))
    provenance = _fields(rows.nested(rows.find("provenance")), "gold_probs", "exclude_reason")
    softs = _first_given(softs, rows.nested(rows.find(*_SOFT_NAMES)), provenance[0])
    scores = _first_given(scores, rows.cells(rows.find("gold_score")))
    # Only JevBench's schema lets a task go without an answer.
    if is_labelled and None in labels and not (column == "expected" and any(questions)):
        raise rows.error(labels.index(None), f'"{column}" is empty. Fill it in or drop the row.')
    if any(provenance[1]):
        labels = [None if reason else label for label, reason in zip(labels, provenance[1], strict=True)]
    listed = _candidates(rows, column, questions, softs)
    keys, places = _keys(rows, _types(rows, questions, listed, labels, softs), listed, labels, is_index)
    group = rows.find("group")
    fields = [
        *pa.array([key._asdict() for key in keys], _KEY).take(places).flatten(),
        _distributions(rows, softs, keys, places),
        _scores(rows, scores),
        *(
            pa.nulls(len(rows), pa.string()) if texts is None else whole(texts)
            for texts in (family, group and as_keys(rows.sheet(group), group), case)
        ),
        pa.nulls(len(rows), _PUBLISHED),
    ]
    return pa.StructArray.from_arrays(fields, fields=list(GOLD))


def _targets(rows: Rows, column: str) -> tuple[list[Any], list[Any], list[Any], bool]:
    """Labels, distributions and scores. A cell may be a record of all three, or a distribution alone."""
    cells = rows.cells(column)
    is_index = column == "gold" and rows.find("keys") is not None
    if not (kinds := set(map(type, cells))) <= {str, int, bool} or (str in kinds and _has_odd_text(cells)):
        cells = rows.nested(column)
        kinds = set(map(type, cells))
    if not kinds & {dict, list}:
        return cells, [], [], is_index and kinds == {int}
    labels, softs, scores = zip(*map(_target, cells), strict=True)
    return (
        list(labels),
        list(softs),
        list(scores),
        any(type(cell) is dict and "idx" in cell for cell in cells),
    )


def _has_odd_text(cells: list[Any]) -> bool:
    return any(isinstance(cell, str) and cell.strip()[:1] in ("", "{", "[") for cell in set(cells))


def _target(cell: Any) -> tuple[Any, Any, Any]:
    if isinstance(cell, dict) and cell.keys() & {"label", "idx"}:
        soft = cell.get("probabilities", cell.get("soft"))
        soft = {"noul": cell["noul"]} if soft is None and "noul" in cell else soft
        return cell.get("label", cell.get("idx")), soft, cell.get("score", cell.get("gold_score"))
    if not isinstance(cell, dict | list):
        return cell, None, None
    shares = cell if isinstance(cell, dict) else dict(enumerate(cell))
    return max(shares, key=lambda label: _number(shares[label]) or 0, default=None), cell, None


def _fields(cells: list[Any], *names: str) -> list[list[Any]]:
    if dict not in (kinds := set(map(type, cells))):
        return [[] for _ in names]
    records = cells if kinds == {dict} else [cell if type(cell) is dict else {} for cell in cells]
    return [list(map(dict.get, records, repeat(name))) for name in names]


def _first_given(*columns: list[Any]) -> list[Any]:
    """Each row's first value that isn't None. Empty if no row has one."""
    filled = [column for column in columns if column.count(None) < len(column)]
    if len(filled) < 2:
        return filled[0] if filled else []
    return [next((cell for cell in row if cell is not None), None) for row in zip(*filled, strict=True)]


def _candidates(rows: Rows, column: str, questions: list[Any], softs: list[Any]) -> list[Any]:
    listed = rows.nested(name := rows.find(*(each for each in CANDIDATE_NAMES if each != column)))
    if not set(map(type, listed)) <= {list, dict, type(None)}:
        index = next(at for at, cell in enumerate(listed) if not isinstance(cell, list | dict | None))
        raise rows.error(index, f'"{name}" takes a list, such as ["no", "yes"].')
    if all(listed):
        return listed
    if not any(questions) and (criteria := rows.find("criteria")):
        pairs = zip(rows.cells(rows.find("type")), rows.nested(criteria), strict=True)
        questions = [{"type": kind, "criteria": each} for kind, each in pairs]
    implied = (
        [candidates(each) if type(each) is dict else None for each in questions] if any(questions) else []
    )
    named = [soft if type(soft) is dict and "noul" not in soft and len(soft) > 1 else None for soft in softs]
    return _first_given(listed, implied, named) or listed


def _types(
    rows: Rows, questions: list[Any], listed: list[Any], labels: list[Any], softs: list[Any]
) -> list[Any]:
    kinds = _first_given(*_fields(questions, "type"), rows.nested(rows.find("type", "question_type")))
    if kinds:
        return kinds
    is_yes_or_no = rows.may_be_noul and not any(listed) and all(map(is_truth_word, labels))
    return [("noul" if softs else IMPLIED_NOUL) if is_yes_or_no else None] * len(rows)


def _keys(
    rows: Rows, kinds: list[Any], listed: list[Any], labels: list[Any], is_index: bool
) -> tuple[list[Key], pa.Array]:
    """The distinct keys, and each row's place among them."""
    tuples = listed
    if listed.count(None) < len(listed):
        tuples = (
            list(map(tuple, listed))
            if all(listed)
            else [None if each is None else tuple(each) for each in listed]
        )
    try:
        has_only_labels = kinds.count(None) == tuples.count(None) == len(labels)
        firsts, places = distinct(labels if has_only_labels else zip(kinds, tuples, labels, strict=True))
    except TypeError:
        # A list or a record stands where a label or a type belongs.
        kinds, labels = (
            [spelled(each) if isinstance(each, list | dict) else each for each in column]
            for column in (kinds, labels)
        )
        tuples = [each and tuple(map(spelled, each)) for each in tuples]
        firsts, places = distinct(zip(kinds, tuples, labels, strict=True))
    keys = []
    for index in firsts:
        try:
            keys.append(key_of(kinds[index], tuples[index], labels[index], is_index))
        except Unreadable as problem:
            raise rows.error(index, str(problem)) from None
    return keys, places


def _distributions(rows: Rows, softs: list[Any], keys: Sequence[Key], places: pa.Array) -> pa.Array:
    if not softs:
        return pa.nulls(len(rows), pa.list_(pa.float64()))
    found = []
    for index, (soft, place) in enumerate(zip(softs, places.to_pylist(), strict=True)):
        try:
            found.append(None if soft is None else _in_order(soft, keys[place]))
        except Unreadable as problem:
            raise rows.error(index, str(problem)) from None
    return pa.array(found, pa.list_(pa.float64()))


def _in_order(soft: Any, key: Key) -> list[float]:
    """Return a gold distribution in the order of the key's labels. A label that it leaves out has 0."""
    if key.type == "noul" and not isinstance(soft, list):
        given = soft if isinstance(soft, dict) else {"noul": soft}
        sides = {1 if name == "noul" else truth_of(name): _number(share) for name, share in given.items()}
        no, yes = sides.get(0), sides.get(1)
        soft = [
            no if no is not None or yes is None else 1 - yes,
            yes if yes is not None or no is None else 1 - no,
        ]
    elif isinstance(soft, dict):
        given = {spelled(name): share for name, share in soft.items()}
        if unknown := given.keys() - set(key.labels or ()):
            raise Unreadable(f'the gold distribution has "{min(unknown)}", which is none of the labels.')
        soft = [given.get(label, 0) for label in key.labels or ()]
    shares = [share for share in map(_number, soft if isinstance(soft, list) else ()) if share is not None]
    if not shares or len(shares) != len(key.labels or soft) or min(shares) < 0 or not 0 < sum(shares) < 1e9:
        raise Unreadable("a gold distribution takes a number from 0 up for each label, and not only zeros.")
    return shares


def _scores(rows: Rows, scores: list[Any]) -> pa.Array:
    numbers = list(map(_number, scores))
    for index, (score, number) in enumerate(zip(scores, numbers, strict=True)):
        if number is None and score == score and score not in (None, ""):
            raise rows.error(index, f'the gold score is "{score}", but it takes a number.')
    return pa.array(numbers, pa.float64()) if scores else pa.nulls(len(rows), pa.float64())


def _number(value: Any) -> float | None:
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and abs(number) < 1e9 else None
