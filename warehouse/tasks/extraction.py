"""A JSON record from each text, scored field by field."""

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.readers.record_replies import parse_record
from evallake.ingest.readers.records import RecordReader
from evallake.warehouse.observations.records.matching import Fields, shared_paths
from evallake.warehouse.observations.records.rules import Place, RecordScoring, covers
from evallake.warehouse.tasks.base import Layout, Task

_PATHS = pa.list_(pa.string())
_LISTED_PATHS = 20


def settle(examples: pa.Table, options: RecordScoring) -> RecordScoring:
    """Refuse a rule that names no field of either side, since a mistyped path would silently do nothing."""
    unused, root, seen = options.patterns, Place(RecordScoring()), set[str]()
    for text in (cell.as_py() for side in ("gold", "prediction") for cell in examples[side]):
        if not unused:
            break
        paths: list[str] = []
        Fields(parse_record(text or ""), root, True, paths)
        new = set(paths) - seen
        unused = [pattern for pattern in unused if not any(covers(pattern, path) for path in new)]
        seen |= new
    if unused:
        listed = ", ".join(sorted(seen)[:_LISTED_PATHS]) or "none"
        raise InputError(
            f'--scoring names the path "{unused[0]}", which no record has. Their paths include: {listed}. '
            "For every field, give *."
        )
    return options


def observe(chunk: pa.Table, options: RecordScoring) -> pa.Table:
    """Adds the path of each leaf of the gold, of the prediction, and of both once their lists are aligned."""
    root, has_record = Place(options), []
    paths: dict[str, list[list[str]]] = {"gold_paths": [], "predicted_paths": [], "shared_paths": []}
    for gold_text, reply in zip(chunk["gold"].to_pylist(), chunk["prediction"].to_pylist(), strict=True):
        gold, predicted = parse_record(gold_text), parse_record(reply or "")
        has_record.append(type(predicted) is type(gold))
        in_gold, in_prediction = list[str](), list[str]()
        ours = Fields(gold, root, True, in_gold)
        if reply == gold_text:
            in_prediction = in_both = in_gold
        else:
            theirs = Fields(predicted if has_record[-1] else None, root, False, in_prediction)
            in_both = sorted(shared_paths(ours, theirs))
        for rows, row in zip(paths.values(), (in_gold, in_prediction, in_both), strict=True):
            rows.append(row)
    for name, rows in paths.items():
        chunk = chunk.append_column(name, pa.array(rows, _PATHS))
    return chunk.append_column("has_record", pa.array(has_record, pa.bool_()))


TASK = Task(
    name="extraction",
    summary="A JSON record from each text, field by field",
    reader=RecordReader,
    scorer="extraction",
    headline="f1",
    options=RecordScoring,
    settle=settle,
    observe=observe,
    layout=Layout(
        columns={
            "Precision": "precision",
            "Recall": "recall",
            "F1": "f1",
            "Whole record right": "record_accuracy",
            "Valid JSON": "valid",
        },
        class_heading="field",
        explanation=(
            "A field is a path to a leaf. A wrong value is a false positive and a false negative, an invented field "
            "is a false positive, and a reply without a record misses every field."
        ),
    ),
)
