"""What a figure shows, apart from how it is drawn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evallake.warehouse.results.snapshot import Section


@dataclass(frozen=True)
class System:
    name: str
    # As short as it can be while no other system has it.
    label: str
    # A "saved" system's answers were made elsewhere and scored here.
    origin: Literal["measured", "saved", "published"]


@dataclass(frozen=True, kw_only=True)
class Value:
    """One plotted number. It is of a `section`, or else has a published `source`."""

    system: System
    metric: str
    value: float
    n: int | None
    low: float | None = None
    high: float | None = None
    section: Section | None = None
    source: str = ""


@dataclass(frozen=True)
class Row:
    task: str
    # Its size, and what else a reader must know about this row alone.
    note: str
    values: list[Value]


@dataclass(frozen=True)
class Panel:
    title: str
    rows: list[Row]


@dataclass(frozen=True, kw_only=True)
class Plate:
    """A figure with all its words. `Figure` is taken: in a snapshot, it is one number."""

    title: str
    # What was run, as it goes on after the models' names.
    extent: str
    panels: list[Panel]
    notes: list[str]
    # The protocol under which its values can be compared, for chart-data.csv.
    scope: str
    # The run that each value was paired with, where that is not among the values' own.
    subject: Value | None = None

    def values(self) -> Iterator[tuple[Row, Value]]:
        return ((row, value) for panel in self.panels for row in panel.rows for value in row.values)

    def sections(self) -> dict[System, list[Section]]:
        """Each system in order of appearance, with the runs that were drawn. A published one has none."""
        found: dict[System, dict[tuple[str, str], Section]] = {}
        for value in (*filter(None, [self.subject]), *(value for _, value in self.values())):
            runs = found.setdefault(value.system, {})
            if value.section and value.system.origin != "published":
                runs[value.section.run_id, value.section.committed_at] = value.section
        ordered = sorted(found, key=lambda system: system.origin == "published")
        return {system: list(found[system].values()) for system in ordered}


class NoDataError(Exception):
    """A figure can't be drawn. `command` would supply what it lacks."""

    def __init__(self, reason: str, command: str) -> None:
        super().__init__(f"{reason} Run: {command}")
        self.reason, self.command = reason, command
