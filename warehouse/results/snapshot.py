"""The published numbers at one moment, as the JSON sidecar and the lake's snapshots hold them.

Every published file is rendered from a snapshot, and nothing else is carried from one publication to the next.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import InputError

FORMAT = 2
UNPUBLISHED = "so nothing was published. Restore the file, or pass --no-carry-forward to replace it."


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Figure(_Record):
    slice_by: str
    slice: str
    metric: str
    kind: str
    value: float | None
    n: int
    # The ends of the 95% interval, where there is one.
    ci_low: float | None = None
    ci_high: float | None = None


# A slice's name to its figures, by metric.
Slices = dict[str, dict[str, Figure]]


def sliced(figures: Iterable[Figure], slice_by: str) -> Slices:
    slices: Slices = {}
    for figure in figures:
        if figure.slice_by == slice_by:
            slices.setdefault(figure.slice, {})[figure.metric] = figure
    return slices


class Point(_Record):
    """The headline of a run that was once published."""

    run_id: str
    committed_at: str
    measured_at: str
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None


class Confusion(_Record):
    """A row of the dbt model `snapshot_confusions`."""

    unit: str
    gold: str | None
    predicted: str | None
    pair_count: int
    share: float


class Calls(_Record):
    """A row of the dbt model `snapshot_calls`."""

    case_name: str
    calls: int
    items: int | None
    items_per_second: float | None
    quantiles: list[float]


class Details(_Record):
    """The aggregates of a run that are not metrics."""

    confusions: list[Confusion]
    calls: list[Calls]


class Standing(_Record):
    """A row of the dbt model `standings`, among the sections of a suite that took the same test."""

    suite: str
    # The digest of all those sections' results, and this one's `Section.result`.
    leaderboard: str
    result: str
    metric: str
    rank: int | None
    verdict: str
    p_value: float | None
    test: str | None


class Table(_Record):
    """A table of text cells, which are escaped on the page. The first `text_columns` are aligned left."""

    headings: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1


class Appendix(_Record):
    """A suite's own additions to a section. They hold aggregates or timings, never example text."""

    notes: list[str] = []
    tables: list[Table] = []
    # A CSV file's name to its rows. All of a suite's sections share the file, so a row names its system.
    exports: dict[str, list[dict[str, bool | int | float | str | None]]] = {}


class Entry(_Record):
    """The fields that identify a place on the page. A newer run replaces an older one only in the same place."""

    suite: str
    provider: str
    options: dict[str, Any]
    is_subset: bool
    is_verified: bool
    is_comparable: bool = True
    # The digest of the wordings that a suite of parts was given in place of its own.
    supplied_questions: str = ""
    dataset: str
    pin: str
    measured_at: str
    command: str
    # The hardware and settings of a timing. One that was made under others has a place of its own.
    conditions: dict[str, str] = {}

    @property
    def system(self) -> tuple[str, str, str]:
        setting = [self.options, self.conditions, self.supplied_questions]
        return self.suite, self.provider, json.dumps(setting, sort_keys=True)

    @property
    def place(self) -> tuple[Any, ...]:
        return *self.system, self.is_subset, not self.is_verified, not self.is_comparable


class Section(Entry):
    """One published run: its provenance and its figures."""

    run_id: str
    task: str
    fingerprint: str
    # The revision of the provider's weights. A name such as `hf:REPO` may mean others by the next run.
    weights_revision: str | None = None
    revision: str
    dataset_details: dict[str, str]
    row_limit: int | None
    signature: str
    # The settings that the signature spells.
    scoring: dict[str, Any] = {}
    example_count: int
    # How many samples each example has.
    repeats: int = 1
    counts: dict[str, int]
    committed_at: str
    is_default: bool = False
    description: str = ""
    # What a reader must know about the figures, by its source: `task`, `suite`, `stop` or `publisher`.
    caveats: dict[str, str] = {}
    # The machine's load average at the start of a timing.
    load_average: float | None = None
    # How many classes have no rows in `metrics`, because the gold has none of them.
    classes_withheld: int = 0
    # Whether any of its decisions is about an image.
    has_images: bool = False
    # The version of the SQL that computed its metrics. Format 1 may lack it.
    scored_by: str | None = None
    # Only in format 1. From 2 on, `options` name the financial floor, and hide the values that nobody listed.
    naming: int = Field(default=1, exclude=True)
    # Its run is in the lake, and the SQL of the last publication could not score it.
    is_outdated: bool = False
    # A metric of the whole run, to why these examples give it no interval.
    no_interval: dict[str, str] = {}
    # This run, after those that it replaced on the same examples and under the same scoring.
    history: list[Point] = []
    metrics: list[Figure]
    # Other people's outcomes on the same examples, and how they pair with this run's. They are no `metrics` of it.
    claimed_outcomes: list[Figure] = []
    details: Details | None = None
    appendix: Appendix = Appendix()

    @property
    def key(self) -> tuple[str, str]:
        """What identifies its run. The id alone doesn't, since a run of another lake may have the same."""
        return self.run_id, self.committed_at

    @property
    def overall(self) -> dict[str, Figure]:
        return sliced(self.metrics, "all").get("all", {})

    @property
    def ranked_figures(self) -> list[Figure]:
        """The whole run's figures without its call times, which differ between machines and moments."""
        return [each for each in self.overall.values() if not each.metric.startswith("call_")]

    @property
    def result(self) -> str:
        """A digest that stays the same when the system is measured again with the same figures."""
        figures = [figure.model_dump() for figure in self.ranked_figures]
        return value_digest([self.place, self.revision, self.signature, figures])[:12]


class Unmeasured(_Record):
    suite: str
    # None where the whole suite has no numbers.
    provider: str | None = None
    reason: str
    command: str


class PublishedClaim(_Record):
    suite: str
    system: str
    figures: dict[str, str]
    source: str
    note: str


class Snapshot(_Record):
    format: int = FORMAT
    sections: list[Section] = []
    standings: list[Standing] = []
    # Numbers whose dataset was pinned again. Only the fact that they existed is kept.
    withdrawn: list[Entry] = []
    not_yet_measured: list[Unmeasured] = []
    claims: list[PublishedClaim] = []
    # Sections that the user took off the page. They are carried forward, so that they can return.
    dropped: list[Section] = []

    @property
    def every_section(self) -> list[Section]:
        return [*self.sections, *self.dropped]

    def standings_of(self, section: Section) -> dict[str, Standing]:
        """Return the section's standing by metric. It has none if no other section took the same test."""
        result = section.result
        return {each.metric: each for each in self.standings if each.result == result}

    def to_json(self) -> str:
        return _json_by_rows(json.loads(self.model_dump_json()), "") + "\n"


def _json_by_rows(value: Any, indent: str, is_row: bool = False) -> str:
    """JSON with a line for each row of a table, so that a diff shows just the figures that changed."""
    if not (value and isinstance(value, list | dict)) or (is_row and not _holds_rows(value)):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + " "
    if isinstance(value, list):
        lines, ends = [_json_by_rows(row, inner, is_row=True) for row in value], "[]"
    else:
        lines, ends = (
            [f"{_json_by_rows(key, '')}: {_json_by_rows(each, inner)}" for key, each in value.items()],
            "{}",
        )
    return f"{ends[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{ends[1]}"


def _holds_rows(row: Any) -> bool:
    return isinstance(row, dict) and not row.keys().isdisjoint(("metrics", "rows"))


class _Header(_Record):
    format: int


def read_snapshot(path: Path, outcome: str = UNPUBLISHED) -> Snapshot:
    return parse_snapshot(path.read_bytes() if path.exists() else b"", path, outcome)


def parse_snapshot(content: bytes, path: Path | str, outcome: str = UNPUBLISHED) -> Snapshot:
    """A snapshot of any format, as it was written. `outcome` ends the message about a damaged file."""
    if not (content := content.removeprefix(b"\xef\xbb\xbf")):
        return Snapshot()
    try:
        if (found := _Header.model_validate_json(content).format) > FORMAT:
            raise InputError(
                f"{path} has format {found}, and this evallake reads up to {FORMAT}. Upgrade evallake."
            )
        return Snapshot.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The earlier numbers in {path} can't be read ({'.'.join(map(str, first['loc']))} {first['msg']}), "
            f"{outcome}"
        ) from None
