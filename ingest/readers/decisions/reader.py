"""The reader of `decision`, in which an example is one question about a state."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, first_true
from evallake.ingest.files.sheet import VALUE, Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import lengths
from evallake.ingest.readers.base import Columns, Examples, Predictions, Reader
from evallake.ingest.readers.decisions.answers import PREDICTION, read_answers
from evallake.ingest.readers.decisions.blocks import read_blocks
from evallake.ingest.readers.decisions.checks import check_answers
from evallake.ingest.readers.decisions.gold import CANDIDATE_NAMES, GOLD, LABEL_NAMES, read_gold
from evallake.ingest.readers.decisions.requests import (
    INPUT,
    QUESTION_ID_NAMES,
    REQUEST,
    REQUEST_ID,
    as_decisions,
    case_of,
    read_inputs,
)
from evallake.ingest.readers.decisions.rows import Record, Rows
from evallake.ingest.readers.decisions.saved import ANSWER_NAMES, read_saved
from evallake.ingest.readers.ids import unique_ids
from evallake.ingest.readers.pairing import Pairing, Side, pair_rows

_ANSWERS = ("prediction", "failure", "error", "details")
# Prefixes that keep a block's kinds of column apart.
_SLICE = "slice:"
_OTHER = "other:"
_ORDER_CHECK = "order check:"
# The fields that a decision's id, input and gold are made of, besides those that flags can name.
_READ_NAMES = (
    *QUESTION_ID_NAMES,
    *CANDIDATE_NAMES,
    *("question", "instructions", "criteria", "image", "gold_probs", "gold_score", REQUEST, REQUEST_ID),
)


class DecisionReader(Reader):
    input_type = INPUT
    gold_type = GOLD
    prediction_type = PREDICTION

    id_names = ("id", "task_id", "example_id")
    text_names = ("state", "text")
    label_names = LABEL_NAMES
    prediction_names = ANSWER_NAMES
    input_columns = 'a "state", and a "question" with "instructions" and "criteria"'
    joins_predictions = True
    default_slices = ("tier", "family", "suite", "workflow")
    # The fields in which the last saved answers were found.
    _answer_fields: tuple[str, ...] = ()
    # The last file that was read, and its field that holds the gold.
    _gold_field: tuple[str | None, str] = (None, "")

    def expected_names(self) -> list[str]:
        return [*super().expected_names(), "question", "questions", *CANDIDATE_NAMES]

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        # For each file, whether its blocks have only yes and no for labels.
        are_noul: dict[str, set[bool]] = defaultdict(set)

        def convert(rows: Rows) -> Sheet:
            block = self._gold_block(replace(rows, may_be_noul=len(are_noul[rows.name]) < 2), sources[0].path)
            if not rows.find("question", "questions", "type", "question_type", *CANDIDATE_NAMES):
                are_noul[rows.name].add(pc.struct_field(block.table["gold"], "type")[0].as_py() == "noul")
            return block

        sheet = read_blocks(sources, self.expected_names(), convert, "examples")
        if any(len(each) > 1 for each in are_noul.values()):
            # A file's first blocks were taken for yes-or-no questions before its other labels were seen.
            sheet = read_blocks(sources, self.expected_names(), convert, "examples")
        return self._examples(sheet)

    def unlabelled(self, source: Source) -> Examples:
        def convert(rows: Rows) -> Sheet:
            blank = [{**record, "expected": None} for record in rows.records]
            return self._gold_block(replace(rows, records=blank), source.path, is_labelled=False)

        return self._examples(read_blocks([source], self.expected_names(), convert, "examples"))

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        if source is None:
            return self._predictions(examples, examples.sheet, {})
        labels = set(pc.unique(pc.struct_field(examples.gold, "label")).drop_null().to_pylist())
        if examples.sheet.find(REQUEST):
            return self._answers_to_requests(source, examples, labels)
        sheet = read_blocks(
            [source], self.expected_names(), partial(self._saved_block, labels=labels), "predictions"
        )
        return self._paired(examples, sheet)

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        values = read_answers(list(outputs))
        if (index := first_true(pc.equal(lengths(values.field("probabilities")), 0))) is not None:
            raise InputError(
                f'An answer has "probabilities" or "noul", which this lacks: {outputs[index]!r:.200}'
            )
        return values

    def _gold_block(self, rows: Rows, beside: Path | None, is_labelled: bool = True) -> Sheet:
        has_requests = rows.find("questions") is not None
        label = self._label_field(rows, has_requests) if is_labelled else "expected"
        if has_requests:
            rows, label = as_decisions(rows, label, rows.find(self.columns.id, *self.id_names)), "label"
        columns = self._id_fields(rows) | self._slices(rows)
        if has_requests:
            columns[REQUEST] = pa.array(rows.cells(REQUEST), pa.int64())
            columns[REQUEST_ID] = pa.array(rows.cells(REQUEST_ID), pa.string())
        gold = read_gold(rows, label, columns.get(_SLICE + "family"), case_of(rows), is_labelled)
        chosen = self.columns.text
        state = rows.require(chosen, flag="--text-col") if chosen else rows.find(*self.text_names)
        if self.keeps_inputs and (state or rows.find("image")):
            columns["input"] = read_inputs(rows, state, gold, columns.get("id"), beside)
        if self.predictions_from == "gold":
            labels = set(gold.field("label").unique().drop_null().to_pylist())
            columns |= self._answers(rows, labels, rows.cells("question_id") if has_requests else None, label)
        if self.predictions_from == "file":
            columns |= self._order_check_fields(rows, [label])
        if self.keeps_inputs:
            own = rows.find(self.columns.id, *self.id_names)
            columns |= self._other_fields(rows, {label, state, own, *self._answer_fields})
        return Sheet(rows.name, pa.table({**columns, "gold": gold}), rows.place)

    def _other_fields(self, rows: Rows, read: set[str | None]) -> dict[str, Column]:
        read = {*read, *map(rows.find, _READ_NAMES)} - {*map(rows.find, self.columns.by)}
        return {_OTHER + name: as_keys(rows.sheet(name), name) for name in rows.names if name not in read}

    def _label_field(self, rows: Rows, has_requests: bool) -> str:
        if self.columns.id and not rows.start:
            rows.require(self.columns.id, flag="--id-col")
        usual = (*self.label_names, "labels" if has_requests else VALUE)
        names = [self.columns.label] if self.columns.label else usual
        # A block in which every row leaves the gold out is read as such rows are in any other block.
        if rows.find(*names) or self._gold_field[0] != rows.name:
            self._gold_field = rows.name, rows.require(*names, flag="--label-col")
        return self._gold_field[1]

    def _id_fields(self, rows: Rows, key: str | None = None) -> dict[str, Column]:
        """The fields that ids are made of."""
        own, question = rows.find(key, self.columns.id, *self.id_names), rows.find(*QUESTION_ID_NAMES)
        fields = {"id": own, "question_id": question}
        if question and not own:
            fields |= {"suite": rows.find("suite"), "case": rows.find("case")}
        return {name: rows.sheet(field).table[0] for name, field in fields.items() if field}

    def _slices(self, rows: Rows) -> dict[str, Column]:
        by = [name for name in self.columns.by if name != "type" and not (name == "tier" and rows.tier)]
        if not rows.start:
            for name in by:
                rows.require(name, flag="--by")
        fields = {name: field for name in (*self.default_slices, *by) if (field := rows.find(name))}
        tier = {_SLICE + "tier": pa.repeat(rows.tier, len(rows))} if rows.tier else {}
        return tier | {_SLICE + name: as_keys(rows.sheet(field), field) for name, field in fields.items()}

    def _examples(self, sheet: Sheet) -> Examples:
        table = sheet.table
        slices, others = (
            {name.removeprefix(mark): table[name] for name in table.column_names if name.startswith(mark)}
            for mark in (_SLICE, _OTHER)
        )
        types = pc.struct_field(table["gold"], "type")
        if "type" in self.columns.by or len(pc.unique(types)) > 1:
            slices["type"] = types
        has_inputs = "input" in table.column_names and table["input"].null_count < len(table)
        kept = [
            name for name in (REQUEST, REQUEST_ID, "question_id", *_ANSWERS) if name in table.column_names
        ]
        kept += [name for name in table.column_names if name.startswith(_ORDER_CHECK)]
        rest = replace(sheet, table=table.select(kept) if kept else pa.table({VALUE: pa.nulls(len(table))}))
        inputs = table["input"] if has_inputs else None
        return Examples(rest, _ids(sheet), inputs, table["gold"], slices, columns=others)

    def _answers(
        self, rows: Rows, labels: set[str], questions: list[str] | None = None, label: str | None = None
    ) -> dict[str, Column]:
        known = (self.columns.id, self.columns.text, *self.id_names, *self.text_names, *self.columns.by)
        others = [label or rows.find(self.columns.label, *self.label_names), *map(rows.find, known)]
        answers, fields = read_saved(rows, self.columns.prediction, labels, others, questions)
        self._answer_fields = tuple(dict.fromkeys((*self._answer_fields, *fields))) if rows.start else fields
        return answers

    def _saved_block(self, rows: Rows, labels: set[str]) -> Sheet:
        columns = self._id_fields(rows, self.columns.predicted_id) | self._answers(rows, labels)
        return Sheet(
            rows.name, pa.table(columns | self._order_check_fields(rows, self._answer_fields)), rows.place
        )

    def _order_check_fields(self, rows: Rows, scored: Collection[str]) -> dict[str, Column]:
        """The plain fields of records that have no id, which may show that two files' orders differ."""
        if rows.find(self.columns.id, *self.id_names):
            return {}
        names = [name for name, key in rows.names.items() if type(rows.records[0].get(key)) in (str, int)]
        return {_ORDER_CHECK + name: rows.sheet(name).table[0] for name in names if name not in scored}

    def _paired(self, examples: Examples, sheet: Sheet) -> Predictions:
        places, notes = self._pair(examples.sheet, examples.ids, sheet)
        return self._predictions(examples, sheet if places is None else sheet.take(places), notes)

    def _pair(self, gold: Sheet, gold_ids: Column | None, sheet: Sheet) -> Pairing:
        ids = _ids(sheet)
        return pair_rows(
            Side(_order_check_sheet(gold, gold_ids), gold_ids),
            Side(_order_check_sheet(sheet, ids), ids),
            self.columns.predicted_id or self.columns.id,
        )

    def _answers_to_requests(self, source: Source, examples: Examples, labels: set[str]) -> Predictions:
        """Read saved rows that each answer one decision, or are a response to all the questions of a request."""
        records: list[Record] = []

        def keep(rows: Rows) -> Sheet:
            records.extend(rows.records)
            return Sheet(
                rows.name, pa.table({VALUE: pa.nulls(len(rows)), **self._id_fields(rows)}), rows.place
            )

        sheet = read_blocks([source], self.expected_names(), keep, "predictions")
        rows, table = Rows(sheet.name, records, sheet.place), examples.sheet.table
        if not _holds_responses(rows, _ids(sheet), examples):
            return self._paired(examples, replace(self._saved_block(rows, labels), reading=sheet.reading))
        numbers = pc.unique(table[REQUEST])
        requests = examples.sheet.take(pc.index_in(numbers, value_set=table[REQUEST]))
        places, notes = self._pair(
            requests, None if table[REQUEST_ID].null_count else requests.table[REQUEST_ID], sheet
        )
        wanted = pc.index_in(table[REQUEST], value_set=numbers)
        found = (wanted if places is None else places.take(wanted)).to_pylist()
        repeated = Rows(
            rows.name, [{} if at is None else records[at] for at in found], lambda at: rows.place(found[at])
        )
        answers = pa.table(self._answers(repeated, labels, table["question_id"].to_pylist()))
        return self._predictions(examples, replace(sheet, table=answers), notes)

    def _predictions(self, examples: Examples, sheet: Sheet, notes: Mapping[str, int]) -> Predictions:
        table = sheet.table
        if not sheet.reading.verbatim:
            check_answers(sheet.name, examples.gold, table["prediction"])
        answer_columns = {name: table[name] for name in _ANSWERS[1:] if name in table.column_names}
        return Predictions(table["prediction"], self._answer_fields, notes, answer_columns)


def _ids(sheet: Sheet) -> Column | None:
    """Return the decisions' ids, or None. They are their own, or Dohnuts' suite, case and question.

    Where their own repeat, the question's id is added.
    """
    parts = [name for name in ("id", "suite", "case", "question_id") if name in sheet.table.column_names]
    if not {"id", "case"}.intersection(parts):
        return None
    if parts == ["id"] or ("id" in parts and pc.count_distinct(sheet.table["id"]).as_py() == len(sheet)):
        return unique_ids(sheet, "id")
    joined = pc.binary_join_element_wise(*(as_keys(sheet, name) for name in parts), "/")
    return unique_ids(replace(sheet, table=pa.table({"id": joined})), "id")


def _holds_responses(rows: Rows, ids: Column | None, examples: Examples) -> bool:
    if ids is not None:
        return not pc.any(pc.is_in(ids, value_set=examples.ids)).as_py()
    questions = examples.sheet.table["question_id"].unique().to_pylist()
    return len(rows) != len(examples) or rows.find("answers", "response", *questions) is not None


def _order_check_sheet(sheet: Sheet, ids: Column | None) -> Sheet:
    """The columns that say which record is which, under the file's own names."""
    columns = {
        name.removeprefix(_ORDER_CHECK): sheet.table[name]
        for name in sheet.names
        if name.startswith(_ORDER_CHECK)
    }
    return replace(
        sheet,
        table=pa.table(
            columns | {"id": ids} if ids is not None else columns or {VALUE: pa.nulls(len(sheet))}
        ),
    )


def decision_examples(records: Sequence[Mapping[str, Any]], name: str, by: Sequence[str] = ()) -> Examples:
    """Build examples from records in JevBench's shape: `id`, `state`, `question`, `expected` and any `labels`.

    They may also have `case`, `question_id`, `image`, `gold_probs`, `gold_score` and the columns in `by`.
    """
    return DecisionReader(Columns(by=tuple(by))).examples([Source(list(records), name)])
