"""The record that commits a run, and the schema of its timing samples."""

import dataclasses
import json
import re
import typing
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.options import required_type

# Among the counts of a run that `erase` has changed.
ERASED = "erased_examples"
TORCH_MEMORY = (
    *("allocated_bytes", "reserved_bytes", "peak_allocated_bytes", "peak_reserved_bytes"),
    *("device_free_bytes", "device_total_bytes"),
)
TIMINGS = pa.schema(
    [
        ("case_name", pa.string()),
        ("phase", pa.string()),
        ("repetition", pa.int64()),
        ("seconds", pa.float64()),
        ("items", pa.int64()),
        *((name, pa.int64()) for name in ("rss_bytes", "board_vram_bytes")),
        *(
            (name, pa.float64())
            for name in ("gpu_busy_percent", "power_microwatts", "temperature_millidegrees")
        ),
        *((name, pa.int64()) for name in TORCH_MEMORY),
    ]
)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a run's examples came from, and how to make the run again."""

    name: str
    suite: str | None = None
    dataset: str
    # What the dataset was pinned to, and what was really read. They differ only where not `is_verified`.
    pin: str | None = None
    revision: str | None = None
    is_verified: bool = False
    dataset_details: dict[str, Any] = field(default_factory=dict)
    row_limit: int | None = None
    command: str | None = None
    tags: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Run(Origin):
    run_id: str
    task: str
    provider: str
    options: dict[str, Any]
    fingerprint: str
    provider_details: dict[str, Any]
    is_subset: bool
    # Digests of the ids and gold, and of the inputs and slices.
    gold_digest: str
    inputs_digest: str
    scoring: dict[str, Any]
    signature: str
    scored_columns: list[str]
    example_count: int
    # How many predictions failed or were missing, and whatever else reading had to report.
    counts: dict[str, int]
    # Names the folders of its files. Runs of format 1 that differ only in scoring share one.
    prediction_id: str
    # Path within the lake to SHA-256. A file that no record lists belongs to no run.
    files: dict[str, str]
    measured_at: datetime
    committed_at: datetime
    evallake_version: str
    # The warnings from reading the files and settling the options.
    notes: list[str] = field(default_factory=list)
    # The `scoring` options and `columns` as they were given, with which other gold is read and scored.
    arguments: dict[str, Any] = field(default_factory=dict)
    # How many samples each example has. Each is a row of the shards.
    repeats: int = 1
    # What `evaluate --against` decided.
    against: dict[str, Any] = field(default_factory=dict)

    def to_row(self) -> dict[str, Any]:
        return {
            name: json.dumps(value) if name in JSON_FIELDS else value for name, value in vars(self).items()
        }

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Run":
        """Build a run from its record. One of format 1 lacks the fields that have defaults."""
        known = (name for name in RUNS.names if name in row)
        return cls(**{name: json.loads(row[name]) if name in JSON_FIELDS else row[name] for name in known})

    @property
    def is_throughput(self) -> bool:
        """Whether it was only timed, and so has no examples."""
        return not self.files_in("predictions")

    @property
    def row_count(self) -> int:
        return self.example_count * self.repeats

    @property
    def stopped_early(self) -> bool:
        return is_early_stop(self.against)

    def require_fixed_size(self, purpose: str) -> None:
        """Raise InputError if the run was stopped early by `--against`. `purpose` completes "The run can't ..."."""
        if self.stopped_early:
            raise InputError(
                f"The run {self.run_id} can't {purpose}. It stopped after {self.against['asked']:,} of "
                f'{self.against["example_count"]:,} examples, with the verdict "{self.against["verdict"]}" against '
                f"{self.against['name']}, so its size depends on its results. To finish it, repeat its `evaluate` "
                "with --reuse and without --against."
            )

    @property
    def group(self) -> str | None:
        return group_in(self.arguments)

    def files_in(self, folder: str) -> list[str]:
        return [path for path in self.files if path.startswith(f"{folder}/")]


def is_early_stop(against: Mapping[str, Any]) -> bool:
    """Whether `--against` stopped a run early. Its size then depends on its results, so no fixed-size test holds."""
    return bool(against and against["asked"] < against["example_count"])


def group_in(arguments: Mapping[str, Any]) -> str | None:
    """The column of the gold whose values are a run's units of resampling."""
    group: str | None = arguments.get("columns", {}).get("group")
    return group


def runs_table(runs: Iterable[Run]) -> pa.Table:
    return pa.Table.from_pylist([run.to_row() for run in runs], RUNS)


def new_run_id(name: str) -> str:
    """Return a new id. It has a random part, so that it is never used again, even in another lake."""
    return f"{id_prefix(name)}-{now():%Y%m%d%H%M%S}-{uuid.uuid4().hex[:8]}"


def id_prefix(name: str) -> str:
    """Return the part before the first hyphen of the ids of runs with this name."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name)[:32].lower()


def as_json(value: Mapping[str, Any]) -> dict[str, Any]:
    """The value as it will read back from a record, with its own keys sorted."""
    return dict(json.loads(json.dumps(dict(sorted(value.items())), default=str)))


def now() -> datetime:
    return datetime.now(UTC)


_ARROW_TYPES = {
    str: pa.string(),
    dict: pa.string(),
    list: pa.list_(pa.string()),
    bool: pa.bool_(),
    int: pa.int64(),
    datetime: pa.timestamp("us", "UTC"),
}
_KINDS = {
    each.name: typing.get_origin(required_type(each.type)) or required_type(each.type)
    for each in sorted(dataclasses.fields(Run), key=lambda each: each.name != "run_id")
}
RUNS = pa.schema([(name, _ARROW_TYPES[kind]) for name, kind in _KINDS.items()])
JSON_FIELDS = tuple(name for name, kind in _KINDS.items() if kind is dict)
