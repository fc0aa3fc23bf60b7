"""Ids, and the join of two files on them."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_text, first_true
from evallake.ingest.files.header import drop_empty_rows
from evallake.ingest.files.query import connect
from evallake.ingest.files.sheet import VALUE, Sheet, column_at

# A hash table takes several times the memory of the ids in it, so many ids are joined in parts.
_JOINED_AT_ONCE = 2_500_000
_PARTNERS = "select ours.place, theirs.place as partner from ours inner join theirs using (id)"
_REPEATS = (
    "select min(place, 2) as places from ours group by id having count(*) > 1 order by places[2] limit 1"
)


def find_rows(ours: Column, theirs: Column) -> pa.Array:
    """Return where each of `ours`, which are distinct, stands in `theirs`, or null where it doesn't."""
    pairs = pa.concat_tables(_run(_PARTNERS, ours=ours, theirs=theirs))
    found, places = (pairs[name].combine_chunks() for name in ("partner", "place"))
    return pc.scatter(found, places, max_index=len(ours) - 1)


def unique_ids(sheet: Sheet, column: str) -> Column:
    ids = as_keys(sheet, column)
    if ids.null_count:
        raise sheet.error(first_true(ids.is_null()) or 0, f'"{column}" is empty. Every row needs an id.')
    parts = () if is_ascending(ids) else _run(_REPEATS, ours=ids)
    if repeats := [places for part in parts for places in part["places"].to_pylist()]:
        first, second = min(repeats, key=lambda places: places[1])
        raise sheet.error(
            second, f'the id "{ids[second]}" repeats {sheet.place(first)}. Give each row an id of its own.'
        )
    return ids


def with_leading_ids(lines: Sheet, key: str = column_at(0)) -> Sheet:
    """Split off each line's first word as its id, as in Kaldi's files, into the column `key`."""
    lines = drop_empty_rows(replace(lines, table=pa.table({VALUE: as_text(lines, VALUE)})))
    parts = pc.extract_regex(lines.table[VALUE], r"(?s)^\s*(?P<id>[^\s\pZ]*)[\s\pZ]*(?P<text>.*)")
    return replace(lines, table=pa.table({key: pc.struct_field(parts, 0), VALUE: pc.struct_field(parts, 1)}))


def is_ascending(ids: Column) -> bool:
    """Whether ids run like `a9`, `a10`, `a11`. Most do, and that shows them distinct faster than hashing."""
    lengths = pc.binary_length(ids)
    is_later = pc.and_(pc.equal(lengths[1:], lengths[:-1]), pc.greater(ids[1:], ids[:-1]))
    return pc.all(pc.or_(pc.greater(lengths[1:], lengths[:-1]), is_later), min_count=0).as_py()


def no_common_id(gold: Sheet, gold_ids: Column, sheet: Sheet, ids: Column) -> InputError:
    theirs = f'{sheet.place(0)} has "{ids[0]}"' if len(ids) else "it is empty"
    return InputError(
        f'{gold.name} ({gold.place(0)} has "{gold_ids[0]}") and {sheet.name} ({theirs}) have no id in common. '
        "Check that they belong together, and name their keys with --id-col GOLD=PREDICTED."
    )


def _run(query: str, **sides: Column) -> Iterator[pa.Table]:
    """Run `query` over a table of `id` and `place` for each side, in parts. Equal ids fall in the same part."""
    count = max(map(len, sides.values())) // _JOINED_AT_ONCE + 1
    with connect() as connection:
        for name, ids in sides.items():
            places = pa.arange(0, len(ids)).cast(pa.int32())
            connection.register(f"all_{name}", pa.table({"id": ids, "place": places}))
        for part in range(count):
            share = f"where hash(id) % {count} = {part}" if count > 1 else ""
            tables = ", ".join(f"{name} as (from all_{name} {share})" for name in sides)
            yield connection.sql(f"with {tables} {query}").to_arrow_table()
