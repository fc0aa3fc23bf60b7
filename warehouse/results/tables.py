"""Builds the page's tables: a section's figures as its task's layout declares them, and other people's claims."""

from collections.abc import Container, Mapping, Sequence
from itertools import groupby

from evallake.warehouse.report import why_no_intervals
from evallake.warehouse.results.snapshot import Figure, PublishedClaim, Section, Slices, Table, sliced
from evallake.warehouse.results.wording import show, slice_name
from evallake.warehouse.tasks import get_task

_MAX_ROWS = 60


def figure_table(
    caption: str, heading: str, slices: Slices, columns: Mapping[str, str], plain: Container[str] = ()
) -> Table:
    """Return a table with a row for each slice. `columns` maps each heading to its metric."""
    rows = [
        [name, *(show(figures.get(metric), plain) for metric in columns.values())]
        for name, figures in slices.items()
    ]
    return Table(caption=caption, headings=[heading, *columns], rows=rows)


def overall_table(section: Section) -> Table:
    """Return the table of the whole run's figures, with a row for each criterion."""
    layout, overall, columns = get_task(section.task).layout, section.overall, _columns(section)
    criteria = {
        name: {metric: overall[prefix + metric] for metric in columns.values() if prefix + metric in overall}
        for name, prefix in layout.criteria.items()
    }
    return figure_table(
        "", "", {name: each for name, each in criteria.items() if each}, columns, layout.plain
    )


def other_metrics(section: Section) -> dict[str, str]:
    """The whole run's figures that have no column."""
    prefixes = get_task(section.task).layout.criteria.values()
    tabled = {prefix + metric for prefix in prefixes for metric in _columns(section).values()}
    return {name: show(figure, [name]) for name, figure in _scores(section).items() if name not in tabled}


def missing_intervals(section: Section) -> list[str]:
    task, names = get_task(section.task), (n for n, each in _scores(section).items() if each.ci_low is None)
    reasons = {name: why for name in names if (why := task.why_not_resampled(name))}
    return why_no_intervals(reasons | section.no_interval)


def slice_tables(section: Section) -> list[Table]:
    """Return a table for each way of slicing, and then one for the classes."""
    layout, columns = get_task(section.task).layout, _columns(section)
    criterion, prefix = next(iter(layout.criteria.items()))
    usual = {name: prefix + metric for name, metric in columns.items()}
    tables = []
    for slice_by in dict.fromkeys(each.slice_by for each in section.metrics):
        if slice_by not in ("all", "class") and (own := layout.columns_of(slice_by)) != {}:
            heading = slice_by if len(layout.criteria) == 1 else f"{slice_by} ({criterion})"
            slices = _named(section, slice_by)
            tables.append(_with_sizes(heading, slices, own or usual, layout.plain))
    if layout.class_heading and (classes := _named(section, "class")):
        present = next(iter(classes.values()))
        shared = {name: metric for name, metric in columns.items() if metric in present}
        shared = shared or {metric: metric for metric in present if metric != "support"}
        tables.append(_with_sizes(layout.class_heading, classes, shared, layout.plain))
    return tables


def claim_tables(claims: Sequence[PublishedClaim]) -> dict[str, tuple[Table, list[str]]]:
    """By suite, the table and the sources that its last column numbers."""
    tables = {}
    for suite, group in groupby(claims, lambda claim: claim.suite):
        cited = [(claim, f"{claim.source}. {claim.note}") for claim in group]
        names = list(dict.fromkeys(name for claim, _ in cited for name in claim.figures))
        sources = list(dict.fromkeys(source for _, source in cited))
        rows = [
            [
                claim.system,
                *(claim.figures.get(name, "n/a") for name in names),
                str(sources.index(source) + 1),
            ]
            for claim, source in cited
        ]
        tables[suite] = Table(headings=["System", *names, "Source"], rows=rows), sources
    return tables


def _named(section: Section, slice_by: str) -> Slices:
    return {
        slice_name(section, slice_by, name): each for name, each in sliced(section.metrics, slice_by).items()
    }


def _scores(section: Section) -> dict[str, Figure]:
    return {name: figure for name, figure in section.overall.items() if figure.kind in ("score", "error")}


def _columns(section: Section) -> Mapping[str, str]:
    return get_task(section.task).layout.columns or {name: name for name in _scores(section)}


def _with_sizes(heading: str, slices: Slices, columns: Mapping[str, str], plain: Container[str]) -> Table:
    rows = [
        [name, f"{next(iter(slices[name].values())).n:,}", *cells]
        for name, *cells in figure_table("", heading, slices, columns, plain).rows[:_MAX_ROWS]
    ]
    more = len(slices) - len(rows)
    caption = f"The other {more:,} rows of this table are in the JSON sidecar." if more else ""
    return Table(caption=caption, headings=[heading, "n", *columns], rows=rows)
