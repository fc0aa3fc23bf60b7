"""Checks a column of predictions that has the gold's name: it may be the predictions, or a copy of the gold."""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys_or_json
from evallake.ingest.files.reading import advice
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.source import TABLE_SUFFIXES
from evallake.ingest.readers.pairing import first_difference, is_counter

# Unlike a label's own score or confidence, these may be all that a binary classifier gave.
_PROBABILITY_NAMES = ("probability", "prob", "proba", "p", "logit", "prediction_score", "y_score", "y_prob")
_FRACTION = r"^-?\d*[.,]\d+([eE]-?\d+)?$"
_SAMPLE_ROWS = 1000


def check_is_no_copy(
    gold: Sheet,
    label: str | None,
    sheet: Sheet,
    column: str,
    rows: Column | None,
    known: Collection[str | None],
    inputs: Collection[str | None],
) -> None:
    """Refuse to score `column` if another could be the predictions.

    The columns in `known` never are. Those in `inputs` are considered only if `column` equals the gold.
    """

    def repeats(theirs: str, ours: str | None) -> bool:
        return ours is not None and first_difference(gold.table[ours], sheet.table[theirs], rows) is None

    if sheet.name == gold.name and sheet.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES):
        raise InputError(
            f'"{column}" of {gold.name} would be scored against itself. Name another with --predicted-col.'
        )
    others = [name for name in sheet.names if name != column and name not in known]
    candidates = [
        name for name in others if not repeats(name, gold.find(name)) and not _counts_rows(sheet, name)
    ]
    if candidates and not repeats(column, label):
        candidates = [
            name for name in candidates if name not in inputs and not _is_confidence(sheet, name, column)
        ]
    if candidates:
        raise InputError(
            f'{sheet.name} has no column "prediction". Its "{column}" may be the predictions, or a copy of the '
            f'gold beside predictions in another column, such as "{candidates[-1]}". Say which with '
            f"{advice('--predicted-col', column)} or {advice('--predicted-col', candidates[-1])}."
        )


def _counts_rows(sheet: Sheet, name: str) -> bool:
    is_nested = pa.types.is_nested(sheet.table[name].type)
    # In a few rows, class numbers may happen to count up too.
    is_telling = len(sheet) > 4 or match_name(("line", "row", "index", "idx"), [name]) is not None
    return is_telling and not is_nested and is_counter(as_keys_or_json(sheet, name))


def _is_confidence(sheet: Sheet, name: str, labels: str) -> bool:
    """Whether the column only says how sure the model is of `labels`."""
    head = replace(sheet, table=sheet.table[:_SAMPLE_ROWS])
    if match_name(_PROBABILITY_NAMES, [name]):
        return False
    cells = as_keys_or_json(head, name)
    if not match_name(("score", "confidence"), [name]):
        return (pc.mean(pc.match_substring_regex(cells, _FRACTION)).as_py() or 0) > 0.5
    # The likelier of two classes has at least a half, so less than that is the probability of one of them.
    is_binary = len(as_keys_or_json(head, labels).unique()) == 2
    return not (is_binary and pc.any(pc.match_substring_regex(cells, r"^0?[.,][0-4]")).as_py())
