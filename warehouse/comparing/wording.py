"""A comparison in words and tables, for a terminal or a pull request."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pyarrow.compute as pc

from evallake.warehouse.comparing.blocks import Block, Table, figure, number, p_value
from evallake.warehouse.comparing.changes import NO_TEXT, texts_of
from evallake.warehouse.comparing.findings import Findings
from evallake.warehouse.comparing.gate import HEADLINE_FALLBACKS, Row, figure_key, metrics_by
from evallake.warehouse.comparing.verdicts import gate_lines, is_untested, why_untested
from evallake.warehouse.lake.records import Run
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task
from evallake.warehouse.terminal import natural_key, printable

_SHOWN_SLICES = 12
_SHOWN_CHANGED_SLICES = 5
_SHOWN_EXAMPLES = 5


def comparison_blocks(comparison: Findings, is_public: bool) -> Iterator[Block]:
    """Yield the comparison's paragraphs and tables.

    If it `is_public`, they have no text from the data, since a pull request may have more readers than the data.
    """
    task = get_task(comparison.baseline.task)
    overall = [row for row in comparison.figures.to_pylist() if row["slice_by"] == "all"]
    overall.sort(key=lambda row: (row["metric"] != comparison.headline, natural_key(row["metric"])))
    yield [
        describe_examples(comparison.baseline),
        f"baseline: {describe_run(comparison.baseline)}",
        f"candidate: {describe_run(comparison.candidate)}",
    ]
    cells = [[row["metric"], *each] for row, each in zip(overall, _cells(comparison, overall), strict=True)]
    yield Table(["metric", *_headings(comparison)], cells)
    hides_classes = is_public and task.layout.class_heading is None
    yield [*gate_lines(comparison, hides_classes), *_notes(comparison, overall, task)]
    if not comparison.gate.by:
        yield from _changed_slice_blocks(comparison, is_public, hides_classes)
    yield from _slice_blocks(comparison, is_public, hides_classes)
    yield from _example_blocks(comparison, is_public)


def describe_examples(run: Run) -> str:
    return f"{run.task}, {run.example_count:,} examples" + (f", grouped by {run.group}" if run.group else "")


def describe_run(run: Run) -> str:
    problems = "".join(f", {name.replace('_', ' ')}: {count:,}" for name, count in run.counts.items())
    caveat = get_task(run.task).caveat(run.scoring)
    return f"{run.name} (run {run.run_id}{problems})" + (f". {caveat}" if caveat else "")


def _notes(comparison: Findings, overall: Sequence[Row], task: Task) -> Iterator[str]:
    if comparison.baseline.run_id == comparison.candidate.run_id:
        yield "The baseline and the candidate are the same run."
    if lower := [row["metric"] for row in overall if row["kind"] != "score"]:
        yield f"Lower is better for {', '.join(lower)}."
    if unpaired := [row["metric"] for row in overall if row["test"] == "unpaired"]:
        yield f"Tested unpaired, from each run's own interval: {', '.join(unpaired)}."
    gated = {row["metric"] for row in comparison.verdicts}
    reasons = {row["metric"]: why_untested(row, task) for row in overall if is_untested(row)}
    for reason in dict.fromkeys(reasons.values()):
        if names := [name for name in reasons if reasons[name] == reason and name not in gated]:
            yield f"No test for {', '.join(names)}. {reason}"


def _changed_slice_blocks(comparison: Findings, is_public: bool, hides_classes: bool) -> Iterator[Block]:
    if not (found := comparison.changed_slices):
        return
    # A slice's name is public only if the user asked for that slicing.
    public_columns = set(comparison.slices["slice_by"].unique().to_pylist())
    better = _word_for_better(comparison)

    def cells(row: Row) -> list[str]:
        is_private = {"column": row["slice_by"] not in public_columns, "class": hides_classes}.get(
            row["origin"]
        )
        label = "(not shown)" if is_public and is_private else printable(row["slice"], limit=30)
        figures = [number(row["baseline"]), number(row["candidate"]), number(row["delta"], "+")]
        change = better if row["change"] == "better" else row["change"]
        return [printable(row["slice_by"]), label, f"{row['n']:,}", *figures, p_value(row["q_value"]), change]

    yield [
        f"Of {found[0]['searched']:,} slices searched, {len(found):,} changed, at a false discovery rate of "
        f"{comparison.gate.alpha:g}. Each has the mean of its examples' own {comparison.example_metric}."
    ]
    headings = ["changed", "slice", "n", "baseline", "candidate", "delta", "q", ""]
    yield Table(headings, list(map(cells, found[:_SHOWN_CHANGED_SLICES])), text_columns=2)


def _slice_blocks(comparison: Findings, is_public: bool, hides_classes: bool) -> Iterator[Block]:
    """Each column's slices, the worst first."""
    slices = comparison.slices
    if is_public:
        # A class that the gold lacks was named by a provider, which may have copied it from an example.
        slices = slices.filter((pc.field("slice_by") != "class") | (pc.field("n") > 0))
    for slice_by in slices["slice_by"].unique().to_pylist():
        is_unlisted = get_task(comparison.baseline.task).layout.columns_of(slice_by) == {}
        if slice_by == "all" or (slice_by == "class" and hides_classes) or (is_unlisted and "/" in slice_by):
            continue
        own = slices.filter(pc.equal(slices["slice_by"], slice_by))
        present = metrics_by(slices, slice_by)
        wanted = [*comparison.gate.metrics, comparison.headline, *HEADLINE_FALLBACKS, *present]
        metric = next(name for name in wanted if name in present)
        rows = own.filter(pc.equal(own["metric"], metric)).to_pylist()
        rows.sort(key=lambda row: (row["delta"] or 0) * (1 if row["kind"] == "score" else -1))
        shown = [
            [printable(row["slice"]), f"{row['n']:,}", *cells]
            for row, cells in zip(rows, _cells(comparison, rows[:_SHOWN_SLICES]), strict=False)
        ]
        yield Table([f"{metric} by {printable(slice_by)}", "n", *_headings(comparison)], shown)
        if len(rows) > len(shown):
            yield [f"The worst {len(shown)} of {len(rows):,}. For all, add: --json --by {slice_by}"]


def _example_blocks(comparison: Findings, is_public: bool) -> Iterator[Block]:
    if (changes := comparison.changes) is None:
        return
    kinds = {name: changes.filter(pc.equal(changes["change"], name)) for name in ("broken", "fixed")}
    yield [
        f"By {comparison.example_metric}: {kinds['fixed'].num_rows:,} fixed, {kinds['broken'].num_rows:,} broken."
    ]
    rows = [row for table in kinds.values() for row in table.slice(0, _SHOWN_EXAMPLES).to_pylist()]
    ids, lake = [row["example_id"] for row in rows], comparison.scores.lake
    sources = {
        "input": (comparison.baseline, "input"),
        "gold": (comparison.baseline, "gold"),
        "baseline said": (comparison.baseline, "prediction"),
        "candidate said": (comparison.candidate, "prediction"),
    }
    texts = {} if is_public else {name: texts_of(lake, *source, ids) for name, source in sources.items()}
    if set(texts.get("input", {}).values()) == {NO_TEXT}:
        del texts["input"]
    for change, group in groupby(rows, lambda row: row["change"]):
        cells = [
            [
                printable(row["example_id"]),
                *(printable(found[row["example_id"]], limit=30) for found in texts.values()),
                *(number(row[side]) for side in ("baseline", "candidate")),
            ]
            for row in group
        ]
        yield Table([change, *texts, "baseline", "candidate"], cells, 1 + len(texts))


def _headings(comparison: Findings) -> list[str]:
    return ["baseline", "candidate", "delta", f"{100 * (1 - comparison.gate.alpha):g}% interval", "p", ""]


def _word_for_better(comparison: Findings) -> str:
    """Return "better", or "inconclusive" if the baseline's missing answers could explain the gain."""
    return (
        "inconclusive" if any(row["verdict"] == "inconclusive" for row in comparison.verdicts) else "better"
    )


def _cells(comparison: Findings, rows: Sequence[Row]) -> Iterator[list[str]]:
    """Yield the table cells of each row.

    A gated figure is called better or worse by its corrected p-value. Other slices get no such word, since their
    many tests aren't corrected.
    """
    adjusted = {figure_key(row): row["adjusted_p_value"] for row in comparison.verdicts}
    better = _word_for_better(comparison)
    for row in rows:
        deciding = adjusted.get(figure_key(row), row["p_value"] if row["slice_by"] == "all" else None)
        direction = ""
        if deciding is not None and deciding <= comparison.gate.alpha:
            direction = better if (row["delta"] > 0) == (row["kind"] == "score") else "worse"
        interval = f"[{number(row['ci_low'], '+')}, {number(row['ci_high'], '+')}]" if row["test"] else "n/a"
        values = [figure(row, "baseline"), figure(row, "candidate"), figure(row, "delta", "+")]
        yield [*values, interval, p_value(row["p_value"]), direction]
