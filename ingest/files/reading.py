"""`--encoding` and `--reading`: the user's choices for files that could be read in two ways."""

import shlex
from dataclasses import dataclass
from typing import Literal

from evallake.ingest.errors import InputError


@dataclass(frozen=True)
class Reading:
    """`--encoding`, and the options of `--reading`. Under "auto", a file that is in doubt is refused."""

    # The encoding of the files that aren't Unicode.
    encoding: str | None = None
    # The worksheet to read, where several have the expected columns.
    worksheet: str | None = None
    # A first row that has no expected column name, or one of units below the header.
    first_row: Literal["auto", "data", "header"] = "auto"
    # Last rows with a caption such as "Total".
    last_row: Literal["auto", "data", "totals"] = "auto"
    # In a single column. By default they are data in a file of lines, and skipped in a table.
    blank_rows: Literal["auto", "data", "skip"] = "auto"
    # What pairs the predictions with the gold, in place of their ids. "index" is pandas' index.
    pair: Literal["auto", "order", "index"] = "auto"
    # A predicted number that is blank or NaN.
    blank_numbers: Literal["auto", "missing"] = "auto"
    # What stands between the labels of a set that is written as plain text.
    separator: str | None = None
    # How a label or a prediction names one of a question's choices. A "number" counts from 1.
    choices: Literal["auto", "index", "number", "letter", "text"] = "auto"
    # Values are scored as they stand, even if they show signs of another format.
    verbatim: bool = False

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f'Unknown encoding "{self.encoding}". Give Python\'s name for it, such as cp1252 or gbk.'
            ) from None


def advice(flag: str, value: str) -> str:
    """A flag and its value, quoted so that they can be pasted into a shell."""
    return f"{flag} {shlex.quote(value)}"
