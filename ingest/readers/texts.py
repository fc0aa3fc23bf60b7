"""Running text to be compared with one or several references."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_text, first_true, parse_cell, to_strings
from evallake.ingest.files.header import is_blank
from evallake.ingest.files.sheet import Sheet, fold_name
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import to_array
from evallake.ingest.readers.arrays import filter_items, items, whole
from evallake.ingest.readers.base import Examples, Reader
from evallake.ingest.readers.signs import Where

REFERENCES = pa.list_(pa.string())

_LIST_OF_STRINGS = r"""(?s)^\s*\[\s*(["'].*)?\]\s*$"""
# pandas calls a second column "reference" `reference.1`.
_NUMBERED = re.compile(r"(.+?)[_.]?\d{1,3}")
_REFERENCE_STEMS = ("reference", "ref")
_NUMPY_ARRAY = r"""^\s*\[\s*('[^']*'|"[^"]*")(\s+('[^']*'|"[^"]*"))+\s*\]\s*$"""


class ReferencesReader(Reader):
    """Reads one reference or a list of them in a cell. Numbered columns and further gold files add more."""

    gold_type = REFERENCES
    prediction_type = pa.string()
    free_text = True
    signs: ClassVar[tuple[Where, ...]] = ("text",)

    label_names: ClassVar[tuple[str, ...]] = ("label", "reference", "references", "target")
    prediction_names: ClassVar[tuple[str, ...]] = ("prediction", "predictions", "hypothesis")
    # Whether an empty list is gold in its own right, as it is for a question with no answer.
    allows_no_reference: ClassVar[bool] = False

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        references = self._references(sheet, column)
        is_empty = pc.equal(pc.list_value_length(references), 0)
        if not self.allows_no_reference and (index := first_true(is_empty)) is not None:
            raise sheet.error(index, f'"{column}" lists no reference. Add one or drop the row.')
        return references

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        """Read the texts. If every cell of a spreadsheet is a list of one, as from batches of one, unwrap them."""
        if sheet.untyped and _are_lists(sheet.table[column][:1]) and _are_lists(sheet.table[column]):
            sheet = replace(sheet, table=pa.table({column: _with_lists_parsed(sheet, column)}))
        return as_text(sheet, column)

    def required_column(self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str) -> str:
        if usual == self.label_names and not chosen and not sheet.find(*usual):
            chosen = next(iter(_numbered(sheet, (*_REFERENCE_STEMS, *usual))), None)
        return super().required_column(sheet, chosen, usual, flag)

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        label = self.label_column(sheet)
        return [*super().read_columns(sheet), *self._further_columns(sheet, label)]

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        return [*self._further_columns(sheet, column)] if column == sheet.find(*self.label_names) else []

    def _further_columns(self, sheet: Sheet, column: str) -> list[str]:
        """Columns such as `reference2`, unless the user chose the column."""
        stems = (*_REFERENCE_STEMS, _stem(column) or fold_name(column))
        return [] if self.columns.label else [name for name in _numbered(sheet, stems) if name != column]

    def _references(self, sheet: Sheet, column: str) -> pa.Array:
        references = as_references(sheet, column)
        if not (further := self._further_columns(sheet, column)):
            return references
        sets = [references, *(as_references(sheet, name) for name in further)]
        together = _side_by_side(sets)
        # Rows have different numbers of references, so a blank cell is none, unless the row has no other.
        filled = filter_items(together, pc.invert(is_blank(items(together))))
        return pc.if_else(pc.equal(pc.list_value_length(filled), 0), references, filled)

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        examples = super().read_examples(sources[:1])
        for source in sources[1:]:
            examples = self.without_padding(examples, source, "gold")
        sets = [self._paired_references(examples, source) for source in sources[1:]]
        return replace(examples, gold=_side_by_side([examples.gold, *sets])) if sets else examples

    def _paired_references(self, examples: Examples, source: Source) -> Column:
        """A further file's references, in the examples' order. Joined on ids, it may leave some out."""
        sheet = self.load(source, "gold")
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no references.")
        label = (
            sheet.names[-1]
            if sheet.unnamed and not sheet.find(self.columns.label)
            else self.label_column(sheet)
        )
        self.check_values(sheet, label)
        references = self._references(sheet, label)
        rows, _ = self.pair(examples, sheet, label)
        return references if rows is None else references.take(rows)


def _stem(name: str) -> str | None:
    return numbered[1] if (numbered := _NUMBERED.fullmatch(fold_name(name))) else None


def _numbered(sheet: Sheet, stems: Sequence[str]) -> list[str]:
    return [name for name in sheet.table.column_names if _stem(name) in stems]


def as_references(sheet: Sheet, column: str) -> pa.Array:
    """A list of texts for each row. Empty text is a reference like any other, and a null in a list is none."""
    cells = sheet.table[column]
    if pa.types.is_string(cells.type) and not sheet.unnamed:
        cells = _with_lists_parsed(sheet, column)
    if not pa.types.is_list(cells.type):
        texts = as_text(sheet, column).combine_chunks()
        return _lists(pa.arange(0, len(texts) + 1), texts, texts.is_null())
    lists = cells.combine_chunks()
    if pa.types.is_nested(lists.type.value_type):
        index = first_true(pc.greater(pc.list_value_length(lists), 0)) or 0
        raise sheet.error(
            index, f'"{column}" holds nested lists or records, but it takes a text or a list of texts.'
        )
    texts = to_strings(lists.flatten())
    kept_before = _starts(texts.is_valid().cast(pa.int32()))
    offsets = kept_before.take(_starts(pc.list_value_length(lists)))
    return _lists(offsets, texts.drop_null(), lists.is_null())


def _are_lists(cells: Column) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, _LIST_OF_STRINGS)).as_py())


def _with_lists_parsed(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Parse the cells that are lists of quoted strings. `[Music]`, `[1]` and `{"a": 1}` stay text."""
    cells = sheet.table[column]
    is_list = pc.match_substring_regex(cells, _LIST_OF_STRINGS)
    if not pc.any(is_list).as_py():
        return cells
    if (index := first_true(pc.match_substring_regex(cells, _NUMPY_ARRAY))) is not None:
        raise sheet.error(index, f'"{column}" is a list without commas. Write it as JSON: ["a", "b"].')
    pairs = zip(cells.to_pylist(), is_list.to_pylist(), strict=True)
    return pa.chunked_array([to_array([_listed(text) if marked else text for text, marked in pairs])])


def _listed(text: str) -> list[str | None] | str:
    value = parse_cell(text)
    return value if isinstance(value, list) and all(isinstance(item, str | None) for item in value) else text


def _side_by_side(sets: Sequence[Column]) -> pa.Array:
    """Each row's references from all the sets, in their order."""
    sets = [whole(lists) for lists in sets]
    rows = pa.concat_arrays([pc.list_parent_indices(lists) for lists in sets])
    texts = pa.chunked_array([lists.flatten() for lists in sets]).take(pc.sort_indices(rows))
    starts = [_starts(pc.list_value_length(lists)) for lists in sets]
    offsets = starts[0]
    for more in starts[1:]:
        offsets = pc.add(offsets, more)
    return pa.ListArray.from_arrays(offsets, texts.combine_chunks(), REFERENCES)


def _starts(lengths: pa.Array) -> pa.Array:
    return pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum(lengths.fill_null(0))])


def _lists(offsets: pa.Array, texts: pa.Array, is_null: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(offsets.cast(pa.int32()), texts, REFERENCES, mask=is_null)
