"""TREC's qrels and runs: lines of fields with white space between them, and no header."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import as_numbers, first_true
from evallake.ingest.files.content import Block, split_lines
from evallake.ingest.files.delimited import find_layout
from evallake.ingest.files.header import known_names
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.parallel import threaded_map, usable_cores


@dataclass(frozen=True)
class LineFormat:
    """The fields of a line. Only the query, the document and `number` are read."""

    fields: tuple[str, ...]
    number: str
    number_type: pa.DataType
    allows_more_fields: bool = False

    @property
    def schema(self) -> pa.Schema:
        return pa.schema({"query_id": pa.string(), "document": pa.string(), self.number: self.number_type})


QRELS = LineFormat(("query_id", "iteration", "document", "grade"), "grade", pa.int32())
SHORT_QRELS = LineFormat(("query_id", "document", "grade"), "grade", pa.int32())
RUN = LineFormat(("query_id", "Q0", "document", "rank", "score", "tag"), "score", pa.float64(), True)
_BY_RANK = replace(RUN, number="rank")
_BY_DISTANCE = replace(_BY_RANK, fields=("query_id", "Q0", "document", "position", "rank", "tag"))
# By the field in which less is better.
ASCENDING_RUNS = {"rank": _BY_RANK, "column_4": _BY_RANK, "score": _BY_DISTANCE, "column_5": _BY_DISTANCE}
SHORT_RUNS = {
    name: LineFormat(("query_id", "document", name), name, pa.float64()) for name in ("rank", "score")
}


def count_fields(source: Source, expected: Sequence[str]) -> int:
    """How many fields the first line has. 0 if the source is a table, or no text at all."""
    if source.format != "text" or source.suffix == ".csv" or source.is_json():
        return 0
    if known_names(find_layout(source.head(), expected, "\t").names, expected) > 1:
        return 0
    first = next((line for _, line in _data_lines(source)), b"")
    return 0 if first.lstrip().startswith(b"[") else len(first.split())


def read_lines(source: Source, form: LineFormat) -> Sheet:
    def place(index: int) -> str:
        return f"line {next(islice(_data_lines(source), index, None))[0]}"

    tables = threaded_map(partial(_read_block, source.name, form), source.blocks(), usable_cores())
    sheet = Sheet(source.name, pa.concat_tables(tables), place)
    source.release()
    return sheet


def _data_lines(source: Source) -> Iterator[tuple[int, bytes]]:
    for block in source.blocks():
        for number, line in enumerate(block.text.split(b"\n"), block.first_line):
            if line.strip() and not line.lstrip().startswith(b"#"):
                yield number, line


def _read_block(name: str, form: LineFormat, block: Block) -> pa.Table:
    if (table := _read_regular(form, block.text)) is not None:
        return table
    lines = pc.ascii_trim_whitespace(split_lines(block.text))
    kept = pc.indices_nonzero(pc.invert(pc.or_(pc.equal(lines, ""), pc.starts_with(lines, "#"))))
    fields = pc.ascii_split_whitespace(lines.take(kept))

    def place(index: int) -> str:
        return f"line {block.first_line + kept[index].as_py()}"

    counts = pc.list_value_length(fields)
    is_misfit = (pc.less if form.allows_more_fields else pc.not_equal)(counts, len(form.fields))
    if (index := first_true(is_misfit)) is not None:
        raise InputError(
            f"{name}, {place(index)}: there are {counts[index]} fields, where a line of "
            f"{'qrels' if form.number == 'grade' else 'a run'} has {len(form.fields)}: {' '.join(form.fields)}. "
            "Check that the gold is the qrels and the predictions are the run. A table needs a header."
        )
    texts = {field: pc.list_element(fields, form.fields.index(field)) for field in form.schema.names}
    sheet = Sheet(name, pa.table(texts), place)
    return pa.table(texts | {form.number: as_numbers(sheet, form.number, form.number_type, keeps_nan=True)})


def _read_regular(form: LineFormat, text: bytes) -> pa.Table | None:
    """Read lines that have one space or one tab between fields, as most do, in half the time. Otherwise None."""
    delimiter, other = (b"\t", b" ") if b"\t" in text else (b" ", b"\t")
    if other in text or b"#" in text:
        return None
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=form.fields, use_threads=False, block_size=len(text) + 1),
            pyarrow.csv.ParseOptions(delimiter=delimiter.decode(), quote_char=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(form.fields, pa.string()) | {form.number: form.number_type},
                include_columns=form.fields[: form.fields.index(form.number) + 1],
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if not any(column.null_count for column in table.columns):
            return table.select(form.schema.names)
    return None
