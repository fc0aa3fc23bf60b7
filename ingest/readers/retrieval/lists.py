"""Each query's documents with a number for each: the grades of its judgments, or the scores of its ranking."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_numbers, as_text, first_true
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.values import plain, to_array
from evallake.ingest.parallel import threaded_map, usable_cores
from evallake.ingest.readers.arrays import count_below, grouped, items, like, running_total, whole

# In the order of their ids, so that the same judgments are the same gold in whichever form they were saved.
JUDGMENTS = pa.list_(pa.struct([("document", pa.string()), ("grade", pa.int32())]))
# In trec_eval's order: the highest score first, and among equal scores the greatest id, compared as bytes.
# Where only ranks were given, a score is minus the rank.
RANKING = pa.list_(pa.struct([("document", pa.string()), ("score", pa.float64())]))

DOCUMENT_NAMES = (
    *("document", "doc_id", "docid", "docno", "document_id", "corpus_id"),
    *("passage_id", "pid", "item_id", "doc"),
)
GRADE_NAMES = ("grade", "relevance", "rel", "label", "judgment", "relevant", "rating", "score")
SCORE_NAMES = ("score", "prediction", "similarity", "relevance_score", "_score")
_ENTRIES_AT_ONCE = 200_000


def from_entries(entries: Sheet, offsets: pa.Array, kind: pa.DataType) -> Column:
    """Build the lists from a sheet of two columns, a document and its number. `offsets` say where queries start."""
    document, number = entries.names
    numbers = as_numbers(entries, number, kind.value_type.field(1).type, keeps_nan=True)
    columns = pa.table([as_text(entries, document), numbers], schema=pa.schema(kind.value_type))

    def ordered(part: pa.Array) -> pa.Array:
        start, end = part[0].as_py(), part[-1].as_py()
        lists = grouped(pc.subtract(part, start), whole(columns[start:end].to_struct_array()))
        if fault := find_fault(lists):
            raise entries.error(start + fault[0], fault[1])
        return in_order(lists)

    count = len(offsets) - 1
    size = max(1, count * _ENTRIES_AT_ONCE // (len(entries) + 1))
    parts = (offsets[first : first + size + 1] for first in range(0, count, size))
    return pa.chunked_array(threaded_map(ordered, parts, usable_cores()), kind)


def find_fault(lists: pa.Array) -> tuple[int, str] | None:
    """The first entry that can't be scored, and why."""
    documents, numbers = items(lists).flatten()
    if (index := first_true(pc.equal(pc.binary_length(documents), 0).fill_null(True))) is not None:
        return index, "a document has no id."
    if (index := first_true(pc.invert(pc.is_finite(numbers)).fill_null(True))) is not None:
        number = numbers[index].as_py()
        return index, (
            f'the {lists.type.value_type.names[1]} of "{documents[index]}" is '
            f"{'missing' if number is None else number}. Give it a finite number, or leave the document out."
        )
    if (index := _first_repeat(pc.list_parent_indices(lists), documents)) is not None:
        return index, f'"{documents[index]}" is listed twice for one query. Keep one.'
    return None


def in_order(lists: pa.Array) -> pa.Array:
    """Sort each list: a ranking as trec_eval does, and judgments by document id."""
    entries = items(lists)
    keys = pa.RecordBatch.from_struct_array(entries).append_column("query", pc.list_parent_indices(lists))
    by_rank = [("score", "descending"), ("document", "descending")]
    order = by_rank if "score" in entries.type.names else [("document", "ascending")]
    return like(lists, entries.take(pc.sort_indices(keys, [("query", "ascending"), *order])))


def from_values(
    rows: Sheet, values: Sequence[Any], kind: pa.DataType, fields: Mapping[str, str], is_less_better: bool
) -> pa.Array:
    """Build the lists from a value for each row: a list of ids, pairs or records, or a dict from id to number.

    `is_less_better` is about the numbers of pairs and dicts, which have no name for `fields` to go by.
    """
    documents: list[Any] = []
    numbers: list[Any] = []
    counts = []
    for row, value in enumerate(values):
        if kind == RANKING and isinstance(value, set | frozenset) and len(value) > 1:
            raise rows.error(row, "a set has no order. Give a list of documents, or a dict of their scores.")
        try:
            ids, theirs = _entries_of(plain(value), kind == JUDGMENTS, fields, is_less_better)
        except ValueError as error:
            raise rows.error(row, str(error)) from None
        documents += ids
        numbers += theirs
        counts.append(len(ids))
    offsets = running_total(pa.array(counts, pa.int64()))
    table = pa.table([to_array(documents), to_array(numbers)], names=kind.value_type.names)

    def place(index: int) -> str:
        return rows.place(count_below(offsets, pa.array([index + 1]))[0].as_py() - 1)

    lists = whole(from_entries(trimmed(Sheet(rows.name, table, place), "document"), offsets, kind))
    is_missing = pa.array([value is None for value in values], pa.bool_())
    return pa.ListArray.from_arrays(lists.offsets, lists.values, mask=is_missing)


def trimmed(sheet: Sheet, column: str) -> Sheet:
    """Return the sheet with the ids in `column` as trimmed text. They aren't numbers: `007` and `7.0` are not `7`."""
    ids = pc.utf8_trim_whitespace(as_text(sheet, column))
    return replace(sheet, table=sheet.table.set_column(sheet.names.index(column), column, ids))


def _entries_of(
    value: Any, is_gold: bool, fields: Mapping[str, str], is_less_better: bool
) -> tuple[list[Any], list[Any]]:
    if isinstance(value, dict):
        return list(value), _negated(value.values()) if is_less_better else list(value.values())
    listed = [] if value is None else list(map(plain, value)) if isinstance(value, list) else [value]
    implied = [1] * len(listed) if is_gold else list(range(-1, -len(listed) - 1, -1))
    kinds = set(map(type, listed)) & {dict, list}
    if not kinds:
        return listed, implied
    if all(isinstance(item, list) and len(item) == 2 for item in listed):
        numbers = [item[1] for item in listed]
        return [item[0] for item in listed], _negated(numbers) if is_less_better else numbers
    if not all(isinstance(item, dict) for item in listed):
        raise ValueError("the documents must all be ids, all (id, number) pairs, or all records.")

    def field(role: str, usual: Sequence[str]) -> list[Any] | None:
        name = match_name([fields[role]] if role in fields else usual, list(map(str, listed[0])))
        if name is None and (role in fields or role == "document"):
            wanted = fields.get(role, "doc_id")
            raise ValueError(f'the records have no field "{wanted}". Name it with --field {role}=NAME.')
        return None if name is None else [item.get(name) for item in listed]

    ids = field("document", (*DOCUMENT_NAMES, "id", "_id")) or []
    if is_gold:
        return ids, field("grade", GRADE_NAMES) or implied
    if "rank" not in fields and (scores := field("score", SCORE_NAMES)):
        return ids, scores
    ranks = field("rank", ("rank",))
    return ids, _negated(ranks) if ranks else implied


def _negated(ranks: Iterable[Any]) -> list[float | None]:
    try:
        return [None if rank is None else -float(rank) for rank in ranks]
    except (ValueError, TypeError):
        raise ValueError("each rank or distance must be a number.") from None


def _first_repeat(queries: pa.Array, documents: pa.Array) -> int | None:
    """Find the first document that a query lists twice. Sorted lists, as most qrels are, need no sorting to check."""
    is_same_query = pc.equal(queries[:-1], queries[1:])
    if not pc.any(pc.and_(is_same_query, pc.greater_equal(documents[:-1], documents[1:]))).as_py():
        return None
    keys = pa.record_batch({"query": queries, "document": documents})
    order = pc.sort_indices(keys, [("query", "ascending"), ("document", "ascending")])
    documents = documents.take(order)
    repeats = order[1:].filter(pc.and_(is_same_query, pc.equal(documents[:-1], documents[1:])))
    first: int | None = pc.min(repeats).as_py()
    return first
