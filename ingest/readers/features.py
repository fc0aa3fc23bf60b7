"""The data's columns apart from the gold, for models that read a table rather than one input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_numbers
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.base import Columns, Examples, Reader
from evallake.ingest.readers.feature_rows import INPUT

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")


@dataclass(frozen=True)
class Features:
    sheet: Sheet
    columns: Columns
    inputs: Column | None
    # The columns that play these parts. The gold's is named here but is not in `sheet`.
    gold: str | None
    text: str | None
    id: str | None
    # The columns that are neither gold, input nor id.
    others: Sequence[str] = ()
    corpus: Path | None = None

    @classmethod
    def of(cls, reader: Reader, examples: Examples) -> "Features":
        sheet, chosen = examples.sheet, reader.columns
        gold = sheet.find(*([chosen.label] if chosen.label else reader.label_names))
        text = sheet.find(*([chosen.text] if chosen.text else reader.text_names))
        others = sheet.table.drop_columns(
            sheet.table.column_names if sheet.unnamed else [gold] if gold else []
        )
        rest = [name for name in examples.columns if name != gold]
        key = reader.id_column(sheet)
        return cls(
            replace(sheet, table=others), chosen, examples.inputs, gold, text, key, rest, examples.corpus
        )

    @property
    def names(self) -> list[str]:
        return list(self.sheet.table.column_names)

    def require(self, names: Sequence[str], reader: str) -> None:
        if missing := [name for name in names if name not in self.names]:
            raise InputError(
                f'{reader} reads the column "{missing[0]}", which {self.sheet.name} lacks. '
                f"Apart from the gold, its columns are: {', '.join(self.names[:20]) or 'none'}."
            )

    def table(self, names: Sequence[str]) -> pa.Table:
        """Return a table of these columns, with the task's input as INPUT where there is one."""
        own = {} if self.inputs is None else {INPUT: self.inputs}
        return pa.table({name: self._typed(name) for name in names} | own)

    def _typed(self, name: str) -> Column:
        """Return a column with the type that pandas would give it, since a CSV file's cells are all text."""
        cells = self.sheet.table[name]
        if not self.sheet.untyped or name == self.text or not pa.types.is_string(cells.type):
            return cells
        cells = pc.if_else(
            pc.is_in(pc.utf8_trim_whitespace(cells), value_set=pa.array(_MISSING)), None, cells
        )
        alone = replace(self.sheet, table=pa.table({name: cells}))
        for kind in (pa.int64(), pa.float64()):
            try:
                return as_numbers(alone, name, kind)
            except InputError:
                continue
        return cells
