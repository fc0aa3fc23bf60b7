"""What the figures of Laya's suites share: finding a part among the runs."""

from collections.abc import Container, Iterable, Sequence

from evallake.ingest.parts.base import Part
from evallake.warehouse.figures.content import Row, Value
from evallake.warehouse.figures.lineup import Lineup
from evallake.warehouse.results.snapshot import Section

PROTOCOL = (
    "Rows, seeds and candidates follow Laya's builders. Published runs recorded no dataset revisions, so their "
    "inputs can't be shown to be these."
)


def parts_in(section: Section) -> set[str]:
    return {figure.slice for figure in section.metrics if figure.slice_by == "suite"}


def having(sections: Iterable[Section], names: Container[str]) -> list[Section]:
    return [section for section in sections if any(name in names for name in parts_in(section))]


def is_whole(value: Value, part: Part) -> bool:
    """A limit may be above a part's size, and then cuts nothing."""
    return bool(value.section and (value.section.row_limit or part.cases) >= part.cases)


def part_row(lineup: Lineup, part: Part, task: str, metric: str, claim: tuple[str, str] | None) -> Row:
    """`claim` is the suite and column of the published figures, which are for the whole part and no less."""
    if not (values := lineup.measured(("suite", part.name, metric))):
        return Row(task, "", [])
    n = values[0].n or 0
    if not is_whole(values[0], part):
        return Row(task, f"n = {n:,}, a subset", values)
    return Row(task, f"n = {n:,}", values + (lineup.published(*claim, metric, n) if claim else []))


def conditions(rows: Sequence[Row]) -> list[str]:
    """How the published figures differ from those beside them, or why there are none."""
    values = [value for row in rows for value in row.values]
    notes = ["A subset has no published figure beside it."] * any(row.note.endswith("subset") for row in rows)
    if all(value.section for value in values):
        return notes
    is_own = any(value.section and not value.section.supplied_questions for value in values)
    wording = (
        " The questions here are in evallake's wording and not Laya's, which moves the figures." * is_own
    )
    return [PROTOCOL + wording, *notes]
