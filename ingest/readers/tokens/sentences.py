"""Sheets with a sentence in each row, from tables that have a list in each cell or a token in each row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_nested, first_true, to_strings
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.arrays import (
    filter_items,
    first_item,
    grouped,
    items,
    map_items,
    shifted,
    whole,
)

S = TypeVar("S", bound=Sheet)

STRINGS = pa.list_(pa.string())
TOKEN_NAMES = ("token", "word", "form")
SENTENCE_ID_NAMES = ("sentence_id", "sent_id", "sentence_idx", "sentence_index", "sentence #")

_SAMPLE_ROWS = 1000
_SLICE_ROWS = 10_000
_PRINTED_LIST = r"""(?s)^\s*\[\s*(\]|['"{(\[].*\]|-?\d[\d\s,.-]*\])\s*$"""


@dataclass(frozen=True)
class TokenSheet(Sheet):
    """Sentences whose tokens each had a line or row of their own."""

    token_place: Callable[[int, int], str] = lambda row, position: f"row {row + 1}"

    def take(self, indices: Column) -> "TokenSheet":
        taken, token_place = super().take(indices), self.token_place
        return replace(
            self,
            table=taken.table,
            place=taken.place,
            token_place=lambda row, position: token_place(indices[row].as_py(), position),
        )


def in_slices(sheet: Sheet) -> Iterator[Sheet]:
    """Yield the sheet some rows at a time, which keeps the arrays that are made from their items small."""
    start = 0
    for batch in sheet.table.to_batches(_SLICE_ROWS):
        if len(batch):
            yield _slice(sheet, start, pa.table(batch))
        start += len(batch)


def _slice(sheet: Sheet, start: int, rows: pa.Table) -> Sheet:
    part = replace(sheet, table=rows, place=lambda row: sheet.place(start + row))
    if isinstance(part, TokenSheet):
        token_place = part.token_place
        return replace(part, token_place=lambda row, position: token_place(start + row, position))
    return part


def check_items(sheet: Sheet, lists: Column, is_bad: Column, problem: Callable[[str], str]) -> None:
    """Refuse the first bad item of `lists`. `problem` is given its text."""
    if (found := first_item(lists, is_bad)) is None:
        return
    row, position = found
    if isinstance(sheet, TokenSheet):
        place = sheet.token_place(row, position)
    else:
        place = f"{sheet.place(row)}, token {position + 1}"
    value = lists[row][position].as_py()
    raise InputError(f"{sheet.name}, {place}: {problem('' if value is None else str(value)[:60])}")


def as_lists(sheet: Sheet, column: str, split: Callable[[pa.Array], pa.Array]) -> pa.ChunkedArray:
    """A list in each cell. Text is a printed list, or else is `split`; blank text is null."""
    cells = sheet.table[column]
    if pa.types.is_list(cells.type):
        return cells
    if pa.types.is_nested(cells.type):
        raise sheet.error(0, f'"{column}" must hold a list, with one item for each token.')
    cells = to_strings(cells)
    sample = cells.drop_null()[:_SAMPLE_ROWS]
    filled = sample.filter(pc.not_equal(sample, ""))
    if (pc.sum(pc.match_substring_regex(filled, _PRINTED_LIST)).as_py() or 0) * 2 > len(filled):
        return _printed_lists(sheet, column, cells)
    return pa.chunked_array([_split(chunk, split) for chunk in cells.chunks], STRINGS)


def as_string_lists(
    sheet: Sheet, column: str, split: Callable[[pa.Array], pa.Array] = pc.ascii_split_whitespace
) -> pa.ChunkedArray:
    return to_string_lists(sheet, column, as_lists(sheet, column, split))


def to_string_lists(sheet: Sheet, column: str, lists: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_nested(lists.type.value_type):
        raise sheet.error(first_true(lists.is_valid()) or 0, f'"{column}" must hold a flat list of strings.')
    return lists if lists.type == STRINGS else map_items(lists, to_strings)


def _split(texts: pa.Array, split: Callable[[pa.Array], pa.Array]) -> pa.Array:
    lists = split(texts)
    lists = filter_items(lists, pc.not_equal(items(lists), ""))
    return pc.if_else(pc.equal(pc.list_value_length(lists), 0), pa.scalar(None, STRINGS), lists)


def _printed_lists(sheet: Sheet, column: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    lists = as_nested(replace(sheet, table=pa.table({column: cells})), column)
    if not pa.types.is_list(lists.type):
        raise sheet.error(
            0, f'"{column}" isn\'t a valid list. Write it as JSON, or with spaces between items.'
        )
    if lists.type == STRINGS:
        is_unparsed = pc.and_(
            pc.equal(pc.list_value_length(lists), 1), pc.equal(pc.binary_join(lists, ""), cells)
        )
        if (row := first_true(is_unparsed)) is not None:
            raise sheet.error(row, f'"{column}" isn\'t a valid list, as it is in the other rows. Correct it.')
    return lists


def has_token_rows(sheet: Sheet, column: str) -> bool:
    """Whether every cell of `column` is a single item, rather than a sentence's worth."""
    cells = sheet.table[column]
    if pa.types.is_nested(cells.type):
        return False
    return not pc.any(pc.match_substring_regex(to_strings(cells), r"\S\s+\S|^\s*\[.*\]")).as_py()


def find_sentence_column(sheet: Sheet, chosen: str | None) -> str | None:
    """The column that says which sentence a token belongs to: one whose values run on over several rows."""
    # Beside no column of tokens, these are repeated ids or texts.
    loose = [chosen, "sentence", "id"] if sheet.find(*TOKEN_NAMES) else []
    for column in filter(None, map(sheet.find, filter(None, [*loose[:1], *SENTENCE_ID_NAMES, *loose[1:]]))):
        is_flat = not pa.types.is_nested(sheet.table[column].type)
        if is_flat and len(_sentence_starts(_sentence_ids(sheet, column))) < len(sheet):
            return column
    return None


def is_repeated(cells: pa.ChunkedArray) -> bool:
    """Whether the cells are lists, each of one value over and over."""
    if not pa.types.is_list(cells.type) or pa.types.is_nested(cells.type.value_type):
        return False
    lists = cells.combine_chunks()
    if not pc.min(pc.list_value_length(lists)).as_py():
        return False
    return bool(lists.flatten().equals(pc.list_element(lists, 0).take(lists.value_parent_indices())))


def with_first_values(sheet: S, names: Sequence[str | None]) -> S:
    """Replace each of these columns' lists by its first value. They describe a whole sentence."""
    table = sheet.table
    for column in set(filter(None, map(sheet.find, filter(None, names)))):
        if pa.types.is_list(table[column].type):
            table = table.set_column(
                table.column_names.index(column), column, pc.list_element(table[column], 0)
            )
    if (numbering := sheet.find("id")) and pa.types.is_list(table[numbering].type):
        table = table.drop_columns(numbering)
    return replace(sheet, table=table)


def gather_sentences(sheet: Sheet, sentence_column: str, once: Sequence[str]) -> TokenSheet:
    """Each run of rows with one sentence id as a row of lists. Columns in `once` keep their first value."""
    ids = _sentence_ids(sheet, sentence_column)
    starts = _sentence_starts(ids)
    offsets = pa.concat_arrays([starts, pa.array([len(sheet)], starts.type)])
    kept_once = {sheet.find(name) for name in once}
    columns = {
        name: cells.take(starts) if name in kept_once else grouped(offsets, whole(cells))
        for name, cells in zip(sheet.table.column_names, sheet.table.columns, strict=True)
        if name != sheet.find("id")
    }

    def token_place(row: int, position: int) -> str:
        return sheet.place(starts[row].as_py() + position)

    table = pa.table({**columns, sentence_column: ids.take(starts), "id": ids.take(starts)})
    return TokenSheet(
        sheet.name, table, lambda row: token_place(row, 0), untyped=sheet.untyped, token_place=token_place
    )


def _sentence_ids(sheet: Sheet, column: str) -> pa.Array:
    """Return each row's sentence id, filled down, since spreadsheets often give it only on the first row."""
    return pc.fill_null_forward(whole(as_keys(sheet, column)))


def _sentence_starts(ids: pa.Array) -> pa.Array:
    return pc.indices_nonzero(pc.not_equal(ids, shifted(ids, None)).fill_null(True))


def count_differing(ours: Column, theirs: Column) -> int:
    """Tokens that are spelled differently, in the sentences that are equally long."""
    if ours.equals(theirs):
        return 0
    is_comparable = pc.equal(pc.list_value_length(ours), pc.list_value_length(theirs))
    if not pc.all(is_comparable, skip_nulls=False).as_py():
        ours, theirs = ours.filter(is_comparable), theirs.filter(is_comparable)
    return pc.sum(pc.not_equal(pc.list_flatten(ours), pc.list_flatten(theirs))).as_py() or 0
