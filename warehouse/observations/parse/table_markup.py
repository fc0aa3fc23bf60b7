"""Finds the Markdown and HTML tables of an output, and lays their cells on a grid."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from evallake.ingest.readers.parse.normalising import normalise

if TYPE_CHECKING:
    from bs4 import Tag

# For all of one output's tables. A span of a billion rows would otherwise take all the memory.
MAX_SLOTS = 1_000_000
# Unclosed tags nest, and reading them takes quadratic time, so the elements that are visited count too.
_ELEMENTS_PER_SLOT = 10


class Cell(NamedTuple):
    text: str
    is_heading: bool
    rows: range
    columns: range


@dataclass
class Grid:
    is_markdown: bool
    cells: list[Cell] = field(default_factory=list)
    # Row and column to the number of the cell that holds them. Short rows leave holes.
    slots: dict[tuple[int, int], int] = field(default_factory=dict)

    def place(self, cell: Cell) -> None:
        """Put a cell on the grid. If it runs into a column that a cell above spans, it ends that span."""
        for column in cell.columns:
            row = cell.rows.start
            while self.slots.pop((row, column), None) is not None:
                row += 1
            self.slots.update(((row, column), len(self.cells)) for row in cell.rows)
        self.cells.append(cell)


@dataclass
class Tables:
    grids: list[Grid] = field(default_factory=list)
    # Below 0 once a table has been left out for its size.
    slots_left: float = MAX_SLOTS


class _Markup(NamedTuple):
    text: str
    is_heading: bool
    height: int = 1
    width: int = 1


@dataclass
class _Size:
    """The elements inside a tag, and those inside its rows, once for each row that holds them."""

    elements: int = 0
    row_elements: int = 0


def find_tables(text: str) -> Tables:
    tables = Tables()
    for lines in _markdown_tables(text):
        _add(tables, Grid(is_markdown=True), _markdown_rows(lines))
    for table, size in _html_tables(text):
        tables.slots_left -= (size.elements + size.row_elements) / _ELEMENTS_PER_SLOT
        if tables.slots_left >= 0 and size.row_elements:
            _add(tables, Grid(is_markdown=False), _html_rows(table))
    return tables


def _add(tables: Tables, grid: Grid, rows: Iterable[Iterable[_Markup]]) -> None:
    for row, cells in enumerate(rows):
        column = 0
        for cell in cells:
            tables.slots_left -= cell.height * cell.width
            if tables.slots_left < 0:
                return
            while (row, column) in grid.slots:
                column += 1
            down, across = range(row, row + cell.height), range(column, column + cell.width)
            grid.place(Cell(normalise(cell.text.strip()), cell.is_heading, down, across))
            column = across.stop
    if grid.cells:
        tables.grids.append(grid)


def _markdown_tables(text: str) -> Iterator[list[str]]:
    for has_bar, group in groupby(text.strip().split("\n"), lambda line: "|" in line):
        if has_bar and len(lines := list(group)) >= 2:
            yield lines


def _markdown_rows(lines: list[str]) -> list[list[_Markup]]:
    # Only the first rule may have tabs or other odd whitespace at its ends.
    bare = (line.replace("|", "").strip() for line in lines)
    rule = next((at for at, line in enumerate(bare) if line and not line.strip("- :")), None)
    rows = [_markdown_cells(line) for at, line in enumerate(lines) if at != rule and line.strip("- :|")]
    return [
        [_Markup(text, is_heading=row == 0 or column == 0) for column, text in enumerate(texts)]
        for row, texts in enumerate(filter(None, rows))
    ]


def _markdown_cells(line: str) -> list[str]:
    texts = line.split("|")
    return texts[0 if texts[0].strip() else 1 : None if texts[-1].strip() else -1]


def _html_tables(text: str) -> list[tuple["Tag", _Size]]:
    if not re.search("<table", text, re.IGNORECASE):
        return []
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        soup = BeautifulSoup(_without_open_markup(text), "html.parser")
    except ParserRejectedMarkup:
        return []
    for line_break in soup.find_all("br"):
        line_break.string = "\n"
    sizes: dict[int, _Size] = defaultdict(_Size)
    for element in reversed(list(soup.descendants)):
        own, parent = sizes[id(element)], sizes[id(element.parent)]
        parent.elements += own.elements + 1
        parent.row_elements += own.row_elements + own.elements * (getattr(element, "name", None) == "tr")
    return [(table, sizes[id(table)]) for table in soup.find_all("table")]


def _without_open_markup(text: str) -> str:
    """Turn tags and comments that never end into text. The parser would search for the end of each in turn."""
    for opening, closing in (("<!--", r"--\s*>"), ("<", ">")):
        end = max((mark.end() for mark in re.finditer(closing, text)), default=0)
        text = text[:end] + text[end:].replace(opening, "&lt;" + opening[1:])
    return text


def _html_rows(table: "Tag") -> Iterator[Iterator[_Markup]]:
    rows = table.find_all("tr")
    for number, row in enumerate(rows):
        yield _html_cells(row, rows_left=len(rows) - number)


def _html_cells(row: "Tag", rows_left: int) -> Iterator[_Markup]:
    is_in_head = row.find_parent("thead") is not None
    for cell in row.find_all(["th", "td"], recursive=False):
        height, width = _span(cell, "rowspan"), _span(cell, "colspan")
        is_heading = is_in_head or cell.name == "th"
        yield _Markup(cell.get_text(), is_heading, max(1, height) if height else rows_left, max(1, width))


def _span(cell: "Tag", attribute: str) -> int:
    try:
        return int(str(cell.get(attribute, "1")))
    except ValueError:
        return 1
