"""Finds and stores answers by fingerprint, input and sample.

A finished run's answers are in its shards. Those of an unfinished run are in `answers/`.
"""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.digests import value_digest
from evallake.ingest.files.cells import Column
from evallake.ingest.progress import log
from evallake.ingest.readers.feature_rows import INPUT
from evallake.providers.base import Provider
from evallake.warehouse.database import open_database
from evallake.warehouse.lake.rows import ANSWERS, BILLS_FOLDER, file_contents
from evallake.warehouse.lake.store import DamagedError, Lake
from evallake.warehouse.runs.writer import writing_to
from evallake.warehouse.tasks.base import Task

UNFINISHED = "answers"
_TIMINGS = ".timings.parquet"


def input_digests(task: Task, provider: Provider, inputs: Column | pa.Table) -> pa.Array:
    """Return a digest of each input. Where an input names a file, the digest covers the file's content."""
    columns = {"input": inputs.to_struct_array() if isinstance(inputs, pa.Table) else inputs}
    own = (
        dict(zip(inputs.column_names, inputs.columns, strict=True)).get(INPUT)
        if isinstance(inputs, pa.Table)
        else inputs
    )
    if own is not None and (task.input_is_path or task.path_field):
        paths = pc.struct_field(own, task.path_field) if task.path_field else own
        contents = pa.array([content or None for content in file_contents(paths)], pa.string())
        columns["content"] = contents
        if task.input_is_path and own is inputs and not provider.sees_paths:
            # The provider never sees the path, so moving the file must not change the digest.
            columns["input"] = pc.if_else(contents.is_valid(), pa.scalar(None, pa.string()), inputs)
    with open_database() as connection:
        connection.register("inputs", pa.table(columns))
        digests = connection.sql("select left(sha256(to_json(inputs)), 32) from inputs").to_arrow_table()[0]
    return digests.combine_chunks()


def digests_with_batches(digests: pa.Array, batches: Sequence[Sequence[int]]) -> pa.Array:
    """Return digests that also cover each input's batch, in any order.

    This is for providers whose answer to one input depends on the others in its batch.
    """
    alone, together = digests.to_pylist(), [""] * len(digests)
    for batch in batches:
        whole, seen = value_digest(sorted(alone[at] for at in batch)), Counter[str]()
        for at in batch:
            seen[alone[at]] += 1
            together[at] = value_digest([whole, alone[at], seen[alone[at]]])[:32]
    return pa.array(together, pa.string())


def answer_keys(digests: Column, samples: Column) -> pa.Array:
    """Return the keys that answers are looked up by: the input's digest and the sample number, as one text."""
    if pc.max(samples).as_py():
        later = pc.if_else(pc.equal(samples, 0), None, samples).cast(pa.string())
        digests = pc.binary_join_element_wise(digests, later, "/", null_handling="skip")
    return digests.combine_chunks() if isinstance(digests, pa.ChunkedArray) else digests


def keys_of(answers: pa.Table) -> pa.Array:
    return answer_keys(answers["input_digest"], answers["sample"])


@dataclass(frozen=True)
class StoredAnswers:
    """The latest stored answer to each of some inputs, and the timings of the calls that they came with."""

    answers: pa.Table = field(default_factory=ANSWERS.empty_table)
    timings: Sequence[pa.Table] = ()


class AnswerStore:
    """Reads and writes the answers of one provider's fingerprint."""

    def __init__(self, lake: Lake, fingerprint: str) -> None:
        self.lake, self.fingerprint = lake, fingerprint
        self._folder = f"{UNFINISHED}/{fingerprint}"

    def find(self, keys: pa.Array, with_retries: bool = True) -> StoredAnswers:
        """Return the latest answer for each key, from all the runs and unfinished files."""
        wanted, tables, timings = keys.unique(), list[pa.Table](), []
        for answers, times in self._sources():
            answers = answers.filter(pc.is_in(keys_of(answers), wanted))
            if not with_retries:
                answers = answers.filter(pc.invert(answers["is_retry"]))
            tables.append(answers.append_column("source", pa.repeat(len(tables), answers.num_rows)))
            timings.append(times)
        if not tables:
            return StoredAnswers()
        order = [("answered_at", "descending"), ("source", "descending")]
        latest_first = pa.concat_tables(tables).sort_by(order)
        rows = pc.index_in(wanted, keys_of(latest_first)).drop_null()
        found = latest_first.take(rows).filter(pc.field("answer").is_valid())
        used = (timings[source] for source in sorted(found["source"].unique().to_pylist()))
        return StoredAnswers(found.drop_columns("source"), [table for table in used if table is not None])

    def supersede(self, tombstones: pa.Table) -> None:
        """Store rows without an answer, which hide the earlier answers to the same inputs."""
        with writing_to(self.lake):
            self.lake.write(f"{self._folder}/{uuid.uuid4().hex[:16]}.parquet", tombstones)

    def add(self, answers: pa.Table, timings: pa.Table, bills: pa.Table) -> None:
        stem = uuid.uuid4().hex[:16]
        name = f"{self._folder}/{stem}"
        with writing_to(self.lake):
            # Bills have their own files, so that they stay when a later attempt replaces the answers.
            if bills.num_rows:
                self.lake.write(f"{BILLS_FOLDER}/{stem}.parquet", bills)
            self.lake.write(name + _TIMINGS, timings)
            self.lake.write(f"{name}.parquet", answers)

    def delete_unfinished(self, keys: pa.Array) -> None:
        """Delete the unfinished files whose answers all have these keys. Call it once a run holds those answers."""
        paths, covered = self._unfinished(), set(keys.to_pylist())
        for path, answers in zip(paths, self.lake.each(self._read_or_none, paths), strict=True):
            if answers is None or covered.issuperset(keys_of(answers).to_pylist()):
                self.lake.delete([path, _timings_path(path)])

    def _sources(self) -> Iterator[tuple[pa.Table, pa.Table | None]]:
        """The answers and timings of each unfinished file, and then of each run, oldest first."""
        for answers, timings in self.lake.each(self._with_timings, self._unfinished()):
            if answers is not None:
                yield answers, timings
        for run in self.lake.runs():
            if run.fingerprint == self.fingerprint and not run.is_throughput:
                try:
                    yield pa.concat_tables(self.lake.predictions(run, ANSWERS.names)), self.lake.timings(run)
                except DamagedError as damage:
                    log.warning("The answers of run %s can't be used. %s", run.run_id, damage)

    def _with_timings(self, path: str) -> tuple[pa.Table | None, pa.Table | None]:
        return self._read_or_none(path), self._read_or_none(_timings_path(path))

    def _read_or_none(self, path: str) -> pa.Table | None:
        """Read a file. Return None if it is damaged, or if a run that has just finished deleted it."""
        with suppress(DamagedError):
            return self.lake.read(path)
        return None

    def _unfinished(self) -> list[str]:
        return sorted(path for path in self.lake.listing(self._folder) if not path.endswith(_TIMINGS))


def _timings_path(path: str) -> str:
    return path.removesuffix(".parquet") + _TIMINGS
