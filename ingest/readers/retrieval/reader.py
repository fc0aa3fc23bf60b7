"""Qrels and runs in any of their forms, as a table with a row for each query."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, first_true, parse_cell, truths_as_digits
from evallake.ingest.files.paths import with_paths
from evallake.ingest.files.sheet import Sheet, fold_name
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import plain, to_array
from evallake.ingest.readers.arrays import items, whole
from evallake.ingest.readers.base import Examples, Reader, Role
from evallake.ingest.readers.ids import find_rows, no_common_id, unique_ids
from evallake.ingest.readers.retrieval import collection, lists, trec
from evallake.ingest.readers.retrieval.checks import PAIR_NUMBER, SAMPLE_QUERIES, check_direction, check_ids
from evallake.ingest.readers.retrieval.lists import JUDGMENTS, RANKING
from evallake.ingest.readers.retrieval.long_tables import LongTable
from evallake.ingest.readers.retrieval.nested import read_nested
from evallake.ingest.readers.signs import VERBATIM

_KINDS = {"gold": JUDGMENTS, "prediction": RANKING}


class _Gathered(Sheet):
    """A sheet whose lists this reader built, so that they have their types and have been checked."""


class RetrievalReader(Reader):
    gold_type = JUDGMENTS
    prediction_type = RANKING
    is_ranked = True
    input_columns = (
        'the queries\' texts. Give a BEIR folder, a column "text", or a file of queries after the qrels, '
        "as in --gold qrels.txt queries.tsv"
    )

    id_names = ("query_id", "qid", "q_id", "topic_id", "question_id", "id", "_id", "example_id", "topic")
    text_names = ("text", "query", "question")
    label_names = (
        *("label", "relevant", "relevant_ids", "relevant_docs", "relevant_doc_ids", "qrels", "gold"),
        *("documents", "doc_ids", "docs", *lists.DOCUMENT_NAMES),
    )
    prediction_names = (
        *("prediction", "ranking", "retrieved", "retrieved_ids", "retrieved_docs", "retrieved_doc_ids"),
        *("results", "hits"),
    )

    def expected_names(self) -> list[str]:
        numbers = (*lists.GRADE_NAMES, *lists.SCORE_NAMES, "rank")
        return [*super().expected_names(), *self.columns.fields.values(), *numbers]

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        if len(sources) > 2:
            raise InputError(f"The gold is the qrels, and perhaps the queries, but not {len(sources)} files.")
        qrels, queries = sources[0], sources[1] if sources[1:] else None
        if folder := collection.beir_folder(qrels):
            qrels = qrels.part(collection.default_split(folder)) if qrels.is_folder else qrels
            if queries is None and (found := collection.find_file(folder, "queries")):
                queries = qrels.part(found)
        sheet = self.load(qrels, "gold")
        examples = self.examples_from(self._with_queries(sheet, queries) if queries and len(sheet) else sheet)
        return replace(examples, corpus=collection.find_file(folder, "corpus") if folder else None)

    def unlabelled(self, source: Source) -> Examples:
        if collection.beir_folder(source):
            return self.read_examples([source])
        sheet = collection.read_texts(source, self.expected_names())
        return Examples(sheet, None, self.input_values(sheet), pa.nulls(len(sheet), JUDGMENTS))

    def without_padding(self, examples: Examples, partner: Source, role: Role = "prediction") -> Examples:
        return examples

    def sheet(self, source: Source, role: Role) -> Sheet:
        if (nested := read_nested(source, super().expected_names())) is not None:
            return self._from_nested(source.name, nested, role)
        if (width := trec.count_fields(source, self.expected_names())) >= 3:
            sheet = trec.read_lines(source, self._line_format(source, role, width))
            return self._gathered(
                LongTable.of(sheet, "query_id", "document"), "query_id", {role: sheet.names[-1]}
            )
        sheet = super().sheet(source, role)
        if width == 2 and sheet.unnamed and not (self.columns.named or source.reading.separator):
            raise InputError(
                f"The lines of {source.name} have two fields and no header. Add one, such as query_id and doc_id."
            )
        roles: list[Role] = ["gold", "prediction"] if self.predictions_from == "gold" else [role]
        if not len(sheet) or not (document := self._document_column(sheet, roles)):
            return sheet
        query = self._query_column(sheet, role)
        numbers = {each: self._number_column(sheet, each, roles) for each in roles}
        if grades := numbers.get("gold"):
            sheet = truths_as_digits(sheet, grades)
        sheet = lists.trimmed(lists.trimmed(sheet, query), document)
        return self._gathered(LongTable.of(sheet, query, document), query, numbers)

    def saved_column(self, sheet: Sheet, examples: Examples) -> tuple[Sheet, str]:
        if (
            sheet is examples.sheet
            and isinstance(sheet, _Gathered)
            and not sheet.find(self._place_of("prediction"))
        ):
            raise InputError(f"{sheet.name} holds only the gold. Give the run with --pred.")
        return super().saved_column(sheet, examples)

    def gold_values(self, sheet: Sheet, column: str) -> Column:
        return self._lists(sheet, column, JUDGMENTS, sheet.find("grades", "relevances", "relevance"))

    def predicted_values(self, sheet: Sheet, column: str) -> Column:
        return self._lists(sheet, column, RANKING, *self.companions(sheet, column))

    def companions(self, sheet: Sheet, column: str) -> list[str | None]:
        fields = self.columns.fields
        return [sheet.find(fields.get("rank"), fields.get("score"), "scores", "score")]

    def outputs(self, outputs: Sequence[Any], examples: Examples) -> Column:
        if not all(isinstance(plain(output), list | dict) for output in outputs):
            raise InputError("A ranking is a list of documents, or a dict from document to score.")
        # A suite's `fields` may be meant for saved runs, and must not turn its own provider's scores round.
        is_less_better = self.columns.fields.get("rank") == PAIR_NUMBER
        rows = Sheet("the provider's output", pa.table({}))
        return lists.from_values(rows, outputs, RANKING, self.columns.fields, is_less_better)

    def check_run(self, examples: Examples, rows: pa.Table) -> None:
        if "answer" in rows.column_names:
            answers = rows["answer"][:SAMPLE_QUERIES].drop_null().to_pylist()
            outputs = [json.loads(each).get("output") for each in answers]
            check_direction("the provider's output", outputs, self.columns.fields)
        if not examples.sheet.reading.verbatim:
            check_ids(rows["gold"], rows["prediction"])

    def find_stored_misfit(self, examples: Examples, values: Column) -> tuple[int, str] | None:
        """Find an invalid or unsorted ranking, as an export may have if it was edited."""
        rows = pc.list_parent_indices(rankings := whole(values))
        if fault := lists.find_fault(rankings):
            return rows[fault[0]].as_py(), fault[1]
        ours, theirs = (items(each).field(0) for each in (lists.in_order(rankings), rankings))
        if (index := first_true(pc.not_equal(ours, theirs))) is not None:
            return rows[
                index
            ].as_py(), "the documents are not in the order of their scores. Export the run again."
        return None

    def _place_of(self, role: Role) -> str:
        """The column that gathered lists go in, which is the one that the flags name."""
        return (self.columns.label or "label") if role == "gold" else self.columns.prediction or "prediction"

    def _key(self, role: Role) -> str:
        return (role == "prediction" and self.columns.predicted_id) or self.columns.id or "query_id"

    def _from_nested(self, name: str, nested: Mapping[Any, Any], role: Role) -> Sheet:
        ids = list(nested)
        rows = _Gathered(name, pa.table({self._key(role): to_array(ids)}), lambda row: f'key "{ids[row]}"')
        values = self._saved_lists(rows, list(nested.values()), _KINDS[role])
        return replace(rows, table=rows.table.append_column(self._place_of(role), values))

    def _line_format(self, source: Source, role: Role, width: int) -> trec.LineFormat:
        if role == "gold":
            return trec.QRELS if width > 3 else trec.SHORT_QRELS
        if width > 3:
            return self._run_format(source)
        for name, form in trec.SHORT_RUNS.items():
            if self.columns.fields.get(name) == "column_3":
                return form
        raise InputError(
            f"The lines of {source.name} have three fields, and the last may be a rank or a score. "
            "Add --field rank=column_3 or --field score=column_3."
        )

    def _run_format(self, source: Source) -> trec.LineFormat:
        """TREC's six fields, which are ordered by their score unless `--field rank=` names one."""
        if (chosen := self.columns.fields.get("rank")) is None:
            return trec.RUN
        if chosen not in trec.ASCENDING_RUNS:
            raise InputError(
                f'The lines of {source.name} have no field "{chosen}". Give --field rank=column_4 for their ranks, '
                "or --field rank=column_5 if their scores are distances."
            )
        return trec.ASCENDING_RUNS[chosen]

    def _document_column(self, sheet: Sheet, roles: Sequence[Role]) -> str | None:
        """The column of ids in a table with a row for each query and document. None for any other table."""
        chosen = self.columns.fields.get("document")
        column = sheet.find(*([chosen] if chosen else lists.DOCUMENT_NAMES))
        scored = {
            "gold": sheet.find(self.columns.label, *self.label_names),
            "prediction": sheet.find(self.columns.prediction, *self.prediction_names),
        }
        for name in filter(None, (column, *(scored[role] for role in roles))):
            if any(isinstance(value, list | dict) for value in _values(sheet.table[name][:100])):
                return None
        return column

    def _query_column(self, sheet: Sheet, role: Role) -> str:
        """Find the column that says which query a row belongs to: its id, or failing that its text."""
        if role == "gold" and self.columns.id:
            return sheet.require(self.columns.id, flag="--id-col")
        key, text = self.id_column(sheet, role), sheet.find(self.columns.text, *self.text_names)
        if key and text and not self.columns.id and fold_name(key) in ("id", "_id"):
            counts = [pc.count_distinct(as_keys(sheet, column)).as_py() for column in (text, key)]
            if counts[0] < counts[1] == len(sheet):
                raise InputError(
                    f'In {sheet.name}, "{key}" differs in every row while "{text}" repeats, so either may '
                    "say which query a row belongs to. Name it with --id-col."
                )
        return key or text or sheet.require("query_id", flag="--id-col")

    def _number_column(self, sheet: Sheet, role: Role, roles: Sequence[Role]) -> str | None:
        """Find the column of grades, scores or ranks. In a table that has both sides, "score" is the run's."""
        fields = self.columns.fields
        if role == "gold":
            usual = [name for name in lists.GRADE_NAMES if name != "score" or len(roles) == 1]
            return self.optional_column(
                sheet, self.columns.label or fields.get("grade"), usual, "--label-col"
            )
        if "rank" in fields:
            return sheet.require(fields["rank"], flag="--field rank=C")
        chosen = self.columns.prediction or fields.get("score")
        flag = "--predicted-col, or with --field rank=C if less is better"
        flag += ", or give the run with --pred" if len(roles) > 1 else ""
        return sheet.require(*([chosen] if chosen else (*lists.SCORE_NAMES, "rank")), flag=flag)

    def _gathered(self, long: LongTable, query: str, numbers: Mapping[Role, str | None]) -> Sheet:
        """Gather a long table into a row for each query. The gold's columns that describe the query are kept."""
        side: Role = "gold" if "gold" in numbers else "prediction"
        read = (query, long.document, *numbers.values())
        others = [name for name in long.sheet.names if name not in read and side == "gold"]
        kept = list(filter(long.is_about_query, others))
        if numbers.get("gold") is None and kept != others:
            # One of the others may hold the grades.
            long.sheet.require("relevance", flag="--label-col")
        rows = long.first_rows([query, *kept])
        columns = {name: rows.table[name] for name in rows.names if name != self.id_column(rows, side)}
        columns[self._key(side)] = rows.table[query]
        ranks = long.sheet.find(self.columns.fields.get("rank"), "rank")
        for role, number in numbers.items():
            is_rank = role == "prediction" and number == ranks
            # Where one table has both sides, it may hold a document that was retrieved but not judged.
            skips_blanks = role == "gold" and len(numbers) > 1
            columns[self._place_of(role)] = long.lists(number, _KINDS[role], is_rank, skips_blanks)
        return _Gathered(rows.name, pa.table(columns), rows.place)

    def _lists(self, sheet: Sheet, column: str, kind: pa.DataType, numbers: str | None) -> Column:
        """Read a cell for each query. The column `numbers` may list its documents' grades or scores."""
        if isinstance(sheet, _Gathered):
            return sheet.table[column]
        values = _values(sheet.table[column], sheet.reading.separator)
        beside = _values(sheet.table[numbers], sheet.reading.separator) if numbers else [None] * len(values)
        for row, (value, theirs) in enumerate(zip(values, beside, strict=True)):
            if isinstance(value, str) and re.search(r"[,;|[{]|\S\s+\S", value) and not sheet.reading.verbatim:
                raise sheet.error(
                    row,
                    f'"{column}" may be one id or several. Write a list as ["d1", "d2"], or say what stands '
                    f"between ids, as with --reading 'separator=|'. {VERBATIM}",
                )
            if isinstance(value, list) and isinstance(theirs, list):
                if len(value) != len(theirs):
                    raise sheet.error(row, f'"{column}" and "{numbers}" differ in length. Make them equal.')
                values[row] = list(zip(value, theirs, strict=True))
        return self._saved_lists(sheet, values, kind, numbers or PAIR_NUMBER)

    def _saved_lists(
        self, rows: Sheet, values: Sequence[Any], kind: pa.DataType, numbers: str = PAIR_NUMBER
    ) -> Column:
        """Build the lists. `numbers` is the column that their numbers came from, if they weren't in the cells."""
        fields = self.columns.fields
        # The numbers in a cell have no name, so any `--field rank=` means them. A column must be named.
        is_ranks = "rank" in fields and numbers in (PAIR_NUMBER, rows.find(fields["rank"]))
        if kind == RANKING and not is_ranks:
            check_direction(rows.name, values, fields, numbers)
        return lists.from_values(rows, values, kind, fields, is_less_better=kind == RANKING and is_ranks)

    def _with_queries(self, sheet: Sheet, source: Source) -> Sheet:
        """Add the queries' columns to the qrels' rows, except BEIR's `metadata`, which may hold the answers."""
        queries = with_paths(collection.read_texts(source, self.expected_names()), self.columns.by)
        key = self.id_column(queries) or queries.require("id", flag="--id-col")
        ours = as_keys(sheet, self.id_column(sheet) or sheet.require("id", flag="--id-col"))
        places = find_rows(ours, theirs := unique_ids(queries, key))
        if places.null_count == len(places):
            raise no_common_id(sheet, ours, queries, theirs)
        table = sheet.table
        for name in queries.names:
            if name not in (key, "metadata") and not sheet.find(name):
                table = table.append_column(name, queries.table[name].take(places))
        return replace(sheet, table=table)


def _values(cells: Column, separator: str | None = None) -> list[Any]:
    """The cells as Python values. Arrow gives each dict of a column the keys of all, which are taken out again."""
    values: list[Any] = cells.to_pylist(maps_as_pydicts="lossy")
    if pa.types.is_string(cells.type):
        values = list(map(parse_cell, values))
        if separator:
            values = [_split(value, separator) if isinstance(value, str) else value for value in values]
    if pa.types.is_struct(cells.type):
        return [row and {key: item for key, item in row.items() if item is not None} for row in values]
    return values


def _split(text: str, separator: str) -> list[str] | str:
    """Split a text at the separator. One that looks like a broken list is left whole, so that it is refused."""
    return text if text.lstrip()[0] in "[{" else list(filter(str.strip, text.split(separator)))
