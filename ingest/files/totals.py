"""Last rows that may be totals. Only the user can say whether they are examples."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.reading import Reading
from evallake.ingest.files.sheet import Sheet

_CAPTION = (
    r"(?i)((grand |sub-?)?total[es]?|sum(me)?|gesamt|合[计計]|итого|average|avg|mean|count|accuracy|overall)"
    r"\s?(:.{0,40}|[-+(]?\d.{0,40}| rows)?"
)
_AMOUNT = re.compile(r"[-+]?\d|=|#[A-Z]")
_MOST_ROWS = 10


def check_totals(sheet: Sheet, reading: Reading) -> Sheet:
    """Refuse last rows of a sheet of text that look like totals, unless `reading` says to drop or to keep them."""
    length = len(sheet)
    while length > max(1, len(sheet) - _MOST_ROWS) and _ends_with_totals(sheet.table[:length]):
        length -= 1
    if length == len(sheet) or reading.last_row == "data":
        return sheet
    if reading.last_row == "totals":
        return sheet.take(pa.arange(0, length))
    raise sheet.error(
        length,
        "this may be a row of totals, or an example. Delete it or add --reading last_row=totals to leave it "
        "out, or add --reading last_row=data to score it.",
    )


def _ends_with_totals(table: pa.Table) -> bool:
    """Whether the last row has a caption that no row above has, and then only amounts or other new words."""
    filled = [(cell, column) for column in table.columns if (cell := (column[-1].as_py() or "").strip())]
    if not filled or not re.fullmatch(_CAPTION, filled[0][0]):
        return False
    return all(_AMOUNT.match(cell) or pc.index(column[:-1], cell).as_py() < 0 for cell, column in filled)
