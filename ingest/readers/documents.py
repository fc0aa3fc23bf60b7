"""Corpora of documents, which may come as one file per language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.base import Examples, Reader, Role
from evallake.ingest.readers.ids import unique_ids


class DocumentReader(Reader):
    """Reads one or several gold files of documents. Ids need be unique only within a language."""

    id_names: ClassVar[tuple[str, ...]] = ("id", "doc_id", "docid", "example_id")
    text_names: ClassVar[tuple[str, ...]] = ("text", "full_text")
    default_slices = ("language",)
    _ids_hold_language = False

    def sheet(self, source: Source, role: Role) -> Sheet:
        sheet = super().sheet(source, role)
        language = sheet.find("language", "lang", "lan")
        if language and not sheet.find("language"):
            sheet = replace(sheet, table=sheet.table.append_column("language", sheet.table[language]))
        id_column = self.id_column(sheet, role)
        if not (language and id_column):
            return sheet
        if role == "gold" and not self._ids_hold_language and len(as_keys(sheet, language).unique()) > 1:
            self._ids_hold_language = len(as_keys(sheet, id_column).unique()) < len(sheet)
        if not self._ids_hold_language:
            return sheet
        ids = pc.binary_join_element_wise(as_keys(sheet, language), as_keys(sheet, id_column), "/")
        return replace(sheet, table=with_column(sheet.table, id_column, ids))

    def read_examples(self, sources: Sequence[Source]) -> Examples:
        self._ids_hold_language = len(sources) > 1
        parts = [self.examples_from(self.load(source, "gold")) for source in sources]
        return parts[0] if len(parts) == 1 else _concatenate(parts)


def with_column(table: pa.Table, name: str, values: Column) -> pa.Table:
    others = table.drop_columns(name) if name in table.column_names else table
    return others.append_column(name, values)


def _concatenate(parts: Sequence[Examples]) -> Examples:
    def columns(part: Examples) -> dict[str, Column]:
        own = {"id": part.ids, "text": part.inputs, "label": part.gold}
        found = {name: values for name, values in own.items() if values is not None}
        return found | {f"by {name}": values for name, values in part.slices.items()}

    def place(index: int) -> str:
        for part in parts:
            if index < len(part):
                break
            index -= len(part)
        return f"{part.sheet.name}, {part.sheet.place(index)}"

    for part in parts:
        if columns(part).keys() != columns(parts[0]).keys():
            raise InputError(f"{part.sheet.name} and {parts[0].sheet.name} must have the same columns.")
    table = pa.concat_tables(pa.table(columns(part)) for part in parts)
    sheet = Sheet(f"the {len(parts)} gold files", table, place)
    return Examples(
        sheet,
        None if parts[0].ids is None else unique_ids(sheet, "id"),
        None if parts[0].inputs is None else table["text"],
        table["label"],
        {name: table[f"by {name}"] for name in parts[0].slices},
        sum((Counter(part.notes) for part in parts), Counter()),
        columns={name: _joined_column(parts, name) for part in parts for name in part.columns},
    )


def _joined_column(parts: Sequence[Examples], name: str) -> Column:
    """One of the gold's other columns. It is null in the files that lack it."""
    pieces = [part.columns.get(name, pa.nulls(len(part), pa.string())) for part in parts]
    return pa.chunked_array(map(whole, pieces), pa.string())
