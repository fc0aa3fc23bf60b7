"""What the page's script is given. Long lists are of tuples, to keep the file small."""

from typing import Any

from pydantic import BaseModel

from evallake.warehouse.dashboard.theme import Style
from evallake.warehouse.results.snapshot import PublishedClaim, Table, Unmeasured

Number = float | None


class Confusion(BaseModel):
    unit: str
    # None is no label at all. Only the first `size` are in the matrix.
    labels: list[str | None]
    size: int
    # The places of the gold and the predicted label in `labels`, the count, and its share of the gold label's.
    cells: list[tuple[int, int, int, float]]


class Latency(BaseModel):
    case: str
    calls: int
    items: int | None
    items_per_second: Number
    # The 5th, 25th, 50th, 75th and 95th percentile and the slowest call, in seconds.
    quantiles: list[float]


class Details(BaseModel):
    """The aggregates of a run that are not metrics."""

    # Of the SQL that made them.
    digest: str
    confusion: Confusion | None
    latency: list[Latency]


class Point(BaseModel):
    run: str
    measured_at: str
    value: Number
    low: Number
    high: Number


class Paired(BaseModel):
    """A paired test against the leader."""

    against: str
    digest: str
    p_values: dict[str, Number]


class Examples(BaseModel):
    # False where the task's statistics don't say how an example went.
    is_judged: bool
    loss_name: str | None
    # The SQL for all the run's examples, up to the end of its `where` clause.
    query: str
    label_map: dict[str, str]
    rows: list[dict[str, Any]]


class Entry(BaseModel):
    """A system's latest run on a board."""

    # Run ids repeat from one lake to the next, so this also has the time of the commit.
    run: str
    run_id: str
    # The same for the runs that make one line of history.
    series: str
    system: str
    # What sets the run apart from the others: a subset, say, or other hardware.
    warnings: list[str]
    is_ranked: bool
    measured_at: str
    example_count: int
    failed: int
    facts: list[tuple[str, str]]
    notes: list[str]
    tables: list[Table]
    # Places in the board's `slices` and `metrics`, the value, its interval and n.
    figures: list[tuple[int, int, Number, Number, Number, int]]
    history: list[Point] = []
    details: Details | None = None
    paired: Paired | None = None
    examples: Examples | None = None


class Metric(BaseModel):
    name: str
    label: str
    kind: str
    unit: str


class Board(BaseModel):
    """A suite, or the saved runs that share their gold and scoring."""

    id: str
    title: str
    task: str
    is_suite: bool
    description: str
    explanation: str
    class_heading: str
    class_names: dict[str, str]
    headline: str
    metrics: list[Metric]
    slices: list[tuple[str, str]]
    # For each way of slicing, how many slices had no room.
    slices_left_out: dict[str, int]
    entries: list[Entry]
    # The ids, inputs and gold that the entries' examples refer to by place.
    items: list[dict[str, Any]] = []


class Content(BaseModel):
    is_public: bool
    boards: list[Board]
    styles: dict[str, Style]
    withdrawn: list[str]
    not_yet_measured: list[Unmeasured]
    claims: list[PublishedClaim]
