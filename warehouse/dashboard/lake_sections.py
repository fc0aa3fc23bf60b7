"""Builds a snapshot of a whole lake: the suites as they would be published, and boards for the saved runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.carrying import with_past
from evallake.warehouse.publishing.choosing import next_snapshot
from evallake.warehouse.publishing.format_1 import upgraded
from evallake.warehouse.publishing.history import LatestSnapshot
from evallake.warehouse.publishing.sections import key_of, point_of, scored_section, with_suite_fields
from evallake.warehouse.publishing.standings import standings
from evallake.warehouse.results.snapshot import Section, Snapshot
from evallake.warehouse.scoring.leaderboards import board_ids, examples_digest, shared_settings
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.config import read_page_settings

_WITHHELD = ("metrics", "classes_withheld")


def sections_of(scores: Scores, runs: Sequence[Run], has_text: bool) -> dict[str, Section]:
    """Each run's section, by run id. A saved run's `suite` is its board, and its `provider` its name."""
    boards, sections = board_ids(runs), {}
    for run in runs:
        # A saved run has no pin to be verified against.
        saved = replace(
            run, suite=boards[run.run_id], pin="", is_verified=True, revision=examples_digest(run)
        )
        section = scored_section(scores, run if run.suite else saved, is_public=not has_text)
        changes: dict[str, object] = {"history": [point_of(section)]}
        if not run.suite:
            provider = " ".join(
                [section.provider, *(f"{key}={value}" for key, value in section.options.items())]
            )
            details = {"provider": provider, **section.dataset_details}
            # An imported run is named `<task>/<model>`, and a model keeps its colour from task to task.
            name = run.name.removeprefix(f"{run.dataset}/")
            changes |= {"provider": name, "options": {}, "dataset_details": details}
        sections[run.run_id] = section.model_copy(update=changes)
    return sections


def lake_snapshot(
    scores: Scores,
    runs: Sequence[Run],
    sections: Mapping[str, Section],
    suites: Mapping[str, Suite],
    chosen: Sequence[Run],
) -> Snapshot:
    """Return a snapshot of the `chosen` runs, or if there are none, of the latest run in each place."""
    stored, settings = {key_of(run): run for run in runs}, read_page_settings(suites)
    try:
        earlier = [upgraded(LatestSnapshot.of(scores.lake).snapshot())]
    except InputError:
        log.warning("The dashboard leaves out the lake's last snapshot, which can't be read.")
        earlier = [Snapshot()]
    if chosen:
        snapshot, shown = Snapshot(), [sections[run.run_id] for run in chosen]
        shown = [
            with_suite_fields(each, suites[each.suite]) if each.suite in suites else each for each in shown
        ]
    else:
        snapshot = next_snapshot(scores, [run for run in runs if run.suite], earlier, suites, settings.suites)
        # The lake's own figures have the classes that a publication withholds.
        shown = [
            each.model_copy(update={name: getattr(sections[each.run_id], name) for name in _WITHHELD})
            if each.key in stored
            else each
            for each in snapshot.sections
        ]
        shown += {
            each.place: each for each in (sections[run.run_id] for run in runs if not run.suite)
        }.values()
    past: dict[tuple[str, str], list[Section]] = {}
    for each in (*earlier[0].every_section, *sections.values()):
        past.setdefault((each.suite, each.provider), []).append(each)
    shown = [
        with_past(scores, each, None, past.get((each.suite, each.provider), []), settings.caveats)
        for each in shown
    ]
    shown = [_disambiguate(each, shown) for each in shown] if chosen else shown
    tested = standings(scores, shown, stored, earlier)
    return snapshot.model_copy(update={"sections": shown, "standings": list(tested)})


def _disambiguate(section: Section, others: Sequence[Section]) -> Section:
    """Name the section by its run's id, if another chosen run has the same name."""
    has_namesake = sum(other.place == section.place for other in others) > 1
    return section.model_copy(update={"provider": section.run_id}) if has_namesake else section


def saved_titles(runs: Sequence[Run], sections: Mapping[str, Section]) -> dict[str, str]:
    """Return a title for each board of saved runs: its gold's name, and as much more as it takes to be unique."""
    firsts = {sections[run.run_id].suite: run for run in reversed(runs) if not run.suite}
    titles = {board: _file_name(run, 1) for board, run in firsts.items()}
    refinements: list[Callable[[str, Run, list[Run]], str]] = [
        lambda title, run, rivals: _file_name(run, 2),
        lambda title, run, rivals: f"{title} · {_distinguishing_settings(run, rivals)}".removesuffix(" · "),
        lambda title, run, rivals: f"{title} · first saved as {run.name}",
        lambda title, run, rivals: f"{title} on {run.committed_at:%Y-%m-%d %H:%M:%S}",
    ]
    for refine in refinements:
        for title in set(titles.values()):
            rivals = {board: firsts[board] for board in titles if titles[board] == title}
            refined = {board: refine(title, run, list(rivals.values())) for board, run in rivals.items()}
            titles |= refined if len(set(refined.values())) > 1 else {}
    return titles


def _file_name(run: Run, parts: int) -> str:
    path = PurePath(run.dataset)
    name = "/".join(path.parts[-parts:]) if path.suffix or path.is_absolute() else run.dataset
    if name in ("the gold", "the data", "the samples"):
        name = f"{run.task} data"
    return name if run.gold_digest else f"Throughput on {name}"


def _distinguishing_settings(run: Run, rivals: Sequence[Run]) -> str:
    if any(rival.task != run.task for rival in rivals):
        return run.task
    others = [shared_settings(rival) for rival in rivals]
    own = shared_settings(run).items()
    return ", ".join(
        f"{name}={value}" for name, value in own if any(each.get(name) != value for each in others)
    )
