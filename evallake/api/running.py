"""Running suites: `evallake.run` and `dagster_definitions`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evallake.api import Location
from evallake.api.arguments import as_names, tags_as_text
from evallake.api.publishing import destination
from evallake.ingest.errors import EvallakeError, InputError, unknown_name
from evallake.ingest.progress import log
from evallake.providers.python_files import importing_once
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.sections import scored_section
from evallake.warehouse.results.snapshot import Section, Snapshot, read_snapshot
from evallake.warehouse.results.wording import failed_or_missing, headline, label
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import Choices
from evallake.warehouse.suites.parts import with_checked_parts
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.selecting import select_suites

if TYPE_CHECKING:
    import dagster as dg

_SUPERSEDED = ". Not on the page, which holds a later run. --force measures it again."
_DROPPED = ". Not on the page, because evallake.toml lists it under [dropped]."


@dataclass(frozen=True)
class Outcome:
    """What `run` did. Print it for a line on each suite."""

    # What was published for the suites that ran.
    sections: list[Section]
    # The reason for each suite that was skipped, and for each that failed.
    skipped: Mapping[str, str]
    failed: Mapping[str, str]
    page: Path | None
    # Reused runs whose place on the page is held by a later run.
    unpublished: Sequence[Section] = ()
    dropped: Sequence[Section] = ()

    def __str__(self) -> str:
        lines = [
            f"{each.suite}: {label(each)}: {' '.join(headline(each))} "
            f"({each.example_count:,} examples, {failed_or_missing(each):,} failed or missing; run {each.run_id})"
            + remark
            for some, remark in (
                (self.sections, ""),
                (self.unpublished, _SUPERSEDED),
                (self.dropped, _DROPPED),
            )
            for each in some
        ]
        lines += [f"{suite}: not measured. {reason}" for suite, reason in self.skipped.items()]
        return "\n".join([*lines, *([f"Published {self.page}"] if self.page else [])])


@importing_once()
def run(
    suites: str | Sequence[str] = (),
    *,
    providers: str | Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    limit: int | None = None,
    dataset_roots: Mapping[str, str | os.PathLike[str]] | None = None,
    questions: Location = None,
    accept_non_commercial: bool = False,
    markdown_out: Location = None,
    json_out: Location = None,
    carry_forward: bool = True,
    accept_regression: bool = False,
    reuse: bool = False,
    force: bool = False,
    tags: Mapping[str, Any] | None = None,
    keep_failures: bool = False,
    cluster: str | None = None,
    workers: int | None = None,
    lake: Location = None,
    raise_on_failure: bool = True,
) -> Outcome:
    """Run suites through Dagster and dbt, publish the results page, and return what became of each suite.

    - `suites`: names of suites or of their parts, or "all". The default is those that need no download and no extra.
    - `providers`: names of providers to run in place of each suite's default. `options` configures them.
    - `limit`: takes only the first N examples of each language, split, task or part.
    - `dataset_roots`: a local copy for each dataset's name, or under "*" for any.
    - `questions`: a file of other wordings for the questions of the Laya suites.
    - `accept_non_commercial`: allows datasets with a non-commercial licence.
    - `raise_on_failure`: raises at the end if a suite failed. A failure never stops the other suites.

    `markdown_out`, `json_out`, `carry_forward` and `accept_regression` are as in `publish`. `reuse`, `force`,
    `keep_failures`, `cluster`, `workers` and `tags` are as in `evaluate`.
    """
    if callable(providers) or not all(isinstance(each, str) for each in providers):
        raise InputError(
            "Give `providers` by name, as in my_model.py:predict. To run an object, register a suite with it."
        )
    registry, opened = load_registry(), Lake(lake)
    to = destination(markdown_out, json_out, carry_forward)
    to.check()
    choices = Choices(
        providers=list(as_names(providers)),
        options={key: str(value) for key, value in (options or {}).items()},
        limit=limit,
        dataset_roots={name: str(path) for name, path in (dataset_roots or {}).items()},
        accept_non_commercial=accept_non_commercial,
        reuse=reuse,
        force=force,
        tags=tags_as_text(tags),
        keep_failures=keep_failures,
        cluster=cluster,
        workers=workers,
        questions=os.fspath(questions) if questions else None,
    )
    known = with_checked_parts(registry.suites, as_names(suites))
    selection = select_suites(known, as_names(suites), choices)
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
            accept_regression=accept_regression,
        )
        done = materialize(known, selection.runnable, settings)
        published = read_snapshot(to.sidecar) if done.is_published else Snapshot()
        # A section that came from another lake may have the same id.
        ours = {(run_id, opened.find_run(run_id).committed_at.isoformat()) for run_id in done.run_ids}
        sections, dropped = (
            [section for section in some if section.key in ours]
            for some in (published.sections, published.dropped)
        )
        page = to.markdown if done.is_published else None
        unpublished = _unpublished(opened, done.run_ids, sections + dropped) if page else []
        unpublished = [section for section in unpublished if section.suite not in done.failures]
        outcome = Outcome(
            sections, selection.skipped, selection.refused | done.failures, page, unpublished, dropped
        )
    if outcome.failed and raise_on_failure:
        raise EvallakeError("\n".join(f"{suite}: {error}" for suite, error in outcome.failed.items()))
    return outcome


def dagster_definitions(
    suite: str | Suite, *, deps: Sequence[Any] = (), publish: bool = False, **settings: Any
) -> "dg.Definitions":
    """Return the assets, job and sensor of one `suite`, to merge into your own `Definitions`.

    Its predictions lie downstream of the assets in `deps`. With `publish`, it also has the results page.
    `settings` are the defaults of the launchpad's settings, such as `reuse=True`.
    """
    from evallake.dagster_project.assembly import team_definitions
    from evallake.dagster_project.settings import Settings

    if unknown := settings.keys() - Settings.model_fields.keys():
        raise unknown_name("setting", min(unknown), Settings.model_fields)
    suites = load_registry().suites
    if isinstance(suite, str):
        if suite not in (suites := with_checked_parts(suites, [suite])):
            raise unknown_name("suite", suite, suites)
        suite = suites[suite]
    return team_definitions(suite, {**suites, suite.name: suite}, deps, Settings(**settings), publish)


def _unpublished(lake: Lake, run_ids: Sequence[str], published: Sequence[Section]) -> list[Section]:
    """The sections of those runs that have no place on the page."""
    scores, shown = Scores(lake), {section.run_id for section in published}
    return [scored_section(scores, lake.find_run(run_id)) for run_id in run_ids if run_id not in shown]
