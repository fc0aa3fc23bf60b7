"""Times whole passes of a provider over data that is already in memory."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pyarrow as pa

from evallake.ingest.progress import log, progress
from evallake.ingest.readers.base import Examples, Reader
from evallake.providers.base import Provider
from evallake.providers.harness import Answered, answer, loaded
from evallake.warehouse.lake.records import TIMINGS
from evallake.warehouse.lake.rows import run_table
from evallake.warehouse.machine import alone_on_the_machine
from evallake.warehouse.runs.outputs import answer_columns, provider_inputs
from evallake.warehouse.runs.writer import Draft
from evallake.warehouse.tasks import get_task
from evallake.warehouse.throughput.outputs import count_outputs

T = TypeVar("T")


@dataclass(frozen=True)
class Trial:
    seconds: float
    outputs: Mapping[str, int]
    failures: Mapping[str, int]
    first_error: str | None = None


@dataclass(frozen=True)
class Workload:
    task: str
    reader: Reader
    examples: Examples
    provider: Provider
    name: str
    # A provider's file often loads its model while it is imported, so that counts as loading.
    build_seconds: float

    def measure(self, warmup_runs: int, trials: int) -> pa.Table:
        """The timing samples: the load, and a row for each trial and kind of output or of failure."""
        inputs = provider_inputs(self.provider, self.reader, self.examples).to_pylist()
        passes = []
        with (
            alone_on_the_machine(),
            loaded(self.provider, self.name) as loading,
            self._passes(inputs) as make_pass,
            progress(self.name, warmup_runs + trials, "passes") as advance,
        ):
            for _ in range(warmup_runs + trials):
                passes.append(make_pass())
                advance(1)
        timed = passes[warmup_runs:]
        if error := next(filter(None, (trial.first_error for trial in timed)), None):
            log.warning("The first of the provider's failures was: %s", error)
        return _samples(self.build_seconds + loading.seconds, timed)

    def draft(self, options: Mapping[str, Any], samples: pa.Table, warmup_runs: int) -> Draft:
        """The measurement as a run, which has timing samples and no predictions."""
        task = get_task(self.task)
        return Draft(
            task=task,
            rows=run_table(task, self.examples),
            timings=samples,
            scoring=task.options(),
            provider=self.name,
            options=options,
            details=self.provider.describe(),
            counts={f"failures_{kind}": count for kind, count in failure_counts(samples).items()},
            timed_signature=f"throughput|{task.name}|warmup_runs:{warmup_runs}",
        )

    @contextmanager
    def _passes(self, inputs: Sequence[Any]) -> Iterator[Callable[[], Trial]]:
        if (engine := self.provider.counting_pass(inputs)) is None:
            yield lambda: self._counted(inputs, *self._timed(lambda: list(answer(self.provider, inputs))))
        else:
            with engine as count:
                yield lambda: self._with_missing(*self._timed(count))

    def _timed(self, work: Callable[[], T]) -> tuple[float, T]:
        self.provider.synchronize()
        started = self.provider.clock()
        result = work()
        self.provider.synchronize()
        return self.provider.clock() - started, result

    def _counted(self, inputs: Sequence[Any], seconds: float, batches: Sequence[Answered]) -> Trial:
        """Count one pass's outputs and failures. An output counts only if `evaluate` would accept it."""
        positions = [position for batch in batches for position in batch.positions]
        raw = [output for batch in batches for output in batch.outputs]
        answers = self.provider.read([inputs[at] for at in positions], raw)
        columns = answer_columns(self.reader, self.examples.take(pa.array(positions, pa.int64())), answers)
        outputs = count_outputs(self.task, columns["prediction"].to_pylist(), answers)
        trial = self._with_missing(seconds, outputs, columns["failure"].drop_null().to_pylist())
        errors = columns["error"].drop_null()
        return replace(trial, first_error=str(errors[0])) if len(errors) else trial

    def _with_missing(self, seconds: float, outputs: Mapping[str, int], failed: Sequence[str] = ()) -> Trial:
        missing = Counter(missing=len(self.examples) - outputs["rows"] - len(failed))
        return Trial(seconds, outputs, Counter(failed) + missing)


def failure_counts(samples: pa.Table) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for row in samples.to_pylist():
        if row["phase"] == "failed":
            counts[row["case_name"]] += row["items"]
    return dict(counts)


def _samples(load_seconds: float, trials: Sequence[Trial]) -> pa.Table:
    kinds = dict.fromkeys(kind for trial in trials for kind in trial.outputs)
    rows = [("load", "load", 0, load_seconds, 0)]
    for repetition, trial in enumerate(trials):
        rows += [(kind, "trial", repetition, trial.seconds, trial.outputs.get(kind, 0)) for kind in kinds]
        rows += [(kind, "failed", repetition, trial.seconds, count) for kind, count in trial.failures.items()]
    names = ("case_name", "phase", "repetition", "seconds", "items")
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows], TIMINGS)
