"""Reads one column of label sets: lists, text with separators, vectors, or a flag or score for each label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import (
    Column,
    as_keys,
    as_nested,
    as_numbers,
    first_true,
    rename,
    to_keys,
    truths_as_digits,
)
from evallake.ingest.files.reading import advice
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.arrays import filter_items, grouped, items, lengths, like, running_total, whole
from evallake.ingest.readers.numbers import refuse_blanks
from evallake.ingest.readers.rankings import SCORED_LABEL, candidate_names, rankings
from evallake.ingest.readers.signs import VERBATIM

_SEPARATORS = "|;,"
# Arrow sorts so few row numbers by counting them.
_LISTED_AT_ONCE = 4096


def read_label_sets(
    sheet: Sheet, column: str, positions: Sequence[str], is_gold: bool
) -> tuple[Column, Sequence[str]]:
    """Return lists of `SCORED_LABEL`, and the labels that the cells have a place for, used or not.

    `positions` names the places of a vector, where the gold has shown them.
    """
    cells = _parsed(sheet, column)
    sheet = replace(sheet, table=pa.table({column: cells}))
    if pa.types.is_struct(cells.type) and not any(pa.types.is_nested(field.type) for field in cells.type):
        names = to_keys(pa.array(cells.type.names, pa.string())).to_pylist()
        return _from_fields(sheet, column, names, cells.flatten(), is_gold), names
    if not pa.types.is_list(cells.type) or pa.types.is_nested(cells.type.value_type):
        found = _from_records(sheet, column)
        return (_labels_flagged_1(sheet, column, found) if is_gold else found), ()
    if width := _vector_width(cells, positions, is_gold):
        names = list(positions) if len(positions) == width else list(map(str, range(width)))
        return _from_fields(
            sheet, column, names, [pc.list_element(cells, at) for at in range(width)], is_gold
        ), names
    listed = Sheet(sheet.name, pa.table({column: items(cells)}))
    labels = whole(as_keys(listed, column))
    if pa.types.is_integer(cells.type.value_type) and not any(map(str.isdecimal, positions)):
        labels = rename(labels, {str(number): name for number, name in enumerate(positions)})
    found = like(cells, _scored(labels, pa.nulls(len(labels), pa.float64())))
    return (filter_items(found, labels.is_valid()) if labels.null_count else found), ()


def _scored(labels: pa.Array, scores: pa.Array) -> pa.Array:
    return pa.StructArray.from_arrays([labels, scores], fields=list(SCORED_LABEL))


def _parsed(sheet: Sheet, column: str) -> pa.Array:
    """Parse the cells into lists or records. Sets repeat a great deal, so each distinct text is parsed once."""
    cells = sheet.table[column]
    if pa.types.is_nested(cells.type):
        return whole(cells)
    texts = whole(cells if pa.types.is_string(cells.type) else as_keys(sheet, column))
    distinct = texts.unique()
    rows = pc.index_in(texts, value_set=distinct)
    # Python prints a set or a tuple of labels as a list, but for the brackets.
    listed = pc.replace_substring_regex(
        distinct, r"""^\s*(?:\{(['"\d][^:]*)\}|\((['"\d].*|)\)|set\(\))\s*$""", r"[\1\2]"
    )
    once = replace(
        sheet, table=pa.table({column: listed}), place=lambda at: sheet.place(pc.index(rows, at).as_py())
    )
    parsed = whole(as_nested(once, column))
    if pa.types.is_nested(parsed.type):
        leaves = items(parsed) if pa.types.is_list(parsed.type) else None
        if leaves is not None and pa.types.is_string(leaves.type):
            _refuse_brackets(once, column, parsed)
        return parsed.take(rows)
    alone = grouped(pa.arange(0, len(parsed) + 1), parsed.fill_null(""))
    _refuse_brackets(once, column, alone)
    at = first_true(pc.match_substring_regex(alone.values, r"^\s*(nan|NaN)\s*$"))
    if at is not None and not sheet.reading.verbatim:
        raise once.error(at, f'"{column}" is NaN. Leave the cell blank for a set with no labels. {VERBATIM}')
    return pc.split_pattern(alone.values, _separator(once, column)).take(rows)


def _refuse_brackets(sheet: Sheet, column: str, lists: pa.Array) -> None:
    if (at := first_true(pc.match_substring_regex(items(lists), r"^\s*[\[{]"))) is not None:
        row = pc.list_parent_indices(lists)[at].as_py()
        raise sheet.error(row, f'"{column}" isn\'t a valid list. Write it as JSON does, like ["a", "b"].')


def _separator(sheet: Sheet, column: str) -> str:
    """Return the separator that the texts use. If it could also be part of a label, the user must name it."""
    if sheet.reading.separator:
        return sheet.reading.separator
    texts = pc.utf8_trim_whitespace(sheet.table[column])
    used = [mark for mark in (*_SEPARATORS, " ") if pc.any(pc.match_substring(texts, mark)).as_py()]
    marks = [mark for mark in used if mark != " "]
    if len(marks) == 1 or not used:
        return marks[0] if marks else _SEPARATORS[0]
    choices = " or ".join(advice("--reading", f"separator={mark}") for mark in marks or " |")
    row = first_true(pc.match_substring(texts, (marks or used)[-1])) or 0
    raise sheet.error(
        row, f'"{column}" is "{str(texts[row])[:60]}". Say what stands between labels, with {choices}.'
    )


def _vector_width(lists: pa.Array, positions: Sequence[str], is_gold: bool) -> int:
    """Return the lists' length if they have a place for each label, or 0 if they list the labels themselves."""
    kind, widths = lists.type.value_type, lengths(lists.drop_null()).unique().to_pylist()
    if len(widths) != 1 or not (
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()
    ):
        return 0
    if not pa.types.is_integer(kind):
        return int(widths[0])
    # `[0, 1]` may be two labels' numbers, but not in every row of a gold.
    is_wide = widths[0] > 2 or (widths[0] == 2 and (is_gold or len(positions) == 2))
    if widths[0] == 2 and len(positions) > 2:
        # Nor is `[1, 1]`.
        is_wide = is_wide or pc.any(pc.equal(pc.list_element(lists, 0), pc.list_element(lists, 1))).as_py()
    return int(widths[0]) if is_wide and all_flags(items(lists)) else 0


def _from_fields(
    sheet: Sheet, column: str, names: Sequence[str], fields: Sequence[pa.Array], is_gold: bool
) -> Column:
    """Build the sets from an array of flags or scores for each label. A blank leaves that label out."""
    numbers = {
        name: as_floats(replace(sheet, table=pa.table({name: cells})), name)
        for name, cells in zip(names, fields, strict=True)
    }
    if len(numbers) < len(names):
        raise InputError(f'In {sheet.name}, "{column}" has two columns or fields for one label.')
    for name, cells in numbers.items():
        _check_numbers(sheet, name, cells, is_gold)
    has_floats = any(pa.types.is_floating(cells.type) for cells in fields)
    are_flags = is_gold or (
        not has_floats and all(all_flags(cells.fill_null(0)) for cells in numbers.values())
    )
    is_missing = whole(sheet.table[column].is_null())
    parts = (slice(start, start + _LISTED_AT_ONCE) for start in range(0, len(sheet), _LISTED_AT_ONCE))
    lists = (
        _as_lists({name: cells[part] for name, cells in numbers.items()}, is_missing[part], are_flags)
        for part in parts
    )
    return pa.chunked_array(lists, pa.list_(SCORED_LABEL))


def _as_lists(numbers: Mapping[str, pa.Array], is_missing: pa.Array, are_flags: bool) -> pa.Array:
    rows, kept = [pa.array([], pa.int64())], [pa.array([], SCORED_LABEL)]
    sizes = pa.repeat(0, len(is_missing))
    for name, cells in numbers.items():
        is_used = (pc.equal(cells, 1) if are_flags else pc.is_finite(cells)).fill_null(False)
        rows.append(used := pc.indices_nonzero(is_used).cast(pa.int64()))
        scores = pa.nulls(len(used), pa.float64()) if are_flags else cells.take(used)
        kept.append(_scored(pa.repeat(name, len(used)), scores))
        sizes = pc.add(sizes, is_used.cast(pa.int64()))
    by_row = pa.concat_arrays(kept).take(pc.sort_indices(pa.concat_arrays(rows)))
    return pa.ListArray.from_arrays(running_total(sizes).cast(pa.int32()), by_row, mask=is_missing)


def _check_numbers(sheet: Sheet, label: str, numbers: pa.Array, is_gold: bool) -> None:
    is_flag = pc.or_(pc.equal(numbers, 0), pc.equal(numbers, 1))
    if (row := first_true(pc.invert(is_flag) if is_gold else pc.is_inf(numbers))) is not None:
        raise sheet.error(
            row, f'"{label}" is {numbers[row]}, but it takes {"0 or 1" if is_gold else "a finite score"}.'
        )
    refuse_blanks(sheet, label, pc.is_nan(numbers))


def _from_records(sheet: Sheet, column: str) -> pa.Array:
    """Build the sets from any shape that `rankings` reads. An empty list is an empty set, and isn't missing."""
    cells, ranked = whole(sheet.table[column]), rankings(sheet, column).combine_chunks()
    is_listed = pa.types.is_list(cells.type)
    is_empty = pc.equal(lengths(cells), 0) if is_listed else pa.repeat(False, len(cells))
    is_lost = pc.and_not(pc.and_(cells.is_valid(), ranked.is_null()), is_empty)
    if is_listed:
        refuse_blanks(sheet, column, is_lost)
    found = _scored(candidate_names(items(ranked)), items(ranked).field("score"))
    is_missing = pc.or_(cells.is_null(), is_lost) if is_listed else cells.is_null()
    return pa.ListArray.from_arrays(running_total(lengths(ranked)).cast(pa.int32()), found, mask=is_missing)


def _labels_flagged_1(sheet: Sheet, column: str, labelled: pa.Array) -> pa.Array:
    """Keep the gold's labels that have no score or a score of 1. Refuse any score other than 0 and 1."""
    scores = items(labelled).field("score").fill_null(1)
    if len(scores) and not all_flags(scores):
        raise InputError(
            f'In {sheet.name}, the gold "{column}" has scores, but it takes labels, or 0 and 1 for each.'
        )
    return filter_items(labelled, pc.equal(scores, 1))


def as_floats(sheet: Sheet, column: str) -> pa.Array:
    return whole(as_numbers(truths_as_digits(sheet, column), column, pa.float64(), keeps_nan=True))


def all_flags(numbers: Column) -> bool:
    return pc.all(pc.or_(pc.equal(numbers, 0), pc.equal(numbers, 1))).as_py() is True
