"""The two places that predictions come from: a file saved elsewhere, or a provider run now."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.header import has_blank, is_blank
from evallake.ingest.files.source import Source
from evallake.ingest.progress import log
from evallake.ingest.readers.base import Examples, Predictions, Reader
from evallake.ingest.readers.features import Features
from evallake.providers.base import INPUT_TRUNCATED, ITEMS_DROPPED, OUTPUT_CUT
from evallake.warehouse.cluster import Cluster
from evallake.warehouse.examples import columns_digest, run_table
from evallake.warehouse.tasks.base import Task

if TYPE_CHECKING:
    from evallake.warehouse.shards import Ledger

SAVED_PREFIX = "files:"


class Answerer(Protocol):
    name: str
    options: Mapping[str, Any]

    def describe(self) -> dict[str, Any]:
        """What the fingerprint covers, besides the name and options."""

    def shards(self, wanted: pa.Array | None = None) -> Iterator[tuple[pa.Table, pa.Table | None]]:
        """Rows of the run and their timing samples, for all examples or those with the `wanted` indices."""

    def complete(self, scoring: Any) -> Any:
        """The scoring options, with those that only the provider knows."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    @property
    def notes(self) -> Mapping[str, int]: ...


class Saved:
    """Scored untouched. With no `source`, the predictions stand in the gold's own table."""

    def __init__(self, task: Task, reader: Reader, examples: Examples, source: Source | None) -> None:
        self.task, self.reader, self.examples, self.source = task, reader, examples, source
        self.name = SAVED_PREFIX + (examples.sheet.name if source is None else source.name)
        self.options: Mapping[str, Any] = {}

    @cached_property
    def _read(self) -> Predictions:
        found = self.reader.predictions(self.source, self.examples)
        if self.source:
            self.source.forget()
        return found

    @cached_property
    def table(self) -> pa.Table:
        return run_table(self.task, self.examples, prediction=self._read.values, **self._read.failures)

    @property
    def columns(self) -> tuple[str, ...]:
        return self._read.columns

    @property
    def notes(self) -> Mapping[str, int]:
        return self._read.notes

    def describe(self) -> dict[str, Any]:
        return {"predictions": columns_digest(self.table, "prediction", *self._read.failures)}

    def complete(self, scoring: Any) -> Any:
        return scoring

    def shards(self, wanted: pa.Array | None = None) -> Iterator[tuple[pa.Table, None]]:
        yield self.table if wanted is None else self.table.take(wanted), None


class Live:
    def __init__(
        self, task: Task, reader: Reader, examples: Examples, provider: Any, options: Mapping[str, Any]
    ) -> None:
        from evallake.providers.registry import build_provider, provider_name

        self.task, self.reader, self.examples = task, reader, examples
        self.name, self.options = provider_name(provider), options
        self.notes: Mapping[str, int] = {}
        self.provider = build_provider(provider, task.name, options, Features.of(reader, examples))
        self.columns = self.provider.scored_columns()

    def describe(self) -> dict[str, Any]:
        from evallake.warehouse.predicting import describe_provider

        return describe_provider(self.provider, self.reader, self.examples)

    def complete(self, scoring: Any) -> Any:
        return replace(scoring, **self.provider.scoring())

    def shards(self, wanted: pa.Array | None = None) -> Iterator[tuple[pa.Table, pa.Table]]:
        shards: list[tuple[pa.Table, pa.Table]] = []
        indices = pa.arange(0, len(self.examples)) if wanted is None else wanted
        self._predict(indices, lambda *shard: shards.append(shard), is_saved=False)
        return iter(shards)

    def store(self, ledger: "Ledger", wanted: pa.Array) -> None:
        """Unlike `shards`, this gets answers to the lake while the provider is still at work."""
        self._predict(wanted, ledger.write, is_saved=True)

    def _predict(self, wanted: pa.Array, keep: Callable[..., object], is_saved: bool) -> None:
        from evallake.warehouse.predicting import predict

        predict(self.task, self.reader, self.examples, self.provider, self.name, wanted, keep, is_saved)


class Spread(Live):
    def __init__(
        self,
        task: Task,
        reader: Reader,
        examples: Examples,
        provider: Any,
        options: Mapping[str, Any],
        cluster: Cluster,
    ) -> None:
        super().__init__(task, reader, examples, provider, options)
        self.cluster, self.named = cluster, provider

    def _predict(self, wanted: pa.Array, keep: Callable[..., object], is_saved: bool) -> None:
        from contextlib import closing

        from evallake.providers.harness import Timing
        from evallake.warehouse.cluster.spread import answer_on_workers
        from evallake.warehouse.handover import Handover
        from evallake.warehouse.predicting import Part, Predictor, provider_inputs

        part = Part.of(self.examples, provider_inputs(self.provider, self.reader, self.examples), wanted)
        predictor = Predictor(self.task, self.reader, self.provider, Timing("load", 0, 0), False)
        predictor._unreported = []
        answers = answer_on_workers(
            self.cluster,
            self.named,
            self.task,
            self.options,
            self.provider,
            Features.of(self.reader, self.examples),
            part.inputs,
            lambda at: str(run_table(self.task, part.examples)["example_id"][at]),
        )
        with closing(answers), Handover(lambda batches: keep(*predictor._shard(part, batches))) as handover:
            for batch in answers:
                handover.add(batch)


def is_saved(provider: Any) -> bool:
    return isinstance(provider, str) and provider.startswith(SAVED_PREFIX)


def answerer_for(
    task: Task,
    reader: Reader,
    examples: Examples,
    provider: Any,
    options: Mapping[str, Any],
    cluster: Cluster | None = None,
) -> Answerer:
    if is_saved(provider):
        return Saved(task, reader, examples, saved_source(provider, options))
    if cluster and task.asks_once(reader.scoring):
        log.warning(
            "This protocol times its calls in series, so they are made in this process, not on workers."
        )
    elif cluster:
        return Spread(task, reader, examples, provider, options, cluster)
    return Live(task, reader, examples, provider, options)


def saved_source(provider: str, options: Mapping[str, Any]) -> Source:
    if options:
        raise InputError("Saved predictions take no --option. To configure the metric, use --scoring.")
    source = Source(provider.removeprefix(SAVED_PREFIX))
    if provider == SAVED_PREFIX or not (source.path and source.path.exists()):
        raise InputError(f'The saved predictions "{source.name}" don\'t exist. Name them as files:PATH.')
    return source


def count_problems(table: pa.Table, examples: Examples, answerer: Answerer) -> dict[str, int]:
    """Whatever was lost or left over between the files and the score. Zeros are left out."""
    failed = table.num_rows - table["failure"].null_count
    counts = {
        "missing_predictions": table["prediction"].null_count - failed,
        "empty_predictions": _count_empty(table["prediction"]),
        **_count_cuts(table),
        **examples.notes,
        **answerer.notes,
    }
    for entry in pc.value_counts(table["failure"].drop_null()).to_pylist() if failed else []:
        counts[f"failures_{entry['values']}"] = entry["counts"]
    return {name: count for name, count in sorted(counts.items()) if count}


def _count_empty(predictions: pa.ChunkedArray) -> int:
    """A spreadsheet can't tell an empty text from one that is missing, so these are reported too."""
    is_counted = pa.types.is_string(predictions.type) and has_blank(predictions)
    return pc.sum(is_blank(predictions)).as_py() if is_counted else 0


def _count_cuts(table: pa.Table) -> dict[str, int]:
    """Predictions that were scored although their input or they themselves were cut short."""
    if table["details"].null_count == table.num_rows:
        return {}
    details = table["details"].filter(table["prediction"].is_valid())
    marks = {
        "inputs_truncated": INPUT_TRUNCATED,
        "outputs_cut_at_length_cap": OUTPUT_CUT,
        "outputs_with_invalid_items_dropped": ITEMS_DROPPED,
    }
    return {
        name: pc.sum(pc.match_substring(details, json.dumps(mark).strip("{}")), min_count=0).as_py()
        for name, mark in marks.items()
    }


def first_error(table: pa.Table) -> str | None:
    errors = table["error"].drop_null()
    return str(errors[0]) if len(errors) else None
