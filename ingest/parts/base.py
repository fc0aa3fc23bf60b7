"""A part, the tables that it reads and the cases that its builder makes of them."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evallake.ingest.parts.rows import Rows

Question = Mapping[str, Any]

# The column that a case shares with its translations and its shuffled repeat, which vary together.
ORIGINAL_CASE = "original_case"


@dataclass(frozen=True)
class OriginalLayout:
    """How a dataset's makers lay out the rows that the hub holds in another form."""

    # The usual name of the copy's folder.
    folder: str
    # A regular expression for each file's name. Any after the first says which labels there are.
    files: tuple[str, ...]
    # The hub's name for a column, to theirs.
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Table:
    """The files of one dataset that a part reads."""

    dataset: str
    # Empty for all of the dataset's files.
    files: tuple[str, ...] = ()
    original_layout: OriginalLayout | None = None


@dataclass(frozen=True)
class TableFiles:
    """A table's files on this machine."""

    paths: tuple[Path, ...]
    columns: Mapping[str, str] = field(default_factory=dict)

    def each(self, *columns: str) -> Iterator[Rows]:
        """Read the columns of one file at a time, since a table of images needn't fit in memory."""
        return (Rows.read(path, columns, self.columns) for path in self.paths)

    def rows(self, *columns: str) -> Rows:
        """Read the columns of the first file."""
        return next(self.each(*columns))


@dataclass(frozen=True)
class Decision:
    """One question about a case, with its right answer."""

    question_id: str
    question: Question
    # An index into the candidates. For a yes/no question, 0 is false and 1 is true.
    gold: int
    # A teacher's or the annotators' distribution, in the candidates' order.
    distribution: Sequence[float] | None = None
    score: float | None = None


@dataclass(frozen=True)
class Case:
    """A state or an image, and the decisions that are asked about it."""

    state: Any
    decisions: Sequence[Decision]
    image: Path | None = None
    workflow: str | None = None


@dataclass(frozen=True)
class BuildInputs:
    """What a builder makes a part's cases from."""

    tables: Sequence[TableFiles]
    count: int
    generator: random.Random
    question_id: str
    question: Question
    # Call it with the reason if the data is only some of the dataset. It raises unless a subset was asked for.
    report_partial: Callable[[str], None]

    def case(self, state: Any, gold: int, criteria: Mapping[str, str | None] | None = None) -> Case:
        """A case that asks the part's question, with these `criteria` if the case has its own candidates."""
        question = self.question if criteria is None else {**self.question, "criteria": criteria}
        return Case(state, [Decision(self.question_id, question, gold)])


@dataclass(frozen=True, kw_only=True)
class Part:
    """Rows of public datasets, posed as typed decisions. It can be run alone or in a suite."""

    name: str
    tables: tuple[Table, ...]
    build: Callable[[BuildInputs], Iterator[Case]] = field(compare=False)
    # How many cases it has. Data that yields fewer is partial.
    cases: int
    # Its entry in the file of questions. None where the dataset brings its own.
    wording: str | None = None
    seed: int = 13
    # The part whose generator this one goes on with, which therefore has to be built first.
    after: "Part | None" = None
    # The part whose cases this one asks again, and which is always run with it.
    repeats: "Part | None" = None
    # Parts with one name here hold the same cases in the same order, translated or shuffled.
    parallel: str | None = None
    # What a reader must know to judge its figures.
    caveat: str = ""

    @property
    def with_earlier(self) -> tuple["Part", ...]:
        """The parts whose random draws come before this one's, in order, and then this one."""
        return (*self.after.with_earlier, self) if self.after else (self,)
