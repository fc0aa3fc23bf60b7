"""Documents whose gold and predictions are lists of records with offsets: spans, or relations."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_nested, as_numbers, first_true, rename
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.source import Source
from evallake.ingest.parallel import threaded_map, usable_cores
from evallake.ingest.readers.arrays import grouped, like, running_total, whole
from evallake.ingest.readers.base import Examples, Predictions
from evallake.ingest.readers.documents import DocumentReader
from evallake.ingest.readers.ids import no_common_id
from evallake.ingest.readers.pairing import first_difference

OFFSET_RULE = "Offsets count code points from 0, and the end is exclusive."
OFFSET_NAMES = {
    "start": ("start", "start_position", "start_offset", "start_char", "begin"),
    "end": ("end", "end_position", "end_offset", "end_char"),
}
# A longer column is converted in parts, so that its items are never all held twice.
JOINED_ROWS = 20_000
_UNJOINED_BYTES = 250_000
_LOOSE_NAMES = ("type", "label", "labels", "relation")
_PAIR_NAMES = ("boundaries", "span", "offsets")


class ItemReader(DocumentReader):
    # Completes `"label" must be ...`.
    shape: ClassVar[str]
    # The fields of an item that mark where something ends in the text.
    end_fields: ClassVar[tuple[str, ...]] = ("end",)
    # What the places of an item given as a plain list are called.
    tuple_fields: ClassVar[tuple[str, ...]]

    def items(self, sheet: Sheet, label_map: Mapping[str, str]) -> pa.Array:
        """Read the items from a sheet that has one in each row."""
        raise NotImplementedError

    def is_item_per_row(self, sheet: Sheet) -> bool:
        raise NotImplementedError

    def check_items(self, items: Sheet, owners: Column, examples: Examples) -> None:
        """Refuse items, one to a row, that don't fit the examples whose indices are `owners`."""

    def texts(self, examples: Examples) -> Column | None:
        return examples.inputs

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return self.item_lists(sheet, column, self.columns.label_map)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return self.item_lists(sheet, column, {})

    def examples_from(self, sheet: Sheet) -> Examples:
        examples = super().examples_from(sheet)
        if misfit := self.find_misfit(examples, examples.gold):
            raise sheet.error(*misfit)
        return examples

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        if source is not None and not self.columns.prediction:
            sheet = self.load(source, "prediction")
            if not sheet.find(*self.prediction_names) and self.is_item_per_row(sheet):
                return self._gather_rows(sheet, examples)
            del sheet
        return super().read_predictions(source, examples)

    def find_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        if (texts := self.texts(examples)) is None:
            return None
        for start in range(0, len(values), JOINED_ROWS):
            part = values.slice(start, JOINED_ROWS)
            owners, items = pc.list_parent_indices(part), pc.list_flatten(part)
            ends = pc.max_element_wise(*(pc.struct_field(items, field) for field in self.end_fields))
            lengths = pc.utf8_length(texts.slice(start, JOINED_ROWS)).take(owners)
            if (at := first_true(pc.greater(ends, lengths))) is not None:
                problem = (
                    f"a span ends at {ends[at]}, but the text has {lengths[at]} characters. {OFFSET_RULE}"
                )
                return start + owners[at].as_py(), problem
        return None

    def item_lists(self, sheet: Sheet, column: str, label_map: Mapping[str, str]) -> Column:
        lists = as_nested(sheet, column)
        if pa.types.is_null(lists.type):
            return lists.cast(self.gold_type)

        def convert(bounds: tuple[int, int]) -> pa.Array:
            start, end = bounds
            part = lists[start:end]
            placed = replace(sheet, place=lambda at: sheet.place(start + at))
            rows = item_sheet(placed, column, part, self.shape, self.tuple_fields)
            return like(part, self._items_or_none(rows, label_map))

        if len(lists) <= JOINED_ROWS:
            return convert((0, len(lists)))
        return pa.chunked_array(threaded_map(convert, _parts(lists), usable_cores()))

    def offsets(
        self, sheet: Sheet, owners: tuple[str, ...] = ("",), allow_empty: bool = False
    ) -> list[pa.Array]:
        """The starts and ends in the rows themselves, or in their field with one of the names `owners`."""
        found = self.find_offsets(sheet, owners)
        if found is None:
            field = f"{owners[0]}_start".lstrip("_")
            raise sheet.error(
                0,
                f'there is no "{field}" with its end among {", ".join(sheet.table.column_names)}. '
                f"Say which it is with --field {field}=NAME.",
            )
        if len(found) == 1:
            pairs = as_nested(sheet, found[0])
            lengths = pc.list_value_length(pairs) if pa.types.is_list(pairs.type) else pa.nulls(1, pa.int32())
            if (at := first_true(pc.not_equal(lengths.fill_null(0), 2))) is not None:
                raise sheet.error(at, f'"{found[0]}" must be [start, end].')
            found = ["start", "end"]
            sheet = replace(sheet, table=pa.table(_halves(pairs), names=found))
        start, end = (filled(sheet, name, as_numbers(sheet, name, pa.int64())) for name in found)
        is_reversed = (pc.less if allow_empty else pc.less_equal)(end, start)
        if (at := first_true(pc.or_(pc.less(start, 0), is_reversed))) is not None:
            raise sheet.error(
                at, f"the span {start[at]} to {end[at]} is empty, reversed or negative. {OFFSET_RULE}"
            )
        return [start, end]

    def find_offsets(self, sheet: Sheet, owners: tuple[str, ...] = ("",)) -> list[str] | None:
        """The columns of the start and the end, or the one column that holds both."""
        prefixes = [owner and owner + joint for owner in owners for joint in "._"]

        def find(field: str, names: tuple[str, ...]) -> str | None:
            return self.find_field(
                sheet, f"{prefixes[1]}{field}", tuple(p + name for p in prefixes for name in names)
            )

        start, end = (find(field, names) for field, names in OFFSET_NAMES.items())
        if start and end:
            return [start, end]
        pair = find("span", _PAIR_NAMES) or sheet.find(*filter(None, owners))
        return [pair] if pair else None

    def find_field(self, sheet: Sheet, field: str, usual: tuple[str, ...]) -> str | None:
        return sheet.find(self.columns.fields.get(field), *usual)

    def labels(
        self, sheet: Sheet, field: str, usual: tuple[str, ...], label_map: Mapping[str, str]
    ) -> pa.Array:
        if (column := self.find_field(sheet, field, usual)) is None:
            present = ", ".join(sheet.table.column_names)
            raise sheet.error(
                0, f'there is no "{field}" among {present}. Say which it is with --field {field}=NAME.'
            )
        labels = filled(sheet, column, as_keys(sheet, column))
        # A word such as "type" or "label" means one thing to one tool and another to the next.
        is_loose = match_name(_LOOSE_NAMES, [column]) and column != sheet.find(self.columns.fields.get(field))
        for other in filter(None, map(sheet.find, usual if is_loose else ())):
            if other != column and first_difference(sheet.table[column], sheet.table[other]) is not None:
                raise sheet.error(
                    0,
                    f'both "{column}" and "{other}" could be the {field}. Say which with --field {field}={column} '
                    f"or --field {field}={other}.",
                )
        return rename(labels, label_map)

    def _items_or_none(self, sheet: Sheet, label_map: Mapping[str, str]) -> pa.Array:
        return self.items(sheet, label_map) if len(sheet) else pa.array([], self.gold_type.value_type)

    def _gather_rows(self, sheet: Sheet, examples: Examples) -> Predictions:
        """Read predictions that were saved as one row per item. A document without rows has no items."""
        id_column = self.id_column(sheet, "prediction")
        if id_column is None or examples.ids is None:
            raise InputError(
                f'{sheet.name} has a row per prediction, so both it and {examples.sheet.name} need an "id" column.'
            )
        ids = filled(sheet, id_column, as_keys(sheet, id_column))
        owners = pc.index_in(ids, value_set=examples.ids)
        if len(sheet) and owners.null_count == len(sheet):
            raise no_common_id(examples.sheet, examples.ids, sheet, ids)
        order = pc.sort_indices(owners)[: len(sheet) - owners.null_count]
        items = self._items_or_none(replace(sheet, table=sheet.table.flatten()), {})
        self.check_items(sheet.take(order), owners.take(order), examples)
        values = group_by_owner(items.take(order), owners.take(order), len(examples))
        if misfit := self.find_misfit(examples, values):
            raise InputError(f'{sheet.name}, id "{examples.ids[misfit[0]]}": {misfit[1]}')
        return Predictions(values, (), {"predictions_outside_gold": owners.null_count})


def item_sheet(
    sheet: Sheet, column: str, lists: Column, shape: str, tuple_fields: tuple[str, ...] = ()
) -> Sheet:
    """Return a sheet with a row for each item of `lists`. An error in one names the row that held it."""
    is_list = pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)
    items = pc.list_flatten(lists) if is_list else lists
    if is_list and not len(items):
        return Sheet(sheet.name, pa.table({}))
    if is_list and pa.types.is_struct(items.type) and len(items.type):
        table = pa.Table.from_arrays(items.flatten(), items.type.names).flatten()
    elif is_list and pa.types.is_list(items.type) and _lengths(items) == [len(tuple_fields)]:
        table = pa.table({name: pc.list_element(items, at) for at, name in enumerate(tuple_fields)})
    else:
        raise sheet.error(first_true(lists.is_valid()) or 0, f'"{column}" must be {shape}.')
    return Sheet(
        sheet.name,
        table,
        lambda at: sheet.place(pc.list_parent_indices(lists)[at].as_py()),
        reading=sheet.reading,
    )


def filled(sheet: Sheet, column: str, values: Column) -> pa.Array:
    if values.null_count:
        raise sheet.error(first_true(values.is_null()) or 0, f'"{column}" is empty.')
    return whole(values)


def group_by_owner(items: pa.Array, owners: Column, count: int) -> pa.Array:
    """`count` lists, from items that are sorted by the index of the list that they belong in."""
    found = pc.value_counts(owners)
    slots = pc.index_in(pa.arange(0, count).cast(owners.type), value_set=found.field("values"))
    return grouped(running_total(found.field("counts").take(slots).fill_null(0)), items)


def _parts(lists: pa.ChunkedArray) -> Iterator[tuple[int, int]]:
    """Yield ranges of rows to convert. Only small chunks are joined, since a range in one chunk shares its memory."""
    start = end = 0
    for chunk in lists.chunks:
        end += len(chunk)
        if end - start >= JOINED_ROWS or end == len(lists) or chunk.nbytes >= _UNJOINED_BYTES:
            yield from pairwise([*range(start, end, JOINED_ROWS), end])
            start = end


def _halves(pairs: Column) -> list[pa.Array]:
    """Return the first and the second items of lists of two. This is several times faster than `list_element`."""
    both = whole(pc.list_flatten(pairs))
    return [both.take(pa.arange(first, len(both), 2)) for first in (0, 1)]


def _lengths(lists: Column) -> list[int]:
    return list(pc.unique(pc.list_value_length(lists)).to_pylist())
