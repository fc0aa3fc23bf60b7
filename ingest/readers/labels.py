"""One label for each example. Labels are kept as they were typed; the task decides which are one class."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_text, parse_cell, rename
from evallake.ingest.files.header import has_blank, is_blank
from evallake.ingest.files.sheet import Sheet, column_at
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import items, like, whole
from evallake.ingest.readers.base import Examples, Predictions, Reader
from evallake.ingest.readers.rankings import (
    RANKING,
    best_labels,
    candidate_names,
    from_score_columns,
    rankings,
)
from evallake.ingest.readers.score_columns import could_give_labels, gather_scores, probability_columns

_SAMPLE_ROWS = 1000
_WRITTEN_AT_ONCE = 10_000


class LabelReader(Reader):
    gold_type = prediction_type = pa.string()

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return rename(_blanks_as_null(as_text(sheet, column)), self.columns.label_map)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return _blanks_as_null(as_text(sheet, column))


class ClassColumnsReader(Reader):
    """Finds the columns that hold classes: one of labels, or one of scores for each class."""

    def gold_classes(self, examples: Examples) -> Column:
        return examples.gold

    def required_column(self, sheet: Sheet, chosen: str | None, usual: Sequence[str], flag: str) -> str:
        if sheet.unnamed and not chosen and column_at(0) in sheet.names:
            _check_labels_are_last(sheet, flag)
        return super().required_column(sheet, chosen, usual, flag)

    def saved_column(self, sheet: Sheet, examples: Examples) -> tuple[Sheet, str]:
        chosen = self.columns.prediction
        if not sheet.unnamed and not sheet.find(*([chosen] if chosen else self.prediction_names)):
            classes = [
                *self.gold_classes(examples).unique().to_pylist(),
                *getattr(self.scoring, "label_map", ()),
            ]
            names = (
                self.columns.label,
                self.columns.text,
                *self.label_names,
                *self.text_names,
                *self.columns.by,
            )
            own = (name for name in (*names, *self.detail_names, column_at(0)) if name not in classes)
            taken = [self.id_column(sheet, "prediction"), *map(sheet.find, own)]
            if gathered := gather_scores(sheet, chosen, classes, taken):
                return gathered
        return super().saved_column(sheet, examples)


class ClassReader(ClassColumnsReader, LabelReader):
    """Reads a label, or scores of which the best is the label. Probabilities are kept as the answer's details."""

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        """Read labels, rankings from which `_labels` then takes them, or records of both."""
        if _holds_scores(sheet.table[column]):
            return rankings(sheet, column)
        labels = super().predicted_values(sheet, column)
        classes = probability_columns(sheet)
        # Probabilities that contradict the labels are another model's, or the annotators' votes.
        if not classes or not could_give_labels(sheet, classes, labels):
            return labels
        ranked = from_score_columns(
            replace(sheet, table=sheet.table.select(list(classes))), list(classes.values())
        )
        return pa.StructArray.from_arrays([whole(labels), ranked], ["label", "ranking"])

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        found = super().read_predictions(source, examples)
        has_both = pa.types.is_struct(found.values.type)
        labels, ranked = found.values.flatten() if has_both else (found.values, found.values)
        details = self._details(ranked, examples)
        answer_columns = {} if details is None else {"details": details}
        return replace(found, values=self._labels(labels, examples), answer_columns=answer_columns)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        return self._labels(super().outputs(outputs, examples), examples)

    def output_details(self, outputs: Sequence[Any], examples: Examples) -> Column | None:
        if not outputs or isinstance(outputs[0], str | int):
            return None
        return self._details(super().outputs(outputs, examples), examples)

    def _labels(self, values: Column, examples: Examples) -> Column:
        if values.type == RANKING:
            values = pa.chunked_array(map(best_labels, pa.chunked_array(values).chunks), pa.string())
        return self._named(values, examples)

    def _details(self, values: Column, examples: Examples) -> Column | None:
        """The JSON `{"probabilities": {label: probability}}` for each ranking, if the scores are such."""
        if values.type != RANKING:
            return None
        lowest, highest = pc.min_max(pc.struct_field(pc.list_flatten(values), "score")).as_py().values()
        if lowest is None or lowest < 0 or highest > 1:
            return None
        parts = []
        for start in range(0, len(values), _WRITTEN_AT_ONCE):
            ranked = whole(values[start : start + _WRITTEN_AT_ONCE])
            names = self._named(candidate_names(items(ranked)), examples)
            keys = rename(names, {name: json.dumps(name) for name in names.unique().to_pylist()})
            entries = pc.binary_join_element_wise(keys, items(ranked).field("score").cast(pa.string()), ": ")
            parts.append(
                pc.binary_join_element_wise(
                    '{"probabilities": {', pc.binary_join(like(ranked, entries), ", "), "}}", ""
                )
            )
        return pa.chunked_array(parts, pa.string())

    def _named(self, labels: Column, examples: Examples) -> Column:
        """Replace class numbers by their names, if the gold was a Hugging Face ClassLabel."""
        sheet = examples.sheet
        names = sheet.class_names.get(sheet.find(self.columns.label, *self.label_names) or "", ())
        return rename(labels, {str(number): name for number, name in enumerate(names)})


def _check_labels_are_last(sheet: Sheet, flag: str) -> None:
    """Refuse a table without a header if another column looks more like the labels than its last one."""
    head = sheet.table.slice(0, _SAMPLE_ROWS)
    *leading, last = (len(cells.unique()) for cells in head.columns)
    is_fraction = pc.match_substring_regex(head.columns[-1], r"^\s*-?\d*[.,]\d*[1-9]\d*\s*$")
    candidates = [
        at for at, count in enumerate(leading) if count < last * 0.75 and (count > 1 or len(leading) == 1)
    ]
    are_sentences = last == len(head) > 1 and pc.all(pc.match_substring(head.columns[-1], " ")).as_py()
    if candidates or are_sentences or pc.any(is_fraction).as_py():
        other = sheet.names[candidates[-1] if candidates else -2]
        raise InputError(
            f"{sheet.name} has no header, and its labels may be in {other} or in its last column. "
            f"Say which with {flag} {other} or {flag} {sheet.names[-1]}."
        )


def _holds_scores(cells: Column) -> bool:
    """Whether every row holds scores. JSON among plain labels is a language model's slip, and so a wrong label."""
    if not pa.types.is_string(cells.type):
        return pa.types.is_nested(cells.type)
    values = [value for value in map(parse_cell, cells[:100].to_pylist()) if value is not None]
    return bool(values) and not any(isinstance(value, str) for value in values)


def _blanks_as_null(labels: Column) -> Column:
    return pc.if_else(is_blank(labels), None, labels) if has_blank(labels) else labels
