"""Sums a run's chunks on the workers of a Dask scheduler. The sums add up, so the result is the same."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
import pyarrow as pa

from evallake.ingest.parallel import threaded_map
from evallake.warehouse.cluster.dask_pool import DaskPool
from evallake.warehouse.scoring.direct import Summed, failing_clearly, scoring_database, sum_chunk
from evallake.warehouse.scoring.project import CompiledProject
from evallake.warehouse.scoring.scorable import Scorable

# One to work on and one on its way, so that no worker idles.
_CHUNKS_PER_WORKER = 2


def sum_on_cluster(
    address: str, project: CompiledProject, run: Scorable, is_stored: bool, chunks: Iterable[pa.Table]
) -> Iterator[Summed]:
    job = cloudpickle.dumps((project, replace(run, tables=(), timings=None), is_stored))
    with DaskPool(address, partial(_set_up_worker, job)) as pool:

        def summed(chunk: pa.Table) -> Summed:
            sums, derived = pool.submit(_sum_part, _as_bytes(chunk)).result()
            return chunk, sums, derived

        yield from threaded_map(summed, chunks, pool.size * _CHUNKS_PER_WORKER)


def _as_bytes(chunk: pa.Table) -> bytes:
    """Serialise a chunk as Arrow IPC. Pickling a slice would copy the whole table that it was cut from."""
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), chunk.schema) as stream:
        stream.write_table(chunk)
    return bytes(sink.getvalue())


@contextmanager
def _set_up_worker(job: bytes) -> Iterator[Callable[[pa.Table], Summed]]:
    """Open a database on the worker, and yield the function that sums a chunk in it."""
    project, run, is_stored = cloudpickle.loads(job)
    run.task.require(run.options)
    with scoring_database() as database:

        def sum_one(chunk: pa.Table) -> Summed:
            with failing_clearly(run.task.scorer):
                return sum_chunk(database, project, run, is_stored, chunk)

        yield sum_one


def _sum_part(sum_one: Callable[[pa.Table], Summed], part: bytes) -> tuple[Any, ...]:
    """Sum one serialised chunk. The chunk itself isn't sent back, since the caller still has it."""
    return sum_one(pa.ipc.open_stream(part).read_all())[1:]
