"""Benchmarks for language models: a gold that may lie in a file for each task, and replies in free text."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.datasets import task_of
from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys
from evallake.ingest.files.sheet import VALUE, Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Predictions, Reader
from evallake.ingest.readers.texts import ReferencesReader

REPLY_NAMES = ("prediction", "response", "reply", "completion", "output", "generation", "generated_text")


def reached_cap(sheet: Sheet, column: str) -> Column:
    """Whether each reply ended at its token cap, by a column of reasons such as `finish_reason`."""
    return pc.is_in(pc.utf8_lower(as_keys(sheet, column)), pa.array(["length", "max_tokens"]))


class BenchmarkReader(Reader):
    """Reads a gold that may be several files, one for each of a benchmark's tasks.

    Unless the files have such columns, each example gets the `task` of its file, and an `id` such as `navigate/0`.
    """

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        if len(sources) == 1:
            return self.examples_from(self.load(sources[0], "gold"))
        sheets = [self._with_task(self.load(source, "gold")) for source in sources]
        try:
            table = pa.concat_tables([sheet.table for sheet in sheets], promote_options="permissive")
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(f"The gold's files must have columns of the same types. {error}") from None
        starts = [0, *accumulate(map(len, sheets))]

        def place(index: int) -> str:
            at = bisect_right(starts, index) - 1
            return f"{sheets[at].name}, {sheets[at].place(index - starts[at])}"

        mixed = frozenset(name for sheet in sheets for name in sheet.mixed)
        return self.examples_from(
            replace(sheets[0], name="The gold", table=table, place=place, index=None, mixed=mixed)
        )

    def _with_task(self, sheet: Sheet) -> Sheet:
        if not len(sheet):
            raise InputError(f"{sheet.name} holds no examples.")
        task, table = task_of(sheet.name), sheet.table
        if not sheet.find("task"):
            table = table.add_column(0, "task", pa.repeat(task, len(sheet)))
        if not self.id_column(sheet):
            table = table.add_column(0, "id", pa.array(f"{task}/{at}" for at in range(len(sheet))))
        return replace(sheet, table=table)


class RepliesReader(BenchmarkReader, ReferencesReader):
    """Reads a gold answer, or a list of accepted ones, and replies in free text, which are kept as given."""

    text_names = ("text", "question", "input", "prompt", "problem")
    label_names = ("label", "answer", "target", "answers", "reference", "references", "gold", "solution")
    prediction_names = REPLY_NAMES
    # A model may write anything, so nothing in a reply is a sign of another format.
    signs = ()
    # An empty gold is left for the task to refuse, since it is allowed where nothing is scored.
    allows_no_reference = True

    def examples_from(self, sheet: Sheet) -> Examples:
        """Read the examples. They need no gold if the replies are only kept, as for a judge."""
        is_scored = getattr(self.scoring, "extract", None) != "none"
        if not (is_scored or self.columns.label or sheet.find(*self.label_names)):
            table = sheet.table.rename_columns(["text"]) if sheet.names == [VALUE] else sheet.table
            nothing = pa.repeat(pa.scalar([], self.gold_type), len(sheet))
            sheet = replace(sheet, table=table.append_column("label", nothing), unnamed=False)
        return super().examples_from(sheet)

    def read_predictions(self, source: Source | None, examples: Examples) -> Predictions:
        """Read the replies, and from a column `finish_reason`, which of them were cut off at the token limit."""
        sheet, column, (rows, notes) = self.paired(source, examples)
        columns = {"prediction": self.predicted_values(sheet, column)}
        if reasons := sheet.find("finish_reason"):
            columns["details"] = pc.if_else(reached_cap(sheet, reasons), '{"finish_reason": "length"}', None)
        if rows is not None:
            columns = {name: cells.take(rows) for name, cells in columns.items()}
        return Predictions(columns.pop("prediction"), (column,), notes, columns)
