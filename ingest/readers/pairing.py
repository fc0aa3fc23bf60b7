"""Which row of another file belongs to each row of the gold. None means that they are in the same order."""

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, first_true
from evallake.ingest.files.header import is_blank
from evallake.ingest.files.sheet import VALUE, Sheet


def rows_by_id(
    gold: Sheet, gold_ids: Column, sheet: Sheet, column: str
) -> tuple[Column | None, dict[str, int]]:
    """The rows, with a null where `sheet` lacks the id, and a count of those that were left over."""
    ids = as_keys(sheet, column)
    if ids.equals(gold_ids):
        return None, {}
    rows = pc.index_in(gold_ids, value_set=ids)
    # If every row found a partner among the gold's distinct ids, none is empty or repeated.
    if len(rows) - rows.null_count < len(ids):
        unique_ids(sheet, column)
    if rows.null_count == len(rows):
        raise no_common_id(gold, gold_ids, sheet, ids)
    return rows, {"predictions_outside_gold": len(sheet) - (len(rows) - rows.null_count)}


def rows_by_order(gold: Sheet, sheet: Sheet) -> Column | None:
    if (rows := rows_by_first_column(gold, sheet)) is not None:
        return rows
    if len(sheet) > len(gold) >= length_without_padding(sheet):
        return pa.arange(0, len(gold))
    if len(sheet) != len(gold):
        raise InputError(
            f"{gold.name} has {len(gold):,} rows but {sheet.name} has {len(sheet):,}, "
            f"so row {min(len(sheet), len(gold)) + 1:,} has no partner. "
            'Make them equally long, or give both an "id" column.'
        )
    return None


def length_without_padding(sheet: Sheet) -> int:
    """The length of a file of lines without the blank ones at its end."""
    if not sheet.unnamed or sheet.table.schema.types != [pa.string()]:
        return len(sheet)
    filled = pc.indices_nonzero(pc.invert(is_blank(sheet.table[VALUE])))
    return filled[-1].as_py() + 1 if len(filled) else 0


def rows_by_first_column(gold: Sheet, predictions: Sheet) -> Column | None:
    """The pairing of two `key<TAB>value` files with no header that list the same keys in another order."""
    if not all(sheet.unnamed and sheet.find("text") for sheet in (gold, predictions)):
        return None
    keys, theirs = gold.table["text"], predictions.table["text"]
    if len(keys) != len(theirs) or keys.equals(theirs):
        return None
    rows = pc.index_in(keys, value_set=theirs)
    return rows if pc.count_distinct(rows).as_py() == len(rows) else None


def unique_ids(sheet: Sheet, column: str) -> Column:
    ids = as_keys(sheet, column)
    if ids.null_count:
        raise sheet.error(first_true(ids.is_null()) or 0, f'"{column}" is empty. Every row needs an id.')
    if not is_ascending(ids) and pc.count_distinct(ids).as_py() < len(ids):
        first_rows = pc.index_in(ids, value_set=ids)
        index = first_true(pc.not_equal(first_rows, pa.arange(0, len(ids)))) or 0
        earlier = sheet.place(first_rows[index].as_py())
        raise sheet.error(index, f'the id "{ids[index]}" repeats {earlier}. Give each row an id of its own.')
    return ids


def is_ascending(ids: Column) -> bool:
    """Whether ids run like `a9`, `a10`, `a11`. Most do, and that shows them distinct faster than hashing."""
    lengths = pc.binary_length(ids)
    is_later = pc.and_(pc.equal(lengths[1:], lengths[:-1]), pc.greater(ids[1:], ids[:-1]))
    return pc.all(pc.or_(pc.greater(lengths[1:], lengths[:-1]), is_later), min_count=0).as_py()


def no_common_id(gold: Sheet, gold_ids: Column, sheet: Sheet, ids: Column) -> InputError:
    theirs = f'{sheet.place(0)} has "{ids[0]}"' if len(ids) else "it is empty"
    return InputError(
        f'{gold.name} ({gold.place(0)} has "{gold_ids[0]}") and {sheet.name} '
        f"({theirs}) have no id in common. Check that they belong together."
    )
