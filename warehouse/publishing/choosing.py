"""Which numbers are published, out of the lake's runs and what was published before."""

import dataclasses
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.parts.composite import SUPPLIED_QUESTIONS
from evallake.providers.credentials import masked, masked_text
from evallake.providers.registry import provider_name, registrations
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import DamagedError, Lake
from evallake.warehouse.publishing.systems import (
    NAMING,
    public_command,
    public_system,
    renamed,
    with_floor_stated,
)
from evallake.warehouse.report import nested_intervals, split_intervals, withheld_intervals
from evallake.warehouse.results.appendix import Published
from evallake.warehouse.results.snapshot import (
    Entry,
    Figure,
    PublishedClaim,
    Section,
    Snapshot,
    Unmeasured,
)
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import Choices, hindrance, reproducing_command
from evallake.warehouse.suites.parts import current_pin, with_parts
from evallake.warehouse.tasks import MEASUREMENT_NAMES, get_task

E = TypeVar("E", bound=Entry)


def next_snapshot(
    scores: Scores, runs: Sequence[Run], earlier: Sequence[Snapshot], suites: Mapping[str, Suite]
) -> Snapshot:
    by_id = {(run.run_id, run.committed_at.isoformat()): run for run in runs}
    # The lake's own copy of a section wins, since it is scored by today's SQL and named by today's rules.
    carried = (each for snapshot in earlier for each in snapshot.every_section)
    candidates = [
        renamed(_without_secrets(each)) for each in carried if (each.run_id, each.committed_at) not in by_id
    ]
    candidates += [unscored_section(run) for run in runs]
    candidates.sort(key=lambda section: section.committed_at)
    suites = with_parts(suites, {section.suite for section in candidates})

    def is_pinned(entry: Entry) -> bool:
        return entry.suite not in suites or entry.pin == current_pin(
            suites[entry.suite], entry.supplied_questions
        )

    latest = _by_place([section for section in candidates if is_pinned(section)])
    sections = [section for section in latest if not _is_outranked(section, latest)]
    for at, section in enumerate(sections):
        if run := by_id.get((section.run_id, section.committed_at)):
            section = scored_section(scores, run)
            if section.suite in suites and (appendix := suites[section.suite].appendix):
                section = section.model_copy(update={"appendix": appendix(Published(scores, run, section))})
        elif section.run_id in scores.unreadable and section.scored_by != scores.project.version:
            section = section.model_copy(update={"is_outdated": True})
        sections[at] = _described(section, suites.get(section.suite))
    order = {name: at for at, name in enumerate(suites)}
    sections.sort(
        key=lambda each: (
            order.get(each.suite, len(order)),
            each.suite,
            *each.place[3:],
            not each.is_default,
            each.place,
        )
    )

    lapsed = [_without_secrets(entry) for snapshot in earlier for entry in snapshot.withdrawn]
    lapsed += [Entry(**section.model_dump()) for section in candidates if not is_pinned(section)]
    registered = registrations()
    return Snapshot(
        sections=sections,
        withdrawn=[
            entry for entry in _by_place(lapsed) if not any(_fills(section, entry) for section in sections)
        ],
        not_yet_measured=[
            entry
            for suite in suites.values()
            if not suite.part_of
            for entry in _unmeasured(suite, sections, registered)
        ],
        claims=_claims(earlier, suites),
    )


def _by_place(entries: Sequence[E]) -> list[E]:
    """The last entry for each place."""
    return list({entry.place: entry for entry in entries}.values())


def _fills(section: Section, entry: Entry) -> bool:
    """Whether `section` is of the same system as `entry`, and at least as complete and as verified."""
    return (
        section.system == entry.system
        and section.is_subset <= entry.is_subset
        and section.is_verified >= entry.is_verified
        and section.is_comparable >= entry.is_comparable
    )


def _is_outranked(section: Section, others: Sequence[Section]) -> bool:
    """A subset or an unverified copy stands beside a better run, until a newer such run makes it pointless."""
    return any(_fills(other, section) and other.committed_at > section.committed_at for other in others)


def unscored_section(run: Run) -> Section:
    dates = {"measured_at": run.measured_at.isoformat(), "committed_at": run.committed_at.isoformat()}
    is_comparable = not get_task(run.task).caveat(run.signature)
    options: Mapping[str, Any] = run.options
    command = run.command or ""
    # As in a lake of format 1.
    if "floor" in run.provider_details:
        options, command = with_floor_stated(run.provider, options, command)
    public = public_system(run.provider, options)
    public |= {"command": public_command(command, run.provider, options), "naming": NAMING}
    if run.task in MEASUREMENT_NAMES:
        public["conditions"] = run.provider_details["conditions"]
    if revision := run.provider_details.get("revision"):
        public["weights_revision"] = str(revision)
    public["supplied_questions"] = run.dataset_details.get(SUPPLIED_QUESTIONS, "")
    section = Section(**vars(run) | dates | public, is_comparable=is_comparable, metrics=[])
    return _without_secrets(section)


def _without_secrets(entry: E) -> E:
    """Runs are immutable, and version 0.1.0 let more through than is allowed now."""
    provider = masked_text(entry.provider)
    options = {name: masked(name, value) for name, value in entry.options.items()}
    if (provider, options) == (entry.provider, entry.options):
        return entry
    changed = {name: f"{name}={value}" for name, value in options.items() if value != entry.options[name]}
    words = (changed.get(word.partition("=")[0]) or masked_text(word) for word in shlex.split(entry.command))
    return entry.model_copy(update={"provider": provider, "options": options, "command": shlex.join(words)})


def described_section(run: Run, suite: Suite) -> Section:
    return _described(unscored_section(run), suite)


def is_run_of(section: Section, run: Run) -> bool:
    """A section that came from another lake may have the same id."""
    return (section.run_id, section.committed_at) == (run.run_id, run.committed_at.isoformat())


def is_system(section: Section, provider: Any, options: Mapping[str, Any]) -> bool:
    public = public_system(provider_name(provider), options)
    return (section.provider, section.options) == (public["provider"], public["options"])


def scored_section(scores: Scores, run: Run) -> Section:
    """A class that the gold lacks was named by the provider, which may have copied it from an example."""
    figures = _figures(metrics := scores.metrics(run))
    classes = {figure.slice: figure.n for figure in figures if figure.slice_by == "class"}
    if get_task(run.task).layout.class_heading is None:
        classes = {}
    public = [figure for figure in figures if figure.slice_by != "class" or classes.get(figure.slice)]
    withheld = sum(not support for support in classes.values())
    found = {"metrics": public, "classes_withheld": withheld, "has_images": _has_images(scores.lake, run)}
    found |= {"no_interval": withheld_intervals(metrics), "scored_by": scores.project.version}
    return unscored_section(run).model_copy(update=found)


def _has_images(lake: Lake, run: Run) -> bool:
    # The numbers stand without the predictions, so losing those must not stop a publication.
    with suppress(DamagedError):
        shards = lake.predictions(run, ["input"]) if run.task == "decision" else ()
        return any(pc.count(pc.struct_field(shard["input"], "image")).as_py() for shard in shards)
    return False


def _figures(metrics: pa.Table) -> list[Figure]:
    rows, bounds = split_intervals(metrics)
    nested = nested_intervals(bounds)

    def figure(row: dict[str, Any]) -> Figure:
        low, high = nested.get(row["slice_by"], {}).get(row["slice"], {}).get(row["metric"], (None, None))
        return Figure(**row, ci_low=low, ci_high=high)

    return list(map(figure, rows.to_pylist()))


def _described(section: Section, suite: Suite | None) -> Section:
    if suite is None:
        return section
    is_default = is_system(section, suite.provider, suite.options)
    return section.model_copy(update={"is_default": is_default, "description": suite.description})


def _unmeasured(
    suite: Suite, sections: Sequence[Section], registered: Container[str]
) -> Iterator[Unmeasured]:
    measured = {section.provider for section in sections if section.suite == suite.name}
    others: list[str | None] = [
        name for name in suite.other_providers if name in registered and name not in measured
    ]
    for provider in others if measured else [None, *others]:
        choices = Choices(providers=[provider] if provider else [])
        yield Unmeasured(
            suite=suite.name,
            provider=provider,
            reason=hindrance(suite, choices) or "No run of it has finished.",
            command=reproducing_command(suite, choices, provider),
        )


def _claims(earlier: Sequence[Snapshot], suites: Mapping[str, Suite]) -> list[PublishedClaim]:
    declared = [
        PublishedClaim(suite=suite.name, **dataclasses.asdict(claim))
        for suite in suites.values()
        for claim in suite.claims
    ]
    carried = {
        (claim.suite, claim.system): claim
        for snapshot in earlier
        for claim in snapshot.claims
        if claim.suite not in suites
    }
    return [*declared, *carried.values()]
