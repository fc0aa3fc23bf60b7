"""Turning a PDF's pages into text, judged by olmOCR-bench's unit tests."""

from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError, UnavailableError
from evallake.ingest.progress import log
from evallake.ingest.readers.parse.reader import ParseReader
from evallake.warehouse.tasks.base import Layout, Task


@dataclass(frozen=True)
class ParseScoring:
    math: Literal["auto", "rendered", "unsupported", "not_needed"] = "auto"
    # What a `present` test makes of an output that is too short to hold its text.
    short_output: Literal["fail", "official"] = "fail"
    equation_seconds: float = 10.0

    def __post_init__(self) -> None:
        if self.equation_seconds <= 0:
            raise InputError('The scoring option "equation_seconds" takes a number above 0.')


def _require(options: ParseScoring) -> None:
    if options.math == "rendered":
        from evallake.warehouse.observations.parse.equation_cache import require_renderer

        require_renderer()


def _settle(examples: pa.Table, options: ParseScoring) -> ParseScoring:
    types = pc.struct_field(pc.list_flatten(examples["gold"]), "type")
    if not pc.any(pc.equal(types, "math")).as_py():
        return replace(options, math="not_needed")
    if options.math == "unsupported":
        return options
    try:
        _require(replace(options, math="rendered"))
    except UnavailableError as lack:
        if options.math == "rendered":
            raise
        log.warning("The math tests are unsupported. %s", lack)
        return replace(options, math="unsupported")
    return replace(options, math="rendered")


def _observe(chunk: pa.Table, options: ParseScoring) -> pa.Table:
    from evallake.warehouse.observations.parse.observer import observe

    return observe(chunk, options.equation_seconds if options.math == "rendered" else None)


TASK = Task(
    name="parse",
    summary="PDF pages to text, by olmOCR-bench's unit tests",
    reader=ParseReader,
    scorer="parse",
    headline="pass_rate",
    why_no_repeats="Its protocol has repeats of its own, as several outputs of one page.",
    options=ParseScoring,
    settle=_settle,
    observe=_observe,
    require=_require,
    input_is_path=True,
    caveats={
        "math:unsupported": "The math tests were not scored, so the overall pass rate leaves them out.",
    },
    layout=Layout(
        columns={
            "Passed": "passed",
            "Failed": "failed",
            "Unsupported": "unsupported",
            "Pass rate": "pass_rate",
            "Official pass rate": "official_pass_rate",
        },
        class_heading="test type",
        explanation=(
            "The overall pass rate is the mean of the splits' rates, and the automatic baseline tests are a "
            "split of their own. A document that the parser failed on fails all its tests. The official rate "
            "also lets a `present` test pass on an output that is too short to hold its text."
        ),
    ),
)
