"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

# An underscore inside a word is no emphasis, and is left readable.
_MARKUP = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split())).translate(_ENTITIES)


def code(value: str) -> str:
    """A code span, for use outside tables."""
    fence = "`" * (1 + max(map(len, re.findall("`+", value)), default=0))
    padding = " " if "`" in value else ""
    return f"{fence}{padding}{' '.join(value.splitlines())}{padding}{fence}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    """The first `text_columns` are aligned left, and the rest right."""
    rule = ["---" if at < text_columns else "--:" for at in range(len(headings))]
    lines = [list(map(text, headings)), rule, *(list(map(text, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
