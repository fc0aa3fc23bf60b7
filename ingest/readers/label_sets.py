"""The reader of `multilabel`. It finds the columns that hold the label sets, which `label_set_cells` then reads."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import (
    Column,
    as_nested,
    rename,
)
from evallake.ingest.files.reading import advice
from evallake.ingest.files.sheet import Sheet, column_at, fold_name
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import items, lengths, like, whole
from evallake.ingest.readers.base import Examples, Reader, Role
from evallake.ingest.readers.label_set_cells import all_flags, as_floats, read_label_sets
from evallake.ingest.readers.numbers import refuse_blanks
from evallake.ingest.readers.rankings import SCORED_LABEL

_AFFIX = re.compile(
    r"(?i)^(p|pred|predicted|prediction|prob|proba|probability|score|logit)_|_(pred|prob|score)$"
)
_SAMPLE_ROWS = 1000


class LabelSetReader(Reader):
    """Reads a set of labels for each example.

    Where each label has a column, those are first gathered into one column of records, so that no provider sees the
    gold.
    """

    gold_type = pa.list_(pa.string())
    prediction_type = pa.list_(SCORED_LABEL)
    label_names = ("labels", "label", "tags", "y_true")
    prediction_names = ("prediction", "predictions", "predicted_labels", "y_pred", "scores")
    # The labels of the gold's columns or vectors, or the names of its numbers. A predicted vector has their order.
    positions: Sequence[str] = ()

    def expected_names(self) -> list[str]:
        return [*super().expected_names(), *(self.columns.label or "").split(",")]

    def sheet(self, source: Source, role: Role) -> Sheet:
        sheet, chosen = super().sheet(source, role), self.columns.label
        if (
            role != "gold"
            or sheet.unnamed
            or not len(sheet)
            or sheet.find(*([chosen] if chosen else self.label_names))
        ):
            return sheet
        free = self._unclaimed_columns(sheet, _matching(sheet.names, self.columns.prediction or ""))
        if chosen:
            return _gather_columns(sheet, _matching(free, chosen, sheet), chosen)
        free = [
            name
            for name in free
            if not _AFFIX.search(fold_name(name)) and name != sheet.find(*self.prediction_names)
        ]
        flags = [name for name in free if _holds_flags(sheet, name)]
        # Among other numbers, a column of 0 and 1 may be a feature.
        if len(flags) > 1 and any(_holds_numbers(sheet, name) for name in free if name not in flags):
            raise InputError(
                f'{sheet.name} has no column "labels". If each label has a column of 0 and 1, list those, as in '
                f"{advice('--label-col', ','.join(flags[:20]))}, or give a pattern for them, as in --label-col 'is_*'."
            )
        return _gather_columns(sheet, flags, self.label_names[0]) if len(flags) > 1 else sheet

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        self.positions = sheet.class_names.get(column, ())
        labelled, names = read_label_sets(sheet, column, self.positions, is_gold=True)
        self.positions = names or self.positions
        self._note_label_count(self.positions)
        return like(labelled, rename(items(labelled).field("label"), self.columns.label_map))

    def saved_column(self, sheet: Sheet, examples: Examples) -> tuple[Sheet, str]:
        chosen = self.columns.prediction
        ranked = ["labels", "scores"]
        is_zero_shot = "labels" in sheet.names and sheet.find(chosen, *self.prediction_names) == "scores"
        if is_zero_shot and sheet is not examples.sheet and _lists_labels(sheet):
            # A zero-shot pipeline lists its labels from the best down, so their scores are no vector.
            both = pa.table({name: as_nested(sheet, name) for name in ranked}).to_struct_array()
            return replace(
                sheet, table=sheet.table.drop_columns(ranked).append_column("scores", both)
            ), "scores"
        if not sheet.unnamed and not sheet.find(*([chosen] if chosen else self.prediction_names)):
            gold = examples.sheet
            free = self._unclaimed_columns(sheet, [self.label_column(gold) if sheet is gold else None])
            known = {*self.positions, *items(examples.gold).unique().to_pylist(), *self.scoring.label_map}
            if names := _matching(free, chosen, sheet) if chosen else _label_columns(sheet, free, known):
                title = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
                for name in names:
                    refuse_blanks(sheet, name, as_floats(sheet, name).is_null())
                return _gather_columns(sheet, names, title, known), title
        return super().saved_column(sheet, examples)

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        labelled, names = read_label_sets(sheet, column, self.positions, is_gold=False)
        is_vector = len(names) > 0 and list(names) == list(map(str, range(len(names))))
        if is_vector and len(self.positions) not in (0, len(names)) and not self.scoring.label_map:
            raise InputError(
                f"In {sheet.name}, a prediction has {len(names):,} places, but the gold has "
                f"{len(self.positions):,} labels. Give it a place for each, in the gold's order."
            )
        self._note_label_count({*self.positions, *(self.scoring.label_map.get(name, name) for name in names)})
        return labelled

    def _note_label_count(self, labels: Collection[str]) -> None:
        """Raise the option `label_count` to this many labels. The stored sets don't show a label that is never used."""
        if len(labels) > (self.scoring.label_count or 0):
            self.scoring = replace(self.scoring, label_count=len(labels))

    def _unclaimed_columns(self, sheet: Sheet, taken: Collection[str | None]) -> list[str]:
        own = (*self.columns.by, self.columns.group, self.columns.text, *self.text_names, column_at(0))
        taken = {*taken, self.id_column(sheet), self.id_column(sheet, "prediction"), *map(sheet.find, own)}
        return [name for name in sheet.names if name not in taken]


def _matching(names: Sequence[str], chosen: str, needed_in: Sheet | None = None) -> list[str]:
    """The names that `chosen` lists or has patterns for, in its order."""
    found = []
    for pattern in chosen.split(","):
        matches = [name for name in names if fnmatchcase(fold_name(name), fold_name(pattern))]
        if needed_in and not matches:
            raise InputError(
                f'{needed_in.name} has no column "{pattern}". It has: {", ".join(needed_in.names[:20])}.'
            )
        found += matches
    return list(dict.fromkeys(found))


def _label_columns(sheet: Sheet, free: Sequence[str], known: Collection[str]) -> list[str]:
    """The columns of predictions: those named after labels, with or without a prefix such as `p_`."""
    names = [name for name in free if _label_of(name, known) in known]
    if not names:
        return []
    affixed = [name for name in free if name not in names and _AFFIX.search(fold_name(name))]
    other_numeric = [name for name in free if name not in names + affixed and _holds_numbers(sheet, name)]
    if other_numeric or len({_label_of(name, known) for name in names}) < len(names):
        raise InputError(
            f"It isn't clear which columns of {sheet.name} hold the predicted labels. List them, as in "
            f"{advice('--predicted-col', ','.join(names[:20]))}, or give a pattern, as in --predicted-col 'p_*'."
        )
    return names + affixed


def _lists_labels(sheet: Sheet) -> bool:
    """Whether "labels" has a name for each of "scores", and isn't a copy of the gold's sets or vectors."""
    head = replace(sheet, table=sheet.table[:_SAMPLE_ROWS])
    labels, scores = (whole(as_nested(head, name)) for name in ("labels", "scores"))
    are_lists = labels.type == pa.list_(pa.string()) and pa.types.is_list(scores.type)
    return (
        are_lists
        and not pa.types.is_nested(scores.type.value_type)
        and lengths(labels).equals(lengths(scores))
    )


def _label_of(column: str, known: Collection[str]) -> str:
    spelled = {fold_name(label): label for label in known}
    bare = _AFFIX.sub("", fold_name(column), count=1)
    return column if column in known else spelled.get(fold_name(column), spelled.get(bare, bare))


def _gather_columns(
    sheet: Sheet, names: Sequence[str], title: str, known: Collection[str] | None = None
) -> Sheet:
    labels = names if known is None else [_label_of(name, known) for name in names]
    records = sheet.table.select(names).rename_columns(list(labels)).to_struct_array()
    return replace(sheet, table=sheet.table.drop_columns(names).append_column(title, records))


def _holds_numbers(sheet: Sheet, column: str) -> bool:
    try:
        as_floats(replace(sheet, table=sheet.table[:_SAMPLE_ROWS]), column)
    except InputError:
        return False
    return True


def _holds_flags(sheet: Sheet, column: str) -> bool:
    head = replace(sheet, table=sheet.table[:_SAMPLE_ROWS])
    return _holds_numbers(head, column) and all_flags(as_floats(head, column))
