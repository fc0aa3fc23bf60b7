"""Runs a fitted pipeline in Spark, and collects only the columns that are scored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import pyspark
from pyspark.sql import Observation, functions

from evallake.ingest.digests import value_digest
from evallake.ingest.errors import EvallakeError, InputError, unknown_name
from evallake.ingest.readers.feature_rows import INPUT
from evallake.providers.base import CountingPass, Failure, Provider, ProviderError, Request
from evallake.providers.spark import annotations, stages
from evallake.providers.spark.frames import POSITION, Frames

# Each failure costs Spark jobs, so a pipeline that fails on every row is not tried on them all.
_FAILURES_BEFORE_STOP = 8
_SAMPLE_ROWS = 100
_CHOICE_FLAGS = ("--predicted-col", "--predicted-label-col")


class SparkPipeline(Provider):
    batch_size = 100_000

    def __init__(self, model: Any, request: Request) -> None:
        if request.options:
            raise InputError("A Spark pipeline takes no option. Set its stages' parameters instead.")
        if not hasattr(model, "transform"):
            raise InputError(f"{request.name} is not fitted. Pass the model that its `fit` returns.")
        if request.features is None or request.task not in annotations.TASKS:
            raise InputError(f"A Spark pipeline serves {', '.join(annotations.TASKS)}, not {request.task}.")
        self.model, self.request, self.data = model, request, request.features
        self.stages = list(stages.flattened(model))
        # Spans are offsets into the text, so that is all that a redactor is given.
        self.frames = Frames(self.stages, self.data, with_features=request.task != "redaction")
        self.feature_columns = None if request.task == "redaction" else self.frames.columns
        self.fields, self.added = self._output_fields()
        self.failures_in_a_row = 0

    def describe(self) -> dict[str, Any]:
        return {
            "stages": [type(stage).__name__ for stage in self.stages],
            "state": value_digest([stages.settings(stage) for stage in self.stages]),
            "annotator_types": self.annotator_types,
            "chosen_columns": [self.data.columns.prediction, self.data.columns.predicted_label],
            "libraries": {"pyspark": pyspark.__version__},
        }

    @cached_property
    def annotator_types(self) -> dict[str, str]:
        """The annotator type of each annotation column that the pipeline adds, in its order."""
        types = {name: self.fields[name].metadata.get("annotatorType") for name in self.added}
        # A stage that isn't Spark NLP's own drops a column's metadata, but each annotation has its type too.
        if unmarked := [
            name for name in types if not types[name] and "annotatorType" in _parts(self.fields[name])
        ]:
            rows = self.data.table(self.frames.columns).slice(0, _SAMPLE_ROWS).to_pylist()
            with suppress(Exception):
                for row in (
                    self.model.transform(self.frames.of(rows)).select(*map(_quoted, unmarked)).collect()
                ):
                    types |= {name: row[name][0]["annotatorType"] for name in unmarked if row[name]}
        return {name: kind for name, kind in types.items() if kind}

    def scored_columns(self) -> tuple[str, ...]:
        types, _ = annotations.TASKS[self.request.task]
        chosen = (self.data.columns.prediction, self.data.columns.predicted_label)
        first = self._column(types[0], chosen[0], _CHOICE_FLAGS[0])
        if len(types) == 1 or not _holds_annotations(self.fields[first]):
            return (first,)
        return first, self._column(types[1], chosen[1], _CHOICE_FLAGS[1])

    def predict(self, inputs: Sequence[Any]) -> Sequence[Any]:
        rows, columns = self._rows(inputs), self.scored_columns()
        try:
            output = self.model.transform(self.frames.of(rows))
            collected = output.select(*map(_quoted, (POSITION, *columns))).collect()
        except Exception as error:
            self.failures_in_a_row += len(rows) == 1
            if self.failures_in_a_row >= _FAILURES_BEFORE_STOP:
                raise ProviderError(f"{self.request.name} fails on row after row. {_cause(error)}") from error
            raise EvallakeError(_cause(error)) from error
        self.failures_in_a_row = 0
        found: list[list[Any]] = [[] for _ in rows]
        for position, *values in collected:
            found[position].append(values)
        return [self._prediction(row, values) for row, values in zip(rows, found, strict=True)]

    @contextmanager
    def counting_pass(self, inputs: Sequence[Any]) -> Iterator[CountingPass]:
        frame = self.frames.of(self._rows(inputs)).cache()
        try:
            frame.count()
            yield lambda: self._count(frame)
        finally:
            frame.unpersist()

    def _count(self, frame: Any) -> Mapping[str, int]:
        """Run the pipeline and count its outputs.

        Writing to the no-op sink makes Spark compute every column, which a bare count lets it skip.
        """
        names = ["rows", *(name for name in self.annotator_types if name != "rows")]
        sizes = [functions.greatest(functions.size(_quoted(name)), functions.lit(0)) for name in names[1:]]
        totals = [functions.count_if(functions.lit(True)), *map(functions.sum, sizes)]
        observation = Observation()
        try:
            named = (total.alias(f"total_{at}") for at, total in enumerate(totals))
            self.model.transform(frame).observe(observation, *named).write.save(
                format="noop", mode="overwrite"
            )
        except Exception as error:
            raise ProviderError(f"{self.request.name} failed in Spark. {_cause(error)}") from error
        return {name: observation.get[f"total_{at}"] or 0 for at, name in enumerate(names)}

    def _rows(self, inputs: Sequence[Any]) -> Sequence[Mapping[str, Any]]:
        return [{INPUT: text} for text in inputs] if self.feature_columns is None else inputs

    def _output_fields(self) -> tuple[dict[str, Any], list[str]]:
        """The fields of the pipeline's output. Spark plans it without running, which also checks the input."""
        empty = self.frames.of([])
        try:
            schema = self.model.transform(empty).schema
        except Exception as error:
            offered = ", ".join(name for name in empty.columns if name != POSITION) or "none"
            raise InputError(
                f"{self.request.name} can't be applied to {self.data.sheet.name}. {_cause(error)}\n"
                f"It never sees the gold. The columns that it is given are: {offered}."
            ) from error
        added = [field.name for field in schema if field not in empty.schema.fields]
        if not added or POSITION not in schema.names:
            raise InputError(
                f"{self.request.name} must add a column to the data, and keep those that are there."
            )
        return {field.name: field for field in schema if field.name != POSITION}, added

    def _column(self, annotator_type: str, chosen: str | None, flag: str) -> str:
        if chosen:
            if chosen not in self.fields:
                raise unknown_name(f"column of {self.request.name}", chosen, self.fields)
            return chosen
        typed = [name for name, kind in self.annotator_types.items() if kind == annotator_type]
        plain = [
            name for name in ("prediction", *stages.plain_predictions(self.stages)) if name in self.added
        ]
        if not typed and not plain:
            listed = ", ".join(f"{name} ({self.annotator_types.get(name, 'plain')})" for name in self.added)
            raise InputError(
                f'{self.request.name} adds no column of the type "{annotator_type}", which {self.request.task} '
                f"scores. It adds: {listed}. Name the one to score with {flag}."
            )
        return (typed or plain)[-1]

    @cached_property
    def _reading(self) -> tuple[bool, Sequence[str]]:
        column = self.scored_columns()[0]
        return _holds_annotations(self.fields[column]), stages.class_names(self.stages, column)

    def _prediction(self, row: Mapping[str, Any], found: Sequence[Sequence[Any]]) -> Any:
        if len(found) != 1:
            return Failure(
                f"The pipeline turned one row into {len(found)}.", "invalid" if found else "rejected"
            )
        values, (is_annotated, names) = _plain(found[0]), self._reading
        if not is_annotated:
            is_index = isinstance(values[0], float) and 0 <= values[0] < len(names)
            return names[int(values[0])] if is_index else values[0]
        tokens = row[INPUT] if isinstance(row.get(INPUT), list) else None
        _, read = annotations.TASKS[self.request.task]
        try:
            return read(annotations.Row([each or [] for each in values], self.frames.text_of(row), tokens))
        except (KeyError, TypeError, ValueError) as error:
            return Failure(f"The annotations can't be read for {self.request.task}: {error!r}", "invalid")


def _holds_annotations(field: Any) -> bool:
    return "result" in _parts(field)


def _parts(field: Any) -> Sequence[str]:
    return getattr(getattr(field.dataType, "elementType", None), "names", ())


def _plain(value: Any) -> Any:
    if hasattr(value, "asDict"):
        return value.asDict(recursive=True)
    if hasattr(value, "toArray"):
        return value.toArray().tolist()
    return list(map(_plain, value)) if isinstance(value, list) else value


def _quoted(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def _cause(error: Exception) -> str:
    """The gist of a Spark error, whose message holds whole stack traces of the JVM and its Python workers."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("\t", "  "))]
    is_from_worker = type(error).__name__ == "PythonException"
    return (" ".join(lines[-1:] if is_from_worker else lines[:2]) or type(error).__name__)[:600]
