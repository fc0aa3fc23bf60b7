"""A latency run's metrics, arranged for people and for `--json`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from evallake.ingest.readers.latency import GIB
from evallake.warehouse.terminal import natural_key, printable, table_lines

Case = dict[str, Any]
Table = tuple[list[str], list[list[str]]]

_IN_MILLISECONDS = {
    "cold_seconds": "cold_ms",
    "p50_seconds": "p50_ms",
    "p95_seconds": "p95_ms",
    "mean_seconds": "mean_ms",
    "amortized_seconds": "amortized_ms_per_decision",
}
_WHOLE = ("questions", "failed_calls")
_TIMES = {
    "cold ms": "cold_ms",
    "p50 ms": "p50_ms",
    "p95 ms": "p95_ms",
    "decisions/s": "decisions_per_second",
    "ms/decision": "amortized_ms_per_decision",
}
# Heading to a metric and its unit.
_RESOURCES = {
    "peak RSS GiB": ("rss_bytes_max", GIB),
    "torch allocated GiB": ("allocated_bytes", GIB),
    "torch reserved GiB": ("reserved_bytes", GIB),
    "torch peak allocated GiB": ("peak_allocated_bytes", GIB),
    "torch peak reserved GiB": ("peak_reserved_bytes", GIB),
    "board peak VRAM GiB": ("board_vram_bytes_max", GIB),
    "board mean busy %": ("gpu_busy_percent_mean", 1),
    "board mean power W": ("power_microwatts_mean", 10**6),
    "board peak °C": ("temperature_millidegrees_max", 1000),
}


def cases_of(metrics: Iterable[Mapping[str, Any]]) -> list[Case]:
    """Return a record for each case, with times in milliseconds, from rows of `metrics`.

    An interval may come as rows of its own or as a row's columns.
    """
    cases: dict[str, Case] = {}
    for row in metrics:
        if row["slice_by"] != "case":
            continue
        case = cases.setdefault(row["slice"], {"case": row["slice"], "n": row["n"]})
        ends = {end: row[end[1:]] for end in ("_ci_low", "_ci_high") if row.get(end[1:]) is not None}
        for ending, value in {"": row["value"], **ends}.items():
            name, mark, end = (row["metric"] + ending).partition("_ci_")
            if value is not None:
                value = value * 1000 if name in _IN_MILLISECONDS else int(value) if name in _WHOLE else value
            case[_IN_MILLISECONDS.get(name, name) + mark + end] = bool(value) if name == "skipped" else value
    return sorted(cases.values(), key=lambda case: natural_key(case["case"]))


def time_table(cases: list[Case]) -> Table:
    def cell(case: Case, key: str) -> str:
        low, high = (case.get(f"{key}_ci_{end}") for end in ("low", "high"))
        has_interval = key != "amortized_ms_per_decision" and low is not None and high is not None
        return _figure(case.get(key)) + (f" [{_figure(low)}, {_figure(high)}]" if has_interval else "")

    rows = [
        [
            case["case"] + (" (skipped)" if case["skipped"] else ""),
            *(str(case[key]) for key in ("questions", "n", "failed_calls")),
            *(cell(case, key) for key in _TIMES.values()),
        ]
        for case in cases
    ]
    return ["case", "questions", "samples", "failed calls", *_TIMES], rows


def resource_table(cases: list[Case]) -> tuple[Table, list[str]]:
    """The table of what was read, and the headings of what never was."""
    read = {name: each for name, each in _RESOURCES.items() if any(c.get(each[0]) is not None for c in cases)}
    rows = [
        [case["case"], *(_figure(case.get(key), unit) for key, unit in read.values())]
        for case in cases
        if read and not case["skipped"]
    ]
    return (["case", *read], rows), [name for name in _RESOURCES if name not in read]


def _figure(value: float | None, unit: float = 1) -> str:
    if value is None:
        return "n/a"
    return f"{value / unit:,.2f}" if abs(value / unit) >= 0.1 or not value else f"{value / unit:.2g}"


def spell(conditions: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {value}" for name, value in conditions.items())


@dataclass(frozen=True)
class LatencyReport:
    engine: str
    conditions: Mapping[str, str]
    cases: list[Case]
    run_id: str | None = None

    def to_rows(self) -> list[Case]:
        saved = {"run_id": self.run_id} if self.run_id else {}
        return [{"engine": self.engine, **case, **saved} for case in self.cases]

    def __str__(self) -> str:
        heading = (printable(line, len(repr(line))) for line in (self.engine, spell(self.conditions)) if line)
        blocks = ["\n".join(heading)]
        for headings, rows in (time_table(self.cases), resource_table(self.cases)[0]):
            cells = [headings, *([printable(row[0]), *row[1:]] for row in rows)]
            blocks += ["\n".join(table_lines(cells))] if rows else []
        return "\n\n".join(blocks + ([f"saved as run {self.run_id}"] if self.run_id else []))
