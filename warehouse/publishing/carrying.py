"""What a section inherits from earlier publications: its history, its details and its publisher's caveat."""

from collections.abc import Mapping, Sequence

from evallake.warehouse.lake.records import Run
from evallake.warehouse.publishing.sections import details_of, point_of, with_caveat
from evallake.warehouse.results.snapshot import Section
from evallake.warehouse.scoring.scores import Scores


def with_past(
    scores: Scores, section: Section, run: Run | None, past: Sequence[Section], caveats: Mapping[str, str]
) -> Section:
    """Return the section with its history, its details and its publisher's caveat.

    `past` has the sections of earlier snapshots. `caveats` has the publisher's, by run id.
    """
    same_run = [each for each in past if each.key == section.key]
    same_series = [each for each in past if each.key == section.key or _series(each) == _series(section)]
    points = [*(point for each in same_series for point in each.history), point_of(section)]
    history = sorted({(each.measured_at, each.committed_at): each for each in points}.items())

    # Confusions read every prediction, so they are counted again only if the SQL or the run has changed.
    current = (
        each for each in same_run if (each.scored_by, each.counts) == (section.scored_by, section.counts)
    )
    details = next((each.details for each in current if each.details), None)
    if run and not details:
        details = details_of(scores, run, section)

    section = section.model_copy(update={"history": [point for _, point in history], "details": details})
    earlier_caveat = same_run[-1].caveats.get("publisher", "") if same_run else ""
    return with_caveat(section, "publisher", caveats.get(section.run_id, earlier_caveat))


def _series(section: Section) -> tuple[object, ...]:
    """Return what the sections in one history have in common."""
    return section.place, section.revision, section.row_limit, section.signature
