"""Tables with a row for each query and document, gathered into a row for each query."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column, as_numbers, first_true
from evallake.ingest.files.header import has_blank, is_blank
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.arrays import grouped, running_total, spread, whole
from evallake.ingest.readers.retrieval.lists import from_entries


@dataclass(frozen=True)
class LongTable:
    """A table whose rows are grouped by query. `offsets` say where each query starts."""

    sheet: Sheet
    document: str
    offsets: pa.Array

    @classmethod
    def of(cls, sheet: Sheet, query: str, document: str) -> "LongTable":
        """Group the rows by query, in the order in which the queries first appear."""
        ids = whole(sheet.table[query])
        runs = pc.run_end_encode(ids)
        if ids.null_count or has_blank(runs.values):
            row = first_true(is_blank(ids).fill_null(True)) or 0
            raise sheet.error(row, f'"{query}" is empty. Every row needs a query.')
        if len(runs.values.unique()) < len(runs.values):
            order = pc.sort_indices(ids.dictionary_encode().indices).cast(pa.int64())
            sheet, runs = sheet.take(order), pc.run_end_encode(ids.take(order))
        return cls(sheet, document, pa.concat_arrays([pa.array([0], pa.int32()), runs.run_ends]))

    def first_rows(self, columns: list[str]) -> Sheet:
        return replace(self.sheet, table=self.sheet.table.select(columns), index=None).take(self.offsets[:-1])

    def is_about_query(self, column: str) -> bool:
        """Whether the column has one value for each query."""
        cells = whole(self.sheet.table[column])
        return bool(cells.equals(spread(grouped(self.offsets, cells), cells.take(self.offsets[:-1]))))

    def lists(self, column: str | None, kind: pa.DataType, is_rank: bool, skips_blanks: bool) -> Column:
        """Each query's documents with the numbers of `column`. With none, each has the grade 1."""
        sheet, offsets = self.sheet, self.offsets
        cells: Column = pa.repeat(1, len(sheet)) if column is None else sheet.table[column]
        if column and (is_rank or skips_blanks):
            cells = as_numbers(sheet, column, pa.float64(), keeps_nan=True)
            cells = pc.negate(cells) if is_rank else cells
        table = pa.table([sheet.table[self.document], cells], names=[self.document, column or "grade"])
        entries = replace(sheet, table=table)
        if skips_blanks and cells.null_count:
            is_given = whole(cells.is_valid())
            entries = entries.take(pc.indices_nonzero(is_given).cast(pa.int64()))
            offsets = running_total(is_given).take(offsets)
            if (query := first_true(pc.equal(offsets[:-1], offsets[1:]))) is not None:
                raise sheet.error(
                    self.offsets[query].as_py(),
                    f'"{column}" is empty for all of this query\'s documents. Judge one, or drop the query.',
                )
        return from_entries(entries, offsets, kind)
