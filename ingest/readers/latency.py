"""The latency workload, and timing samples saved as `latency-samples.csv`."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import as_keys, as_numbers
from evallake.ingest.files.sheet import Sheet, unnamed_sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Reader

GIB = 2**30
# The file has each as `<name>_gib`, and `timings` as `<name>_bytes`.
MEMORY = ("allocated", "reserved", "peak_allocated", "peak_reserved", "device_free", "device_total")
# The file has each as `telemetry_<name>_max` and `_mean`.
GAUGES = ("board_vram_bytes", "gpu_busy_percent", "power_microwatts", "rss_bytes", "temperature_millidegrees")
_CASE_NAMES = ("case", "workload")
_REPEAT_NAMES = ("repeat", "sample")
_MAX_ENGINES = 100
_LARGEST = 2.0**62

Row = dict[str, Any]


class WorkloadReader(Reader):
    """The types of a latency run: an example is a case's request as JSON, and its gold the number of questions."""

    gold_type = pa.int64()
    prediction_type = pa.string()

    def examples(self, sources: Sequence[Source]) -> Examples:
        raise InputError("Latency has no gold. Use `evallake latency`, or `evallake run --suite latency`.")


def read_workload(source: Source) -> Examples:
    cases = source.json()
    if not isinstance(cases, dict) or not cases:
        raise InputError(f"{source.name} should be an object that maps each case's name to its request.")
    for name, case in cases.items():
        if name == "predict" or not _is_request(case):
            raise InputError(
                f'{source.name}: the case "{name}" needs "questions", and a "state" or "states" and their "order".'
            )
    counts = {name: len(case["questions"]) for name, case in cases.items()}
    return case_examples(source.name, counts, [json.dumps(case) for case in cases.values()])


def _is_request(case: Any) -> bool:
    if not (isinstance(case, dict) and isinstance(case.get("questions"), dict) and case["questions"]):
        return False
    if "order" not in case:
        return "state" in case
    states, order = case.get("states"), case["order"]
    are_lists = isinstance(states, list) and isinstance(order, list)
    return are_lists and all(type(which) is int and 0 <= which < len(states or ()) for which in order)


def case_examples(name: str, questions: Mapping[str, int], requests: Sequence[str] | None = None) -> Examples:
    ids = pa.array(list(questions), pa.string())
    inputs = None if requests is None else pa.array(requests, pa.string())
    return Examples(unnamed_sheet(name, ids), ids, inputs, pa.array(list(questions.values()), pa.int64()))


def read_samples(source: Source) -> dict[str, list[Row]]:
    """Each engine's rows of `timings`. A case's resources repeat on all its rows, and are taken once."""
    sheet = source.sheet(("engine", *_CASE_NAMES, "questions", "end_to_end_ms"))
    if not len(sheet):
        raise InputError(f"{sheet.name} holds no samples.")
    engines = _keys(sheet, "engine") if sheet.find("engine") else [sheet.name] * len(sheet)
    if len(set(engines)) > _MAX_ENGINES:
        raise InputError(f"{sheet.name} names more than {_MAX_ENGINES} engines. Split the file.")
    found: dict[str, list[Row]] = {}
    repetitions: dict[tuple[str, str], set[int]] = {}
    firsts: dict[tuple[str, str], Row] = {}
    for index, (engine, (call, summaries)) in enumerate(zip(engines, _rows(sheet), strict=True)):
        key = engine, call["case_name"]
        seen, first = repetitions.setdefault(key, set()), firsts.setdefault(key, call)
        if call["repetition"] is None:
            call["repetition"] = len(seen)
        if call["repetition"] in seen:
            raise sheet.error(
                index,
                f'repeat {call["repetition"]} of "{key[1]}" by "{engine}" comes twice. '
                "Give each measurement an engine name of its own.",
            )
        if call["items"] != first["items"]:
            raise sheet.error(
                index, f'"{key[1]}" had {first["items"]} questions before. Rename one of the cases.'
            )
        seen.add(call["repetition"])
        found.setdefault(engine, []).extend([call, *summaries] if call is first else [call])
    return found


def _rows(sheet: Sheet) -> Iterator[tuple[Row, list[Row]]]:
    names = _keys(sheet, *_CASE_NAMES)
    questions = _positive(sheet, "questions", pa.int64())
    milliseconds = _positive(sheet, "end_to_end_ms", pa.float64())
    repeat = sheet.find(*_REPEAT_NAMES)
    repeats = as_numbers(sheet, repeat, pa.int64()).to_pylist() if repeat else [None] * len(sheet)
    memory = {f"{name}_bytes": _readings(sheet, f"{name}_gib", GIB, is_whole=True) for name in MEMORY}
    summaries = {
        f"readings_{summary}": {
            name: _readings(sheet, f"telemetry_{name}_{summary}", 1, name.endswith("_bytes"))
            for name in GAUGES
        }
        for summary in ("max", "mean")
    }
    for at, name in enumerate(names):
        # The chart's file has one name for all four sizes of batch.
        case = f"batch_{questions[at]}q" if name == "batch" else name
        if case == "predict":
            raise sheet.error(at, 'the lake keeps the name "predict" for other calls. Rename the case.')
        call = {"case_name": case, "phase": "timed", "repetition": repeats[at], "items": questions[at]}
        call |= {"seconds": milliseconds[at] / 1000, **{column: each[at] for column, each in memory.items()}}
        yield (
            call,
            [
                {"case_name": case, "phase": phase, **{column: each[at] for column, each in columns.items()}}
                for phase, columns in summaries.items()
            ],
        )


def _column(sheet: Sheet, *names: str) -> str:
    return sheet.require(*names, flag="a header as in latency-samples.csv")


def _keys(sheet: Sheet, *names: str) -> list[str]:
    keys = as_keys(sheet, column := _column(sheet, *names)).to_pylist()
    if None in keys:
        raise sheet.error(keys.index(None), f'"{column}" is empty. Fill it in or drop the row.')
    spellings: dict[str, str] = {}
    for key in dict.fromkeys(keys):
        if (usual := spellings.setdefault(normalize("NFKC", key).casefold().rstrip("."), key)) != key:
            raise sheet.error(
                keys.index(key), f'"{key}" looks like "{usual}" above. Spell them alike, or apart.'
            )
    return list(keys)


def _positive(sheet: Sheet, name: str, kind: pa.DataType) -> list[Any]:
    values = as_numbers(sheet, column := _column(sheet, name), kind).to_pylist()
    for index, value in enumerate(values):
        if value is None or not 0 < value < _LARGEST:
            raise sheet.error(index, f'"{column}" takes a number above 0. Correct it or drop the row.')
    return list(values)


def _readings(sheet: Sheet, name: str, scale: int, is_whole: bool) -> list[Any]:
    if (column := sheet.find(name)) is None:
        return [None] * len(sheet)
    values = as_numbers(sheet, column, pa.float64()).to_pylist()
    for index, value in enumerate(values):
        if value is not None and not math.fabs(value * scale) < _LARGEST:
            raise sheet.error(index, f'"{column}" is {value}. Leave a reading empty if there is none.')
    return [round(value * scale) if is_whole and value is not None else value for value in values]
