"""Renders a snapshot as the results page."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import groupby

from evallake.warehouse.lake.records import ERASED
from evallake.warehouse.markdown import code, table, text
from evallake.warehouse.report import why_no_intervals
from evallake.warehouse.results.appendix import export_name
from evallake.warehouse.results.snapshot import (
    Entry,
    Figure,
    PublishedClaim,
    Section,
    Snapshot,
    Unmeasured,
)
from evallake.warehouse.runs.saved import is_saved
from evallake.warehouse.tasks import get_task

_MARKER = "<!-- Written by evallake; edits are overwritten. Suites: {} -->"
# A name shows the start of its commit. The provenance has all of it.
_COMMIT = re.compile(r"(@[0-9a-f]{7})[0-9a-f]{33}\b")
_INTRODUCTION = (
    "Each figure was computed in SQL from stored predictions. Sections keep the date on which they were "
    "measured. A failed or missing prediction counts against its provider, and n/a means undefined. "
    "A range in brackets is a 95% interval."
)
_MAX_ROWS = 60
# The conditions that tell one machine's timing from another's at a glance.
_IN_LABEL = ("processor", "device", "threads")

Figures = Mapping[str, Figure]


def render_page(snapshot: Snapshot) -> str:
    by_suite = {suite: list(group) for suite, group in groupby(snapshot.sections, lambda each: each.suite)}
    blocks = [_MARKER.format(" ".join(by_suite).replace("--", "- -")), "# Benchmarks", _INTRODUCTION]
    if by_suite:
        headings = ["Suite", "Provider", "Metric", "Measured", "Value", "Examples", "Failed or missing"]
        blocks.append(table(headings, map(_summary_row, snapshot.sections), text_columns=4))
    for suite, sections in by_suite.items():
        blocks += [
            f"## {text(suite)}",
            text(sections[0].description),
            get_task(sections[0].task).layout.explanation,
        ]
        for section in sections:
            blocks += _section_blocks(section)
    if snapshot.withdrawn:
        blocks += ["## Not republished", "\n".join(map(_withdrawal, snapshot.withdrawn))]
    if snapshot.dropped:
        blocks.append(
            f"Sections left off this page, and kept in its JSON sidecar: {len(snapshot.dropped):,}."
        )
    if snapshot.not_yet_measured:
        blocks += ["## Not yet measured", "\n".join(map(_absence, snapshot.not_yet_measured))]
    if snapshot.claims:
        blocks += [
            "## Claims by others",
            "These figures were not measured here. They stand as their sources gave them.",
        ]
        for suite, claims in groupby(snapshot.claims, lambda claim: claim.suite):
            blocks += [f"### Claims: {text(suite)}", *_claim_blocks(list(claims))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def suites_on(page: str) -> list[str] | None:
    """The suites that have numbers on a page, or None if evallake didn't write it."""
    found = re.search(re.escape(_MARKER).replace(r"\{\}", "(.*)"), page)
    return found[1].replace("- -", "--").split() if found else None


def headline(section: Section, interval: bool = False) -> tuple[str, str]:
    """The name of the task's main metric, and its value as published."""
    metric = get_task(section.task).headline
    figure = _slices(section)["all"]["all"].get(metric)
    return metric, show(figure if interval or not figure else figure.model_copy(update={"ci_low": None}))


def failed_or_missing(section: Section) -> int:
    return sum(
        n
        for name, n in section.counts.items()
        if name.startswith("failures_") or name == "missing_predictions"
    )


def system_name(entry: Entry) -> str:
    options = ", ".join(f"{key}={value}" for key, value in entry.options.items())
    return _COMMIT.sub(r"\1", entry.provider) + (f" ({options})" if options else "")


def setting(entry: Entry) -> list[str]:
    return [f"{name} {value}" for name, value in entry.conditions.items() if name in _IN_LABEL]


def warnings(entry: Entry) -> list[str]:
    found = [f"QUESTIONS {entry.supplied_questions[:8]}"] * bool(entry.supplied_questions)
    found += ["SUBSET RUN"] * entry.is_subset + ["UNVERIFIED COPY"] * (not entry.is_verified)
    found += ["NOT COMPARABLE"] * (not entry.is_comparable)
    if isinstance(entry, Section) and entry.is_outdated:
        found.append("EARLIER SQL")
    if isinstance(entry, Section) and ERASED in entry.counts:
        found.append("EXAMPLES ERASED")
    return found


def label(entry: Entry) -> str:
    return " · ".join([system_name(entry), *setting(entry), *warnings(entry)])


def show(figure: Figure | None, plain: Container[str] = ()) -> str:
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


def _summary_row(section: Section) -> list[str]:
    metric, value = headline(section, interval=True)
    counts = [f"{section.example_count:,}", f"{failed_or_missing(section):,}"]
    return [section.suite, label(section), metric, section.measured_at[:10], value, *counts]


def _slices(section: Section) -> dict[str, dict[str, dict[str, Figure]]]:
    grouped: dict[str, dict[str, dict[str, Figure]]] = {"all": {"all": {}}}
    for figure in section.metrics:
        grouped.setdefault(figure.slice_by, {}).setdefault(figure.slice, {})[figure.metric] = figure
    return grouped


def _section_blocks(section: Section) -> Iterator[str]:
    layout, slices = get_task(section.task).layout, _slices(section)
    overall, classes = slices.pop("all")["all"], slices.pop("class", {})
    yield f"### {text(label(section))}{' · default' if section.is_default else ''}"
    if section.is_subset:
        yield f"**SUBSET RUN**: at most {section.row_limit:,} of each language or split. Not the dataset's result."
    if not section.is_verified:
        yield f"**Unverified**: a local copy that can't be shown to be the pin. Its digest is {code(section.revision)}."
    if caveat := get_task(section.task).caveat(section.signature):
        yield f"**Not comparable**: {text(caveat)}"
    if section.is_outdated:
        yield "**Earlier SQL**: this run could not be scored again, so these figures are from an earlier version."
    columns = layout.columns or {
        name: name for name, figure in overall.items() if figure.kind in ("score", "error")
    }
    rows = (
        [name, *(show(overall.get(prefix + m), layout.plain) for m in columns.values())]
        for name, prefix in layout.criteria.items()
        if any(prefix + metric in overall for metric in columns.values())
    )
    yield table(["", *columns], rows)
    tabled = {prefix + metric for prefix in layout.criteria.values() for metric in columns.values()}
    others = [
        name for name, figure in overall.items() if figure.kind in ("score", "error") and name not in tabled
    ]
    if others:
        yield f"Other metrics: {'; '.join(f'{code(name)} {show(overall[name], others)}' for name in others)}."
    yield from map(text, _missing_intervals(section, overall))
    criterion, prefix = next(iter(layout.criteria.items()))
    for slice_by, groups in slices.items():
        heading = slice_by if len(layout.criteria) == 1 else f"{slice_by} ({criterion})"
        if (own := layout.columns_of(slice_by)) != {}:
            usual = {name: prefix + metric for name, metric in columns.items()}
            yield from _slice_table(heading, groups, own or usual, layout.plain)
    if classes and layout.class_heading:
        classes = {f"{key} {layout.class_names.get(key, '')}".rstrip(): each for key, each in classes.items()}
        present = next(iter(classes.values()))
        shared = {name: metric for name, metric in columns.items() if metric in present}
        yield from _slice_table(
            layout.class_heading, classes, shared or {m: m for m in present if m != "support"}
        )
    if section.classes_withheld:
        yield f"Rows left out, as the gold has none of their kind: {section.classes_withheld:,}. Totals include them."
    yield from _appendix_blocks(section)
    yield "\n".join(f"- {line}" for line in _provenance(section, overall))


def _missing_intervals(section: Section, overall: Figures) -> list[str]:
    names = (
        name for name, each in overall.items() if each.kind in ("score", "error") and each.ci_low is None
    )
    reasons = {name: why for name in names if (why := get_task(section.task).why_not_resampled(name))}
    return why_no_intervals(reasons | section.no_interval)


def _appendix_blocks(section: Section) -> Iterator[str]:
    for each in section.appendix.tables:
        yield from (text(each.caption), table(each.headings, each.rows, each.text_columns))
    yield from map(text, section.appendix.notes)
    if files := [
        code(export_name(section.suite, name)) for name, rows in section.appendix.exports.items() if rows
    ]:
        yield f"Exported beside the JSON sidecar: {', '.join(files)}."


def _slice_table(
    heading: str, groups: Mapping[str, Figures], columns: Mapping[str, str], plain: Container[str] = ()
) -> Iterator[str]:
    rows = [
        [
            name or "(empty)",
            f"{next(iter(figures.values())).n:,}",
            *(show(figures.get(m), plain) for m in columns.values()),
        ]
        for name, figures in list(groups.items())[:_MAX_ROWS]
    ]
    yield table([heading, "n", *columns], rows)
    if len(groups) > _MAX_ROWS:
        yield f"The other {len(groups) - _MAX_ROWS:,} rows are in the JSON sidecar."


def _provenance(section: Section, overall: Figures) -> Iterator[str]:
    details = dict(section.dataset_details)
    counts = "".join(f"; {text(name.replace('_', ' '))}: {count:,}" for name, count in section.counts.items())
    samples = f" of {section.repeats:,} samples each" if section.repeats > 1 else ""
    yield (
        f"Measured on {text(section.measured_at[:10])}: {section.example_count:,} examples{samples}, "
        f"{failed_or_missing(section):,} failed or missing{counts}."
    )
    if is_saved(section.provider):
        yield "Its answers, and any times, were read from saved files. No model was run to score them."
    if "call_p50_seconds" in overall:
        p50, p95 = overall["call_p50_seconds"], overall.get("call_p95_seconds")
        yield f"Time per call: p50 {show(p50)}, p95 {show(p95)}, over {p50.n:,} calls."
    facts = " ".join(
        f"{text(key.replace('_', ' ').capitalize())}: {text(v).rstrip('.')}." for key, v in details.items()
    )
    yield f"Dataset {text(section.dataset)}, pinned to {code(section.pin)}. {facts}"
    yield (
        f"Provider fingerprint {code(section.fingerprint)}, run {code(section.run_id)}, "
        f"scoring {code(section.signature)}."
    )
    if section.weights_revision:
        yield f"Model revision {code(section.weights_revision)}."
    yield f"Reproduce with {code(section.command)}."


def _absence(entry: Unmeasured) -> str:
    provider = f", {text(entry.provider)}" if entry.provider else ""
    # A reason may end in a command, and so without a full stop.
    reason = entry.reason.removesuffix(".")
    return f"- **{text(entry.suite)}**{provider}: {text(reason)}. Run {code(entry.command)}."


def _withdrawal(entry: Entry) -> str:
    return (
        f"- **{text(entry.suite)}**, {text(label(entry))}: measured on {text(entry.measured_at[:10])} against "
        f"{code(entry.pin)}. The dataset has been re-pinned since, so those numbers are not republished. "
        f"Run {code(entry.command)}."
    )


def _claim_blocks(claims: Sequence[PublishedClaim]) -> Iterator[str]:
    names = list(dict.fromkeys(name for claim in claims for name in claim.figures))
    sources = list(dict.fromkeys((claim.source, claim.note) for claim in claims))
    rows = (
        [
            claim.system,
            *(claim.figures.get(name, "n/a") for name in names),
            sources.index((claim.source, claim.note)) + 1,
        ]
        for claim in claims
    )
    yield table(["System", *names, "Source"], rows)
    yield "\n".join(
        f"{at}. {text(source)}. {text(note)}".rstrip() for at, (source, note) in enumerate(sources, 1)
    )
