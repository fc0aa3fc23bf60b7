"""A provider's answers as rows of a run, handed over in shards while it works."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.progress import progress
from evallake.ingest.readers.base import Column, Examples, Reader, first_true
from evallake.ingest.readers.features import Features
from evallake.providers.base import Detailed, Failure, Provider
from evallake.providers.harness import Timing, answer, loaded
from evallake.warehouse.examples import columns_digest, run_table
from evallake.warehouse.lake.records import TIMINGS
from evallake.warehouse.machine import sharing_the_machine
from evallake.warehouse.tasks.base import Task

# A killed run loses what has not been handed over.
_SHARD_SECONDS = 5
# Also how many inputs are Python objects at once, and can be sorted into batches together.
SHARD_ROWS = 100_000

_INVALID_OUTPUT = (ValueError, TypeError, OverflowError, pa.ArrowException)

Shard = tuple[pa.Table, pa.Table]


@dataclass
class _Pending:
    indices: list[int] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)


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


def predict(
    task: Task, reader: Reader, examples: Examples, provider: Provider, name: str, wanted: pa.Array
) -> Iterator[Shard]:
    """Rows and timing samples for the examples whose indices are `wanted`."""
    inputs = provider_inputs(provider, reader, examples)
    pending, calls = _Pending(), 0

    def hand_over() -> Shard:
        nonlocal pending, calls
        taken, pending = pending, _Pending()
        samples = [
            {"case_name": "predict", "repetition": call, **timing._asdict()}
            for call, timing in enumerate(taken.timings, calls)
        ]
        calls += len(samples)
        return _rows(task, reader, examples, taken), pa.Table.from_pylist(samples, TIMINGS)

    with sharing_the_machine(), loaded(provider, name) as loading, progress(name, len(wanted)) as advance:
        pending = _Pending(timings=[loading])
        for start in range(0, len(wanted), size := shard_rows(task, len(wanted))):
            window = wanted.slice(start, size)
            indices = window.to_pylist()
            try:
                for batch in answer(provider, inputs.take(window).to_pylist()):
                    pending.indices += [indices[position] for position in batch.positions]
                    pending.outputs += batch.outputs
                    pending.timings += batch.timings
                    advance(len(batch.outputs))
                    if time.monotonic() - pending.since > _SHARD_SECONDS:
                        yield hand_over()
            except GeneratorExit:
                raise
            # Under Dagster, Ctrl-C is neither an Exception nor a KeyboardInterrupt.
            except BaseException:
                if pending.indices:
                    yield hand_over()
                raise
            if pending.indices:
                yield hand_over()


def _rows(task: Task, reader: Reader, examples: Examples, answered: _Pending) -> pa.Table:
    indices = pa.array(answered.indices, pa.int64())
    these = examples.take(indices)
    return run_table(task, these, example_index=indices, **answer_columns(reader, these, answered.outputs))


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
        "error": pa.array([failure and _storable(failure.message) for failure in found], pa.string()),
        "details": pa.array(details, pa.string()),
    }


def _storable(message: str) -> str:
    """Short, and without the lone surrogates that Parquet can't hold."""
    return message[:2000].encode(errors="replace").decode()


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
