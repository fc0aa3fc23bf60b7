"""Arrow lists and offsets, worked on without a Python loop over their items."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, first_true


def whole(column: Column) -> pa.Array:
    """Return the column as one array. A column that already is one isn't copied."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def items(lists: Column) -> pa.Array:
    """Return the items of all the lists, as one array."""
    return whole(pc.list_flatten(lists))


def lengths(lists: Column) -> pa.Array:
    return whole(pc.list_value_length(lists)).fill_null(0)


def running_total(counts: pa.Array) -> pa.Array:
    """Return 0 and then the total after each count: the offsets of lists with these lengths."""
    return pa.concat_arrays([pa.array([0], pa.int64()), pc.cumulative_sum(counts.cast(pa.int64()))])


def grouped(offsets: pa.Array, values: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(offsets.cast(pa.int32()), values)


def like(lists: Column, values: pa.Array) -> pa.Array:
    """Group `values` into lists of the same lengths, and with the same nulls, as `lists`."""
    offsets = running_total(lengths(lists)).cast(pa.int32())
    return pa.ListArray.from_arrays(offsets, values, mask=whole(lists.is_null()))


def map_items(lists: pa.ChunkedArray, convert: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    return pa.chunked_array([like(chunk, convert(items(chunk))) for chunk in lists.chunks or [whole(lists)]])


def filter_items(lists: pa.Array, is_kept: pa.Array) -> pa.Array:
    offsets = running_total(is_kept).take(running_total(lengths(lists))).cast(pa.int32())
    return pa.ListArray.from_arrays(offsets, items(lists).filter(is_kept), mask=lists.is_null())


def spread(lists: Column, per_row: Column) -> pa.Array:
    """For each item, the value that `per_row` has for its list."""
    return whole(per_row.take(pc.list_parent_indices(lists)))


def first_item(lists: Column, is_wanted: Column) -> tuple[int, int] | None:
    """The row and the position in it of the first wanted item."""
    if (index := first_true(is_wanted)) is None:
        return None
    starts = running_total(lengths(lists))
    row = (first_true(pc.greater(starts, index)) or 0) - 1
    return row, index - starts[row].as_py()


def shifted(values: pa.Array, first: object) -> pa.Array:
    """Shift the values one place on, so that each place has the value before it. The first gets `first`."""
    return pa.concat_arrays([pa.array([first], values.type), values])[: len(values)]


def count_below(values: pa.Array, limits: pa.Array) -> pa.Array:
    """How many of `values` are below each of `limits`, which must ascend."""
    order = pc.sort_indices(pa.concat_arrays([limits.cast(pa.int64()), values.cast(pa.int64())]))
    places = pc.indices_nonzero(pc.less(order, len(limits))).cast(pa.int64())
    return pc.subtract(places, pa.arange(0, len(limits)))


def concatenated(texts: Column) -> str:
    return str(pc.binary_join(grouped(pa.array([0, len(texts)]), whole(texts).fill_null("")), "")[0].as_py())
