"""Measurements that were saved to a file."""

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.readers.latency import read_samples
from evallake.providers.latency.measuring import FORMAT, Measurement
from evallake.providers.latency.protocol import Outcome
from evallake.warehouse.lake.records import TIMINGS, now


def is_measurement(source: Source) -> bool:
    """Whether it is what `evallake latency --out` writes, rather than a table of samples."""
    is_text = source.format in ("json", "text")
    return is_text and b'"latency_format"' in source.utf8()


def read_measurements(source: Source) -> list[Measurement]:
    if is_measurement(source):
        return [read_measurement(source)]
    return [
        Measurement(
            provider=engine,
            options={},
            workload="",
            details={},
            conditions={},
            measured_at=now(),
            cases=[Outcome(name) for name in dict.fromkeys(row["case_name"] for row in rows)],
            timings=rows,
        )
        for engine, rows in read_samples(source).items()
    ]


def read_measurement(source: Source) -> Measurement:
    import msgspec

    try:
        found = msgspec.json.decode(source.utf8(), type=Measurement)
        if found.latency_format > FORMAT:
            raise ValueError(f"it has format {found.latency_format}, so upgrade evallake")
        _check(found)
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"{source.name} isn't as `evallake latency --out` writes it: {error}.") from None
    return found


def _check(found: Measurement) -> None:
    rows = pa.Table.from_pylist(found.timings, TIMINGS).to_pylist()
    if found.measured_at.tzinfo is None:
        raise ValueError('"measured_at" has no time zone')
    for index, row in enumerate(rows):
        if row["phase"] == "timed" and not ((row["seconds"] or 0) > 0 and (row["items"] or 0) > 0):
            raise ValueError(f'the call at `$.timings[{index}]` lacks "seconds" or "items" above 0')
    named = {row["case_name"] for row in rows if row["items"]}
    if not named or named != {case.name for case in found.cases} or len(named) != len(found.cases):
        raise ValueError('its "cases" are not those of its "timings"')
