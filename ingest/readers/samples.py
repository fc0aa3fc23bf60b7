"""Files in which rows that share an id and differ in `sample` are several answers to one example."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, first_true
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Predictions, Reader


class SampledSource(Source):
    """Shows a reader one sample of each id at a time, so that no reader need know of samples.

    It starts with each id's first sample. A table without samples is shown as it is.
    """

    def __init__(self, source: Source, reader: Reader) -> None:
        vars(self).update(vars(source))
        self._reader = reader
        self._samples: list[str] = []
        self._shown: str | None = None

    def sheet(self, *args: Any, **keywords: Any) -> Sheet:
        sheet = super().sheet(*args, **keywords)
        column = sheet.find("sample")
        if column is None or pa.types.is_nested(sheet.table[column].type):
            return sheet
        if (id_column := self._reader.id_column(sheet, "prediction")) in (None, column):
            return sheet
        samples = as_keys(sheet, column)
        if self._shown is not None:
            is_shown = pc.equal(samples, self._shown)
        else:
            ids = as_keys(sheet, str(id_column))
            first, own = samples.take(pc.index_in(ids, ids)).fill_null(""), samples.fill_null("")
            if pc.all(is_shown := pc.equal(first, own), min_count=0).as_py():
                return sheet
            self._samples = _sample_names(sheet, column, ids, samples)
        rows = sheet.take(pc.indices_nonzero(is_shown).cast(pa.int64()))
        return replace(rows, table=rows.table.drop_columns(column))

    def each_sample(self) -> Iterator["SampledSource"]:
        """Yield this source once for each sample that reading found, showing that sample. Without samples, nothing."""
        for sample in self._samples:
            self._shown = sample
            yield self
        self._shown = None

    def forget(self) -> None:
        if not self._samples:
            super().forget()


def read_gold(reader: Reader, sources: Sequence[Source]) -> tuple[Examples, list[Examples]]:
    """The examples, once each. If the gold's file has samples, also the examples as each sample has them."""
    if len(sources) != 1:
        return reader.examples(sources), []
    examples = reader.examples([source := SampledSource(sources[0], reader)])
    samples = [reader.examples([each]) for each in source.each_sample()]
    for sample in samples:
        first = examples.take(pc.index_in(sample.ids, examples.ids))
        for what, ours, theirs in (("gold", first.gold, sample.gold), ("input", first.inputs, sample.inputs)):
            if (row := _first_difference(ours, theirs)) is not None:
                raise sample.sheet.error(
                    row, f"the {what} differs from that of {first.sheet.place(row)}, a sample of the same id."
                )
    return examples, samples


def read_predictions(
    reader: Reader, source: Source | None, examples: Examples, samples: Sequence[Examples]
) -> tuple[Predictions, int]:
    """The saved predictions with each example's samples together, and how many those are.

    With no `source` they stand in the gold's own table, of which `read_gold` gave the `samples`.
    """
    if source is None and samples:
        found = [
            _taken(reader.predictions(None, each), pc.index_in(examples.ids, each.ids)) for each in samples
        ]
    else:
        sampled = SampledSource(source, reader) if source else None
        first = reader.predictions(sampled, examples)
        found = [reader.predictions(each, examples) for each in (sampled.each_sample() if sampled else ())]
        if not found:
            return first, 1
    rows = pa.arange(0, len(examples) * len(found))
    example = pc.divide(rows, len(found))
    sample = pc.subtract(rows, pc.multiply(example, len(found)))
    return _taken(_stacked(found), pc.add(pc.multiply(sample, len(examples)), example)), len(found)


def _sample_names(sheet: Sheet, column: str, ids: Column, samples: Column) -> list[str]:
    """Return the samples' names: by number, or if they aren't numbers, in the order in which they first appear."""
    if samples.null_count:
        raise sheet.error(first_true(samples.is_null()) or 0, f'"{column}" is empty. Number every sample.')
    names: list[str] = samples.unique().to_pylist()
    by_id = pa.table({"id": ids, "sample": samples}).group_by("id").aggregate([("sample", "count_distinct")])
    if (most := pc.max(by_id["sample_count_distinct"]).as_py()) < len(names):
        raise InputError(
            f'In {sheet.name}, "{column}" has {len(names):,} different values, but no id has more than {most:,}. '
            "Number each example's samples afresh, from 0."
        )
    return sorted(names, key=int) if all(name.isdecimal() for name in names) else names


def _first_difference(ours: Column | None, theirs: Column | None) -> int | None:
    if ours is None or theirs is None or pa.chunked_array(ours).equals(pa.chunked_array(theirs)):
        return None
    pairs = enumerate(zip(ours.to_pylist(), theirs.to_pylist(), strict=True))
    return next((row for row, (one, other) in pairs if one != other), None)


def _taken(found: Predictions, rows: Column) -> Predictions:
    answer_columns = {name: cells.take(rows) for name, cells in found.answer_columns.items()}
    return replace(found, values=found.values.take(rows), answer_columns=answer_columns)


def _stacked(parts: Sequence[Predictions]) -> Predictions:
    tables = (pa.table({"prediction": part.values, **part.answer_columns}) for part in parts)
    table = pa.concat_tables(tables, promote_options="default")
    notes = sum((Counter(part.notes) for part in parts), Counter[str]())
    answer_columns = {name: table[name] for name in table.column_names[1:]}
    return Predictions(table["prediction"], parts[0].columns, notes, answer_columns)
