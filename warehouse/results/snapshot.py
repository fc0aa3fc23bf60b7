"""The published numbers at one moment, as the JSON sidecar and the lake's snapshots hold them."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from evallake.ingest.errors import InputError

FORMAT = 1
_UNPUBLISHED = "so nothing was published. Restore the file, or pass --no-carry-forward to replace it."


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


class Table(_Record):
    """Its cells are text, and are escaped on the page. The first `text_columns` are aligned left."""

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
    """A place on the page. A newer run replaces an older one only in the same place."""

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
    run_id: str
    task: str
    fingerprint: str
    # Of the provider's weights. A name such as `hf:REPO` may stand for others by the time it is run again.
    weights_revision: str | None = None
    revision: str
    dataset_details: dict[str, str]
    row_limit: int | None
    signature: str
    example_count: int
    # How many samples each example has.
    repeats: int = 1
    counts: dict[str, int]
    committed_at: str
    is_default: bool = False
    description: str = ""
    # How many classes have no rows in `metrics`, because the gold has none of them.
    classes_withheld: int = 0
    # Whether any of its decisions is about an image.
    has_images: bool = False
    # The version of the SQL that computed its metrics. Format 1 may lack it.
    scored_by: str | None = None
    # From 2 on, `options` name the financial floor if it was on, and hide the values that nobody listed.
    naming: int = 1
    # Its run is in the lake, and the SQL of the last publication could not score it.
    is_outdated: bool = False
    # A metric of the whole run, to why these examples give it no interval.
    no_interval: dict[str, str] = {}
    metrics: list[Figure]
    appendix: Appendix = Appendix()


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
    # Numbers whose dataset was pinned again. Only the fact that they existed is kept.
    withdrawn: list[Entry] = []
    not_yet_measured: list[Unmeasured] = []
    claims: list[PublishedClaim] = []
    # Sections that the user took off the page. They are carried forward, so that they can return.
    dropped: list[Section] = []

    @property
    def every_section(self) -> list[Section]:
        return [*self.sections, *self.dropped]

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


class _Header(_Record):
    format: int


def read_snapshot(path: Path, outcome: str = _UNPUBLISHED) -> Snapshot:
    return parse_snapshot(path.read_bytes() if path.exists() else b"", path, outcome)


def parse_snapshot(content: bytes, path: Path | str, outcome: str = _UNPUBLISHED) -> Snapshot:
    """`outcome` ends the message about a damaged file."""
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
