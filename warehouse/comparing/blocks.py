"""Formats tables, paragraphs and their figures, as text for a terminal or as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evallake.warehouse import markdown
from evallake.warehouse.report import amount
from evallake.warehouse.terminal import printable, table_lines


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


# A table, or the lines of a paragraph.
Block = Table | list[str]


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(
        "\n".join(table_lines([block.headings, *block.rows], block.text_columns))
        if isinstance(block, Table)
        else "\n".join(printable(line, limit=1000) for line in block)
        for block in blocks
    )


def as_markdown(title: str, blocks: Iterable[Block]) -> str:
    texts = (
        markdown.table(block.headings, block.rows, block.text_columns)
        if isinstance(block, Table)
        else "  \n".join(map(markdown.text, block))
        for block in blocks
    )
    # A word joiner keeps a name in the data from notifying the account of that name.
    return "\n\n".join([f"### evallake: {title}", *texts]).replace("@", "@\u2060") + "\n"


def number(value: float | None, sign: str = "") -> str:
    if value is None:
        return "n/a"
    # Adding 0 turns -0 into 0.
    return format(
        value + 0, sign + (".2g" if 0 < abs(value) < 1e-4 else ",.4f" if abs(value) < 1e9 else ".4g")
    )


def figure(row: Mapping[str, Any], column: str, sign: str = "") -> str:
    """Format one column of a metric's row, as suits that kind of metric."""
    return amount(row["metric"], row[column], sign) if row["kind"] == "usage" else number(row[column], sign)


def p_value(value: float | None, equals: str = "") -> str:
    if value is None:
        return "n/a"
    return "< 0.001" if value < 0.001 else f"{equals}{value:.3f}"
