"""CSV and TSV. Every cell is read as text, so that `007`, `NA` and long ids stay as they are."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evallake.ingest.errors import InputError
from evallake.ingest.files import header, limits
from evallake.ingest.files.content import as_one_string
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.sheet import EXPORT_NAMES, Sheet

DELIMITERS = ",\t;|"
_HEAD_BYTES = limits.MIB
_BATCH_ROWS = 50_000
_FENCE = b"```"


@dataclass(frozen=True)
class Layout:
    delimiter: str
    # The first rows of the file, and which of them is the header.
    head: list[list[str]]
    at: int
    quoted: bool = True

    @property
    def names(self) -> list[str]:
        return self.head[self.at]

    @property
    def has_nulls(self) -> bool:
        """Whether a cell with nothing in it differs from `""`: in a single column, and in evallake's exports."""
        return len(self.names) == 1 or EXPORT_NAMES.issubset(self.names)

    @property
    def is_spaced(self) -> bool:
        """Whether it is typed as `id, text, label`, so that the space after each delimiter belongs to no cell."""
        return len(self.names) > 1 and all(cell.startswith(" ") for cell in self.names[1:])


def find_layout(text: bytes, expected: Sequence[str], usual: str = ",") -> Layout:
    """The delimiter and header row that give the most expected names, or else the most regular rows."""
    lines = [line.decode(errors="ignore").rstrip("\n").replace("\r", "") for line in _first_lines(text)]
    hint = re.fullmatch(r'"?sep=(.)"?\W*', lines[0]) if lines else None
    if hint:
        lines[0] = ""
    layouts = []
    for delimiter in hint[1] if hint and hint[1] in DELIMITERS else dict.fromkeys(usual + DELIMITERS):
        head = [_split(line, delimiter) for line in lines or [""]]
        layouts.append(Layout(delimiter, head, header.find_header(head, expected)))
    return max(layouts, key=lambda layout: (header.known_names(layout.names, expected), regularity(layout)))


def _split(line: str, delimiter: str) -> list[str]:
    """Split one line by itself, so that a stray quote in a title can't swallow the header."""
    quoting = csv.QUOTE_NONE if line.count('"') % 2 else csv.QUOTE_MINIMAL
    return next(_reader([line], delimiter, quoting=quoting), [])


def regularity(layout: Layout) -> float:
    """The share of the first rows that are as wide as the header; 0 if the delimiter splits nothing."""
    widths = [len(row) for row in layout.head[layout.at :] if row]
    return widths.count(len(layout.names)) / len(widths) if len(layout.names) > 1 else 0


def read_delimited(
    load: Callable[[], bytes], name: str, layout: Layout, expected: Sequence[str], reading: Reading
) -> Sheet:
    if not header.filled(layout.names):
        return Sheet(name, pa.table({}))
    limits.check_count(name, len(layout.names), limits.MAX_COLUMNS, "columns")
    headless = header.is_data(layout.head, layout.at, expected, reading)
    skipped = [len(row) for row in layout.head].index(len(layout.names)) if headless else layout.at + 1
    skipped += _is_markdown_rule(layout, skipped)
    text = _without_closing_fence(load(), skipped)
    start = sum(map(len, _first_lines(text)[:skipped]))
    has_quotes = text.find(b'"', start) >= 0
    is_regular = not has_quotes or _quotes_are_regular(text, start, layout)
    # Tab-separated text is as often written with no quoting at all, and then its quotes are plain text.
    layout = replace(layout, quoted=has_quotes and (is_regular or layout.delimiter != "\t"))

    def rows() -> Iterator[tuple[str, list[str]]]:
        placed = _placed_rows(_without_closing_fence(load(), skipped)[start:], name, layout, skipped)
        return ((place, row) for place, row in placed if row or len(layout.names) == 1)

    def place(index: int) -> str:
        return next(islice(rows(), index, None))[0]

    cells = None
    if (is_regular or not layout.quoted) and not layout.is_spaced:
        cells = _read_regular(text, start, layout)
    if cells is None:
        cells = _read_ragged(rows(), name, len(layout.names))
    return header.build_sheet(name, None if headless else layout.names, cells, expected, place, reading)


def _is_markdown_rule(layout: Layout, at: int) -> bool:
    """The `|---|---|` under the header of a Markdown table."""
    line = "|".join(layout.head[at]) if at < len(layout.head) else ""
    return layout.delimiter == "|" and "--" in line and not line.strip(" |:-")


def _without_closing_fence(text: bytes, skipped: int) -> bytes:
    """Cut the text at the closing fence, if the table was pasted as a Markdown code block."""
    above = _first_lines(text)[:skipped]
    if sum(line.startswith(_FENCE) for line in above) % 2 == 0:
        return text
    end = text.rfind(b"\n" + _FENCE, sum(map(len, above)) - 1)
    return text if end < 0 else text[: end + 1]


def _first_lines(text: bytes) -> list[bytes]:
    return list(islice(io.BytesIO(text[:_HEAD_BYTES]), header.HEAD_ROWS))


def _quotes_are_regular(text: bytes, start: int, layout: Layout) -> bool:
    """Whether every quote belongs to a properly quoted cell. Arrow lets an unclosed one swallow rows."""
    ends = re.escape(layout.delimiter) + r"\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
    pattern = rf"\A{cell}(?:[{ends}]{cell})*\z"
    return pc.match_substring_regex(as_one_string(text, start).view(pa.binary()), pattern)[0].as_py()


def _read_regular(text: bytes, start: int, layout: Layout) -> pa.Table | None:
    names = [str(number) for number in range(len(layout.names))]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=4 * limits.MIB),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                quote_char=layout.quoted and '"',
                newlines_in_values=layout.quoted,
                ignore_empty_lines=len(names) > 1,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=layout.has_nulls,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _read_ragged(rows: Iterator[tuple[str, list[str]]], name: str, width: int) -> pa.Table:
    """Read rows that Arrow refuses. Cells left out at the end are empty, and any extra cells must be."""
    schema = pa.schema([(str(number), pa.string()) for number in range(width)])
    batches, left_out = [], 0
    while batch := list(islice(rows, _BATCH_ROWS)):
        left_out += sum(width - len(row) for _, row in batch if len(row) < width)
        limits.check_count(name, left_out, limits.MAX_LEFT_OUT_CELLS, "cells left out of short rows")
        for place, row in batch:
            if len(row) > width and header.filled(row[width:]):
                raise InputError(
                    f"{name}, {place}: there are {len(row)} cells, but the table has {width} columns. "
                    "Put double quotes around a cell that holds the delimiter."
                )
        columns = [
            [row[at] if at < len(row) else "" if row else None for _, row in batch] for at in range(width)
        ]
        batches.append(pa.record_batch(columns, schema=schema))
    return pa.Table.from_batches(batches, schema)


def _placed_rows(body: bytes, name: str, layout: Layout, skipped: int) -> Iterator[tuple[str, list[str]]]:
    """Each row, with its number in a spreadsheet and, where that differs, its line in a text editor."""
    lines = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", newline="")
    quoting = csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE
    reader = _reader(lines, layout.delimiter, quoting=quoting, skipinitialspace=layout.is_spaced, strict=True)
    number = line = skipped + 1
    try:
        for row in reader:
            yield f"row {number}" if number == line else f"row {number} (line {line})", row
            number, line = number + 1, skipped + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{name}, row {line}: a cell starts with a double quote but doesn't end with one. "
            "Put quotes around the whole cell, and double those inside it."
        ) from None


def _reader(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    csv.field_size_limit(limits.MAX_FILE_BYTES)
    return csv.reader(lines, delimiter=delimiter, **dialect)
