"""CoNLL-U, read as the Universal Dependencies scorer reads it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import first_true
from evallake.ingest.files.content import Block
from evallake.ingest.files.sheet import match_name
from evallake.ingest.files.source import Source
from evallake.ingest.parallel import threaded_map, usable_cores
from evallake.ingest.readers.arrays import (
    filter_items,
    grouped,
    lengths,
    running_total,
    shifted,
    spread,
)
from evallake.ingest.readers.tokens.conll import paragraph_blocks, split_columns
from evallake.ingest.readers.tokens.sentences import TokenSheet

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
# The sentence's tokens, joined without spaces. Offsets count its code points.
SPELLING = "(spelling)"
# For each word, the length of the token that it opens: 0 for the later words of a multiword token.
WIDTHS = "(widths)"
IS_PART = "(is part)"
# The forms of the words that are parts of multiword tokens.
PARTS = "(parts)"
# Where the sentence's first token stands.
LINE = "(line)"
LAYOUT = (SPELLING, WIDTHS, IS_PART, PARTS, LINE)


@dataclass(frozen=True)
class Treebank(TokenSheet):
    """A sheet from CoNLL-U: the columns of `LAYOUT`, and the fields and comments that were asked for."""


def is_conllu(source: Source, head: Sequence[str]) -> bool:
    first = next((line for line in head if line.strip() and not line.startswith("#")), "")
    has_fields = first.count("\t") == len(FIELDS) - 1 and re.match(r"(1|1-\d+|0\.1)\t", first)
    return bool(first) and (source.suffix == ".conllu" or bool(has_fields))


def comment_keys(head: Sequence[str]) -> list[str]:
    """Return the keys of the comments among a file's first lines that have the form `# key = value`."""
    found = (re.match(r"#\s*([\w. -]*\w)\s*=", line) for line in head)
    return list(dict.fromkeys(match[1] for match in found if match))


def conllu_blocks(source: Source, fields: Sequence[str], keys: Sequence[str] = ()) -> Iterator[pa.Table]:
    """The rows of a Treebank, some at a time."""
    read = partial(_read_block, source.name, fields, keys)
    return threaded_map(read, paragraph_blocks(source), usable_cores())


def read_conllu(source: Source, wanted: Sequence[str]) -> Treebank:
    """Read a CoNLL-U file. `wanted` names fields, and keys of comments such as `# sent_id = 1`."""
    fields = [field for field in FIELDS[1:] if match_name([field], wanted)]
    keys = [name for name in dict.fromkeys(wanted) if not match_name([name], FIELDS[1:])]
    table = pa.concat_tables(conllu_blocks(source, fields, keys))
    first_lines = table[LINE]
    for key in keys:
        cells = table[key]
        table = table.drop_columns(key)
        if cells.null_count < len(cells):
            # A document's or paragraph's comment stands before its first sentence only.
            table = table.append_column(key, pc.fill_null_forward(cells) if key.startswith("new") else cells)

    def place(row: int) -> str:
        return f"line {first_lines[row]}"

    return Treebank(source.name, table, place, token_place=lambda row, at: f"{place(row)}, word {at + 1}")


@dataclass(frozen=True)
class _Rows:
    """Lines that hold a word or a token."""

    name: str
    # The fields, `line`, and `sentence`, which ascends.
    table: pa.RecordBatch

    def __getitem__(self, column: str) -> pa.Array:
        return self.table[column]

    def filter(self, is_kept: pa.Array) -> "_Rows":
        return self if is_kept.true_count == len(is_kept) else replace(self, table=self.table.filter(is_kept))

    def check(self, is_bad: pa.Array, problem: Callable[[int], str]) -> None:
        if (index := first_true(is_bad)) is not None:
            raise InputError(f"{self.name}, line {self['line'][index]}: {problem(index)}")

    def sentence_offsets(self) -> pa.Array:
        starts = pc.indices_nonzero(pc.not_equal(self["sentence"], shifted(self["sentence"], -1)))
        return pa.concat_arrays([starts.cast(pa.int64()), pa.array([len(self.table)])])


def _read_block(name: str, fields: Sequence[str], keys: Sequence[str], block: Block) -> pa.Table:
    lines = _lines_with_ends(block.text)
    is_blank, is_comment = pc.ascii_is_space(lines), pc.starts_with(lines, "#")
    sentences = running_total(is_blank)[1:]
    is_row = pc.invert(pc.or_(is_blank, is_comment))
    rows = _split_rows(name, lines.filter(is_row), fields, pc.indices_nonzero(is_row), block, sentences)
    rows = rows.filter(pc.invert(pc.match_substring(rows["id"], ".")))
    is_word = pc.invert(pc.match_substring(rows["id"], "-"))
    words = rows.filter(is_word)
    offsets = words.sentence_offsets()
    _check_numbering(words, offsets)
    is_part = _find_parts(rows, is_word)
    tokens = rows.filter(pc.invert(is_part))
    forms = _without_spaces(tokens)
    # A range's width goes to the word after it.
    is_opening = pc.or_(pc.invert(is_part), pc.invert(shifted(is_word, True))).filter(is_word)
    widths = pc.replace_with_mask(
        pa.repeat(pa.scalar(0, pa.int32()), len(is_opening)), is_opening, pc.utf8_length(forms)
    )
    columns = {
        LINE: tokens["line"].take(tokens.sentence_offsets()[:-1]),
        SPELLING: pc.binary_join(grouped(tokens.sentence_offsets(), forms), ""),
        WIDTHS: grouped(offsets, widths),
        IS_PART: grouped(offsets, is_part.filter(is_word)),
        PARTS: filter_items(grouped(offsets, words["form"]), is_part.filter(is_word)),
    }
    for field in fields:
        columns[field] = _heads(words, offsets) if field == "head" else grouped(offsets, words[field])
    owners = words["sentence"].take(offsets[:-1])
    for key in keys:
        columns[key] = _comment(key, lines.filter(is_comment), sentences.filter(is_comment), owners)
    return pa.table(columns)


def _lines_with_ends(text: bytes) -> pa.Array:
    """Lines that share the memory of `text`, so that any selection of them is again a text."""
    buffer = pa.py_buffer(text)
    is_end = pc.equal(pa.Array.from_buffers(pa.uint8(), len(text), [None, buffer]), pa.scalar(10, pa.uint8()))
    ends = pc.add(pc.indices_nonzero(is_end).view(pa.int64()), 1).cast(pa.int32())
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    return pa.Array.from_buffers(pa.string(), len(ends), [None, offsets.buffers()[1], buffer])


def _split_rows(
    name: str, lines: pa.Array, fields: Sequence[str], indices: pa.Array, block: Block, sentences: pa.Array
) -> _Rows:
    places = {"line": pc.add(indices.view(pa.int64()), block.first_line), "sentence": sentences.take(indices)}
    names = list(dict.fromkeys(["id", "form", *fields]))
    if not len(lines):
        return _Rows(name, pa.record_batch(places | dict.fromkeys(names, lines)))
    text = lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]
    try:
        columns = split_columns(text, "\t", len(FIELDS), [FIELDS.index(field) for field in names])
    except pa.ArrowInvalid:
        found = pc.add(pc.count_substring(lines, "\t"), 1)
        _Rows(name, pa.record_batch(places)).check(
            pc.not_equal(found, len(FIELDS)),
            lambda at: f"CoNLL-U has 10 columns with tabs between them, but this line has {found[at]}.",
        )
        raise
    return _Rows(name, pa.record_batch(places | dict(zip(names, columns, strict=True))))


def _check_numbering(words: _Rows, offsets: pa.Array) -> None:
    ids = words["id"]
    expected = pc.subtract(pa.arange(1, len(ids) + 1), spread(grouped(offsets, ids), offsets))
    words.check(
        pc.not_equal(ids, expected.cast(pa.string())),
        lambda at: (
            f'the word\'s ID is "{ids[at]}", not {expected[at]}. Number the words of each sentence '
            "from 1, and leave a blank line between sentences."
        ),
    )


def _find_parts(rows: _Rows, is_word: pa.Array) -> pa.Array:
    """Which rows are words that a range such as `1-2` covers."""
    is_range = pc.invert(is_word)
    if not is_range.true_count:
        return is_range
    ranges, indices = rows.filter(is_range), pc.indices_nonzero(is_range).view(pa.int64())
    bounds = pc.extract_regex(ranges["id"], r"^(?P<first>\d{1,9})-(?P<last>\d{1,9})$")
    first, last = (pc.struct_field(bounds, end) for end in ("first", "last"))
    count = pc.add(pc.subtract(last.cast(pa.int64()), first.cast(pa.int64())), 1)
    last_rows = pc.min_element_wise(pc.add(indices, pc.max_element_wise(count, 0)), len(is_word) - 1)
    first_rows = pc.min_element_wise(pc.add(indices, 1), last_rows)
    is_whole = pc.and_(
        pc.and_(pc.equal(rows["id"].take(first_rows), first), pc.equal(rows["id"].take(last_rows), last)),
        pc.and_(pc.equal(rows["sentence"].take(last_rows), ranges["sentence"]), pc.greater(count, 0)),
    )
    is_whole = pc.and_(is_whole, pc.greater(indices, shifted(last_rows, -1)))
    ranges.check(
        pc.invert(is_whole.fill_null(False)),
        lambda at: f'the multiword token "{ranges["id"][at]}" must be followed by the words that it covers.',
    )
    reach = pc.cumulative_max(pc.replace_with_mask(pa.repeat(-1, len(is_word)), is_range, last_rows))
    return pc.and_(is_word, pc.less_equal(pa.arange(0, len(is_word)), reach))


def _without_spaces(tokens: _Rows) -> pa.Array:
    forms = tokens["form"]
    sentences = pc.binary_join(grouped(tokens.sentence_offsets(), forms), "")
    if pc.any(pc.match_substring_regex(sentences, r"\p{Zs}")).as_py():
        forms = pc.replace_substring_regex(forms, r"\p{Zs}", "")
    tokens.check(pc.equal(forms, ""), lambda at: "the FORM is empty. Fill it in or drop the line.")
    return forms


def _heads(words: _Rows, offsets: pa.Array) -> pa.Array:
    """Each sentence's heads, which must make one tree."""
    texts = words["head"]
    words.check(
        pc.or_(pc.invert(pc.ascii_is_decimal(texts)), pc.greater(pc.binary_length(texts), 9)),
        lambda at: f'the HEAD is "{texts[at]}", but it takes the ID of a word, or 0 for the root.',
    )
    heads = texts.cast(pa.int32())
    lists = grouped(offsets, heads)
    words.check(
        pc.greater(heads, spread(lists, lengths(lists))),
        lambda at: f"the HEAD {heads[at]} points outside the sentence.",
    )
    is_root = pc.equal(heads, 0)
    roots = words.filter(is_root)
    roots.check(
        pc.equal(roots["sentence"], shifted(roots["sentence"], -1)),
        lambda at: "this is the sentence's second root. Only one word may have HEAD 0.",
    )
    # Each round doubles the distance climbed. The root's own ancestor is null, and so is all that reach it.
    ancestors = pc.if_else(is_root, None, pc.add(pc.subtract(heads, 1), spread(lists, offsets)))
    for _ in range((pc.max(lengths(lists)).as_py() or 0).bit_length()):
        ancestors = ancestors.take(ancestors)
    words.check(ancestors.is_valid(), lambda at: "this word's heads run in a cycle and never reach the root.")
    return lists


def _comment(key: str, comments: pa.Array, sentences: pa.Array, owners: pa.Array) -> pa.Array:
    """For each sentence in `owners`, the value of its comment `# key = value`."""
    spelled = "[ _-]".join(rf"\Q{piece}\E" for piece in re.split(r"[\s_\\-]+", key.strip()))
    values = pc.struct_field(pc.extract_regex(comments, rf"(?i)^#\s*{spelled}\s*= ?(?P<value>.*)"), "value")
    return values.drop_null().take(pc.index_in(owners, value_set=sentences.filter(values.is_valid())))
