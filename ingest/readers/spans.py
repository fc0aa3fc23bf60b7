"""Typed character spans: half-open, in code points."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import as_keys, as_nested, as_numbers, rename
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Column, Examples, Predictions, Reader, first_true, no_common_id

SPAN = pa.struct([("start", pa.int64()), ("end", pa.int64()), ("type", pa.string())])
SPANS = pa.list_(SPAN)

FIELD_NAMES = {
    "start": ("start", "start_position", "start_offset", "start_char", "begin"),
    "end": ("end", "end_position", "end_offset", "end_char"),
    "type": ("type", "pii_type", "entity_type", "entity_group", "label", "labels"),
    "value": ("value", "entity_value", "text"),
}
_SPAN_COLUMNS = ("spans", "pii", "entities")
_SHAPE = 'a list of {"start", "end", "type"}'
# Offsets in another convention show in the first spans, so the rest are not compared with their values.
_VALUES_CHECKED = 2000


def to_spans(output: Any) -> list[dict[str, Any]]:
    """A provider's output for one text. A span may be a mapping or a (start, end, type) tuple."""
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
            item[name if name in item else match_name(FIELD_NAMES[name], list(item))]
            for name in ("start", "end", "type")
        ]
    start, end, label = item
    return {"start": operator.index(start), "end": operator.index(end), "type": str(label)}


class SpanReader(Reader):
    gold_type = prediction_type = SPANS
    id_names = ("id", "doc_id")
    text_names = ("text", "full_text")
    label_names = ("label", *_SPAN_COLUMNS)
    default_slices = ("language",)

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return self._span_lists(sheet, column, self.columns.label_map)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return self._span_lists(sheet, column, {})

    def examples_from(self, sheet: Sheet) -> Examples:
        examples = super().examples_from(sheet)
        if misfit := self.find_misfit(examples, examples.gold):
            raise sheet.error(*misfit)
        self._check_values(examples)
        return examples

    def predictions(self, source: Source | None, examples: Examples) -> Predictions:
        if source is None or self.columns.prediction:
            return super().predictions(source, examples)
        sheet = self.sheet(source, "prediction")
        if sheet.find(*self.prediction_names) or not self._is_span_per_row(sheet):
            return super().predictions(source, examples)
        return self._gather_rows(sheet, examples)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        values = pa.array([to_spans(output) for output in outputs], SPANS)
        if misfit := self.find_misfit(examples, values):
            raise InputError(misfit[1])
        return values

    def find_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        if examples.inputs is None:
            return None
        owners = pc.list_parent_indices(values)
        ends = pc.struct_field(pc.list_flatten(values), "end")
        lengths = pc.utf8_length(examples.inputs).take(owners)
        if (at := first_true(pc.greater(ends, lengths))) is None:
            return None
        return owners[at].as_py(), (
            f"a span ends at {ends[at]}, but the text has {lengths[at]} characters. "
            "Offsets count code points from 0, and the end is exclusive."
        )

    def _field_names(self, field: str) -> tuple[str, ...]:
        return (*filter(None, [self.columns.fields.get(field)]), *FIELD_NAMES[field])

    def _is_span_per_row(self, sheet: Sheet) -> bool:
        return all(sheet.find(*self._field_names(field)) for field in ("start", "end"))

    def _span_lists(self, sheet: Sheet, column: str, label_map: Mapping[str, str]) -> Column:
        lists = as_nested(sheet, column).combine_chunks()
        if pa.types.is_null(lists.type):
            return lists.cast(SPANS)
        spans = self._spans(_span_sheet(sheet, column, lists), label_map)
        counts = pc.list_value_length(lists).fill_null(0).cast(pa.int32())
        return _group(spans, counts, mask=lists.is_null())

    def _spans(self, sheet: Sheet, label_map: Mapping[str, str]) -> pa.Array:
        """From a sheet with one span in each row."""
        if not len(sheet):
            return pa.array([], SPAN)
        start, end, label = (self._field(sheet, field) for field in ("start", "end", "type"))
        if (at := first_true(pc.or_(pc.less(start, 0), pc.less_equal(end, start)))) is not None:
            raise sheet.error(
                at, f"the span {start[at]} to {end[at]} is empty, reversed or negative. The end is exclusive."
            )
        return pa.StructArray.from_arrays([start, end, rename(label, label_map)], fields=list(SPAN))

    def _field(self, sheet: Sheet, field: str) -> pa.Array:
        column = sheet.find(*self._field_names(field))
        if column is None:
            raise sheet.error(
                0, f'a span has no "{field}", only {", ".join(sheet.table.column_names)}. '
                f"Say which it is with --field {field}=NAME.",
            )  # fmt: skip
        values = as_keys(sheet, column) if field == "type" else as_numbers(sheet, column, pa.int64())
        if values.null_count:
            raise sheet.error(first_true(values.is_null()) or 0, f'a span has no "{column}".')
        return values.combine_chunks()

    def _gather_rows(self, sheet: Sheet, examples: Examples) -> Predictions:
        """Predictions saved as one row per span, where a document without rows has no detections."""
        id_column = self.id_column(sheet)
        if id_column is None or examples.ids is None:
            raise InputError(
                f'{sheet.name} has one span per row, so both it and {examples.sheet.name} need an "id" column.'
            )
        ids = as_keys(sheet, id_column)
        owners = pc.index_in(ids, value_set=examples.ids).combine_chunks()
        if len(sheet) and owners.null_count == len(sheet):
            raise no_common_id(examples, sheet, ids)
        order = pc.sort_indices(owners)[: len(sheet) - owners.null_count]
        found = pc.value_counts(owners)
        slots = pc.index_in(pa.arange(0, len(examples)).cast(owners.type), value_set=found.field("values"))
        counts = found.field("counts").take(slots).fill_null(0).cast(pa.int32())
        values = _group(self._spans(sheet, {}).take(order), counts)
        if misfit := self.find_misfit(examples, values):
            raise InputError(f'{sheet.name}, id "{examples.ids[misfit[0]]}": {misfit[1]}')
        columns = tuple(filter(None, (sheet.find(*self._field_names(field)) for field in SPAN.names)))
        return Predictions(values, columns, {"predictions_outside_gold": owners.null_count})

    def _check_values(self, examples: Examples) -> None:
        """Where the gold repeats each span's text, offsets in bytes or with inclusive ends are caught."""
        sheet = examples.sheet
        column = self.required_column(sheet, self.columns.label, self.label_names, "--label-col")
        head = replace(sheet, table=sheet.table.slice(0, _VALUES_CHECKED))
        lists = as_nested(head, column).combine_chunks()
        spans = _span_sheet(head, column, lists)
        name = spans.find(*self._field_names("value"))
        if examples.inputs is None or name is None:
            return
        texts = examples.inputs.slice(0, _VALUES_CHECKED).to_pylist()
        offsets = pc.list_flatten(examples.gold.slice(0, _VALUES_CHECKED)).to_pylist()
        owners = pc.list_parent_indices(lists).to_pylist()
        for owner, span, value in zip(owners, offsets, spans.table[name].to_pylist(), strict=True):
            if texts[owner] and isinstance(value, str) and texts[owner][span["start"] : span["end"]] != value:
                raise sheet.error(
                    owner,
                    f'the text from {span["start"]} to {span["end"]} is not the span\'s "{name}". '
                    "Offsets count code points from 0, and the end is exclusive.",
                )


def _span_sheet(sheet: Sheet, column: str, lists: pa.Array) -> Sheet:
    """The spans of a column of lists, one to a row, each placed at the row that holds it."""
    is_list = pa.types.is_list(lists.type) or pa.types.is_large_list(lists.type)
    items = pc.list_flatten(lists) if is_list else lists
    if is_list and not len(items):
        return Sheet(sheet.name, pa.table({}))
    if is_list and pa.types.is_struct(items.type):
        table = pa.Table.from_arrays(items.flatten(), items.type.names)
    elif (
        is_list and pa.types.is_list(items.type) and pc.unique(pc.list_value_length(items)).to_pylist() == [3]
    ):
        table = pa.Table.from_arrays([pc.list_element(items, at) for at in range(3)], SPAN.names)
    else:
        raise sheet.error(first_true(lists.is_valid()) or 0, f'"{column}" must be {_SHAPE}.')
    return Sheet(sheet.name, table, lambda at: sheet.place(pc.list_parent_indices(lists)[at].as_py()))


def _group(spans: pa.Array, counts: pa.Array, mask: pa.Array | None = None) -> pa.Array:
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), pc.cumulative_sum(counts)])
    return pa.ListArray.from_arrays(offsets, spans, SPANS, mask=mask)
