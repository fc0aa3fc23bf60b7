"""Converts at the provider's edge: examples to its inputs, and its outputs to stored JSON and a run's columns."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, first_true
from evallake.ingest.files.values import plain, to_text
from evallake.ingest.readers.base import Examples, Reader
from evallake.ingest.readers.feature_rows import INPUT
from evallake.ingest.readers.features import Features
from evallake.providers.base import Detailed, Failure, Provider, billed_calls
from evallake.providers.usage import Usage
from evallake.warehouse.lake.rows import with_column
from evallake.warehouse.tasks.base import Task

_INVALID_OUTPUT = (ValueError, TypeError, OverflowError, pa.ArrowException)
_SCALARS = {str, int, float, bool, type(None)}


def provider_inputs(provider: Provider, reader: Reader, examples: Examples) -> Column | pa.Table:
    if provider.feature_columns is not None and not provider.takes_text_features:
        return Features.of(reader, examples).table(provider.feature_columns)
    if examples.input_problem:
        raise examples.input_problem
    if examples.inputs is None:
        raise InputError(f"A provider needs inputs, and {examples.sheet.name} lacks {reader.input_columns}.")
    if examples.inputs.null_count:
        index = first_true(examples.inputs.is_null()) or 0
        raise examples.sheet.error(index, "the input is empty, so a provider can't be run on it.")
    if provider.feature_columns is not None:
        return pa.table(
            {name: examples.columns[name] for name in provider.feature_columns} | {INPUT: examples.inputs}
        )
    return reader.provider_inputs(examples)


def to_json(answer: Any, is_ranked: bool = False) -> str:
    """Serialise one raw answer, as `output` or as `failure` and `error`, with any `details` and `usage`."""
    details: dict[str, Any]
    value, details = (
        (answer.value, {"details": answer.details}) if isinstance(answer, Detailed) else (answer, {})
    )
    if is_ranked and isinstance(value, set | frozenset) and len(value) > 1:
        value = Failure("A set has no order. Return a list, or a dict of scores.", "invalid")
    stored = (
        {"failure": value.kind, "error": value.storable} if isinstance(value, Failure) else {"output": value}
    )
    details |= {"usage": calls} if (calls := billed_calls(answer)) else {}
    try:
        return to_text(_plain(stored | details))
    except (RecursionError, ValueError) as error:
        return to_json(Detailed(Failure(f"The output can't be stored. {error}", "invalid"), usage=calls))


def from_json(answers: Column) -> list[Any]:
    def answer(stored: dict[str, Any]) -> Any:
        value = Failure(stored["error"], stored["failure"]) if "failure" in stored else stored["output"]
        if "details" not in stored:
            return value
        return Detailed(value, stored["details"], [Usage(**call) for call in stored.get("usage", ())])

    return list(map(answer, json.loads(f"[{','.join(answers.to_pylist())}]")))


def _plain(value: Any) -> Any:
    value = plain(value)
    if type(value) is dict:
        return {key if type(key) is str else str(plain(key)): _plain(item) for key, item in value.items()}
    if type(value) is list and not _SCALARS.issuperset(map(type, value)):
        return list(map(_plain, value))
    return value


def answer_columns(reader: Reader, examples: Examples, answers: Sequence[Any]) -> dict[str, Column]:
    """A run's `prediction`, `failure`, `error` and `details`, from what a provider returned."""
    # Most shards hold only plain, valid outputs, and need no pass over them in Python.
    if not any(issubclass(kind, Detailed | Failure | None) for kind in set(map(type, answers))):
        with suppress(*_INVALID_OUTPUT):
            nothing = pa.nulls(len(answers), pa.string())
            values, held = reader.outputs(answers, examples), reader.output_details(answers, examples)
            return {"prediction": values, "failure": nothing, "error": nothing, "details": held or nothing}
    outputs = list(answers)
    details: list[str | None] = [None] * len(outputs)
    for at, output in enumerate(answers):
        if isinstance(output, Detailed):
            outputs[at], details[at] = output.value, to_text(output.details)
    failures = {at: output for at, output in enumerate(outputs) if isinstance(output, Failure)}
    usable = [at for at, output in enumerate(outputs) if output is not None and at not in failures]
    converted = list(_convert(reader, examples, outputs, usable, failures))
    slots = {at: slot for slot, at in enumerate(at for at in usable if at not in failures)}
    values = pa.chunked_array(converted, reader.prediction_type).take(
        pa.array(map(slots.get, range(len(outputs))), pa.int64())
    )
    with suppress(*_INVALID_OUTPUT):
        held = reader.output_details([outputs[at] for at in slots], examples)
        for at, text in zip(slots, held.to_pylist() if held else (), strict=False):
            own = details[at]
            details[at] = to_text(json.loads(text) | json.loads(own)) if text and own else text or own
    found = [failures.get(at) for at in range(len(outputs))]
    return {
        "prediction": values,
        "failure": pa.array([failure and failure.kind for failure in found], pa.string()),
        "error": pa.array([failure and failure.storable for failure in found], pa.string()),
        "details": pa.array(details, pa.string()),
    }


def fail_too_long(task: Task, rows: pa.Table, scoring: Any) -> pa.Table:
    """Mark each row whose prediction is too long to score as an invalid answer, so that the rest can be scored."""
    if not (reasons := task.too_long(rows, scoring)):
        return rows
    errors = pa.array([reasons.get(at) for at in range(rows.num_rows)], pa.string())
    kept = pc.if_else(errors.is_null(), pa.arange(0, rows.num_rows), None)
    rows = with_column(rows, "prediction", rows["prediction"].take(kept))
    rows = with_column(rows, "failure", pc.if_else(errors.is_null(), rows["failure"], "invalid"))
    return with_column(rows, "error", pc.coalesce(errors, rows["error"]))


def _convert(
    reader: Reader,
    examples: Examples,
    outputs: Sequence[Any],
    positions: list[int],
    failures: dict[int, Failure],
) -> Iterator[pa.Array]:
    """Yield the outputs at `positions` as predictions, and add those that are invalid to `failures`.

    A group that fails is halved until each invalid output stands alone.
    """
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
