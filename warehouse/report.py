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
from evallake.warehouse.terminal import natural_key, printable, table_lines

MAX_PRINTED_CLASSES = 50
_AT_K = ("pass@", "pass^", "majority@")
_NAMED_BY_K = re.compile(r"(?:pass@|pass\^|majority@)(\d+)")
_STOPPED_EARLY = (
    "The run stopped when its results allowed, which an interval for a fixed size doesn't allow for."
)

Metrics = dict[str, float | int | None]
# The low and the high end of each metric's 95% interval.
Intervals = dict[str, list[float]]


@dataclass(frozen=True)
class Report:
    """One run's metrics. Print it for a table, or call `to_dict` for what `--json` prints.

    Scores are fractions, and None where they are undefined. The headline comes first, and counts come last.
    """

    task: str
    overall: Metrics
    per_class: dict[str, Metrics]
    support: int
    scored_columns: list[str]
    signature: str
    # The metrics of each value of each column that the run is sliced by.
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
    # Why a metric of `overall` has no interval, by its name. Counts never have one.
    no_interval: dict[str, str] = field(default_factory=dict)
    # How many samples each example has. `support` counts the gold once, and every other count each sample.
    repeats: int = 1
    # What `evaluate(against=...)` decided.
    against: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_metrics(cls, metrics: pa.Table, scoring: Mapping[str, Any], ci: bool, **known: Any) -> "Report":
        """Arrange a run's rows of `metrics`, which were scored under `scoring`. `known` has its other fields."""
        task = get_task(known["task"])
        grouped: dict[str, dict[str, Metrics]] = {}
        is_usage = pc.equal(metrics["kind"], "usage")
        known["usage"] = {row["metric"]: _usage_value(row) for row in metrics.filter(is_usage).to_pylist()}
        metrics, bounds = split_intervals(without_call_times(metrics.filter(pc.invert(is_usage))))
        metrics = _in_reading_order(metrics, task.headline_for(scoring))
        columns = (metrics[name].to_pylist() for name in ("slice_by", "slice", "metric", "kind", "value"))
        for slice_by, label, metric, kind, value in zip(*columns, strict=True):
            shown = int(value) if kind == "count" and value is not None and value.is_integer() else value
            grouped.setdefault(slice_by, {}).setdefault(label, {})[metric] = shown
        overall = grouped.pop("all")["all"]
        support = int(overall.pop("support") or 0) // known.get("repeats", 1)
        known["not_comparable"] = task.caveat(scoring)
        if ci:
            figures = {name: overall[name] for name in _overall_figure_names(metrics)}
            known |= _interval_fields(task, figures, bounds)
            if is_early_stop(known.get("against", {})):
                known["no_interval"] = dict.fromkeys(known["no_interval"], _STOPPED_EARLY)
        return cls(
            overall=overall, per_class=grouped.pop("class", {}), support=support, slices=grouped, **known
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. Optional fields that are empty are left out."""
        always = ["task", "overall", "per_class", "support", "scored_columns", "signature"]
        if self.intervals is not None:
            always.append("intervals")
        shown = vars(self) | {"repeats": self.repeats if self.repeats > 1 else None}
        return {name: value for name, value in shown.items() if value or name in always}

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def __str__(self) -> str:
        scored = f", scored: {', '.join(self.scored_columns)}" if self.scored_columns else ""
        samples = f", {self.repeats:,} samples each" if self.repeats > 1 else ""
        plain = {name: value for name, value in self.overall.items() if not _NAMED_BY_K.fullmatch(name)}
        lines = [f"{self.task} (n={self.support:,}{samples}{scored})"]
        intervals = self.intervals or {}
        figures = [[name, _figure(value, intervals.get(name))] for name, value in plain.items()]
        lines += table_lines(figures, text_columns=2)
        lines += _table_by_k(self.overall, intervals)
        lines += ["  In brackets: 95% intervals."] if intervals else []
        lines += [f"  {line}" for line in why_no_intervals(self.no_interval)]
        lines += [f"  NOT COMPARABLE: {self.not_comparable}"] if self.not_comparable else []
        lines += _slice_table("class", self.per_class, self.per_class_intervals, "per_class")
        for heading, rows in self.slices.items():
            if (columns := get_task(self.task).layout.columns_of(heading)) != {}:
                chosen = list((columns or {}).values())
                lines += _slice_table(heading, rows, self.slice_intervals.get(heading, {}), "slices", chosen)
        lines += ["", *(f"{name.replace('_', ' ')}: {count:,}" for name, count in self.counts.items())]
        lines += [_usage_line(self.usage)] if self.usage else []
        lines += [_verdict_line(self.against)] if self.against else []
        lines += [f"signature: {self.signature}", *([f"saved as run {self.run_id}"] if self.run_id else [])]
        return "\n".join(lines)


def headline_of(run: Run) -> str:
    """The metric that the run is listed, ranked and gated by."""
    return "rows_per_second" if run.is_throughput else get_task(run.task).headline_for(run.scoring)


def amount(metric: str, value: float | None, sign: str = "") -> str:
    """Format a number of tokens, or a cost, which may be a small fraction of a cent."""
    return "n/a" if value is None else format(value + 0, sign + (",.6g" if metric == "cost" else ",.0f"))


def without_call_times(metrics: pa.Table, but: Sequence[str] = ()) -> pa.Table:
    """Leave out the times of the provider's calls, except those named in `but`. They differ on every run."""
    is_timing = pc.and_(pc.equal(metrics["kind"], "seconds"), pc.starts_with(metrics["metric"], "call_"))
    return metrics.filter(
        pc.or_(pc.invert(is_timing), pc.is_in(metrics["metric"], pa.array(but, pa.string())))
    )


def split_intervals(metrics: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Separate the figures from the rows `<metric>_ci_low` and `<metric>_ci_high`, which hold their intervals."""
    is_bound = pc.or_(*(pc.ends_with(metrics["metric"], ending) for ending in BOUNDS))
    return metrics.filter(pc.invert(is_bound)), metrics.filter(is_bound)


def nested_intervals(bounds: pa.Table) -> dict[str, dict[str, Intervals]]:
    """Pair the ends of each interval, and key them by `slice_by`, `slice` and metric."""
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
    """Map each metric of the whole run that these examples give no interval for to the reason."""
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


def _in_reading_order(metrics: pa.Table, headline: str) -> pa.Table:
    """Sort each slice's rows: the headline, then the other figures by name, then the counts by name."""
    counts = set(metrics["metric"].filter(pc.equal(metrics["kind"], "count")).unique().to_pylist())
    names = metrics["metric"].unique().to_pylist()
    names.sort(key=lambda name: (name != headline, name in counts, natural_key(name)))
    placed = metrics.append_column("place", pc.index_in(metrics["metric"], pa.array(names, pa.string())))
    return placed.sort_by([(name, "ascending") for name in ("slice_by", "slice", "place")])


def _usage_value(row: Mapping[str, Any]) -> float | int | None:
    amount: float | None = row["value"]
    return amount if amount is None or row["metric"] == "cost" else int(amount)


def _overall_figure_names(metrics: pa.Table) -> list[str]:
    """The names of the whole run's metrics, other than counts."""
    wanted = pc.and_(pc.equal(metrics["slice_by"], "all"), pc.not_equal(metrics["kind"], "count"))
    return list(metrics["metric"].filter(wanted).to_pylist())


def _interval_fields(task: Task, overall: Metrics, bounds: pa.Table) -> dict[str, Any]:
    """The fields of a `Report` that hold intervals, and the reason for each one that is missing."""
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


def _usage_line(usage: Metrics) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {amount(name, value)}" for name, value in usage.items())


def _verdict_line(against: Mapping[str, Any]) -> str:
    tolerance = f" {against['tolerance']:.4g}" if against["verdict"] == "within tolerance" else ""
    ending = "stopped after" if is_early_stop(against) else "asked"
    return (
        f"against {against['name']}: {against['verdict']}{tolerance} ({against['metric']} {against['baseline']:.4f} "
        f"to {against['candidate']:.4f}, anytime-valid p = {against['p_value']:.2g}); "
        f"{ending} {against['asked']:,} of {against['example_count']:,} examples"
    )


def _table_by_k(overall: Metrics, intervals: Intervals) -> list[str]:
    """The table of pass@k, pass^k and majority@k, with a row for each k. Empty without repeats."""
    sizes = sorted({int(named[1]) for named in map(_NAMED_BY_K.fullmatch, overall) if named})
    cells = [
        [str(k), *(_figure(overall.get(f"{name}{k}"), intervals.get(f"{name}{k}")) for name in _AT_K)]
        for k in sizes
    ]
    return ["", *table_lines([["k", *(f"{name}k" for name in _AT_K)], *cells])] if sizes else []


def _slice_table(
    heading: str,
    rows: Mapping[str, Metrics],
    intervals: Mapping[str, Intervals],
    json_key: str,
    chosen: Sequence[str] = (),
) -> list[str]:
    """The table of the classes, or of one column's slices. Its columns are `chosen`, or else all but the counts."""
    if not rows:
        return []
    shown = list(rows.items())[:MAX_PRINTED_CLASSES]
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
    lines = table_lines(cells)
    if len(rows) > len(shown):
        lines.append(f"  ... and {len(rows) - len(shown):,} more: see {json_key} in --json")
    return ["", *lines]
