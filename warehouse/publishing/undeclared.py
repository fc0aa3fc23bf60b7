"""Suites that have published numbers, but that neither `evallake.toml` nor a package declares any more.

Their sections keep the default mark, the wording and the place that they had when they were last published.
"""

from collections.abc import Iterable, Sequence

from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.sections import unscored_section, with_caveat
from evallake.warehouse.publishing.systems import without_secrets
from evallake.warehouse.results.snapshot import Section, Snapshot
from evallake.warehouse.suites.measuring import was_default


def described_as_before(section: Section, earlier: Sequence[Snapshot], runs: Sequence[Run]) -> Section:
    """The section of a lake's run, with what its suite said at the last publication.

    If the suite was never published, its default is the provider of the last run that named none.
    """
    published = _last_published(section.suite, earlier)
    if not published:
        defaults = [run for run in runs if run.suite == section.suite and was_default(run)]
        is_default = bool(defaults) and _is_same_system(section, unscored_section(defaults[-1]))
        return section.model_copy(update={"is_default": is_default})
    before: dict[str, object] = {
        "is_default": any(each.is_default and _is_same_system(section, each) for each in published),
        "description": published[0].description,
    }
    for each in published:
        # An appendix repeats the figures, so it holds only as long as they do.
        if each.key == section.key and each.metrics == section.metrics:
            before["appendix"] = each.appendix
    return with_caveat(section.model_copy(update=before), "suite", published[0].caveats.get("suite", ""))


def suite_order(declared: Iterable[str], earlier: Sequence[Snapshot]) -> list[str]:
    """The declared suites in their order, with each undeclared one above the suite that it stood above."""
    order = list(declared)
    for snapshot in earlier:
        place = len(order)
        for section in reversed(snapshot.sections):
            if section.suite in order:
                place = order.index(section.suite)
            else:
                order.insert(place, section.suite)
    return order


def _last_published(suite: str, earlier: Sequence[Snapshot]) -> list[Section]:
    """The suite's sections in the first snapshot that has any. The lake's own comes before the sidecar."""
    for snapshot in earlier:
        if found := [without_secrets(each) for each in snapshot.every_section if each.suite == suite]:
            return found
    return []


def _is_same_system(section: Section, other: Section) -> bool:
    return (section.provider, section.options) == (other.provider, other.options)
