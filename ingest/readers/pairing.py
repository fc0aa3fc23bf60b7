"""Pairs the rows of another file with the gold's: by id, or by order if nothing suggests that the orders differ."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_keys_or_json
from evallake.ingest.files.header import is_blank
from evallake.ingest.files.reading import advice
from evallake.ingest.files.sheet import VALUE, Sheet, column_at, unnamed_sheet
from evallake.ingest.readers.ids import find_rows, no_common_id, unique_ids

# Each gold row's partner (null if it has none, and None if the orders agree), and counts of what was left over.
Pairing: TypeAlias = tuple[Column | None, dict[str, int]]
BY_ORDER = "If the rows are in the same order, add --reading pair=order."
# What pandas' index is called once it has been through a CSV file.
_INDEX_NAMES = (column_at(0), "Unnamed: 0")
_SAMPLE_ROWS = 1000
_MOST_KEYS = 8


@dataclass(frozen=True)
class Side:
    """One of the two files."""

    sheet: Sheet
    ids: Column | None = None
    # The columns that are scored, and so may differ from the other file's.
    scored: Collection[str | None] = ()


@dataclass(frozen=True)
class _Key:
    """Values that may tell the rows apart. pandas' index has no column."""

    column: str | None
    values: Column

    @classmethod
    def of(cls, sheet: Sheet, column: str) -> "_Key":
        return cls(column, as_keys_or_json(sheet, column))

    @cached_property
    def is_counter(self) -> bool:
        return is_counter(self.values)

    def __str__(self) -> str:
        return "the index" if self.column is None else f'"{self.column}"'


def pair_rows(gold: Side, other: Side, named_id: str | None = None) -> Pairing:
    """Return each gold row's partner in `other`. `named_id` is the column that the user asked to join on."""
    choice = other.sheet.reading.pair
    if choice == "index":
        return _rows_by_id(*(replace(side, ids=_index(side)) for side in (gold, other)))
    if choice == "auto" and gold.ids is not None and other.ids is not None:
        if not named_id and len(gold.ids) == len(other.ids):
            _check_counters(gold, other)
        return _rows_by_id(gold, other)
    if choice == "auto" and named_id:
        raise InputError(
            f'{other.sheet.name} has no column "{named_id}" to join on. If it calls its key something else, '
            f"give both names as --id-col GOLD=PREDICTED. {BY_ORDER}"
        )
    _check_doubtful_rows(gold.sheet, other.sheet)
    if len(other.sheet) > len(gold.sheet) >= length_without_padding(other.sheet):
        return pa.arange(0, len(gold.sheet)), {}
    if len(other.sheet) != len(gold.sheet):
        raise _unequal_lengths(gold.sheet, other.sheet)
    if choice == "order":
        return None, {}
    if (keyed := _by_first_column(gold, other)) is not None:
        return keyed
    _check_order(gold, other)
    return None, {}


def _rows_by_id(gold: Side, other: Side) -> Pairing:
    assert gold.ids is not None and other.ids is not None
    if pa.chunked_array(other.ids).equals(pa.chunked_array(gold.ids)):
        return None, {}
    rows = find_rows(gold.ids, other.ids)
    # If every row found a partner among the gold's distinct ids, none is empty or repeated.
    if left_over := len(other.ids) - (len(rows) - rows.null_count):
        unique_ids(replace(other.sheet, table=pa.table({"id": other.ids})), "id")
    if rows.null_count == len(rows):
        raise no_common_id(gold.sheet, gold.ids, other.sheet, other.ids)
    return rows, {"predictions_outside_gold": left_over}


def _check_counters(gold: Side, other: Side) -> None:
    """Refuse ids that only count the rows, if they start differently or another column shows moved rows."""
    assert gold.ids is not None and other.ids is not None
    heads = [ids[:_SAMPLE_ROWS] for ids in (gold.ids, other.ids)]
    if not all(map(is_counter, heads)):
        return
    if heads[0][0] != heads[1][0] and is_counter(gold.ids) and is_counter(other.ids):
        raise InputError(
            f"The ids of {gold.sheet.name} count from {heads[0][0]} and those of {other.sheet.name} from "
            f"{heads[1][0]}, so joining them would shift every row. {BY_ORDER} "
            "To join them all the same, name the key with --id-col."
        )
    if pa.chunked_array(gold.ids).equals(pa.chunked_array(other.ids)):
        shared = {
            column: own for column, own in _shared_columns(gold, other) if _may_be_key(other.sheet, column)
        }
        pairs = ((_Key.of(gold.sheet, own), _Key.of(other.sheet, column)) for column, own in shared.items())
        _check_not_moved(gold, other, islice(pairs, _MOST_KEYS))


def _index(side: Side) -> Column:
    if side.sheet.index is not None:
        return unique_ids(replace(side.sheet, table=pa.table({"index": side.sheet.index})), "index")
    if column := side.sheet.find(*_INDEX_NAMES):
        return unique_ids(side.sheet, column)
    if side.ids is None:
        raise InputError(f"{side.sheet.name} has no index of pandas. Leave out --reading pair=index.")
    return side.ids


def _by_first_column(gold: Side, other: Side) -> Pairing | None:
    """The join of two `key<TAB>value` files with no header, if they have the same distinct keys."""
    first = column_at(0)
    if not all(
        side.sheet.unnamed and first in set(side.sheet.names) - {*side.scored} for side in (gold, other)
    ):
        return None
    ours, theirs = (as_keys(side.sheet, first) for side in (gold, other))
    if ours.equals(theirs) or pc.count_distinct(ours).as_py() < len(ours):
        return None
    rows = find_rows(ours, theirs)
    return None if rows.null_count else (rows, {})


def _check_doubtful_rows(gold: Sheet, other: Sheet) -> None:
    """Refuse possible headers or blank rows in both files. In only one, the lengths would show them."""
    if gold.doubtful_header and other.doubtful_header:
        raise doubtful_header(gold, other)
    if gold.blank_rows and other.blank_rows and gold.blank_rows != other.blank_rows:
        raise InputError(
            f"{gold.name} and {other.name} have blank rows in different places, so it isn't clear which rows "
            "belong together. Add --reading blank_rows=data if they are empty values, or --reading "
            "blank_rows=skip if they are only spacing."
        )


def doubtful_header(gold: Sheet, *others: Sheet) -> InputError:
    named = zip(("--label-col", "--predicted-col"), (gold, *others), strict=False)
    flags = " ".join(advice(flag, str(sheet.doubtful_header)) for flag, sheet in named)
    return gold.error(
        0,
        f'"{gold.doubtful_header}" may be a header, or an example. If it is a header, add {flags}. '
        "If it is an example, add --reading first_row=data.",
    )


def _unequal_lengths(gold: Sheet, other: Sheet) -> InputError:
    shorter, longer = sorted((gold, other), key=len)
    fix = 'Make them equally long, or give both an "id" column.'
    if shorter.blank_rows:
        fix = f"If the blank rows of {shorter.name} are empty values, add --reading blank_rows=data."
    elif longer.doubtful_header:
        flag = advice("--label-col" if longer is gold else "--predicted-col", longer.doubtful_header)
        fix += f" If the first row of {longer.name} is a header, add {flag}."
    elif (
        longer.unnamed
        and longer.table.schema.types == [pa.string()]
        and pc.any(is_blank(longer.table[0])).as_py()
    ):
        fix += f" If the blank lines of {longer.name} are only spacing, add --reading blank_rows=skip."
    return InputError(
        f"{gold.name} has {len(gold):,} rows but {other.name} has {len(other):,}, "
        f"so row {len(shorter) + 1:,} has no partner. {fix}"
    )


def _check_order(gold: Side, other: Side) -> None:
    theirs = list(islice(_keys(other), _MOST_KEYS))
    pairs = list(product(islice(_keys(gold), _MOST_KEYS), theirs)) if theirs else []
    if any(ours.values.equals(key.values) and not key.is_counter for ours, key in pairs):
        return
    _check_not_moved(gold, other, pairs)
    for column, own in _shared_columns(gold, other):
        if (row := first_difference(gold.sheet.table[own], other.sheet.table[column])) is not None:
            raise other.sheet.error(
                row,
                f'"{column}" differs from the gold\'s ({gold.sheet.name}, {gold.sheet.place(row)}), so the rows '
                f"may be in another order. Give both files a key, and name it with --id-col. {BY_ORDER}",
            )
    for key in theirs:
        is_key = other.ids is not None and key.values.equals(pa.chunked_array(other.ids))
        if key.column and not key.is_counter and (is_key or _are_row_numbers(key.values)):
            kind = "an id for each row" if other.sheet.unnamed else f"the key {key}"
            raise InputError(
                f"{other.sheet.name} has {kind}, but {gold.sheet.name} has none to join it on. Give the "
                f"gold the same key, or name its own with --id-col GOLD=PREDICTED. {BY_ORDER}"
            )


def _check_not_moved(gold: Side, other: Side, pairs: Iterable[tuple[_Key, _Key]]) -> None:
    for ours, key in pairs:
        if _are_moved(ours.values, key.values) and not (ours.is_counter and key.is_counter):
            names = "=".join(dict.fromkeys((str(ours.column), str(key.column))))
            join = advice("--id-col", names) if ours.column and key.column else "--reading pair=index"
            raise InputError(
                f"{other.sheet.name} has in {key} the values of {ours} in {gold.sheet.name}, but in other rows. "
                f"To join on them, add {join}. {BY_ORDER}"
            )


def _keys(side: Side) -> Iterator[_Key]:
    sheet = side.sheet
    if sheet.index is not None:
        yield _Key(None, as_keys_or_json(unnamed_sheet(sheet.name, sheet.index), VALUE))
    for column in sheet.names:
        if column not in side.scored and _may_be_key(sheet, column):
            yield _Key.of(sheet, column)


def _may_be_key(sheet: Sheet, column: str) -> bool:
    head = sheet.table[column][:_SAMPLE_ROWS]
    is_flat = not (pa.types.is_nested(head.type) or pa.types.is_dictionary(head.type))
    return is_flat and head.null_count == 0 and len(head.unique()) == len(head)


def _shared_columns(gold: Side, other: Side) -> Iterator[tuple[str, str]]:
    """Yield the unscored columns that both files have. Without headers, they must be equally wide."""
    if other.sheet.unnamed and not (gold.sheet.unnamed and gold.sheet.names == other.sheet.names):
        return
    for column in other.sheet.names:
        is_index = column in _INDEX_NAMES and not other.sheet.unnamed
        if column not in other.scored and not is_index and (own := gold.sheet.find(column)):
            yield column, own


def _are_moved(ours: Column, theirs: Column) -> bool:
    """Whether most values of one column are in the other, and not all of those in the same row."""
    if ours.equals(theirs):
        return False
    sample = theirs.take(pa.arange(0, len(theirs), len(theirs) // _SAMPLE_ROWS + 1))
    if pc.sum(pc.is_in(ours, value_set=sample)).as_py() * 2 <= len(sample):
        return False
    differing = theirs.filter(pc.not_equal(ours, theirs))[:_SAMPLE_ROWS]
    return bool(pc.any(pc.is_in(ours, value_set=differing)).as_py())


def is_counter(keys: Column) -> bool:
    """Whether `keys` count the rows in their order, from 0 or 1."""
    if not len(keys) or (start := keys[0].as_py()) not in ("0", "1"):
        return False
    return bool(
        pc.all(pc.equal(keys, pa.arange(int(start), int(start) + len(keys)).cast(pa.string()))).as_py()
    )


def _are_row_numbers(keys: Column) -> bool:
    if len(keys) < 2 or not pc.all(pc.match_substring_regex(keys, r"^\d{1,9}$"), skip_nulls=False).as_py():
        return False
    return is_counter(keys.cast(pa.int64()).sort().cast(pa.string()))


def first_difference(ours: Column, theirs: Column, rows: Column | None = None) -> int | None:
    """The first row whose cells differ by more than case, spacing and the way a number or a list is written."""
    if rows is not None:
        ours, theirs = ours.filter(rows.is_valid()), theirs.take(rows.drop_null())
    if ours.equals(theirs):
        return None
    for start in range(0, len(ours), _SAMPLE_ROWS):
        parts = (unnamed_sheet("", side[start : start + _SAMPLE_ROWS]) for side in (ours, theirs))
        cells = zip(*(as_keys_or_json(part, VALUE).to_pylist() for part in parts), strict=True)
        for row, (one, other) in enumerate(cells, start):
            if one != other and _plainly_spelled(one or "") != _plainly_spelled(other or ""):
                return row
    return None


def _plainly_spelled(text: str) -> str:
    with suppress(ValueError):
        return f"{float(text.replace(',', '.')):.15g}"
    return re.sub(r"""[\s\[\]'",]""", "", unicodedata.normalize("NFKC", text).casefold())


def length_without_padding(sheet: Sheet) -> int:
    """The length of a file of lines without the blank ones at its end."""
    if not sheet.unnamed or sheet.table.schema.types != [pa.string()]:
        return len(sheet)
    filled = pc.indices_nonzero(pc.invert(is_blank(sheet.table[0])))
    return filled[-1].as_py() + 1 if len(filled) else 0
