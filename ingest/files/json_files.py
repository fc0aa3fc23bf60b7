"""JSON and JSON Lines."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.json

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.content import Block
from evallake.ingest.files.records import sheet_from_list, sheet_from_mapping
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.source import Source
from evallake.ingest.parallel import threaded_map, usable_cores

_SAMPLE_BYTES = 32 * 1024
_BLOCK_BYTES = 4 * limits.MIB
_ONE_KIND_OF_BRACKET = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_NOT_JSON = {"```": "a Markdown code fence", "//": "a comment", "#": "a comment", "'": "a single quote"}


def read_json(source: Source, expected: Sequence[str]) -> Sheet:
    if is_json_lines(source):
        return replace(read_json_lines(source), place=lambda index: line_of(source, index))
    if not isinstance(data := read_document(source), dict):
        return sheet_from_list(source.name, data if isinstance(data, list) else [data])
    # One line with none of the expected columns is no record, but a whole document, as from a pipe.
    if _is_one_line(source) and (not expected or match_name(expected, list(data))):
        return replace(sheet_from_list(source.name, [data]), place=lambda index: line_of(source, index))
    return sheet_from_mapping(source.name, data, expected)


def read_values(source: Source) -> Any:
    """The document, or a list of each line's value."""
    if is_json_lines(source):
        return [value for block in source.blocks() for value in json_lines(block, source.name)]
    data = read_document(source)
    return [data] if isinstance(data, dict) and _is_one_line(source) else data


def _is_one_line(source: Source) -> bool:
    return source.suffix != ".json" and not re.match(rb"\s*\{\s*\n", source.head())


def read_document(source: Source) -> Any:
    text = source.utf8()
    return parse_json(text, source.name) if text.strip() else []


def parse_json(text: bytes, name: str) -> Any:
    check_nesting(text, name)
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise _invalid(name, error.lineno, error) from None
    except ValueError:
        raise InputError(f"{name} holds a number with thousands of digits. Put it in quotes.") from None


def check_nesting(text: bytes, name: str) -> None:
    """Refuse deep JSON before a parser meets it, by peeling the innermost brackets level by level."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_ONE_KIND_OF_BRACKET, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for level in range(limits.MAX_NESTING + 1):
        peeled = brackets.replace(b"[]", b"")
        if len(peeled) == len(brackets):
            # What is left was never closed, and a parser would descend into it before failing.
            if level + peeled.count(b"[") <= limits.MAX_NESTING or not peeled:
                return
            break
        brackets = peeled
    raise limits.too_deep(name)


def is_json_lines(source: Source) -> bool:
    """Whether the file is JSON Lines, by its content: either kind is often saved under the other's extension."""
    lines = [line for _, line in islice(_filled_lines(source.blocks(block_sizes())), 2)]
    if len(lines) < 2:
        return bool(lines) and source.suffix != ".json" and not re.match(rb"\s*(\[\s*)?\{", lines[0])
    with suppress(ValueError, RecursionError):
        json.loads(lines[0], strict=False)
        return True
    return source.suffix != ".json" and not re.match(rb"\s*(\[\s*\{|[\[{]\s*\n)", lines[0])


def json_lines(block: Block, name: str) -> list[Any]:
    """The value on each line that isn't blank."""
    with suppress(msgspec.DecodeError, RecursionError):
        values: list[Any] = msgspec.json.Decoder().decode_lines(block.text)
        if _has_one_a_line(block, len(values)):
            return values
    # Python's own parser takes NaN, and says where a mistake is.
    decode, values = json.JSONDecoder(strict=False).decode, []
    for number, line in _filled_lines([block]):
        if line.count(b"[") + line.count(b"{") > limits.MAX_NESTING:
            check_nesting(line, f"{name}, line {number}")
        try:
            values.append(decode(line.decode().removeprefix("\ufeff")))
        except ValueError as error:
            raise _invalid(name, number, error) from None
    return values


def read_json_lines(source: Source) -> Sheet:
    sheet = read_records(source.blocks(block_sizes()), source.name)
    return sheet_from_list(source.name, read_values(source)) if sheet is None else sheet


def line_of(source: Source, index: int) -> str:
    return f"line {next(islice(_filled_lines(source.blocks()), index, None))[0]}"


def read_records(blocks: Iterator[Block], name: str) -> Sheet | None:
    """Read block by block, or return None if the lines aren't records whose types agree.

    Arrow is never left to infer types: it would turn text into timestamps, round long integers, and
    make a column of every key it meets. They come from the first block, and from any that doesn't fit them.
    """
    tables: list[pa.Table] = []
    schema, mixed = pa.schema([]), frozenset[str]()

    def read(block: Block) -> tuple[Block, pa.Table | None]:
        return block, _read_as(block, schema) if len(schema) else None

    try:
        for block, table in chain(map(read, islice(blocks, 1)), threaded_map(read, blocks, usable_cores())):
            # It may have been tried before an earlier block had added to the schema.
            if table is None and (table := read(block)[1]) is None:
                if (sheet := sheet_from_list(name, json_lines(block, name))).unnamed:
                    return None
                table, mixed = sheet.table, mixed | sheet.mixed
                schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
            tables.append(table)
        whole = pa.concat_tables(tables, promote_options="permissive") if tables else pa.table({})
        return Sheet(name, whole, mixed=mixed)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
        return None


def _read_as(block: Block, schema: pa.Schema) -> pa.Table | None:
    """Read a block with this schema, or return None if it doesn't fit.

    A block to each thread is faster than Arrow's own threads, which wait while the next is read.
    """
    whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.text) + 1)
    fixed = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(block.text), whole, fixed)
        table.validate(full=True)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return table if _has_one_a_line(block, len(table)) else None


def _has_one_a_line(block: Block, count: int) -> bool:
    """Whether there are `count` lines. The fast parsers would also take two values on a line, or one on two."""
    return count == block.line_count or count == sum(1 for _ in _filled_lines([block]))


def block_sizes() -> Iterator[int]:
    """Yield block sizes that start small, so that little is left to Python if a rare key turns up early."""
    size = _SAMPLE_BYTES
    while True:
        yield size
        size = min(8 * size, _BLOCK_BYTES)


def _filled_lines(blocks: Iterable[Block]) -> Iterator[tuple[int, bytes]]:
    numbered = (pair for block in blocks for pair in enumerate(io.BytesIO(block.text), block.first_line))
    return ((number, line) for number, line in numbered if not line.isspace())


def _invalid(name: str, line: int, error: ValueError) -> InputError:
    cause = f"{_mistake(error)} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
    return InputError(f"{name}, line {line}: this isn't valid JSON ({cause}). Correct it or write it again.")


def _mistake(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 3]
    if rest[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(","):
        return "a comma before the closing bracket"
    return next((name for start, name in _NOT_JSON.items() if rest.startswith(start)), error.msg)
