"""Directed relations between mentions of a text."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, rename
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.predicates import predicate_id
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.base import Examples
from evallake.ingest.readers.items import ItemReader
from evallake.ingest.readers.spans import SPANS, MentionReader

_OFFSETS = ("head_start", "head_end", "tail_start", "tail_end")
RELATION = pa.struct([*((name, pa.int64()) for name in _OFFSETS), ("predicate", pa.string())])

_HEAD, _TAIL = ("head", "subject"), ("tail", "object")
_PREDICATE_NAMES = ("predicate.uri", "predicate.id", "predicate", "predicate_id", "label", "relation", "type")


class RelationReader(ItemReader):
    input_type = pa.struct([("text", pa.string()), ("mentions", SPANS)])
    gold_type = prediction_type = pa.list_(RELATION)
    label_names = ("label", "relations")
    input_columns = 'the columns "text" and "entities", a list of the mentions that relations join'
    shape = 'a list of {"head": {"start", "end"}, "predicate", "tail": {"start", "end"}}'
    end_fields = ("head_end", "tail_end")
    tuple_fields = ("head_start", "head_end", "predicate", "tail_start", "tail_end")

    def items(self, sheet: Sheet, label_map: Mapping[str, str]) -> pa.Array:
        predicates = self.labels(sheet, "predicate", _PREDICATE_NAMES, label_map)
        ids = rename(predicates, {name: predicate_id(name) for name in predicates.unique().to_pylist()})
        columns = [*self.offsets(sheet, _HEAD), *self.offsets(sheet, _TAIL), ids]
        return pa.StructArray.from_arrays(columns, fields=list(RELATION))

    def is_item_per_row(self, sheet: Sheet) -> bool:
        return self.find_offsets(replace(sheet, table=sheet.table.flatten()), _HEAD) is not None

    def input_values(self, sheet: Sheet) -> Column | None:
        texts = super().input_values(sheet)
        column = self.find_field(sheet, "mentions", ("entities", "mentions"))
        if texts is None or (column is None and self.predictions_from == "provider"):
            return None
        mentions = pa.nulls(len(sheet), SPANS)
        if column:
            mentions = MentionReader(replace(self.columns, label_map={})).gold_values(sheet, column)
        parts = [whole(texts), whole(mentions)]
        return pa.StructArray.from_arrays(parts, fields=list(self.input_type), mask=parts[0].is_null())

    def read_columns(self, sheet: Sheet) -> list[str | None]:
        return [*super().read_columns(sheet), self.find_field(sheet, "mentions", ("entities", "mentions"))]

    def texts(self, examples: Examples) -> Column | None:
        return None if examples.inputs is None else pc.struct_field(examples.inputs, "text")
