"""Typed character spans: half-open, in code points."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_nested
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.readers.base import Examples
from evallake.ingest.readers.items import OFFSET_NAMES, OFFSET_RULE, ItemReader, group_by_owner, item_sheet

SPAN = pa.struct([("start", pa.int64()), ("end", pa.int64()), ("type", pa.string())])
SPANS = pa.list_(SPAN)

TYPE_NAMES = ("type", "pii_type", "entity_type", "entity_group", "label", "labels")
VALUE_NAMES = ("value", "entity_value", "surfaceform", "text")
_FIELD_NAMES = {**OFFSET_NAMES, "type": TYPE_NAMES}
_SHAPE = 'a list of {"start", "end", "type"}'
# Offsets in another convention show in the first rows, so the rest are not compared with their values.
_ROWS_CHECKED = 200


def to_spans(output: Any) -> list[dict[str, Any]]:
    """A provider's output for one text. A span may be a mapping or a (start, end, type) tuple."""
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
        self._check_values(examples)
        return examples

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        values = pa.array([to_spans(output) for output in outputs], SPANS)
        if misfit := self.find_misfit(examples, values):
            raise InputError(misfit[1])
        return values

    def _check_values(self, examples: Examples) -> None:
        """Where the gold repeats each span's text, offsets in bytes or with inclusive ends are caught."""
        head = replace(examples.sheet, table=examples.sheet.table.slice(0, _ROWS_CHECKED))
        column = self.required_column(head, self.columns.label, self.label_names, "--label-col")
        lists = as_nested(head, column)
        spans = item_sheet(head, column, lists, self.shape, self.tuple_fields)
        name = self.find_field(spans, "value", VALUE_NAMES)
        if examples.inputs is None or name is None:
            return
        texts = examples.inputs.slice(0, _ROWS_CHECKED).to_pylist()
        columns = (pc.list_parent_indices(lists), *self.offsets(spans, allow_empty=True), spans.table[name])
        for owner, start, end, value in zip(*(each.to_pylist() for each in columns), strict=True):
            if start < end and texts[owner] and isinstance(value, str) and texts[owner][start:end] != value:
                raise head.error(
                    owner, f'the text from {start} to {end} is not the span\'s "{name}". {OFFSET_RULE}'
                )


class MentionReader(SpanReader):
    """RED^FM has a few gold mentions of no length, which nothing could find. They are dropped and counted."""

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
