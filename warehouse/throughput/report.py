"""A throughput run's metrics, arranged for people and for `--json`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from evallake.warehouse.terminal import table_lines
from evallake.warehouse.throughput.trials import failure_counts


@dataclass(frozen=True)
class Rate:
    # A kind of output such as `rows` or `tokens`, or a Spark NLP annotation column with its type.
    output: str
    annotator_type: str | None
    # Over all the timed trials.
    total_items: int
    mean_items_per_second: float | None
    # The interval's half-width, and its ends. One trial gives none.
    confidence_interval_95: float | None
    ci_low: float | None
    ci_high: float | None

    def in_words(self) -> str:
        mean, margin = map(_figure, (self.mean_items_per_second, self.confidence_interval_95))
        kind = f"type: {self.annotator_type}, " if self.annotator_type else ""
        return f"{mean} ± {margin} per second ({kind}n={self.total_items:,})"


@dataclass(frozen=True)
class ThroughputReport:
    task: str
    provider: str
    rows: int
    warmup_runs: int
    rates: list[Rate]
    trial_seconds: list[float]
    mean_trial_seconds: float
    load_seconds: float
    # Inputs that gave no usable output, by cause, over all the timed trials.
    failures: dict[str, int]
    run_id: str | None = None

    @classmethod
    def from_metrics(
        cls, metrics: pa.Table, samples: pa.Table, annotator_types: Mapping[str, str], **known: Any
    ) -> "ThroughputReport":
        values = {(row["slice_by"], row["slice"], row["metric"]): row["value"] for row in metrics.to_pylist()}
        trials = [row for row in samples.to_pylist() if row["phase"] == "trial"]

        def rate(output: str) -> Rate:
            endings = ("", "_margin", "_ci_low", "_ci_high")
            figures = (values["output", output, f"items_per_second{ending}"] for ending in endings)
            return Rate(
                output, annotator_types.get(output), int(values["output", output, "total_items"]), *figures
            )

        return cls(
            rates=[rate(row["case_name"]) for row in trials if row["repetition"] == 0],
            trial_seconds=[row["seconds"] for row in trials if row["case_name"] == "rows"],
            mean_trial_seconds=values["all", "all", "mean_trial_seconds"],
            load_seconds=values["all", "all", "load_seconds"],
            failures=failure_counts(samples),
            **known,
        )

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def __str__(self) -> str:
        lines = [
            f"{self.task} throughput of {self.provider} on {self.rows:,} rows",
            f"{len(self.trial_seconds)} trial(s) after {self.warmup_runs} warm-up run(s), "
            f"mean {self.mean_trial_seconds:.4g} s. ± is the 95% interval (Student's t).",
            *table_lines([[rate.output, rate.in_words()] for rate in self.rates], text_columns=2),
            "",
            f"trial seconds: {', '.join(f'{seconds:.4g}' for seconds in self.trial_seconds)}",
            f"loading, not in the rates: {self.load_seconds:,.3f} s",
            *(
                f"failures ({kind}), not counted as output: {count:,}"
                for kind, count in self.failures.items()
            ),
        ]
        return "\n".join(lines + ([f"saved as run {self.run_id}"] if self.run_id else []))


def _figure(rate: float | None) -> str:
    if rate is None:
        return "n/a"
    return f"{rate:,.1f}" if rate >= 1 else f"{rate:.2g}"
