"""One label for each example. Labels are kept as they were typed; the task decides which are one class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_nested, as_text
from evallake.ingest.files.header import is_blank
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Predictions, Reader


class LabelReader(Reader):
    gold_type = prediction_type = pa.string()

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return _blanks_as_null(as_text(sheet, column))

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return _blanks_as_null(as_text(sheet, column))


class ClassReader(LabelReader):
    """A classifier may also give scores, of which the best is its label."""

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        # A file that holds scores holds them in every row, so a few rows show whether to look for them.
        head = replace(sheet, table=sheet.table.slice(0, 100))
        if not pa.types.is_nested(as_nested(head, column).type):
            return super().predicted_values(sheet, column)
        from evallake.ingest.readers.rankings import best_labels, rankings

        return best_labels(rankings(sheet, column))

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


def _blanks_as_null(labels: Column) -> Column:
    blank = is_blank(labels)
    return pc.if_else(blank, None, labels) if pc.any(blank).as_py() else labels
