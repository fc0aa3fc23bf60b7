"""A judge's verdicts or replies, beside the labels that people gave to some of them, or to none."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_keys_or_json, as_numbers, first_true, rename
from evallake.ingest.files.sheet import VALUE, Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Columns, Examples, Predictions, Reader, Role
from evallake.ingest.readers.benchmarks import reached_cap
from evallake.ingest.readers.exports import unguarded
from evallake.ingest.readers.ids import find_rows, unique_ids
from evallake.ingest.readers.signs import VERBATIM

# `rating_statistics` reads the same words in a judge's reply.
RATING_WORDS = dict.fromkeys(("yes", "true", "correct", "pass"), "1")
RATING_WORDS |= dict.fromkeys(("no", "false", "incorrect", "fail"), "0")
# As R and pandas write a missing value.
_NO_LABEL = pa.array(["na", "nan", "null", "none", "n/a", "#n/a"])
_CUT = f"The judge's reply was cut at its token cap, so its verdict may not be its last. {VERBATIM}"
_LARGEST_RATING = 999_999
_QREL = r"^\s*(?P<query>\S+)\s+Q?0\s+(?P<document>\S+)\s+(?P<grade>-?\d+(?:\.\d+)?)\s*$"


class JudgementsReader(Reader):
    gold_is_optional = True
    id_names = ("id", "example_id", "idx", "pair_id")
    text_names = ("text", "question", "prompt", "instruction")
    label_names: ClassVar[tuple[str, ...]] = ("label", "human", "human_label")
    # What a file of people's labels and a file of a judge's may both call their column.
    verdict_names: ClassVar[tuple[str, ...]]
    # The columns that the rubrics and the SQL read, to their usual names. `--field` names another.
    parts: ClassVar[Mapping[str, Sequence[str]]]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        # The scorer reads some of the other columns.
        self.keeps_inputs = True
        self._saved: Source | None = None

    def expect(self, predictions: Source) -> None:
        self._saved = predictions

    def expected_names(self) -> list[str]:
        return [*super().expected_names(), *self.verdict_names]

    def sheet(self, source: Source, role: Role) -> Sheet:
        """Read the table. The gold always gets a column of labels, which may be empty."""
        sheet = self.table_in(source, role)
        if role == "prediction":
            return sheet
        if sheet.names == [VALUE] and self.predictions_from != "file":
            lone = "prediction" if self.predictions_from == "gold" else "text"
            sheet = replace(sheet, table=sheet.table.rename_columns([lone]), unnamed=False)
        if sheet.unnamed:
            return sheet
        if not (self.columns.label or sheet.find(*self.label_names)):
            sheet = self._with_label_column(sheet)
        return (
            self._with_judges_columns(sheet, self.table_in(self._saved, "prediction"))
            if self._saved
            else sheet
        )

    def table_in(self, source: Source, role: Role) -> Sheet:
        return super().sheet(source, role)

    def other_columns(self, sheet: Sheet, read: Collection[str | None]) -> dict[str, Column]:
        """Return the gold's other columns, with each of `parts` also under its standard name."""
        columns = super().other_columns(sheet, read)
        for part, usual in self.parts.items():
            found = self.optional_column(
                sheet, self.columns.fields.get(part), usual, f"--field {part}=COLUMN"
            )
            if found in columns and found != sheet.find(self.columns.prediction):
                is_text = part.startswith("response") and sheet.table[found].type == pa.string()
                columns[part] = sheet.table[found] if is_text else columns[found]
        return columns

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        """A reply that was cut at its token cap is a failure: a verdict in it may be a step of its reasoning."""
        sheet, column, (rows, notes) = self.paired(source, examples)
        columns = {"prediction": self.predicted_values(sheet, column)}
        if (is_cut := self._cut_replies(sheet)) is not None:
            columns = {
                "prediction": pc.if_else(is_cut, None, columns["prediction"]),
                "failure": pc.if_else(is_cut, "rejected", None),
                "error": pc.if_else(is_cut, _CUT, None),
            }
        if rows is not None:
            columns = {name: cells.take(rows) for name, cells in columns.items()}
        return Predictions(columns.pop("prediction"), (column,), notes, columns)

    def _cut_replies(self, sheet: Sheet) -> Column | None:
        """Whether each row's reply reached the cap, in either order. None if none did."""
        chosen = self.columns.fields.get("finish_reason")
        first = self.optional_column(sheet, chosen, ["finish_reason"], "--field finish_reason=COLUMN")
        if not first or sheet.reading.verbatim:
            return None
        is_cut = pc.or_(
            reached_cap(sheet, first), reached_cap(sheet, sheet.find(f"{first}_swapped") or first)
        )
        if (row := first_true(is_cut)) is None:
            return None
        parts = [part for part in self.parts if part.startswith("response")]
        response = sheet.find(
            *(name for part in parts for name in (self.columns.fields.get(part), *self.parts[part]))
        )
        if not chosen and response not in (None, sheet.find(self.columns.prediction)):
            raise sheet.error(
                row,
                f'"{first}" says that a text was cut at its token cap. If that is the judge\'s reply, add --field '
                f'finish_reason={first} to leave its verdict out. If it is "{response}", add --reading verbatim=true.',
            )
        return is_cut

    def labels_for(
        self, source: Source, ids: Column, columns: Mapping[str, Column], earlier: Columns
    ) -> Column:
        sheet = self.table_in(source, "gold")
        label = self.required_column(
            sheet,
            self.columns.label,
            [*filter(None, [earlier.label]), *self.label_names, *self.verdict_names],
            "--label-col",
        )
        if found := self.optional_column(
            sheet, self.columns.id, [earlier.id or "id", *self.id_names], "--id-col"
        ):
            own = unguarded(unique_ids(sheet, found)) if sheet.untyped else unique_ids(sheet, found)
        elif len(sheet) == len(ids):
            own = ids
        else:
            raise InputError(
                f'{sheet.name} has {len(sheet):,} rows for the run\'s {len(ids):,} examples, and no column "id" to say '
                "which they are. Name its key with --id-col."
            )
        rows = find_rows(own, ids)
        if (index := first_true(rows.is_null())) is not None:
            raise sheet.error(index, f'the run has no example with the id "{own[index]}".')
        systems = {name: cells.take(rows) for name, cells in columns.items() if name.startswith("system_")}
        labels = self.gold_values(with_columns(sheet, systems), label)
        if labels.null_count == len(labels):
            raise InputError(f'{sheet.name} has no label yet. Fill in its column "{label}".')
        return labels.take(find_rows(ids, own))

    def label_words(self, sheet: Sheet, column: str) -> Column:
        """The labels in lower case, after the option `label_map`."""
        words = pc.utf8_lower(as_keys(sheet, column))
        words = rename(words, self.scoring.label_map if self.scoring else {})
        return pc.if_else(pc.is_in(words, _NO_LABEL), None, words)

    def _with_label_column(self, gold: Sheet) -> Sheet:
        is_apart = self._saved is not None and self._saved.name != gold.name
        found = gold.find(*self.verdict_names) if is_apart else None
        if found:
            return replace(gold, table=gold.table.rename_columns({found: "label"}))
        return with_columns(gold, {"label": pa.nulls(len(gold), pa.string())})

    def _with_judges_columns(self, gold: Sheet, saved: Sheet) -> Sheet:
        """Add the other columns of the judge's file to the gold, and its other rows if the gold is only a sample."""
        key, their_key = self.id_column(gold), self.id_column(saved, "prediction")
        if not (key and their_key and len(gold)) or saved.unnamed:
            return gold
        ours, theirs = unique_ids(gold, key), as_keys(saved, their_key)
        label = self.label_column(gold)
        rows = find_rows(ours, theirs)
        others = pc.indices_nonzero(pc.invert(pc.is_in(theirs, ours))).cast(rows.type)
        is_sample = len(others) > 0 and not (rows.null_count or as_keys_or_json(gold, label).null_count)
        if is_sample:
            rows, place, length = pa.concat_arrays([rows, others]), gold.place, len(gold)
            padded = gold.table.take(
                pa.concat_arrays([pa.arange(0, length), pa.nulls(len(others), pa.int64())])
            )
            gold = replace(
                gold,
                table=padded,
                index=None,
                place=lambda at: (
                    place(at) if at < length else f"{saved.name}'s {saved.place(rows[at].as_py())}"
                ),
            )
        scored = (their_key, label, self.columns.prediction, *self.prediction_names, *self.label_names)
        added = {
            gold.find(name) or name: saved.table[name].take(rows)
            for name in set(saved.names).difference(map(saved.find, scored))
            if is_sample or not gold.find(name)
        }
        return with_columns(
            gold, dict(sorted(added.items())) | ({key: theirs.take(rows)} if is_sample else {})
        )


class RatingsReader(JudgementsReader):
    gold_type, prediction_type = pa.float64(), pa.string()
    label_names = (*JudgementsReader.label_names, "human_rating", "human_score")
    verdict_names = ("rating", "grade", "score")
    prediction_names = ("prediction", "reply", "judgment", "judgement", "verdict", *verdict_names)
    parts = {"response": ("response", "answer", "output", "completion")}  # noqa: RUF012

    def table_in(self, source: Source, role: Role) -> Sheet:
        """Read a table, or TREC's qrels as ratings."""
        head = [line for line in source.head_lines() if line.strip()]
        if not head or not all(re.match(_QREL, line) for line in head):
            return super().table_in(source, role)
        lines = source.lines()
        sheet = Sheet(source.name, pa.table({"line": lines}), lambda index: f"line {index + 1}", untyped=True)
        sheet = sheet.take(pc.indices_nonzero(pc.match_substring_regex(lines, r"\S")).cast(pa.int64()))
        fields = pc.extract_regex(sheet.table["line"], _QREL)
        if (index := first_true(fields.is_null())) is not None:
            raise sheet.error(index, 'it isn\'t "QUERY 0 DOCUMENT GRADE", as the lines before it are.')
        query, document, grade = (pc.struct_field(fields, at) for at in range(3))
        ids = pc.binary_join_element_wise(query, document, " ")
        name = "label" if role == "gold" and self.predictions_from != "gold" else "prediction"
        return replace(sheet, table=pa.table({"id": ids, "question_id": query, name: grade}))

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        words = rename(self.label_words(sheet, column), RATING_WORDS)
        ratings = as_numbers(with_columns(sheet, {column: words}), column, pa.float64())
        lowest, highest = (getattr(self.scoring, name, None) for name in ("lowest", "highest"))
        lowest = -_LARGEST_RATING if lowest is None else lowest
        highest = _LARGEST_RATING if highest is None else highest
        if (index := first_true(pc.or_(pc.less(ratings, lowest), pc.greater(ratings, highest)))) is not None:
            raise sheet.error(
                index, f'"{column}" is {words[index]}, which is not from {lowest:g} to {highest:g}.'
            )
        return ratings

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        """Read replies as text. A record, such as a judge's structured output, becomes JSON."""
        return as_keys_or_json(sheet, column)


def with_columns(sheet: Sheet, columns: Mapping[str, Column]) -> Sheet:
    """The sheet with these columns added, or in place of those with their names."""
    own = dict(zip(sheet.names, sheet.table.columns, strict=True))
    return replace(sheet, table=pa.table({**own, **columns}))
