"""Typed character spans: half-open, in code points."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_nested
from evallake.ingest.files.sheet import Sheet, match_name, take_rows
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples
from evallake.ingest.readers.items import OFFSET_NAMES, OFFSET_RULE, ItemReader, group_by_owner, item_sheet
from evallake.ingest.readers.pairing import Pairing
from evallake.ingest.readers.signs import VERBATIM

SPAN = pa.struct([("start", pa.int64()), ("end", pa.int64()), ("type", pa.string())])
SPANS = pa.list_(SPAN)

TYPE_NAMES = ("type", "pii_type", "entity_type", "entity_group", "label", "labels")
VALUE_NAMES = ("value", "entity_value", "surfaceform", "text")
_FIELD_NAMES = {**OFFSET_NAMES, "type": TYPE_NAMES}
_SHAPE = 'a list of {"start", "end", "type"}'
_ROWS_CHECKED = 200
_SPANS_CHECKED = 5000


def to_spans(output: Any) -> list[dict[str, Any]]:
    """Read a provider's output for one text. A span may be a mapping or a (start, end, type) tuple."""
    if type(output) is list and not output:
        return []
    try:
        spans = [_to_span(item) for item in output]
    except (KeyError, TypeError, ValueError):
        spans = None
    if spans is None or isinstance(output, str | Mapping):
        raise InputError(f"The provider's output is not {_SHAPE} with whole-number offsets.")
    if any(not 0 <= span["start"] < span["end"] for span in spans):
        raise InputError("The provider returned a span that is empty, reversed or negative.")
    return spans


def _to_span(item: Any) -> dict[str, Any]:
    if isinstance(item, Mapping):
        item = [
            item[name if name in item else match_name(usual, list(item))]
            for name, usual in _FIELD_NAMES.items()
        ]
    start, end, label = item
    return {"start": operator.index(start), "end": operator.index(end), "type": str(label)}


class SpanReader(ItemReader):
    gold_type = prediction_type = SPANS
    label_names = ("label", "spans", "pii", "entities", "mentions")
    shape = _SHAPE
    tuple_fields = tuple(SPAN.names)

    def items(self, sheet: Sheet, label_map: Mapping[str, str]) -> pa.Array:
        columns = [*self.offsets(sheet), self.labels(sheet, "type", TYPE_NAMES, label_map)]
        return pa.StructArray.from_arrays(columns, fields=list(SPAN))

    def is_item_per_row(self, sheet: Sheet) -> bool:
        return self.find_offsets(sheet) is not None

    def examples_from(self, sheet: Sheet) -> Examples:
        examples = super().examples_from(sheet)
        self._check_lists(sheet, self.label_column(sheet), None, examples)
        return examples

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        values = pa.array([to_spans(output) for output in outputs], SPANS)
        if misfit := self.find_misfit(examples, values):
            raise InputError(misfit[1])
        return values

    def paired(self, source: Source | None, examples: Examples) -> tuple[Sheet, str, Pairing]:
        sheet, column, (rows, notes) = super().paired(source, examples)
        self._check_lists(sheet, column, rows, examples)
        return sheet, column, (rows, notes)

    def check_items(self, items: Sheet, owners: Column, examples: Examples) -> None:
        """Refuse a span whose own text isn't at its offsets, as with offsets in bytes or UTF-16, or inclusive ends."""
        name = self.find_field(items, "value", VALUE_NAMES)
        if examples.inputs is None or name is None or items.reading.verbatim:
            return
        items, owners = replace(items, table=items.table[:_SPANS_CHECKED]), owners[:_SPANS_CHECKED]
        columns = (
            take_rows(examples.inputs, owners),
            *self.offsets(items, allow_empty=True),
            items.table[name],
        )
        for at, (text, start, end, value) in enumerate(
            zip(*(each.to_pylist() for each in columns), strict=True)
        ):
            if start < end and text and isinstance(value, str) and _bare(text[start:end]) != _bare(value):
                problem = f'the text from {start} to {end} is not the span\'s "{name}".'
                raise items.error(at, f"{problem} {OFFSET_RULE} {VERBATIM}")

    def _check_lists(self, sheet: Sheet, column: str, rows: Column | None, examples: Examples) -> None:
        """Check the spans of the first texts, and of the first that aren't ASCII, where other conventions show."""
        if examples.inputs is None:
            return
        is_wide = pc.invert(pc.string_is_ascii(examples.inputs))
        for owners in (pa.arange(0, len(examples)), pc.indices_nonzero(is_wide).cast(pa.int64())):
            owners = owners[:_ROWS_CHECKED]
            places = owners if rows is None else take_rows(rows, owners)
            part = replace(sheet, table=sheet.table.select([column])).take(places.drop_null())
            if (lists := as_nested(part, column)).null_count < len(lists):
                spans = item_sheet(part, column, lists, self.shape, self.tuple_fields)
                self.check_items(
                    spans, owners.filter(places.is_valid()).take(pc.list_parent_indices(lists)), examples
                )


def _bare(text: str) -> str:
    """Drop spaces, case and `##`, since models give a span's text as their tokeniser left it."""
    return "".join(text.replace("##", "").split()).casefold()


class MentionReader(SpanReader):
    """Reads spans, dropping and counting gold mentions of no length. RED^FM has a few, which nothing could find."""

    _dropped = 0

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        lists = as_nested(sheet, column)
        self._dropped = 0
        rows = (
            item_sheet(sheet, column, lists, self.shape, self.tuple_fields) if not lists.null_count else None
        )
        if not rows or pc.all(has_length := pc.less(*self.offsets(rows, allow_empty=True))).as_py():
            return super().gold_values(sheet, column)
        kept = pc.indices_nonzero(has_length)
        self._dropped = len(rows) - len(kept)
        items = self.items(rows.take(kept), self.columns.label_map)
        return group_by_owner(items, pc.list_parent_indices(lists).take(kept), len(sheet))

    def examples_from(self, sheet: Sheet) -> Examples:
        examples = super().examples_from(sheet)
        return replace(examples, notes={"empty_mentions_dropped": self._dropped})
