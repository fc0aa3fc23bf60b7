"""What a model is asked: requests taken apart into decisions, and each decision's input."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_keys, resolve_paths
from evallake.ingest.files.values import plain, to_text
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.decisions.rows import Record, Rows

INPUT = pa.struct([(name, pa.string()) for name in ("case", "state", "image", "question_id", "question")])
QUESTION_ID_NAMES = ("question_id", "qid")
# What a decision keeps of its request: its place among the requests, and its id if it has one.
REQUEST, REQUEST_ID = "request number", "request id"


def as_decisions(requests: Rows, column: str, id_field: str | None) -> Rows:
    """Split requests into a row for each question. `column` holds each request's gold, by the questions' names."""
    ids = as_keys(requests.sheet(id_field), id_field).to_pylist() if id_field else [None] * len(requests)
    questions, golds = requests.nested(name := requests.find("questions")), requests.nested(column)
    left_out = {requests.names[each] for each in (name, column, id_field) if each}
    records, origins = [], []
    for index, request in enumerate(requests.records):
        number = requests.start + index + 1
        shared = {key: value for key, value in request.items() if key not in left_out}
        shared |= {"case": ids[index] or number, REQUEST: number, REQUEST_ID: ids[index]}
        for question_id, question, label in _questions(requests, index, questions[index], golds[index]):
            asked = {
                "id": f"{shared['case']}/{question_id}",
                "question_id": question_id,
                "question": question,
            }
            records.append({**shared, **asked, "label": label})
            origins.append((index, question_id))
    place = requests.place
    return replace(
        requests,
        records=records,
        spells_objects=requests.spells_objects or isinstance(requests.cells(name)[0], str),
        place=lambda at: f'{place(origins[at][0])}, question "{origins[at][1]}"',
    )


def case_of(rows: Rows) -> Column | None:
    """Return each row's case. It includes the suite, since Dohnuts numbers the cases within each."""
    if rows.find("case") is None:
        return None
    sheet = rows.sheet(rows.find("suite"), rows.find("case"))
    return pc.binary_join_element_wise(*(as_keys(sheet, name) for name in sheet.table.column_names), "/")


def _questions(requests: Rows, index: int, questions: Any, gold: Any) -> Iterator[tuple[str, Record, Any]]:
    if (
        not isinstance(questions, dict)
        or not questions
        or not all(type(q) is dict for q in questions.values())
    ):
        raise requests.error(
            index, '"questions" maps each name to a question with a "type" and "instructions".'
        )
    if not isinstance(gold, dict):
        if gold is not None and len(questions) > 1:
            raise requests.error(index, "the gold of several questions maps each one's name to its label.")
        gold = dict.fromkeys(questions, gold)
    for name, question in questions.items():
        yield str(name), question, gold.get(name)


def read_inputs(
    rows: Rows, state: str | None, gold: pa.StructArray, ids: Column | None, beside: Path | None
) -> pa.StructArray:
    image, question_id = rows.find("image"), rows.find(*QUESTION_ID_NAMES)
    sheet = rows.sheet(image, question_id)
    alone = pc.add(pa.arange(0, len(rows)), rows.start + 1).cast(pa.string()) if ids is None else ids
    fields = [
        pc.coalesce(gold.field("case"), alone),
        _as_json([_state(cell, rows.spells_objects) for cell in rows.cells(state)]),
        resolve_paths(as_keys(sheet, image), beside) if image else pa.nulls(len(rows), pa.string()),
        as_keys(sheet, question_id).fill_null("decision")
        if question_id
        else pa.repeat("decision", len(rows)),
        _as_json(_asked(rows, gold)),
    ]
    is_empty = pc.or_(pc.and_(fields[1].is_null(), fields[2].is_null()), fields[4].is_null())
    fields[1] = fields[1].fill_null('""')
    return pa.StructArray.from_arrays(list(map(whole, fields)), fields=list(INPUT), mask=whole(is_empty))


def _state(cell: Any, spells_objects: bool) -> Any:
    if spells_objects and isinstance(cell, str) and cell.lstrip().startswith("{"):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    return None if isinstance(cell, float) and cell != cell else cell


def _asked(rows: Rows, gold: pa.StructArray) -> list[Record | None]:
    questions = rows.nested(rows.find("question", "instructions"))
    criteria = rows.nested(rows.find("criteria"))
    kinds, labels = gold.field("type").to_pylist(), gold.field("labels").to_pylist()
    return list(map(_question, questions, criteria, kinds, labels))


def _question(given: Any, criteria: Any, kind: str, labels: list[str] | None) -> Record | None:
    question = given if isinstance(given, dict) else {"instructions": given, "criteria": criteria}
    if question.get("instructions") is None:
        return None
    asked = {"type": kind, "instructions": question["instructions"], "criteria": question.get("criteria")}
    if asked["criteria"] is None and kind == "noul":
        del asked["criteria"]
    elif asked["criteria"] is None:
        if labels is None:
            return None
        asked["criteria"] = labels if kind == "score" else dict.fromkeys(labels)
    return asked


def _as_json(values: list[Any]) -> pa.Array:
    encode = json.JSONEncoder(ensure_ascii=False, default=plain).encode
    return pa.array([None if value is None else to_text(encode(value)) for value in values], pa.string())
