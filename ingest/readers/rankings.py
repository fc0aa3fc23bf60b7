"""Predictions that name one class or several, in any of the shapes that classifiers write."""

import math
from collections.abc import Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import (
    Column,
    as_keys,
    as_nested,
    as_numbers,
    first_true,
    to_keys,
)
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.readers.arrays import grouped, running_total
from evallake.ingest.readers.base import SCORE_NAMES

CANDIDATE = pa.struct([("label", pa.string()), ("index", pa.int32()), ("score", pa.float64())])
# The best candidate has the highest score. Where scores are equal or absent, it is the first listed.
RANKING = pa.list_(CANDIDATE)
# A label that was simply chosen has no score.
SCORED_LABEL = pa.struct([("label", pa.string()), ("score", pa.float64())])

LABEL_NAMES = ("label", "class_name", "class", "name", "category")
INDEX_NAMES = ("class_index", "class_id", "class_idx", "label_id", "label_index")
_SAMPLE_ROWS = 100


def rankings(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Read rankings from a label, ranked labels, a score for each class, or `{label, score}` records."""
    cells = as_nested(sheet, column)
    if pa.types.is_list(cells.type) and pa.types.is_floating(cells.type.value_type):
        # Vectors are the bulk of their file, so its pieces aren't copied into one.
        vectors = (chunk.cast(pa.list_(pa.float64())) for chunk in cells.chunks)
        return pa.chunked_array([_from_vectors(chunk, chunk.flatten()) for chunk in vectors], RANKING)
    return pa.chunked_array([_from_cells(sheet, column, cells.combine_chunks())])


def _from_cells(sheet: Sheet, column: str, cells: pa.Array) -> pa.Array:
    if pa.types.is_list(cells.type) or pa.types.is_map(cells.type):
        return _from_lists(sheet, column, cells)
    if not pa.types.is_struct(cells.type):
        return one_each(candidates(sheet, label=column))
    if not len(cells.type):
        return pa.nulls(len(cells), RANKING)
    fields = Sheet(sheet.name, pa.Table.from_arrays(cells.flatten(), cells.type.names), sheet.place)
    if (labels := fields.find("labels")) and pa.types.is_list(fields.table[labels].type):
        return _from_parallel_lists(fields, labels)
    if _holds_records(fields):
        return one_each(from_records(fields))
    return from_score_columns(fields, fields.names)


def best_labels(ranked: pa.Array) -> pa.Array:
    """Each ranking's best candidate, by its label or else its class number."""
    items, owners = ranked.flatten(), pc.list_parent_indices(ranked)
    keys = pa.table({"owner": owners, "score": items.field("score")})
    items = items.take(pc.sort_indices(keys, [("owner", "ascending"), ("score", "descending")]))
    firsts = pc.index_in(pa.arange(0, len(ranked)), value_set=owners)
    return candidate_names(items).take(firsts)


def candidate_names(items: Column) -> Column:
    return pc.coalesce(pc.struct_field(items, "label"), pc.struct_field(items, "index").cast(pa.string()))


def candidates(
    sheet: Sheet, label: str | None = None, index: str | None = None, score: str | None = None
) -> pa.Array:
    """Build a candidate from each row of `sheet`, out of the columns that are named."""
    fields = [
        as_keys(sheet, label) if label else None,
        as_numbers(sheet, index, pa.int32()) if index else None,
        as_numbers(sheet, score, pa.float64(), keeps_nan=True) if score else None,
    ]
    return _candidates(len(sheet), *(None if cells is None else cells.combine_chunks() for cells in fields))


def from_records(sheet: Sheet) -> pa.Array:
    return candidates(
        sheet, sheet.find(*LABEL_NAMES), sheet.find(*INDEX_NAMES, "index"), sheet.find(*SCORE_NAMES)
    )


def one_each(items: pa.Array) -> pa.Array:
    """Make each candidate a ranking of its own."""
    offsets = pa.arange(0, len(items) + 1).cast(pa.int32())
    return _without_blanks(pa.ListArray.from_arrays(offsets, items, RANKING))


def from_score_columns(sheet: Sheet, names: Sequence[str]) -> pa.Array:
    """Build rankings from a column of scores for each of the classes `names`."""
    columns = [as_numbers(sheet, name, pa.float64(), keeps_nan=True).combine_chunks() for name in sheet.names]
    # A top five of many classes leaves most cells empty, so only the filled ones are handled.
    filled = [pc.indices_nonzero(cells.is_valid()).cast(pa.int64()) for cells in columns]
    scores = pa.concat_arrays([cells.drop_null() for cells in columns])
    which = pa.concat_arrays([pa.repeat(at, len(rows)) for at, rows in enumerate(filled)])
    order = pc.sort_indices(pa.concat_arrays(filled))
    items = _candidates(
        len(order), to_keys(pa.array(names)).take(which.take(order)), None, scores.take(order)
    )
    lengths = reduce(pc.add, (cells.is_valid().cast(pa.int32()) for cells in columns))
    return _without_blanks(grouped(running_total(lengths), items))


def _holds_records(fields: Sheet) -> bool:
    """Whether these are `{label, score}`, rather than scores of classes that happen to have such names."""
    label = fields.find(*LABEL_NAMES, *INDEX_NAMES, "index")
    return label is not None and not pa.types.is_floating(fields.table[label].type)


def _from_lists(sheet: Sheet, column: str, lists: pa.Array) -> pa.Array:
    if pa.types.is_map(lists.type):
        lists = lists.cast(
            pa.list_(pa.struct([("label", lists.type.key_type), ("score", lists.type.item_type)]))
        )
    items = _items(sheet, column, lists)
    kind = lists.type.value_type
    if pa.types.is_integer(kind) and _repeats_within_rows(lists):
        return _from_vectors(lists, as_numbers(items, column, pa.float64()).combine_chunks())
    if not pa.types.is_nested(kind):
        return _regroup(lists, candidates(items, label=column))
    if not _holds_records(items):
        raise items.error(0, f'"{column}" must list labels, scores, or records like {{"label", "score"}}.')
    return _regroup(lists, from_records(items))


def _items(sheet: Sheet, column: str, lists: pa.Array) -> Sheet:
    """The lists' items, one to a row. A record's fields, or the halves of a pair, become columns."""
    items = lists.flatten()
    if pa.types.is_struct(items.type):
        table = pa.Table.from_arrays(items.flatten(), items.type.names)
    elif pa.types.is_list(items.type) and pc.list_value_length(items).unique().to_pylist() == [2]:
        table = pa.table({"label": pc.list_element(items, 0), "score": pc.list_element(items, 1)})
    else:
        table = pa.table({column: items})
    return Sheet(sheet.name, table, lambda at: sheet.place(pc.list_parent_indices(lists)[at].as_py()))


def _from_parallel_lists(fields: Sheet, labels: str) -> pa.Array:
    """Build rankings from `{"labels": [...], "scores": [...]}`, as zero-shot pipelines return."""
    lists = fields.table[labels].combine_chunks()
    items = _items(fields, labels, lists)
    scores = match_name([f"{name}s" for name in SCORE_NAMES], fields.table.column_names)
    if scores is None or not pa.types.is_list(fields.table[scores].type):
        return _regroup(lists, candidates(items, label=labels))
    if (at := first_true(pc.not_equal(_lengths(lists), _lengths(fields.table[scores])))) is not None:
        raise fields.error(at, f'"{labels}" and "{scores}" differ in length.')
    table = items.table.append_column(scores, pc.list_flatten(fields.table[scores]))
    return _regroup(lists, candidates(Sheet(items.name, table, items.place), label=labels, score=scores))


def _repeats_within_rows(lists: pa.Array) -> bool:
    """Whether a row repeats a number. A ranking names no class twice, so such numbers are votes or one-hot."""
    return any(len(set(row)) < len(row) for row in lists[:_SAMPLE_ROWS].to_pylist() if row)


def _from_vectors(lists: pa.Array, scores: pa.Array) -> pa.Array:
    """Build rankings from vectors, in which a class's number is the place of its score."""
    if len(widths := _lengths(lists).unique()) == 1:
        places = pa.scalar(list(range(widths[0].as_py())), pa.list_(pa.int32()))
        indices = pa.repeat(places, len(lists)).values
    else:
        starts = running_total(_lengths(lists)).take(pc.list_parent_indices(lists))
        indices = pc.subtract(pa.arange(0, len(scores)), starts).cast(pa.int32())
    # JSON has no NaN, so pandas and others write it as null.
    return _regroup(lists, _candidates(len(scores), None, indices, scores.fill_null(math.nan)))


def _candidates(count: int, *fields: pa.Array | None) -> pa.Array:
    arrays = [
        pa.nulls(count, field.type) if cells is None else cells
        for field, cells in zip(CANDIDATE, fields, strict=True)
    ]
    return pa.StructArray.from_arrays(arrays, fields=list(CANDIDATE))


def _lengths(lists: Column) -> Column:
    return pc.list_value_length(lists).fill_null(0)


def _regroup(lists: pa.Array, items: pa.Array) -> pa.Array:
    return _without_blanks(grouped(running_total(_lengths(lists)), items))


def _without_blanks(ranked: pa.Array) -> pa.Array:
    """Drop candidates that name no class, and all those beside a score of NaN, which ranks nowhere.

    A ranking left with none is a missing prediction.
    """
    items, offsets = ranked.values, ranked.offsets
    named = pc.or_(items.field("label").is_valid(), items.field("index").is_valid())
    if pc.any(is_nan := pc.is_nan(items.field("score"))).as_py():
        owners = pc.list_parent_indices(ranked)
        named = pc.and_not(named, pc.is_in(owners, value_set=owners.filter(is_nan)))
    if named.false_count:
        items, offsets = items.filter(named), running_total(named).take(offsets).cast(pa.int32())
    return pa.ListArray.from_arrays(offsets, items, RANKING, mask=pc.equal(offsets[1:], offsets[:-1]))
