"""CoNLL columns: a token on each line, and a blank line between sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.cells import first_true
from evallake.ingest.files.content import Block, split_lines
from evallake.ingest.files.header import HEAD_ROWS, known_names
from evallake.ingest.files.source import Source
from evallake.ingest.parallel import threaded_map, usable_cores
from evallake.ingest.readers.arrays import grouped, running_total, shifted, whole
from evallake.ingest.readers.tokens.sentences import TOKEN_NAMES, TokenSheet

DOCUMENT = "document"
_DOCUMENT_START = "-DOCSTART-"
_FEW_COLUMNS = 20
_WORD_AND_TWO_TAGS = 3
# A token may be "#" too, so any other line that starts with one is a comment only if it lacks the columns.
_COMMENT = r"^# (\S+( id)? = |id \S+\s)"
_LOOSE_COMMENT = r"^#[ \t]."
_LIKE_A_TAG = r"[A-Z][A-Z0-9_$]*|[BIESLUM]-.+|\d+:[a-z].*"
_OPENS_JSON = r"""\s*([\[{]\s*$|(\[\s*)?\{\s*"[^"]*"\s*:|\[+\s*(['"])[^'"]*\3\s*[,\]])"""


@dataclass(frozen=True)
class ConllSheet(TokenSheet):
    """A sheet from CoNLL's columns. Without a header they are called 1, 2, 3 and so on, and are `numbered`."""

    numbered: tuple[str, ...] = ()


@dataclass(frozen=True)
class ConllLayout:
    separator: str
    names: tuple[str, ...]
    header_line: int | None = None


def find_conll_layout(head: Sequence[str], expected: Sequence[str]) -> ConllLayout | None:
    """The columns of a file that starts with these lines, or None if it has a sentence on each line."""
    numbers = [number for number, line in enumerate(head, 1) if _is_token_line(line)]
    rows = [_cells(head[number - 1]) for number in numbers]
    if not rows or re.match(_OPENS_JSON, head[numbers[0] - 1]):
        return None
    header = _find_header([head[number - 1] for number in numbers], expected)
    first = numbers[header or 0]
    has_breaks = any(not line.strip() for line in head[first + (header is not None) : numbers[-1]])
    separator = "\t" if sum("\t" in head[number - 1] for number in numbers) * 2 > len(numbers) else " "
    if header is not None:
        names = tuple(rows[header])
        is_conll = has_breaks and known_names(names, TOKEN_NAMES) and len(set(names)) == len(names)
        return ConllLayout(separator, names, first) if is_conll else None
    if not has_breaks and (_are_sentences(rows) or (separator == " " and _are_prose(rows))):
        return None
    width = Counter(map(len, rows)).most_common(1)[0][0]
    return ConllLayout(separator, tuple(str(number) for number in range(1, width + 1)))


def _is_token_line(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(_DOCUMENT_START) and not re.match(_COMMENT, line)


def _cells(line: str) -> list[str]:
    line = line.rstrip(" \t")
    return re.split(r"(?<! ) *\t[ \t]*", line) if "\t" in line else re.split(" +", line.lstrip(" "))


def _find_header(lines: Sequence[str], expected: Sequence[str]) -> int | None:
    """The line that names the columns, with nothing above it but a title of fewer cells."""
    names, widest = [name for name in expected if not name.isdigit()], 0
    for index, line in enumerate(lines[:HEAD_ROWS]):
        cells = [cell.strip('" ') for cell in re.split(r"[\t,;|]", line) if cell.strip()]
        cells = (
            _cells(line) if index == 0 and len(cells) == 1 and known_names(_cells(line), names) > 1 else cells
        )
        if len(cells) > widest and known_names(cells, names) >= min(2, len(cells)):
            return index
        widest = max(widest, len(cells))
    return None


def _are_sentences(rows: Sequence[Sequence[str]]) -> bool:
    """Whether lines with no blank one among them are a sentence each, and not the tokens of a single one."""
    if any(" " in row[-1] for row in rows):
        return True
    if Counter(map(len, rows)).most_common(1)[0][1] * 2 <= len(rows):
        return True
    if all(re.fullmatch(r"O|[BIESLUM]-.+", cell) for row in rows for cell in row) and len(rows[0]) > 1:
        return True
    later = {cell for row in rows for cell in row[1:]}
    recurring = sum(row[0] in later for row in rows)
    if all(re.fullmatch(_LIKE_A_TAG, row[0]) for row in rows):
        return len(rows) == 1 or recurring > 0
    return recurring * 2 > len(rows)


def _are_prose(rows: Sequence[Sequence[str]]) -> bool:
    """Whether equally long lines are sentences, as from a template: none of their columns is made of tags."""
    tags = Counter(
        at for row in rows for at, cell in enumerate(row) if at and re.fullmatch(_LIKE_A_TAG, cell)
    )
    return max(map(len, rows)) > _WORD_AND_TWO_TAGS and max(tags.values(), default=0) * 2 <= len(rows)


def paragraph_blocks(source: Source) -> Iterator[Block]:
    """Blocks that end at blank lines, and in which every line ends with LF alone."""
    for block in source.blocks(paragraphs=True):
        text = block.text.replace(b"\r", b"")
        yield Block(block.first_line, text if text.endswith(b"\n\n") else text + b"\n")
    source.release()


def read_conll(source: Source, layout: ConllLayout) -> ConllSheet:
    limits.check_count(source.name, len(layout.names), limits.MAX_COLUMNS, "columns")
    read = partial(_read_block, source.name, layout)
    blocks = list(threaded_map(read, paragraph_blocks(source), usable_cores()))
    table = pa.concat_tables(sentences for sentences, _, _ in blocks)
    first_lines = pa.chunked_array([lines for _, lines, _ in blocks])
    if DOCUMENT not in layout.names:
        table = table.append_column(DOCUMENT, _document_numbers([starts for _, _, starts in blocks]))

    def token_place(row: int, position: int) -> str:
        return f"line {first_lines[row].as_py() + position}"

    numbered = () if layout.header_line else layout.names
    return ConllSheet(
        source.name, table, lambda row: token_place(row, 0), token_place=token_place, numbered=numbered
    )


def _document_numbers(starts_before: Sequence[pa.Array]) -> pa.Array:
    """Number each sentence's document, from each block's counts of document starts before its sentences."""
    numbers, earlier = [], 0
    for counts in starts_before:
        numbers.append(pc.add(counts[:-1], earlier))
        earlier += counts[-1].as_py()
    return pa.concat_arrays(numbers)


def _read_block(name: str, layout: ConllLayout, block: Block) -> tuple[pa.Table, pa.Array, pa.Array]:
    """The block's sentences, the line on which each starts, and the document starts before each."""
    if len(layout.names) > _FEW_COLUMNS:
        left_out = block.text.count(b"\n") * len(layout.names) - len(block.text)
        limits.check_count(name, left_out, limits.MAX_LEFT_OUT_CELLS, "cells left out of short rows")
    has_header = block.first_line <= (layout.header_line or 0)
    columns = None if has_header else _regular_columns(block.text, layout)
    columns = columns or _tidied_columns(name, layout, block)
    is_document = pc.equal(columns[0], _DOCUMENT_START)
    is_token = pc.and_not(pc.not_equal(columns[-1], ""), is_document)
    starts = pc.indices_nonzero(pc.and_not(is_token, shifted(is_token, False))).cast(pa.int64())
    ends = pc.indices_nonzero(pc.and_not(shifted(is_token, False), is_token)).cast(pa.int64())
    offsets = running_total(pc.subtract(ends, starts))
    lists = [grouped(offsets, cells.filter(is_token)) for cells in columns]
    documents = running_total(is_document) if is_document.true_count else None
    places = pa.concat_arrays([starts, pa.array([len(is_token)])])
    counts = pa.repeat(0, len(places)) if documents is None else documents.take(places)
    return pa.table(lists, names=layout.names), pc.add(starts, block.first_line), counts


def split_columns(
    text: pa.Buffer | bytes, separator: str, width: int, wanted: Sequence[int]
) -> list[pa.Array]:
    """Columns of unquoted text, in which a blank line has empty cells. Raises ArrowInvalid if they're ragged."""
    names = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[index] for index in wanted],
            check_utf8=False,
        ),
    )
    return [whole(column) for column in table.columns]


def _regular_columns(text: bytes, layout: ConllLayout) -> list[pa.Array] | None:
    """The columns, if every line is blank or has one separator between each two. Most files are so."""
    if layout.separator == " " and b"\t" in text:
        return None
    if layout.separator == "\t" and b" " in text and any(pad in text for pad in (b" \t", b"\t ", b" \n")):
        return None
    try:
        columns = split_columns(text, layout.separator, len(layout.names), range(len(layout.names)))
    except pa.ArrowInvalid:
        return None
    is_blank = pc.equal(columns[0], "")
    if not all(pc.equal(cells, "").equals(is_blank) for cells in columns[1:]):
        return None
    may_have_comments = len(columns) > 2 or layout.separator == "\t"
    return None if may_have_comments and _has_comments(text) else columns


def _has_comments(text: bytes) -> bool:
    return any(re.match(_COMMENT.encode(), line) for line in re.findall(rb"# .*", text))


def _tidied_columns(name: str, layout: ConllLayout, block: Block) -> list[pa.Array]:
    """The columns of lines with padding, mixed separators or comments. Skipped lines get empty cells."""
    lines = pc.ascii_rtrim(split_lines(block.text), " \t")
    has_tabs = pc.match_substring(lines, "\t")
    cells = pc.ascii_split_whitespace(pc.ascii_ltrim(lines, " "))
    if has_tabs.true_count:
        tabbed = pc.split_pattern(pc.replace_substring_regex(lines, r" +\t[ \t]*|\t[ \t]+", "\t"), "\t")
        cells = pc.if_else(has_tabs, tabbed, cells)
    width, widths = len(layout.names), pc.list_value_length(cells)
    is_ragged = pc.not_equal(widths, width)
    is_document = pc.starts_with(lines, _DOCUMENT_START)
    numbers = pa.arange(block.first_line, block.first_line + len(lines))
    is_break = pc.or_(
        pc.or_(pc.equal(lines, ""), is_document), pc.less_equal(numbers, layout.header_line or 0)
    )
    is_skipped = pc.or_(is_break, _find_comments(lines, is_ragged, is_break))
    if (index := first_true(pc.and_not(is_ragged, is_skipped))) is not None:
        raise InputError(
            f"{name}, line {numbers[index]}: this line has {widths[index]} columns, but most have {width}. "
            "Give every token the same columns, with tabs between them if a token holds a space."
        )
    cells = pc.if_else(is_skipped, pa.scalar([""] * width, cells.type), cells)
    first, *others = (pc.list_element(cells, index) for index in range(width))
    return [pc.if_else(is_document, _DOCUMENT_START, first), *others]


def _find_comments(lines: pa.Array, is_ragged: pa.Array, is_break: pa.Array) -> pa.Array:
    """Return which lines are comments. They stand before a sentence, never inside one."""
    is_loose = pc.and_(is_ragged, pc.match_substring_regex(lines, _LOOSE_COMMENT))
    is_like_one = pc.or_(pc.match_substring_regex(lines, _COMMENT), is_loose)
    return pc.and_(is_like_one, pc.fill_null_forward(pc.if_else(is_like_one, None, is_break)).fill_null(True))
