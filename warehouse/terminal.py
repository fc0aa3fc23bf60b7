"""Lays out tables and labels for a terminal. Every command's table is printed through here."""

import re
from collections.abc import Sequence

# A longer cell runs past its column, so that it doesn't push every other row off the screen.
_WIDEST_COLUMN = 60


def table_lines(
    rows: Sequence[Sequence[str]], text_columns: int = 1, *, indent: str = "  ", underlined: bool = False
) -> list[str]:
    """Align the cells in columns: the first `text_columns` to the left, and the rest to the right.

    With `underlined`, a row of dashes follows the first row.
    """
    widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(*rows, strict=True)]
    if underlined:
        rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    row_format = "  ".join(
        f"{{:{'<' if at < text_columns else '>'}{width}}}" for at, width in enumerate(widths)
    )
    return [(indent + row_format.format(*row)).rstrip() for row in rows]


def printable(label: str, limit: int = _WIDEST_COLUMN) -> str:
    """Return a label from the data on one line, without control characters, and cut to `limit` characters."""
    text = label if label.isprintable() else repr(label)
    return (text if len(text) <= limit else text[: limit - 3] + "...") or "(empty)"


def natural_key(name: str) -> list[str | tuple[int, str]]:
    """A sort key that orders the numbers in names by value, so that `recall@20` comes before `recall@100`."""
    return [(len(part), part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
