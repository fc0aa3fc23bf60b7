"""A provider's answers as rows of a run, handed over in shards while it works."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.sheet import take_rows
from evallake.ingest.progress import progress
from evallake.ingest.readers.base import Column, Examples, Reader, first_true
from evallake.ingest.readers.features import Features
from evallake.providers.base import Detailed, Failure, Provider
from evallake.providers.harness import Answered, Timing, answer, loaded
from evallake.providers.pacing import Brake, Pace
from evallake.warehouse.examples import columns_digest, run_table
from evallake.warehouse.handover import Handover
from evallake.warehouse.lake.records import TIMINGS
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.tasks.base import Task

# The most rows in a shard. As many inputs are Python objects at once, and can be sorted into batches together.
SHARD_ROWS = 100_000

_INVALID_OUTPUT = (ValueError, TypeError, OverflowError, pa.ArrowException)

# A run's rows and their timing samples.
Shard = tuple[pa.Table, pa.Table]
Keep = Callable[[pa.Table, pa.Table], object]


@dataclass(frozen=True)
class Part:
    """Some of a run's examples, with their indices in the run and what the provider is given for them."""

    indices: pa.Array
    examples: Examples
    inputs: Column | pa.Table

    @classmethod
    def of(cls, examples: Examples, inputs: Column | pa.Table, indices: pa.Array) -> "Part":
        these = examples.take(indices)
        return cls(indices, these, these.inputs if inputs is examples.inputs else take_rows(inputs, indices))


def shard_rows(task: Task, rows: int) -> int:
    """Examples that can't be scored apart can't be answered or resumed apart either."""
    return SHARD_ROWS if task.chunk_bytes else max(rows, 1)


def describe_provider(provider: Provider, reader: Reader, examples: Examples) -> dict[str, Any]:
    """A run doesn't store the feature columns, so their digest is part of what identifies it."""
    if provider.feature_columns is None:
        return provider.describe()
    rows = provider_inputs(provider, reader, examples).to_struct_array()
    table = pa.table({"example_index": pa.arange(0, len(rows)), "features": rows})
    return {**provider.describe(), "features": columns_digest(table, "features")[:16]}


def provider_inputs(provider: Provider, reader: Reader, examples: Examples) -> Column | pa.Table:
    if provider.feature_columns is not None:
        return Features.of(reader, examples).table(provider.feature_columns)
    if examples.input_problem:
        raise examples.input_problem
    if examples.inputs is None:
        raise InputError(f"A provider needs inputs, and {examples.sheet.name} lacks {reader.input_columns}.")
    if examples.inputs.null_count:
        index = first_true(examples.inputs.is_null()) or 0
        raise examples.sheet.error(index, "the input is empty, so a provider can't be run on it.")
    return examples.inputs


class Predictor:
    """A loaded provider, which answers one part of a run after another. A cluster's workers each have one."""

    def __init__(
        self, task: Task, reader: Reader, provider: Provider, loading: Timing, is_saved: bool
    ) -> None:
        self.task, self.reader, self.provider = task, reader, provider
        self._unreported, self._calls = [loading], 0
        self._pace = _pace_of(provider) if is_saved and provider.can_split else None

    def answer(self, part: Part, keep: Keep, advance: Callable[[int], object] = lambda done: None) -> None:
        """`keep` may be called on another thread, but by one at a time."""
        with Handover(lambda batches: keep(*self._shard(part, batches))) as handover:
            for batch in answer(self.provider, part.inputs.to_pylist(), self._pace):
                handover.add(batch)
                advance(len(batch.outputs))

    def _shard(self, part: Part, batches: Sequence[Answered]) -> Shard:
        positions = pa.array(chain.from_iterable(batch.positions for batch in batches), pa.int64())
        outputs = list(chain.from_iterable(batch.outputs for batch in batches))
        timings = [*self._unreported, *chain.from_iterable(batch.timings for batch in batches)]
        samples = [
            {"case_name": "predict", "repetition": call, **timing._asdict()}
            for call, timing in enumerate(timings, self._calls)
        ]
        self._unreported, self._calls = [], self._calls + len(samples)
        these, indices = part.examples.take(positions), part.indices.take(positions)
        outputs = list(self.provider.read(part.inputs.take(positions).to_pylist(), outputs))
        rows = run_table(
            self.task, these, example_index=indices, **answer_columns(self.reader, these, outputs)
        )
        return rows, pa.Table.from_pylist(samples, TIMINGS)


def _pace_of(provider: Provider) -> Pace | None:
    if provider.has_default_batches():
        return Pace(provider.batch_size)
    return Brake() if provider.tolerates_cuts() else None


def predict(
    task: Task,
    reader: Reader,
    examples: Examples,
    provider: Provider,
    name: str,
    wanted: pa.Array,
    keep: Keep,
    is_saved: bool,
) -> None:
    """Answer the examples whose indices are `wanted`, in this process."""
    inputs = provider_inputs(provider, reader, examples)
    with sharing_the_machine(), loaded(provider, name) as loading, progress(name, len(wanted)) as advance:
        predictor = Predictor(task, reader, provider, loading, is_saved)
        for start in range(0, len(wanted), size := shard_rows(task, len(wanted))):
            predictor.answer(Part.of(examples, inputs, wanted.slice(start, size)), keep, advance)


def answer_columns(reader: Reader, examples: Examples, answers: Sequence[Any]) -> dict[str, Column]:
    """A run's `prediction`, `failure`, `error` and `details`, from what a provider returned."""
    # Most shards hold only plain, valid outputs, and need no pass over them in Python.
    if not any(issubclass(kind, Detailed | Failure | None) for kind in set(map(type, answers))):
        with suppress(*_INVALID_OUTPUT):
            nothing = pa.nulls(len(answers), pa.string())
            values = reader.outputs(answers, examples)
            return {"prediction": values, "failure": nothing, "error": nothing, "details": nothing}
    outputs = list(answers)
    details: list[str | None] = [None] * len(outputs)
    for at, output in enumerate(answers):
        if isinstance(output, Detailed):
            outputs[at], details[at] = output.value, json.dumps(output.details)
    failures = {at: output for at, output in enumerate(outputs) if isinstance(output, Failure)}
    usable = [at for at, output in enumerate(outputs) if output is not None and at not in failures]
    converted = list(_convert(reader, examples, outputs, usable, failures))
    slots = {at: slot for slot, at in enumerate(at for at in usable if at not in failures)}
    values = pa.chunked_array(converted, reader.prediction_type).take(
        pa.array(map(slots.get, range(len(outputs))), pa.int64())
    )
    found = [failures.get(at) for at in range(len(outputs))]
    return {
        "prediction": values,
        "failure": pa.array([failure and failure.kind for failure in found], pa.string()),
        "error": pa.array([failure and failure.storable for failure in found], pa.string()),
        "details": pa.array(details, pa.string()),
    }


def _convert(
    reader: Reader,
    examples: Examples,
    outputs: Sequence[Any],
    positions: list[int],
    failures: dict[int, Failure],
) -> Iterator[pa.Array]:
    """Convert together what can be, and halve the rest until each invalid output stands alone."""
    if not positions:
        return
    try:
        values = reader.outputs([outputs[at] for at in positions], examples.take(pa.array(positions)))
    except _INVALID_OUTPUT as error:
        if len(positions) == 1:
            failures[positions[0]] = Failure(str(error), "invalid")
            return
        half = len(positions) // 2
        yield from _convert(reader, examples, outputs, positions[:half], failures)
        yield from _convert(reader, examples, outputs, positions[half:], failures)
    else:
        yield from values.chunks if isinstance(values, pa.ChunkedArray) else [values]
