"""`evallake.run`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evallake.api.lakes import Location, destination
from evallake.ingest.errors import EvallakeError, InputError
from evallake.ingest.progress import log
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.page import failed_or_missing, headline, label
from evallake.warehouse.publishing.snapshot import Section, read_snapshot
from evallake.warehouse.suites.measuring import Choices
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.selecting import select_suites


@dataclass(frozen=True)
class Outcome:
    # What was published for the suites that ran.
    sections: list[Section]
    # Suite to reason.
    skipped: Mapping[str, str]
    failed: Mapping[str, str]
    page: Path | None

    def __str__(self) -> str:
        lines = [
            f"{each.suite}: {label(each)}: {' '.join(headline(each))} "
            f"({each.example_count:,} examples, {failed_or_missing(each):,} failed or missing; run {each.run_id})"
            for each in self.sections
        ]
        lines += [f"{suite}: not measured. {reason}" for suite, reason in self.skipped.items()]
        return "\n".join([*lines, *([f"Published {self.page}"] if self.page else [])])


def run(
    suites: str | Sequence[str] = (),
    *,
    providers: str | Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    limit: int | None = None,
    dataset_roots: Mapping[str, str | os.PathLike[str]] | None = None,
    accept_non_commercial: bool = False,
    markdown_out: Location = None,
    json_out: Location = None,
    carry_forward: bool = True,
    force: bool = False,
    lake: Location = None,
    raise_on_failure: bool = True,
) -> Outcome:
    """Run suites through Dagster and dbt, and publish. A suite that fails doesn't stop the others."""
    if limit is not None and limit < 1:
        raise InputError("The limit must be 1 or more.")
    registry, opened = load_registry(), Lake(lake)
    to = destination(markdown_out, json_out, carry_forward)
    to.check()
    choices = Choices(
        providers=_as_list(providers),
        options={key: str(value) for key, value in (options or {}).items()},
        limit=limit,
        dataset_roots={name: str(path) for name, path in (dataset_roots or {}).items()},
        accept_non_commercial=accept_non_commercial,
        force=force,
    )
    selection = select_suites(registry.suites, _as_list(suites), choices)
    outcome = Outcome([], selection.skipped, selection.refused, None)
    if selection.runnable or not selection.refused:
        log.info("Running %s.", ", ".join(suite.name for suite in selection.runnable) or "no suite")
        from evallake.dagster_project.materializing import materialize
        from evallake.dagster_project.settings import Settings

        settings = Settings(
            **vars(choices),
            lake=str(opened.root),
            markdown_out=str(to.markdown),
            json_out=str(to.sidecar),
            carry_forward=carry_forward,
        )
        done = materialize(registry.suites, selection.runnable, settings)
        published = read_snapshot(to.sidecar).sections if done.is_published else []
        sections = [section for section in published if section.run_id in done.run_ids]
        page = to.markdown if done.is_published else None
        outcome = Outcome(sections, selection.skipped, selection.refused | done.failures, page)
    if outcome.failed and raise_on_failure:
        raise EvallakeError("\n".join(f"{suite}: {error}" for suite, error in outcome.failed.items()))
    return outcome


def _as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
