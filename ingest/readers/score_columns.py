"""A column of probabilities or logits for each class."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_numbers, to_keys
from evallake.ingest.files.reading import advice
from evallake.ingest.files.sheet import Sheet, fold_name
from evallake.ingest.readers.rankings import from_score_columns

_PREFIX = re.compile(r"(?i)(p|prob|proba|probs|probability|probabilities|score|logit)[_.: ](?=.)")
# Rounded probabilities don't add up to exactly 1.
_TOLERANCE = 0.03
_SAMPLE_ROWS = 1000


def gather_scores(
    sheet: Sheet, chosen: str | None, classes: Collection[str], taken: Collection[str | None]
) -> tuple[Sheet, str] | None:
    """Replace the sheet's columns of scores by one of rankings. Return it and that column's name, or None.

    `chosen` lists the columns, or patterns for them, with commas between. The columns in `taken` aren't scores.
    """
    free = [name for name in sheet.names if name not in taken]
    if chosen:
        patterns = [pattern.strip() for pattern in chosen.split(",")]
        names = [name for name in free if any(fnmatchcase(name, pattern) for pattern in patterns)]
    else:
        names = _score_columns(replace(sheet, table=sheet.table.select(free)[:_SAMPLE_ROWS]), classes)
    if len(names) < 2:
        return None
    has_prefix = all(map(_PREFIX.match, names)) and not set(names) & set(classes)
    labels = [_PREFIX.sub("", name, count=1) if has_prefix else name for name in names]
    ranked = from_score_columns(replace(sheet, table=sheet.table.select(names)), labels)
    title = ", ".join(sorted(names)[:5]) + (", ..." if len(names) > 5 else "")
    return replace(sheet, table=sheet.table.drop_columns(names).append_column(title, ranked)), title


def probability_columns(sheet: Sheet) -> dict[str, str]:
    """The columns that share a prefix such as `p_` and add up to 1 in each row, with the class of each.

    Empty unless there is just one such set.
    """
    head = replace(sheet, table=sheet.table[:_SAMPLE_ROWS])
    by_prefix: dict[str, dict[str, Column]] = {}
    for name in sheet.names:
        if (prefix := _PREFIX.match(name)) and (cells := _numbers(head, name)) is not None:
            by_prefix.setdefault(prefix[0], {})[name] = cells
    found = [each for each in by_prefix.values() if len(each) > 1 and _add_up(each.values(), least=1)]
    return {name: _PREFIX.sub("", name, count=1) for name in found[0]} if len(found) == 1 else {}


def could_give_labels(sheet: Sheet, classes: Mapping[str, str], labels: Column) -> bool:
    """Whether each label is a likeliest class, or for two classes, whether one threshold gives them all.

    `classes` is what `probability_columns` found. A column that holds more than numbers gives no labels.
    """
    shares = {label: _numbers(sheet, name) for name, label in classes.items()}
    if len(columns := [cells for cells in shares.values() if cells is not None]) < len(classes):
        return False
    keys, highest = to_keys(labels), pc.max_element_wise(*columns)
    are_chosen = [pc.equal(keys, key) for key in to_keys(pa.array(list(shares)))]
    if len(columns) == 2:
        chosen, others = (columns[0].filter(rows) for rows in are_chosen)
        if pc.greater_equal(pc.min(chosen), pc.max(others)).as_py():
            return True
    return not any(
        pc.any(pc.and_(rows, pc.less(cells, highest))).as_py()
        for rows, cells in zip(are_chosen, columns, strict=True)
    )


def _score_columns(sheet: Sheet, classes: Collection[str]) -> list[str]:
    """Find the columns of scores: those with a prefix such as `p_`, or else those named after classes."""
    numbers = {name: cells for name in sheet.names if (cells := _numbers(sheet, name)) is not None}
    if len(prefixed := list(filter(_PREFIX.match, numbers))) > 1:
        if len({_PREFIX.split(name)[1] for name in prefixed}) == 1:
            return prefixed
        raise _which_columns(sheet, prefixed, "are scores of more than one kind")
    folded = set(map(fold_name, classes))
    known = [name for name in numbers if fold_name(name) in folded]
    others = [name for name in numbers if name not in known]
    if not others or _add_up(numbers.values(), least=1):
        return list(numbers)
    if _add_up([numbers[name] for name in known], least=1):
        return known
    if not known:
        return []
    if _add_up(numbers.values(), least=0) or all(map(str.isdecimal, numbers)) or len(others) > 10:
        return list(numbers)
    raise _which_columns(sheet, known, f'are classes of the gold, and "{others[0]}" may be another or not')


def _numbers(sheet: Sheet, name: str) -> Column | None:
    try:
        cells = as_numbers(sheet, name, pa.float64(), keeps_nan=True)
    except InputError:
        return None
    return None if cells.null_count == len(cells) else cells


def _add_up(columns: Collection[Column], least: float) -> bool:
    """Whether every row is probabilities whose sum is from `least` to 1. A row with none counts as such."""
    if not columns or any(pc.any(pc.less(cells, 0)).as_py() for cells in columns):
        return False
    sums = reduce(pc.add, (cells.fill_null(0) for cells in columns))
    is_off = pc.or_(pc.greater(sums, 1 + _TOLERANCE), pc.less(sums, least - _TOLERANCE))
    return not pc.any(pc.and_(is_off, pc.greater(sums, 0))).as_py()


def _which_columns(sheet: Sheet, names: list[str], doubt: str) -> InputError:
    listed = ",".join(names[:20])
    return InputError(
        f"In {sheet.name}, the columns {listed} {doubt}. List the classes' columns, as in "
        f"{advice('--predicted-col', listed)}, or give a pattern for them, as in --predicted-col '*'."
    )
