"""Adds the column `observations`: one entry for each test and each repeat of its page."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import pyarrow as pa

from evallake.ingest.readers.parse.unit_tests import Test
from evallake.warehouse.observations.parse import texts
from evallake.warehouse.observations.parse.page import OBSERVATION_TYPE, Observation, Page
from evallake.warehouse.observations.parse.tables import observe_table

# Baseline tests need nothing that SQL can't see, and math tests are observed together.
_OBSERVERS: dict[str, Callable[[Test, Page], Observation]] = {
    "present": texts.observe_search,
    "absent": texts.observe_search,
    "order": texts.observe_order,
    "format": texts.observe_format,
    "footnote": texts.observe_footnote,
    "table": observe_table,
}


def observe(chunk: pa.Table, equation_seconds: float | None) -> pa.Table:
    """Add the column `observations`. With no `equation_seconds`, equations are not looked at."""
    column: list[list[Observation]] = []
    math: list[tuple[Test, str, Observation]] = []
    for tests, outputs in zip(chunk["gold"].to_pylist(), chunk["prediction"].to_pylist(), strict=True):
        column.append([])
        for test, page, observation in _attempts(tests, outputs or []):
            column[-1].append(observation)
            if observer := _OBSERVERS.get(test["type"]):
                observation |= observer(test, page)
            elif test["type"] == "math":
                math.append((test, page.raw, observation))
    if math and equation_seconds is not None:
        from evallake.warehouse.observations.parse.equations import observe_math

        seen = observe_math([(test, text) for test, text, _ in math], equation_seconds)
        for (_, _, observation), found in zip(math, seen, strict=True):
            observation |= found
    return chunk.append_column("observations", pa.array(column, pa.list_(OBSERVATION_TYPE)))


def _attempts(tests: list[Test], outputs: list[dict]) -> Iterator[tuple[Test, Page, Observation]]:
    by_page = defaultdict(list)
    for number, test in enumerate(tests, 1):
        by_page[test["page"]].append((number, test))
    for output_number, output in enumerate(outputs, 1):
        page = Page(output["text"])
        for test_number, test in by_page[output["page"]]:
            yield test, page, {"test_number": test_number, "output_number": output_number}
