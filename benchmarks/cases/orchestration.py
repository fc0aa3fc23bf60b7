"""Suites through Dagster and dbt, and queries, beside the floors that no wiring can go below."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import START_UP_FLOOR, Case, evallake, materialize, measure, peer, python

_RUN = evallake("run", "--suite", "redaction")


def _copy_project(folder: Path) -> None:
    from evallake.warehouse.scoring.project import compiled_project

    compiled_project().copy_to(folder / "project")


def cases(folder: Path) -> Iterator[Case]:
    floor, name = peer("orchestration_floor.py", folder / "project"), "orchestration floor"

    def prepare() -> None:
        _copy_project(folder)
        measure(floor, folder)
        measure(_RUN, folder)

    script = python("evallake.run('redaction', force=True)")
    forced = ("--config-json", '{"resources": {"settings": {"config": {"force": true}}}}')
    yield Case("forced redaction run, CLI", (*_RUN, "--force"), floor, name, 1 / 2.5, prepare=prepare)
    yield Case("forced redaction run, Python", script, floor, name, 1 / 2.5, prepare=prepare)
    yield Case(
        "forced redaction run, Dagster",
        materialize("*redaction_predictions*", *forced),
        floor,
        name,
        1 / 2.5,
        prepare=prepare,
    )
    yield Case("unchanged redaction run, CLI", _RUN, floor, name, 1, prepare=prepare)
    yield Case(
        "unchanged redaction run, Python",
        python("evallake.run('redaction')"),
        floor,
        name,
        1,
        prepare=prepare,
    )
    unchanged = materialize("*redaction_predictions*")
    yield Case("unchanged redaction run, Dagster", unchanged, floor, name, 1, prepare=prepare)
    query = evallake("sql", "select provider, value from metrics where metric = 'coverage_f1'")
    yield Case("a query of the metrics", query, START_UP_FLOOR, "start-up floor", prepare=prepare, repeats=7)
