"""One label for each example. Labels are kept as they were typed; the task decides which are one class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_text, parse_cell, rename
from evallake.ingest.files.header import has_blank, is_blank
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Predictions, Reader, Role
from evallake.ingest.readers.label_lines import warn_of_header, with_labels_last
from evallake.ingest.readers.rankings import best_labels, gather_score_columns, rankings


class LabelReader(Reader):
    gold_type = prediction_type = pa.string()

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return rename(_blanks_as_null(as_text(sheet, column)), self.columns.label_map)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return _blanks_as_null(as_text(sheet, column))


class ClassReader(LabelReader):
    """A classifier may also give scores, of which the best is its label."""

    def sheet(self, source: Source, role: Role) -> Sheet:
        sheet = with_labels_last(super().sheet(source, role))
        if role == "gold" or self.columns.prediction or sheet.find(*self.prediction_names, *self.label_names):
            return sheet
        # Records like {"cat": 0.9, "dog": 0.1}. Columns of text or integers are more likely a misnamed label.
        key = self.id_column(sheet)
        are_scores = all(
            pa.types.is_floating(field.type) for field in sheet.table.schema if field.name != key
        )
        return gather_score_columns(sheet, key) if are_scores else sheet

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        if not _holds_scores(sheet.table[column]):
            return super().predicted_values(sheet, column)
        return pa.chunked_array(map(best_labels, rankings(sheet, column).chunks), pa.string())

    def examples_from(self, sheet: Sheet) -> Examples:
        warn_of_header(sheet)
        return super().examples_from(sheet)

    def predictions(self, source: Source | None, examples: Examples) -> Predictions:
        found = super().predictions(source, examples)
        return replace(found, values=self._named(found.values, examples))

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        return self._named(super().outputs(outputs, examples), examples)

    def _named(self, labels: Column, examples: Examples) -> Column:
        """Where the gold was a Hugging Face ClassLabel, class numbers stand for its names."""
        sheet = examples.sheet
        column = sheet.find(*filter(None, [self.columns.label]), *self.label_names)
        names = sheet.class_names.get(column or "")
        if not names:
            return labels
        numbers = pa.array([str(number) for number in range(len(names))])
        return pc.coalesce(pc.take(pa.array(names), pc.index_in(labels, value_set=numbers)), labels)


def _holds_scores(cells: Column) -> bool:
    """Scores fill every row. JSON among plain labels is a language model's slip, and so a wrong label."""
    if not pa.types.is_string(cells.type):
        return pa.types.is_nested(cells.type)
    values = [value for value in map(parse_cell, cells[:100].to_pylist()) if value is not None]
    return bool(values) and not any(isinstance(value, str) for value in values)


def _blanks_as_null(labels: Column) -> Column:
    return pc.if_else(is_blank(labels), None, labels) if has_blank(labels) else labels
