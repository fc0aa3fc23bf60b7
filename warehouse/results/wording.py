"""Words a section's name, figures and caveats, the same wherever they are shown."""

import re
from collections.abc import Container

from evallake.warehouse.lake.records import ERASED
from evallake.warehouse.results.snapshot import Entry, Figure, Section, Snapshot
from evallake.warehouse.runs.saved import is_saved
from evallake.warehouse.scoring.leaderboards import is_timed
from evallake.warehouse.tasks import get_task

# A name shows the start of its commit. The provenance has all of it.
_COMMIT = re.compile(r"(@[0-9a-f]{7})[0-9a-f]{33}\b")
# The conditions that tell one machine's timing from another's at a glance.
_IN_LABEL = ("processor", "device", "threads")
# The source of the caveat of a run that `--against` stopped, whose examples are not the first ones.
EARLY_STOP = "stop"


def system_name(entry: Entry) -> str:
    options = ", ".join(f"{key}={value}" for key, value in entry.options.items())
    return _COMMIT.sub(r"\1", entry.provider) + (f" ({options})" if options else "")


def setting(entry: Entry) -> list[str]:
    return [f"{name} {value}" for name, value in entry.conditions.items() if name in _IN_LABEL]


def warnings(entry: Entry) -> list[str]:
    flags = {
        f"QUESTIONS {entry.supplied_questions[:8]}": entry.supplied_questions,
        "SUBSET RUN": entry.is_subset,
        "UNVERIFIED COPY": not entry.is_verified,
        "NOT COMPARABLE": not entry.is_comparable,
        "EARLIER SQL": isinstance(entry, Section) and entry.is_outdated,
        "EXAMPLES ERASED": isinstance(entry, Section) and ERASED in entry.counts,
    }
    return [flag for flag, applies in flags.items() if applies]


def label(entry: Entry) -> str:
    return " · ".join([system_name(entry), *setting(entry), *warnings(entry)])


def caveats(section: Section) -> list[str]:
    """What a reader must know to judge the section's figures."""
    known = {
        "Its answers and any times were read from saved files: no model was run here.": is_saved(
            section.provider
        ),
        "The data is a local copy that can't be shown to be the pinned version.": not section.is_verified,
        _which_were_asked(section): section.is_subset and EARLY_STOP not in section.caveats,
        "The questions were in supplied wordings.": section.supplied_questions,
        "It could not be scored again, so its figures are from an earlier version of the SQL.": section.is_outdated,
        "Some examples were erased after the run.": ERASED in section.counts,
    }
    return [*(caveat for caveat, applies in known.items() if applies), *section.caveats.values()]


def _which_were_asked(section: Section) -> str:
    limit = section.row_limit or 0
    which = "of each language or split" if section.example_count > limit else "examples"
    return f"Only the first {limit:,} {which} were asked."


def show(figure: Figure | None, plain: Container[str] = ()) -> str:
    """The value with its interval. A metric is a percentage unless it is among `plain`."""
    if figure is None or figure.value is None:
        return "n/a"
    if figure.kind == "count":
        return f"{figure.value:,.0f}"
    if figure.kind == "seconds":
        return f"{figure.value * 1000:,.2f} ms"
    is_plain = figure.metric in plain
    shown = f"{figure.value:.4f}" if is_plain else f"{figure.value:.1%}"
    if figure.ci_low is None or figure.ci_high is None:
        return shown
    low, high = (f"{end:.4f}" if is_plain else f"{end * 100:.1f}" for end in (figure.ci_low, figure.ci_high))
    return f"{shown} ({low}–{high})"


def headline_metric(section: Section) -> str:
    if is_timed(section):
        return "rows_per_second"
    return get_task(section.task).headline_for(section.scoring)


def slice_name(section: Section, slice_by: str, name: str) -> str:
    """Return a slice's name for display: a bin as its edges, and a class that is an id with its meaning."""
    if slice_by == "confidence_bin" and (bins := int(section.scoring.get("bins", 0))):
        return f"{(int(name) - 1) / bins:.0%}–{int(name) / bins:.0%}"
    meaning = get_task(section.task).layout.class_names.get(name) if slice_by == "class" else None
    return f"{name} {meaning}" if meaning else name or "(empty)"


def headline(section: Section, interval: bool = False) -> tuple[str, str]:
    """The name of the task's main metric, and its value as published."""
    metric = headline_metric(section)
    if (figure := section.overall.get(metric)) and not interval:
        figure = figure.model_copy(update={"ci_low": None})
    return metric, show(figure, get_task(section.task).layout.plain)


def verdict(snapshot: Snapshot, section: Section) -> str:
    """Say how the section's headline stands against the best. Return "" if no other system took the same test."""
    if not (own := snapshot.standings_of(section).get(headline_metric(section))):
        return ""
    board = (
        row for row in snapshot.standings if (row.leaderboard, row.metric) == (own.leaderboard, own.metric)
    )
    ranks = [row.rank for row in board if row.rank]
    if not own.rank or len(ranks) < 2:
        return ""
    if own.rank == 1:
        return f"{'joint ' if ranks.count(1) > 1 else ''}best of {len(ranks)}"
    if own.p_value is None:
        return f"{own.verdict}, ranked {own.rank} of {len(ranks)}"
    p_value = "p < 0.001" if own.p_value < 0.001 else f"p = {own.p_value:.3f}"
    return f"{own.verdict} ({own.test} test, {p_value})"


def failed_or_missing(section: Section) -> int:
    counts = section.counts.items()
    return sum(n for name, n in counts if name.startswith("failures_") or name == "missing_predictions")
