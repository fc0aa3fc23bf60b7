"""The files of `evallake export`, whose values already have the task's own types."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, as_keys, as_nested, as_text, first_true
from evallake.ingest.files.sheet import EXPORT_NAMES, Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.examples import Columns, Examples, Predictions
from evallake.ingest.readers.ids import unique_ids
from evallake.ingest.readers.pairing import Pairing, Side, pair_rows

# What a CSV export puts before text that a spreadsheet would run as a formula.
_GUARD = "^'([ \n\f\v\u00a0\u3000]*[=+\\-@\t\r])"


def is_export(source: Source) -> bool:
    """Whether `evallake export` wrote the source. Only the names of its columns are read."""
    if source.format == "memory":
        return EXPORT_NAMES.issubset(map(str, _names_in_memory(source.data)))
    if source.is_folder or source.format == "workbook":
        return False
    if source.format == "parquet":
        from evallake.ingest.files.frames import parquet_names

        return EXPORT_NAMES.issubset(parquet_names(source.parquet_parts()[0]))
    if b"example_id" not in source.head().partition(b"\n")[0]:
        return False
    first_line = next(source.blocks([1])).text
    return all(re.search(rf'(^|[,;\t"]){name}[,;\t"\r\n]'.encode(), first_line) for name in EXPORT_NAMES)


def _names_in_memory(data: Any) -> Iterable[Any]:
    """Return the column names of a table of Polars, Arrow, pandas or their like."""
    if hasattr(type(data), "collect_schema"):
        return list(data.collect_schema())
    return list((data.column_names or ()) if hasattr(data, "column_names") else getattr(data, "columns", ()))


def scoring_of(source: Source) -> dict[str, Any]:
    """The scoring options of the run whose predictions `source` holds. Empty if it is no export."""
    if not is_export(source) or "scoring" not in (sheet := _sheet(source)).names:
        return {}
    cells = as_text(sheet, "scoring").unique().to_pylist()
    try:
        (scoring,) = [dict(json.loads(cell)) for cell in cells if cell] or [{}]
    except (ValueError, TypeError, RecursionError):
        raise InputError(
            f"{sheet.name} is an export, but its \"scoring\" isn't one run's options. Drop that column, and give "
            "them with --scoring and --label-map."
        ) from None
    return scoring


def read_examples(
    source: Source, names: Columns, input_type: pa.DataType, gold_type: pa.DataType, gold_is_optional: bool
) -> Examples:
    """Read an export's examples, with the run's slices and those that `names.by` adds."""
    sheet = _sheet(source)
    gold = _stored(sheet, "gold", gold_type)
    if gold.null_count and not gold_is_optional:
        raise sheet.error(first_true(gold.is_null()) or 0, '"gold" is empty. Fill it in or drop the row.')
    slices = _stored_columns(sheet, "slices")
    columns = slices | _stored_columns(sheet, "columns")
    for name in names.by:
        slices[name] = columns[name] if name in columns else as_keys(sheet, sheet.require(name, flag="--by"))
    text = names.text or "input"
    if names.text:
        sheet = replace(
            sheet, table=pa.table(columns | dict(zip(sheet.names, sheet.table.columns, strict=True)))
        )
        text = sheet.require(text, flag="--text-col")
    has_inputs = text in sheet.names and sheet.table[text].null_count < len(sheet)
    inputs = _stored(sheet, text, input_type) if has_inputs else None
    ids = unique_ids(sheet, sheet.find(names.id) or "example_id")
    return Examples(sheet, ids, inputs, gold, slices, columns=columns)


def read_predictions(
    source: Source | None,
    examples: Examples,
    names: Columns,
    called: Mapping[str, str],
    kind: pa.DataType,
    find_misfit: Callable[[Examples, Column], tuple[int, str] | None],
) -> Predictions:
    """Read an export's predictions. With no `source`, it is the export that the examples came from.

    `called` has the gold's own names for the export's "input" and "gold".
    """
    sheet = _sheet(source) if source else examples.sheet
    rows, notes = _pair(examples, sheet, names, called) if source else (None, {})
    sheet = sheet if rows is None else sheet.take(rows)
    values = _stored(sheet, "prediction", kind)
    if misfit := find_misfit(examples, values):
        raise sheet.error(*misfit)
    answer_columns = {
        name: as_text(sheet, name) for name in ("failure", "error", "details") if name in sheet.names
    }
    return Predictions(values, ("prediction",), notes, answer_columns)


def _pair(examples: Examples, sheet: Sheet, names: Columns, called: Mapping[str, str]) -> Pairing:
    """Pair the export's rows with the gold's.

    A run without ids numbered its rows, so only its inputs, or else its gold, can show that the order differs.
    """
    has_inputs = (
        examples.inputs is not None and "input" in sheet.names and not sheet.table["input"].null_count
    )
    shared, values = ("input", examples.inputs) if has_inputs else ("gold", examples.gold)
    assert values is not None
    gold, column = examples.sheet, called[shared]
    ours = pa.table(dict(zip(gold.names, gold.table.columns, strict=True)) | {column: values})
    theirs = pa.table({"example_id": sheet.table["example_id"], column: _stored(sheet, shared, values.type)})
    if names.predicted_id:
        key = sheet.require(names.predicted_id, flag="--id-col")
    else:
        key = sheet.find(shared if gold.find(names.id) == column else names.id) or "example_id"
    return pair_rows(
        Side(replace(gold, table=ours), examples.ids),
        Side(replace(sheet, table=theirs), as_keys(sheet, key)),
        names.id,
    )


def _sheet(source: Source) -> Sheet:
    """Read the export as a sheet, with its text as it was before it was made safe for spreadsheets."""
    sheet = source.sheet(sorted(EXPORT_NAMES))
    if missing := EXPORT_NAMES.difference(sheet.names):
        raise InputError(
            f'{sheet.name} starts as an export does, but lacks "{min(missing)}". Export it again.'
        )
    if not len(sheet):
        raise InputError(f"{sheet.name} holds no examples.")
    columns = dict(zip(sheet.names, sheet.table.columns, strict=True))
    if sheet.untyped:
        columns = {
            name: unguarded(cells) if cells.type == pa.string() else cells for name, cells in columns.items()
        }
    return replace(sheet, table=pa.table(columns), reading=source.reading)


def unguarded(cells: Column) -> Column:
    """Remove the quote that a CSV export puts before text that a spreadsheet would run."""
    return pc.replace_substring_regex(cells, _GUARD, r"\1")


def _stored(sheet: Sheet, column: str, kind: pa.DataType) -> Column:
    """One of the export's columns, as `kind`."""
    if kind == pa.string():
        return as_text(sheet, column)
    if (cells := sheet.table[column]).type == kind:
        return cells
    try:
        values = cells.to_pylist()
        return pa.array([json.loads(cell) if isinstance(cell, str) else cell for cell in values], kind)
    except (pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError):
        raise InputError(
            f'{sheet.name} is an export, but its "{column}" isn\'t as this task stores it. Score it with the '
            "task that it was exported from, or export it again."
        ) from None


def _stored_columns(sheet: Sheet, column: str) -> dict[str, Column]:
    """The gold's own columns, which an export holds as one object in each row."""
    if column not in sheet.names:
        return {}
    cells: list[Any] = as_nested(sheet, column).to_pylist(maps_as_pydicts="lossy")
    rows = [cell if isinstance(cell, dict) else {} for cell in cells]
    names = dict.fromkeys(name for row in rows for name in row)
    return {
        name: pa.array([None if row.get(name) is None else str(row[name]) for row in rows], pa.string())
        for name in names
    }
