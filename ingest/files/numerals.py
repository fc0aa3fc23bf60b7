"""Numbers as a spreadsheet shows them, with a decimal comma or with grouped digits."""

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.sheet import Sheet

_LEADING = r"^[-+]?[1-9]\d{0,2}"
# For each decimal mark, a number whose digits are grouped by other marks.
_GROUPED = {".": _LEADING + r"([, '’]\d{3})+(\.\d*)?$", ",": _LEADING + r"([. '’]\d{3})+(,\d*)?$"}
# Either a thousand and more, or a little over one.
_DOUBTFUL = _LEADING + r"[.,]\d{3}$"
_SAMPLE_ROWS = 1000


def plain_numerals(sheet: Sheet, column: str, texts: pa.ChunkedArray, is_whole: bool) -> pa.ChunkedArray:
    """Rewrite numbers with a decimal point and no grouping. Text that is no number stays as it is."""
    texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")
    is_doubtful = pc.match_substring_regex(texts, _DOUBTFUL)
    clear = texts.filter(pc.invert(is_doubtful))
    marks = [mark for mark in _GROUPED if pc.any(_shows_decimal_mark(clear, mark)).as_py()]
    if len(marks) == 1 or not pc.any(is_doubtful).as_py():
        texts = _ungrouped(texts, *(marks or _GROUPED))
    elif is_whole or pc.any(pc.match_substring(texts, ",")).as_py():
        index = pc.index(is_doubtful, True).as_py()
        raise sheet.error(
            index,
            f'"{column}" is "{texts[index]}", which may have decimals or thousands. '
            "Write it with a decimal point, if any, and no other mark.",
        )
    return pc.replace_substring(texts, ",", ".")


def refuse_doubtful_points(sheet: Sheet, column: str) -> None:
    """Refuse numbers such as `1.200` if another column has decimal commas: the point may group thousands."""
    head = sheet.table[:_SAMPLE_ROWS]

    def holds(name: str, pattern: str, mark: str) -> bool:
        cells = head[name]
        return (
            pa.types.is_string(cells.type)
            and pc.all(pc.match_substring_regex(cells, pattern)).as_py()
            and pc.any(pc.match_substring(cells, mark)).as_py()
        )

    if not holds(column, _LEADING + r"(\.\d{3})?$|^0?$", "."):
        return
    if other := next((name for name in sheet.names if holds(name, r"^[-+]?[\d.]*(,\d+)?$", ",")), None):
        index = pc.index(pc.match_substring(head[column], "."), True).as_py()
        raise sheet.error(
            index,
            f'"{column}" is "{head[column][index]}", which may have decimals or thousands, since "{other}" has '
            "decimal commas. Write the numbers with no mark for thousands, and with one mark for decimals.",
        )


def _shows_decimal_mark(texts: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    other = "," if mark == "." else "."
    return pc.match_substring_regex(texts, rf"^[^{mark}]*[{mark}][^.,]*$|[{other}].*[{other}]")


def _ungrouped(texts: pa.ChunkedArray, *decimal_marks: str) -> pa.ChunkedArray:
    for mark in decimal_marks:
        bare = pc.replace_substring_regex(texts, rf"[^-+\d{mark}]", "")
        texts = pc.if_else(pc.match_substring_regex(texts, _GROUPED[mark]), bare, texts)
    return texts
