"""One page of a parser's output, with the parsed forms that its tests share, and the type of an observation."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from evallake.ingest.readers.parse.normalising import normalise

if TYPE_CHECKING:
    from evallake.warehouse.observations.parse.table_markup import Tables

# Some of the fields of OBSERVATION_TYPE.
Observation = dict[str, Any]


class Likeness(NamedTuple):
    """How like the test's key `part` the nearest text is, from 0 to 1. None if there is no such text."""

    part: str
    similarity: float | None
    expected_length: int


_LIKENESS = pa.struct([("part", pa.string()), ("similarity", pa.float64()), ("expected_length", pa.int32())])
OBSERVATION_TYPE = pa.struct(
    [
        # Positions in the example's gold and prediction, from 1.
        ("test_number", pa.int32()),
        ("output_number", pa.int32()),
        ("output_length", pa.int32()),
        # How many tables, equations, formatted fragments or footnote markers the output has.
        ("candidates", pa.int32()),
        # Each place where the test might be met, with a likeness for each text that it expects there.
        ("places", pa.list_(pa.list_(_LIKENESS))),
        ("before_starts", pa.list_(pa.int32())),
        ("after_starts", pa.list_(pa.int32())),
        # How the first equation that is like the test's was so: in its source, MathML or glyphs.
        ("equation_match", pa.string()),
        # Something was left unexamined, being past a limit of time or size.
        ("hit_limit", pa.bool_()),
    ]
)


class Page:
    def __init__(self, stored: str) -> None:
        self.raw = stored.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def normalised(self) -> str:
        return normalise(self.raw)

    @cached_property
    def tables(self) -> "Tables":
        from evallake.warehouse.observations.parse.table_markup import find_tables

        return find_tables(self.raw)


def enclosed(text: str, opening: str, closing: str, content: str = ".*?") -> list[re.Match[str]]:
    """Shortest matches between two patterns, over lines and in any case. Group 1 is the content."""
    # Stopping at the last closing mark keeps a run of unclosed openings from taking quadratic time.
    end = max((mark.end(1) for mark in re.finditer(f"(?=({closing}))", text, re.IGNORECASE)), default=0)
    # Where one opening finds no closing, no later one can.
    pattern = re.compile(f"{opening}(?:({content}){closing}|.*)", re.DOTALL | re.IGNORECASE)
    return [found for found in pattern.finditer(text, 0, end) if found[1] is not None]
