"""Which numbers are published, out of the lake's runs and what was published before."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypeVar

from evallake.providers.registry import registrations
from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.format_1 import upgraded
from evallake.warehouse.publishing.sections import key_of, scored_section, unscored_section, with_suite_fields
from evallake.warehouse.publishing.systems import without_secrets
from evallake.warehouse.publishing.undeclared import described_as_before, suite_order
from evallake.warehouse.results.appendix import Published
from evallake.warehouse.results.snapshot import Entry, PublishedClaim, Section, Snapshot, Unmeasured
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.measuring import Choices, reproducing_command, why_not_runnable
from evallake.warehouse.suites.parts import with_parts
from evallake.warehouse.suites.shipped import shipped

E = TypeVar("E", bound=Entry)


def next_snapshot(
    scores: Scores,
    runs: Sequence[Run],
    earlier: Sequence[Snapshot],
    suites: Mapping[str, Suite],
    listed: Collection[str] = (),
) -> Snapshot:
    """Return the snapshot to publish, which has the latest section for each place on the page.

    It names one of evallake's own suites only if that was run or is `listed`.
    """
    stored = {key_of(run): run for run in runs}
    # The lake's own copy of a section wins, since it is scored by today's SQL and named by today's rules.
    carried = (each for snapshot in map(upgraded, earlier) for each in snapshot.every_section)
    candidates = [without_secrets(each) for each in carried if each.key not in stored]
    candidates += [unscored_section(run) for run in runs]
    candidates.sort(key=lambda section: section.committed_at)
    suites = with_parts(suites, {section.suite for section in candidates})

    def is_pinned(entry: Entry) -> bool:
        suite = suites.get(entry.suite)
        return suite is None or entry.pin == suite.current_pin(entry.supplied_questions)

    latest = _by_place([section for section in candidates if is_pinned(section)])
    sections = [
        _with_figures(scores, section, stored.get(section.key), suites.get(section.suite))
        for section in latest
        if not _is_outranked(section, latest)
    ]
    sections = [
        described_as_before(each, earlier, runs) if each.key in stored and each.suite not in suites else each
        for each in sections
    ]
    order = {name: at for at, name in enumerate(suite_order(suites, earlier))}
    sections.sort(
        key=lambda each: (
            order.get(each.suite, len(order)),
            each.suite,
            *each.place[3:],
            not each.is_default,
            each.place,
        )
    )

    repinned = [without_secrets(entry) for snapshot in earlier for entry in snapshot.withdrawn]
    repinned += [Entry(**section.model_dump()) for section in candidates if not is_pinned(section)]
    withdrawn = [
        entry for entry in _by_place(repinned) if not any(_can_replace(each, entry) for each in sections)
    ]
    own = _suites_to_list(suites, {entry.suite for entry in (*sections, *withdrawn)}, listed)
    return Snapshot(
        sections=sections,
        withdrawn=withdrawn,
        not_yet_measured=[entry for suite in own for entry in _unmeasured(suite, sections)],
        claims=_claims(earlier, own, suites),
    )


def _by_place(entries: Sequence[E]) -> list[E]:
    """The last entry for each place."""
    return list({entry.place: entry for entry in entries}.values())


def _can_replace(section: Section, entry: Entry) -> bool:
    """Whether `section` is of the same system as `entry`, and at least as complete and as verified."""
    return (
        section.system == entry.system
        and section.is_subset <= entry.is_subset
        and section.is_verified >= entry.is_verified
        and section.is_comparable >= entry.is_comparable
    )


def _is_outranked(section: Section, others: Sequence[Section]) -> bool:
    """Whether a newer run of the same system, at least as complete and as verified, makes this section pointless."""
    return any(_can_replace(other, section) and other.committed_at > section.committed_at for other in others)


def _with_figures(scores: Scores, section: Section, run: Run | None, suite: Suite | None) -> Section:
    """Return the section scored from its run, if the lake has that, and with what its suite says today."""
    if run:
        section = scored_section(scores, run)
        if suite and suite.appendix:
            section = section.model_copy(update={"appendix": suite.appendix(Published(scores, run, section))})
    elif section.run_id in scores.unreadable and section.scored_by != scores.project.version:
        section = section.model_copy(update={"is_outdated": True})
    return with_suite_fields(section, suite) if suite else section


def _suites_to_list(suites: Mapping[str, Suite], run: set[str], listed: Collection[str]) -> list[Suite]:
    """The whole suites that the project declares or lists, or has run at least a part of."""
    wanted = {*listed, *run, *(suite.part_of for suite in suites.values() if suite.name in run)}
    foreign = set() if "all" in listed else {suite.name for suite in shipped().suites} - wanted
    return [suite for suite in suites.values() if suite.name not in foreign and not suite.part_of]


def _unmeasured(suite: Suite, sections: Sequence[Section]) -> Iterator[Unmeasured]:
    """Yield an entry for the suite if it has no numbers, and for each of its other providers that has none."""
    measured = {section.provider for section in sections if section.suite == suite.name}
    missing = (name for name in suite.other_providers if name not in measured)
    others: list[str | None] = [name for name in missing if name in registrations()]
    for provider in others if measured else [None, *others]:
        choices = Choices(providers=[provider] if provider else [])
        yield Unmeasured(
            suite=suite.name,
            provider=provider,
            reason=why_not_runnable(suite, choices) or "No run of it has finished.",
            command=reproducing_command(suite, choices, provider),
        )


def _claims(
    earlier: Sequence[Snapshot], own: Sequence[Suite], known: Collection[str]
) -> list[PublishedClaim]:
    declared = [
        PublishedClaim(suite=suite.name, **dataclasses.asdict(claim))
        for suite in own
        for claim in suite.claims
    ]
    carried = {
        (claim.suite, claim.system): claim
        for snapshot in earlier
        for claim in snapshot.claims
        if claim.suite not in known
    }
    return [*declared, *carried.values()]
