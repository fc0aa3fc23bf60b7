"""One run's metrics, arranged for people and for `--json`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.warehouse.lake.records import Run, is_early_stop
from evallake.warehouse.scoring.resampling import BOUNDS
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task

MAX_PRINTED_CLASSES = 50
_AT_K = ("pass@", "pass^", "majority@")
_NAMED_BY_K = re.compile(r"(?:pass@|pass\^|majority@)(\d+)")
_STOPPED_EARLY = (
    "The run stopped when its results allowed, which an interval for a fixed size doesn't allow for."
)

Metrics = dict[str, float | int | None]
# A metric's name to the low and high end of its 95% interval.
Intervals = dict[str, list[float]]


@dataclass(frozen=True)
class Report:
    """Scores are fractions, and None where they are undefined."""

    task: str
    overall: Metrics
    per_class: dict[str, Metrics]
    support: int
    scored_columns: list[str]
    signature: str
    # Gold column to value to metrics.
    slices: dict[str, dict[str, Metrics]] = field(default_factory=dict)
    # Failed and missing predictions, and whatever else reading had to report.
    counts: Mapping[str, int] = field(default_factory=dict)
    # The tokens and the `cost` of the calls behind its answers, where those were billed.
    usage: Metrics = field(default_factory=dict)
    run_id: str | None = None
    # Why the figures can't be set beside other people's, if they can't.
    not_comparable: str = ""
    # These are for `overall`, `per_class` and `slices`, and are filled only if intervals were asked for.
    intervals: Intervals | None = None
    per_class_intervals: dict[str, Intervals] = field(default_factory=dict)
    slice_intervals: dict[str, dict[str, Intervals]] = field(default_factory=dict)
    # A metric of `overall`, other than a count, to why it has no interval.
    no_interval: dict[str, str] = field(default_factory=dict)
    # How many samples each example has. `support` counts the gold once, and every other count each sample.
    repeats: int = 1
    # What `evaluate(against=...)` decided.
    against: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_metrics(cls, metrics: pa.Table, ci: bool = False, **known: Any) -> "Report":
        grouped: dict[str, dict[str, Metrics]] = {}
        is_usage = pc.equal(metrics["kind"], "usage")
        known["usage"] = {row["metric"]: _amount(row) for row in metrics.filter(is_usage).to_pylist()}
        metrics, bounds = split_intervals(without_call_times(metrics.filter(pc.invert(is_usage))))
        metrics = metrics.sort_by([(name, "ascending") for name in ("slice_by", "slice", "metric")])
        columns = (metrics[name].to_pylist() for name in ("slice_by", "slice", "metric", "kind", "value"))
        for slice_by, label, metric, kind, value in zip(*columns, strict=True):
            shown = int(value) if kind == "count" and value is not None and value.is_integer() else value
            grouped.setdefault(slice_by, {}).setdefault(label, {})[metric] = shown
        overall = grouped.pop("all")["all"]
        support = int(overall.pop("support") or 0) // known.get("repeats", 1)
        task = get_task(known["task"])
        if ci:
            known |= _interval_fields(task, {name: overall[name] for name in _uncounted(metrics)}, bounds)
            if is_early_stop(known.get("against", {})):
                known["no_interval"] = dict.fromkeys(known["no_interval"], _STOPPED_EARLY)
        return cls(
            overall=overall, per_class=grouped.pop("class", {}), support=support, slices=grouped, **known
        )

    def to_dict(self) -> dict[str, Any]:
        always = ["task", "overall", "per_class", "support", "scored_columns", "signature"]
        always += ["intervals"] * (self.intervals is not None)
        shown = vars(self) | {"repeats": self.repeats if self.repeats > 1 else None}
        return {name: value for name, value in shown.items() if value or name in always}

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def __str__(self) -> str:
        scored = f", scored: {', '.join(self.scored_columns)}" if self.scored_columns else ""
        samples = f", {self.repeats:,} samples each" if self.repeats > 1 else ""
        plain = {name: value for name, value in self.overall.items() if not _NAMED_BY_K.fullmatch(name)}
        width = max(map(len, plain))
        lines = [f"{self.task} (n={self.support:,}{samples}{scored})"]
        intervals = self.intervals or {}
        lines += [f"  {name:<{width}}  {_figure(v, intervals.get(name))}" for name, v in plain.items()]
        lines += _table_by_k(self.overall, intervals)
        lines += ["  In brackets: 95% intervals."] if intervals else []
        lines += [f"  {line}" for line in why_no_intervals(self.no_interval)]
        lines += [f"  NOT COMPARABLE: {self.not_comparable}"] if self.not_comparable else []
        lines += _table("class", self.per_class, self.per_class_intervals, "per_class")
        for heading, rows in self.slices.items():
            if (columns := get_task(self.task).layout.columns_of(heading)) != {}:
                chosen = list((columns or {}).values())
                lines += _table(heading, rows, self.slice_intervals.get(heading, {}), "slices", chosen)
        lines += ["", *(f"{name.replace('_', ' ')}: {count:,}" for name, count in self.counts.items())]
        lines += [usage_line(self.usage)] if self.usage else []
        lines += [_verdict_line(self.against)] if self.against else []
        lines += [f"signature: {self.signature}", *([f"saved as run {self.run_id}"] if self.run_id else [])]
        return "\n".join(lines)


def headline_of(run: Run) -> str:
    return "rows_per_second" if run.is_throughput else get_task(run.task).headline_for(run.scoring)


def usage_line(usage: Metrics) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {amount(name, value)}" for name, value in usage.items())


def amount(metric: str, value: float | None, sign: str = "") -> str:
    """A number of tokens, or a cost, which may be a small fraction of a cent."""
    return "n/a" if value is None else format(value + 0, sign + (",.6g" if metric == "cost" else ",.0f"))


def without_call_times(metrics: pa.Table, but: Sequence[str] = ()) -> pa.Table:
    """The harness's timings differ from one run to the next, so they are shown only on request."""
    is_timing = pc.and_(pc.equal(metrics["kind"], "seconds"), pc.starts_with(metrics["metric"], "call_"))
    return metrics.filter(
        pc.or_(pc.invert(is_timing), pc.is_in(metrics["metric"], pa.array(but, pa.string())))
    )


def split_intervals(metrics: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The rows of figures, and the rows `<metric>_ci_low` and `<metric>_ci_high` that state their intervals."""
    is_bound = pc.or_(*(pc.ends_with(metrics["metric"], ending) for ending in BOUNDS))
    return metrics.filter(pc.invert(is_bound)), metrics.filter(is_bound)


def nested_intervals(bounds: pa.Table) -> dict[str, dict[str, Intervals]]:
    """By `slice_by` and `slice`."""
    nested: dict[str, dict[str, Intervals]] = {}
    order = [(name, "ascending") for name in ("slice_by", "slice", "metric")]
    bounds = bounds.filter(pc.is_valid(bounds["value"])).sort_by(order)
    columns = (bounds[name].to_pylist() for name in ("slice_by", "slice", "metric", "value"))
    rows = {(slice_by, label, name): value for slice_by, label, name, value in zip(*columns, strict=True)}
    for (slice_by, label, name), low in rows.items():
        metric = name.removesuffix(BOUNDS[0])
        if metric != name and (high := rows.get((slice_by, label, metric + BOUNDS[1]))) is not None:
            nested.setdefault(slice_by, {}).setdefault(label, {})[metric] = [low, high]
    return nested


def withheld_intervals(metrics: pa.Table) -> dict[str, str]:
    """Each metric of the whole run that these examples give no interval, to the reason."""
    rows = metrics.filter((pc.field("slice_by") == "all") & pc.field("no_interval").is_valid()).to_pylist()
    return {
        row["metric"].removesuffix(BOUNDS[0]): row["no_interval"]
        for row in rows
        if row["metric"].endswith(BOUNDS[0])
    }


def why_no_intervals(reasons: Mapping[str, str]) -> list[str]:
    """A sentence for each reason, which names the metrics that it holds for."""
    return [
        f"No interval for {', '.join(name for name in reasons if reasons[name] == reason)}. {reason}"
        for reason in dict.fromkeys(reasons.values())
    ]


def _amount(row: Mapping[str, Any]) -> float | int | None:
    amount: float | None = row["value"]
    return amount if amount is None or row["metric"] == "cost" else int(amount)


def _uncounted(metrics: pa.Table) -> list[str]:
    """The whole run's metrics, other than counts."""
    wanted = pc.and_(pc.equal(metrics["slice_by"], "all"), pc.not_equal(metrics["kind"], "count"))
    return list(metrics["metric"].filter(wanted).to_pylist())


def _interval_fields(task: Task, overall: Metrics, bounds: pa.Table) -> dict[str, Any]:
    nested, withheld = nested_intervals(bounds), withheld_intervals(bounds)
    intervals = nested.pop("all", {}).get("all", {})
    lacking = [name for name in overall if name not in intervals]
    return {
        "intervals": intervals,
        "per_class_intervals": nested.pop("class", {}),
        "slice_intervals": nested,
        "no_interval": {
            name: "Its value is undefined."
            if overall[name] is None
            else task.why_not_resampled(name) or withheld.get(name) or "Its model gives none."
            for name in lacking
        },
    }


def _figure(value: float | int | None, interval: list[float] | None = None) -> str:
    if value is None:
        return "n/a"
    if interval:
        return f"{value:.4f} [{interval[0]:.4f}, {interval[1]:.4f}]"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"


def _verdict_line(against: Mapping[str, Any]) -> str:
    tolerance = f" {against['tolerance']:.4g}" if against["verdict"] == "within tolerance" else ""
    ending = "stopped after" if is_early_stop(against) else "asked"
    return (
        f"against {against['name']}: {against['verdict']}{tolerance} ({against['metric']} {against['baseline']:.4f} "
        f"to {against['candidate']:.4f}, anytime-valid p = {against['p_value']:.2g}); "
        f"{ending} {against['asked']:,} of {against['example_count']:,} examples"
    )


def _table_by_k(overall: Metrics, intervals: Intervals) -> list[str]:
    sizes = sorted({int(named[1]) for named in map(_NAMED_BY_K.fullmatch, overall) if named})
    cells = [
        [str(k), *(_figure(overall.get(f"{name}{k}"), intervals.get(f"{name}{k}")) for name in _AT_K)]
        for k in sizes
    ]
    return ["", *aligned([["k", *(f"{name}k" for name in _AT_K)], *cells])] if sizes else []


def _table(
    heading: str,
    rows: Mapping[str, Metrics],
    intervals: Mapping[str, Intervals],
    key: str,
    chosen: Sequence[str] = (),
) -> list[str]:
    if not rows:
        return []
    shown = list(rows.items())[:MAX_PRINTED_CLASSES]
    # A slice repeats every overall metric, which is too wide with the counts.
    names = [name for name, value in shown[0][1].items() if not isinstance(value, int) and name != "support"]
    names = [name for name in names if not _NAMED_BY_K.fullmatch(name)]
    names = [*(chosen or names), *(name for name in ("unsupported", "support") if name in shown[0][1])]
    cells = [[heading, *names]]
    cells += [
        [
            printable(label),
            *(_figure(metrics.get(name), intervals.get(label, {}).get(name)) for name in names),
        ]
        for label, metrics in shown
    ]
    lines = aligned(cells)
    if len(rows) > len(shown):
        lines.append(f"  ... and {len(rows) - len(shown):,} more: see {key} in --json")
    return ["", *lines]


def aligned(cells: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    """A table's lines. The first `text_columns` are aligned left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.ljust if at < text_columns else str.rjust for at in range(len(widths))]
    rows = ([pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)] for row in cells)
    return ["  ".join(["", *row]).rstrip() for row in rows]


def printable(label: str, limit: int = 60) -> str:
    text = label if label.isprintable() else repr(label)
    return (text if len(text) <= limit else text[: limit - 3] + "...") or "(empty)"
