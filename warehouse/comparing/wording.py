"""A comparison in words and tables, for a terminal or a pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import pyarrow.compute as pc

from evallake.warehouse import markdown
from evallake.warehouse.comparing.changes import texts_of
from evallake.warehouse.comparing.findings import Findings
from evallake.warehouse.comparing.gate import STAND_INS, Gate, Row, metrics_by
from evallake.warehouse.lake.records import Run
from evallake.warehouse.report import aligned, printable
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task

_HEADINGS = ["baseline", "candidate", "delta", "95% interval", "p", ""]
_SHOWN_SLICES = 12
_SHOWN_EXAMPLES = 5
_VERDICTS = {
    "undefined": "FAILS: it is undefined, and an undefined metric never passes",
    "worse, untested": "FAILS: it is worse, and no test can show that to be chance",
    "regressed": "FAILS: it is significantly worse",
    "not significant": "passes: it is worse, but not significantly",
    "within tolerance": "passes: it is worse, but within the tolerance",
    "not worse": "passes: it is no worse",
}


@dataclass(frozen=True)
class _Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


def as_text(comparison: Findings) -> str:
    blocks = (
        "\n".join(aligned([block.headings, *block.rows], block.text_columns))
        if isinstance(block, _Table)
        else "\n".join(printable(line, limit=1000) for line in block)
        for block in _blocks(comparison, is_public=False)
    )
    return "\n\n".join(blocks)


def as_markdown(comparison: Findings) -> str:
    """It names examples by id alone, since a pull request may be read by more people than the data."""
    blocks = (
        markdown.table(block.headings, block.rows, block.text_columns)
        if isinstance(block, _Table)
        else "  \n".join(map(markdown.text, block))
        for block in _blocks(comparison, is_public=True)
    )
    title = f"### evallake: {'no regression found' if comparison.passed else 'the gate fails'}"
    # A word joiner keeps a name in the data from notifying the account of that name.
    return "\n\n".join([title, *blocks]).replace("@", "@\u2060") + "\n"


def verdict_lines(verdicts: Sequence[Row], gate: Gate, task: Task, hides_classes: bool = False) -> list[str]:
    """A sentence for each figure that fails, and for each of the whole run's that passes."""
    lines = []
    for row in verdicts:
        if row["slice_by"] == "all" or not row["passes"]:
            where = "" if row["slice_by"] == "all" else f" for {row['slice_by']} {printable(row['slice'])}"
            if hides_classes and row["slice_by"] == "class":
                where = " for a class"
            facts = f"{_number(row['baseline'])} to {_number(row['candidate'])}"
            if row["p_value"] is not None:
                corrected = f" after correcting for {len(verdicts):,} tests" * (len(verdicts) > 1)
                facts += f"; {row['test']}, p {_p_value(row['adjusted_p_value'], '= ')}{corrected}"
            facts += f"; tolerance {gate.tolerance}" * bool(gate.allowed_loss)
            untested = f" No test is valid. {_why_untested(row, task)}" * _is_untested(row)
            lines.append(f"{row['metric']}{where} {_VERDICTS[row['verdict']]} ({facts}).{untested}")
    return lines


def _blocks(comparison: Findings, is_public: bool) -> Iterator[_Table | list[str]]:
    task = get_task(comparison.baseline.task)
    overall = [row for row in comparison.figures.to_pylist() if row["slice_by"] == "all"]
    overall.sort(key=lambda row: row["metric"] != comparison.headline)
    yield [
        f"{task.name}, {comparison.baseline.example_count:,} examples",
        f"baseline: {_described(comparison.baseline)}",
        f"candidate: {_described(comparison.candidate)}",
    ]
    yield _Table(["metric", *_HEADINGS], [[row["metric"], *_cells(row)] for row in overall])
    hides_classes = is_public and task.layout.class_heading is None
    verdicts = verdict_lines(comparison.verdicts, comparison.gate, task, hides_classes)
    yield [*verdicts, *_notes(comparison, overall, task)]
    yield from _slice_blocks(comparison, hides_classes)
    yield from _example_blocks(comparison, is_public)


def _described(run: Run) -> str:
    problems = "".join(f", {name.replace('_', ' ')}: {count:,}" for name, count in run.counts.items())
    return f"{run.name} (run {run.run_id}{problems})"


def _notes(comparison: Findings, overall: Sequence[Row], task: Task) -> Iterator[str]:
    if comparison.baseline.run_id == comparison.candidate.run_id:
        yield "The baseline and the candidate are the same run."
    if lower := [row["metric"] for row in overall if row["kind"] != "score"]:
        yield f"Lower is better for {', '.join(lower)}."
    if unpaired := [row["metric"] for row in overall if row["test"] == "unpaired"]:
        yield f"Tested unpaired, from each run's own interval: {', '.join(unpaired)}."
    judged = {row["metric"] for row in comparison.verdicts}
    reasons = {row["metric"]: _why_untested(row, task) for row in overall if _is_untested(row)}
    for reason in dict.fromkeys(reasons.values()):
        if names := [name for name in reasons if reasons[name] == reason and name not in judged]:
            yield f"No test for {', '.join(names)}. {reason}"


def _is_untested(row: Row) -> bool:
    return row["delta"] is not None and row["test"] is None


def _why_untested(row: Row, task: Task) -> str:
    reason = "" if row["kind"] == "seconds" else task.why_not_resampled(row["metric"])
    return reason or "It has no interval in one of the runs, which may have too few samples."


def _slice_blocks(comparison: Findings, hides_classes: bool) -> Iterator[_Table | list[str]]:
    """Each column's slices, the worst first."""
    slices = comparison.slices
    for slice_by in slices["slice_by"].unique().to_pylist():
        is_unlisted = get_task(comparison.baseline.task).layout.columns_of(slice_by) == {}
        if slice_by == "all" or (slice_by == "class" and hides_classes) or (is_unlisted and "/" in slice_by):
            continue
        own = slices.filter(pc.equal(slices["slice_by"], slice_by))
        present = metrics_by(slices, slice_by)
        wanted = [*comparison.gate.metrics, comparison.headline, *STAND_INS, *present]
        metric = next(name for name in wanted if name in present)
        rows = own.filter(pc.equal(own["metric"], metric)).to_pylist()
        rows.sort(key=lambda row: (row["delta"] or 0) * (1 if row["kind"] == "score" else -1))
        shown = [[printable(row["slice"]), f"{row['n']:,}", *_cells(row)] for row in rows[:_SHOWN_SLICES]]
        yield _Table([f"{metric} by {printable(slice_by)}", "n", *_HEADINGS], shown)
        if len(rows) > len(shown):
            yield [f"The worst {len(shown)} of {len(rows):,}. For all, add: --json --by {slice_by}"]


def _example_blocks(comparison: Findings, is_public: bool) -> Iterator[_Table | list[str]]:
    if (changes := comparison.changes) is None:
        return
    kinds = {name: changes.filter(pc.equal(changes["change"], name)) for name in ("broken", "fixed")}
    yield [
        f"By {comparison.headline}: {kinds['fixed'].num_rows:,} fixed, {kinds['broken'].num_rows:,} broken."
    ]
    rows = [row for table in kinds.values() for row in table.slice(0, _SHOWN_EXAMPLES).to_pylist()]
    ids, lake = [row["example_id"] for row in rows], comparison.scores.lake
    sources = {
        "gold": (comparison.baseline, "gold"),
        "baseline said": (comparison.baseline, "prediction"),
        "candidate said": (comparison.candidate, "prediction"),
    }
    texts = {} if is_public else {name: texts_of(lake, *source, ids) for name, source in sources.items()}
    for change, group in groupby(rows, lambda row: row["change"]):
        cells = [
            [
                printable(row["example_id"]),
                *(printable(found[row["example_id"]], limit=30) for found in texts.values()),
                *(_number(row[side]) for side in ("baseline", "candidate")),
            ]
            for row in group
        ]
        yield _Table([change, *texts, "baseline", "candidate"], cells, 1 + len(texts))


def _cells(row: Row) -> list[str]:
    interval = f"[{_number(row['ci_low'], '+')}, {_number(row['ci_high'], '+')}]" if row["test"] else "n/a"
    is_clear = row["p_value"] is not None and row["p_value"] <= 0.05
    direction = ("better" if (row["delta"] > 0) == (row["kind"] == "score") else "worse") if is_clear else ""
    values = [_number(row["baseline"]), _number(row["candidate"]), _number(row["delta"], "+")]
    return [*values, interval, _p_value(row["p_value"]), direction]


def _number(value: float | None, sign: str = "") -> str:
    if value is None:
        return "n/a"
    # Adding 0 turns -0 into 0.
    return format(
        value + 0, sign + (".2g" if 0 < abs(value) < 1e-4 else ",.4f" if abs(value) < 1e9 else ".4g")
    )


def _p_value(value: float | None, equals: str = "") -> str:
    if value is None:
        return "n/a"
    return "< 0.001" if value < 0.001 else f"{equals}{value:.3f}"
