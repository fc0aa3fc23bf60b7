"""Columns of a sheet as the plain types that readers build on."""

import ast
import json
import os
import re
import shlex
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.limits import MAX_NESTING
from evallake.ingest.files.numerals import plain_numerals
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.values import to_array, to_text

Column: TypeAlias = pa.Array | pa.ChunkedArray

_WHOLE_NUMBER = r"^(-?\d+)(?:\.0+|,00?)$"
# As NumPy and spreadsheets write a number.
_EXPONENT_FORM = r"^-?\d(\.\d+)?[eE]\+0\d$"
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_SPELLED_BOOLEANS = ("TRUE", "True", "FALSE", "False")
_DIGITS = {"true": "1", "false": "0"}
_SAMPLE_ROWS = 1000
# Python's own parser needs far more memory than JSON's, so it is kept to cells of a modest size.
_MAX_PYTHON_LITERAL = 1_000_000
_LITERAL = r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+)"""
_ADJACENT_STRINGS = re.compile(r"""\[\s*(?:'[^']*'|"[^"]*")\s+['"]""")


def first_true(mask: Column) -> int | None:
    index = pc.index(mask, True).as_py()
    return None if index < 0 else index


def as_text(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Read a column as free text, unchanged. An empty cell of a CSV or workbook is an empty string."""
    cells = sheet.table[column]
    if pa.types.is_list(cells.type):
        if (index := first_true(pc.greater(pc.list_value_length(cells), 1))) is not None:
            raise sheet.error(
                index,
                f'"{column}" holds a list of several candidates, but it takes a single value. '
                + _by_path(sheet, column, "[0]"),
            )
        rows = pc.index_in(pa.arange(0, len(cells)), value_set=pc.list_parent_indices(cells))
        cells = pc.list_flatten(cells).take(rows)
    if pa.types.is_struct(cells.type) and len(cells.type) == 1 and cells.type.names[0].endswith("text"):
        # What a Hugging Face pipeline returns: `{"text": ...}`, `{"translation_text": ...}` and so on.
        cells = pc.struct_field(cells, 0)
    try:
        return to_strings(cells)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        index = first_true(cells.is_valid()) or 0
        fields = cells.type.names[:10] if pa.types.is_struct(cells.type) else []
        kind = "nested values" if pa.types.is_nested(cells.type) else "bytes"
        problem = f'"{column}" holds {kind}, but it takes text or a number.'
        if fields:
            problem = f'"{column}" holds records with the fields {", ".join(fields)}, but it takes text or a number. '
            problem += _by_path(sheet, column, f".{fields[0]}")
        raise sheet.error(index, problem) from None


def _by_path(sheet: Sheet, column: str, step: str) -> str:
    path = step if sheet.unnamed else column + step
    return f"Choose one by giving its flag a path, such as {shlex.quote(path)}."


def to_strings(cells: Column) -> Column:
    """Values of any plain type as text. A whole float is written as an integer, and NaN is missing."""
    if not pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    cells = nan_as_null(cells)
    is_whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**63))
    integers = pc.if_else(is_whole, cells, None).cast(pa.int64(), safe=False)
    return pc.coalesce(integers.cast(pa.string()), pc.if_else(is_whole, None, cells).cast(pa.string()))


def as_keys(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Read ids, classes or slices as trimmed text. Blank is null.

    `1.0` and `1e+00` become `1`, and `TRUE` becomes `true`.
    """
    cells = as_text(sheet, column)
    return cells if pa.types.is_integer(sheet.table[column].type) else to_keys(cells)


def as_keys_or_json(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Like `as_keys`, but never an error: lists and records become JSON text."""
    try:
        return as_keys(sheet, column)
    except InputError:
        cells = sheet.table[column].to_pylist()
        return pa.chunked_array([[None if cell is None else to_text(cell) for cell in cells]], pa.string())


def to_keys(cells: Column) -> Column:
    if pc.all(pc.ascii_is_decimal(cells)).as_py():
        return cells
    if len(cells) <= _SAMPLE_ROWS or len(cells[:_SAMPLE_ROWS].unique()) > _SAMPLE_ROWS // 2:
        return _tidy_keys(cells)
    distinct = cells.unique()
    tidy = _tidy_keys(distinct)
    return cells if tidy.equals(distinct) else pc.take(tidy, pc.index_in(cells, value_set=distinct))


def _tidy_keys(cells: Column) -> Column:
    # Keeping the original where nothing changed saves a copy of every id.
    if not (trimmed := pc.utf8_trim_whitespace(cells)).equals(cells):
        cells = trimmed
    if any(pc.any(pc.ends_with(cells, ending)).as_py() for ending in (".0", ",0")) or _has_zero_decimals(
        cells
    ):
        cells = pc.replace_substring_regex(cells, _WHOLE_NUMBER, r"\1")
    if pc.any(pc.match_substring(cells, "+0")).as_py():
        spelled = cells.filter(pc.match_substring_regex(cells, _EXPONENT_FORM)).unique().to_pylist()
        cells = rename(cells, {text: to_text(float(text)) for text in spelled})
    is_boolean = pc.is_in(cells, value_set=pa.array(_SPELLED_BOOLEANS))
    if pc.any(is_boolean).as_py():
        cells = pc.if_else(is_boolean, pc.ascii_lower(cells), cells)
    is_blank = pc.equal(cells, "")
    return pc.if_else(is_blank, None, cells) if pc.any(is_blank).as_py() else cells


def _has_zero_decimals(cells: Column) -> bool:
    return pc.any(pc.match_substring_regex(cells.filter(pc.ends_with(cells, "00")), _WHOLE_NUMBER)).as_py()


def loosely(label: str) -> str:
    """Return a label's key for finding look-alikes: the same for `yes`, `Yes.`, `**yes**` and a full-width `yes`."""
    folded = unicodedata.normalize("NFKC", label).casefold().strip(" \"'*`").rstrip(".!")
    return "_".join(folded.replace("_", " ").split()) or label


def rename(labels: Column, names: Mapping[str, str]) -> Column:
    if all(old == new for old, new in names.items()):
        return labels
    found = pc.index_in(labels, value_set=pa.array(list(names), pa.string()))
    return pc.coalesce(pc.take(pa.array(list(names.values()), pa.string()), found), labels)


def as_numbers(sheet: Sheet, column: str, kind: pa.DataType, keeps_nan: bool = False) -> pa.ChunkedArray:
    """Numbers of the given type. Blank is null, and text may have a decimal comma or grouped digits."""
    cells = sheet.table[column]
    try:
        numbers = cells.cast(kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        is_whole = pa.types.is_integer(kind)
        texts = as_keys(sheet, column)
        if not is_whole:
            # As a key, `12.000` is 12. Beside decimal commas it is twelve thousand.
            written = pc.utf8_trim_whitespace(as_text(sheet, column))
            texts = pc.if_else(pc.match_substring_regex(written, _WHOLE_NUMBER), written, texts)
        texts = plain_numerals(sheet, column, texts, is_whole)
        pattern = rf"^-?\d{{1,{len(str(2 ** (kind.bit_width - 1))) - 1}}}$" if is_whole else _NUMBER
        if (index := first_true(pc.invert(pc.match_substring_regex(texts, pattern)))) is not None:
            wanted = "a whole number" if is_whole else "a number"
            raise sheet.error(index, f'"{column}" is "{cells[index]}", but it takes {wanted}.') from None
        numbers = texts.cast(kind)
    return numbers if keeps_nan else nan_as_null(numbers)


def truths_as_digits(sheet: Sheet, column: str) -> Sheet:
    """Return the sheet with this column's `TRUE` and `FALSE`, as a spreadsheet saves them, turned into 1 and 0."""
    cells = sheet.table[column]
    if not pa.types.is_string(cells.type) or _DIGITS.keys().isdisjoint(to_keys(cells[:100]).to_pylist()):
        return sheet
    digits = rename(to_keys(cells), _DIGITS)
    return replace(sheet, table=sheet.table.set_column(sheet.names.index(column), column, digits))


def nan_as_null(numbers: Column) -> Column:
    if pa.types.is_integer(numbers.type):
        return numbers
    is_nan = pc.is_nan(numbers)
    return pc.if_else(is_nan, None, numbers) if pc.any(is_nan).as_py() else numbers


def as_paths(sheet: Sheet, column: str) -> Column | None:
    """Paths of files. A Hugging Face Image or Audio has one, unless only its bytes were kept."""
    cells = sheet.table[column]
    if not pa.types.is_struct(cells.type):
        return as_keys(sheet, column)
    return pc.struct_field(cells, "path").cast(pa.string()) if "path" in cells.type.names else None


def resolve_paths(paths: Column, beside: Path | None) -> Column:
    """Absolute paths. Relative ones start from the folder of the file `beside`, or else the current one."""
    folder = beside.absolute().parent if beside and beside.is_file() else Path.cwd()
    is_absolute = pc.match_substring_regex(paths, r"^([/\\]|[A-Za-z]:[/\\])")
    return pc.if_else(is_absolute, paths, pc.binary_join_element_wise(str(folder), paths, os.sep))


def as_nested(sheet: Sheet, column: str) -> pa.ChunkedArray:
    """Lists or records, which a spreadsheet's cell holds as JSON text or as Python or NumPy prints them.

    A column of text in which no cell is such a value comes back as it is. Otherwise a blank cell is null,
    and other text becomes a list of one. Objects with hundreds of different keys come back as a map.
    """
    cells = sheet.table[column]
    if not pa.types.is_string(cells.type):
        return cells
    if not pc.any(pc.match_substring_regex(cells, r"^\s*[\[{]")).as_py():
        return cells
    texts = cells.to_pylist()
    values = [parse_cell(text) for text in texts]
    # NumPy prints no commas, and pandas saves a column of arrays that way.
    lacks_commas = pc.match_substring_regex(cells, rf"^\s*\[\s*{_LITERAL}(\s+{_LITERAL})+\s*\]\s*$")
    for index in pc.indices_nonzero(lacks_commas).to_pylist():
        if isinstance(listed := parse_cell(re.sub(_LITERAL, r"\1,", texts[index])), list):
            values[index] = listed
    if not any(isinstance(value, list | dict) for value in values):
        return cells
    if any(map(_is_structured, values)):
        for index, value in enumerate(values):
            if isinstance(value, str):
                raise sheet.error(
                    index, f'"{column}" isn\'t valid JSON, as it is in the other rows. Correct it.'
                )
    try:
        return pa.chunked_array([to_array(values)])
    except RecursionError:
        index = max(range(len(texts)), key=lambda at: len(re.findall(r"[\[{]", texts[at] or "")))
        raise sheet.error(index, f'"{column}" is nested more than {MAX_NESTING} levels deep.') from None


def _is_structured(value: Any) -> bool:
    """Whether it is a record or a nested list. Unlike a list of strings, plain text can't stand for one."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(value, dict) or isinstance(first, list | dict)


def parse_cell(text: str | None) -> Any:
    """The list or record that a cell spells, None if it is blank, or else its text."""
    if text is None or not (trimmed := text.strip()):
        return None
    if trimmed[0] not in "[{":
        return text
    try:
        return json.loads(trimmed, strict=False)
    except (ValueError, RecursionError):
        pass
    # Python would join the strings of `['a' 'b']`, which is how NumPy prints an array.
    if len(trimmed) > _MAX_PYTHON_LITERAL or _ADJACENT_STRINGS.match(trimmed):
        return text
    try:
        value = ast.literal_eval(trimmed)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, list | dict) and value != [...] else text
