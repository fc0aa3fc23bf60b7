"""SQuAD's JSON, in which articles hold paragraphs that hold questions, as a sheet with a row per question."""

import io
from dataclasses import replace

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files import limits
from evallake.ingest.files.cells import first_true
from evallake.ingest.files.content import text_blocks
from evallake.ingest.files.json_files import block_sizes, read_records
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source

LEVELS = ("paragraphs", "qas")

# A passage is stored once for all its questions. Written out for each, all would not fit one Arrow array.
_CHUNK_ROWS = 10_000


class _Article(msgspec.Struct, forbid_unknown_fields=True):
    paragraphs: list[msgspec.Raw]
    title: str | None = None


class _Dataset(msgspec.Struct):
    data: list[_Article]


def read_paragraphs(source: Source) -> Sheet | None:
    """A row for each paragraph, or None if the file isn't laid out exactly as SQuAD's are.

    The paragraphs are cut out unparsed and read as JSON Lines. Building Python objects from the whole file
    would take several times the time and memory.
    """
    if source.suffix != ".json":
        return None
    try:
        articles = msgspec.json.decode(source.utf8(), type=_Dataset).data
    except (msgspec.DecodeError, RecursionError):
        return None
    lines = b"\n".join(bytes(raw).replace(b"\n", b" ") for article in articles for raw in article.paragraphs)
    parents = pa.array([at for at, article in enumerate(articles) for _ in article.paragraphs], pa.int64())
    titles = pa.array([article.title for article in articles], pa.string())
    del articles
    source.release()
    outer = Sheet(source.name, pa.table({"title": titles}), lambda index: f"article {index + 1}")
    if titles.null_count == len(titles):
        outer = replace(outer, table=outer.table.drop_columns("title"))
    try:
        sheet = read_records(text_blocks(io.BytesIO(lines), source.name, block_sizes()), source.name)
    except RecursionError:
        raise limits.too_deep(source.name) from None
    return None if sheet is None else _nested_in(outer, "paragraphs", sheet.table, parents)


def questions(sheet: Sheet) -> Sheet:
    """Unfolds whichever of SQuAD's levels the sheet has."""
    for level in LEVELS:
        if level in sheet.table.column_names and pa.types.is_list(sheet.table[level].type):
            sheet = _one_level_down(sheet, level)
    return sheet


def _one_level_down(sheet: Sheet, level: str) -> Sheet:
    lists = sheet.table[level]
    records = pc.list_flatten(lists)
    if len(records) and not pa.types.is_struct(records.type):
        index = first_true(pc.greater(pc.list_value_length(lists), 0)) or 0
        raise sheet.error(index, f'"{level}" must be a list of records, as it is in SQuAD.')
    inner = pa.Table.from_struct_array(records) if len(records) else pa.table({})
    return _nested_in(sheet, level, inner, pc.list_parent_indices(lists).combine_chunks())


def _nested_in(outer: Sheet, level: str, inner: pa.Table, parents: pa.Array) -> Sheet:
    """The rows of `inner`, each with the columns of its parent in `outer`, but for the parent's id."""
    outer_place, starts = outer.place, range(0, len(parents), _CHUNK_ROWS)
    for name in outer.table.column_names:
        if name not in (level, "id", *inner.column_names) and inner.num_rows:
            cells = outer.table[name].combine_chunks()
            if name == "context" and pa.types.is_string(cells.type):
                cells = pa.DictionaryArray.from_arrays(pa.arange(0, len(cells)), cells)
            chunks = [cells.take(parents[start : start + _CHUNK_ROWS]) for start in starts]
            inner = inner.append_column(name, pa.chunked_array(chunks))

    def place(index: int) -> str:
        parent = parents[index].as_py()
        noun = "paragraph" if level == "paragraphs" else "question"
        return f"{outer_place(parent)}, {noun} {index - pc.index(parents, parent).as_py() + 1}"

    return Sheet(outer.name, inner, place)
