"""The gate's verdicts in words."""

from collections.abc import Iterator, Sequence

from evallake.warehouse.comparing.blocks import figure, number, p_value
from evallake.warehouse.comparing.findings import Findings
from evallake.warehouse.comparing.gate import MOST_UNANSWERED, Gate, Row
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task
from evallake.warehouse.terminal import printable

_VERDICTS = {
    "undefined": "FAILS: it is undefined, and an undefined metric never passes",
    "worse, untested": "FAILS: it is worse, and no test can show that to be chance",
    "regressed": "FAILS: it is significantly worse",
    "inconclusive": "is INCONCLUSIVE: the baseline's missing answers may hide a loss",
    "not significant": "passes: it is worse, but not significantly",
    "within tolerance": "passes: it is worse, but within the tolerance",
    "not worse": "passes: it is no worse",
}


def gate_lines(findings: Findings, hides_classes: bool = False) -> list[str]:
    """Return a sentence for each of the gate's decisions and, if it passes, for the loss that it could have caught."""
    gate, task = findings.gate, get_task(findings.baseline.task)
    lines = [*verdict_lines(findings.verdicts, gate, task, hides_classes), *limit_lines(findings.limits)]
    if any(row["verdict"] == "inconclusive" for row in findings.verdicts):
        lines.append(_why_inconclusive(*findings.unanswered))
    if gate.strict:
        broken = len(findings.broken)
        lines.append(
            f"strict FAILS: {broken:,} example(s) broke." if broken else "strict passes: no example broke."
        )
    return [*lines, *_power_lines(findings.verdicts)] if findings.passed else lines


def verdict_lines(verdicts: Sequence[Row], gate: Gate, task: Task, hides_classes: bool = False) -> list[str]:
    """A sentence for each figure that fails, and for each of the whole run's that passes."""
    lines = []
    is_unsure = any(row["slice_by"] == "all" and row["verdict"] == "inconclusive" for row in verdicts)
    for row in verdicts:
        goes_without_saying = row["passes"] or (is_unsure and row["verdict"] == "inconclusive")
        if row["slice_by"] == "all" or not goes_without_saying:
            where = "" if row["slice_by"] == "all" else f" for {row['slice_by']} {printable(row['slice'])}"
            if hides_classes and row["slice_by"] == "class":
                where = " for a class"
            facts = f"{figure(row, 'baseline')} to {figure(row, 'candidate')}"
            if row["p_value"] is not None and row["verdict"] != "inconclusive":
                facts += f"; {row['test']}, p {p_value(row['adjusted_p_value'], '= ')}"
                if len(verdicts) > 1:
                    facts += f" after correcting for {len(verdicts):,} tests"
            if gate.allowed_loss:
                facts += f"; tolerance {gate.tolerance}"
            untested = f" No test is valid. {why_untested(row, task)}" if is_untested(row) else ""
            lines.append(f"{row['metric']}{where} {_VERDICTS[row['verdict']]} ({facts}).{untested}")
    return lines


def limit_lines(limits: Sequence[Row]) -> list[str]:
    return [
        f"{row['metric']} {'passes' if row['passes'] else 'FAILS'}: it is {number(row['value'])}, "
        f"and its {row['side']}imum is {row['bound']:g}."
        for row in limits
    ]


def is_untested(row: Row) -> bool:
    return row["delta"] is not None and row["test"] is None


def why_untested(row: Row, task: Task) -> str:
    if row["kind"] == "usage":
        return "Cost and tokens are sums of what was billed."
    if row["kind"] == "seconds":
        return "It has no interval in one of the runs, which may have too few samples."
    return (
        task.why_not_resampled(row["metric"])
        or "It has too few resamples, and no interval in one of the runs."
    )


def _why_inconclusive(ids: Sequence[str], share: float) -> str:
    problem = (
        f"That is over {MOST_UNANSWERED:.0%}."
        if share > MOST_UNANSWERED
        else "Without them, the gate doesn't pass."
    )
    return (
        f"The baseline has an error, a time-out or no prediction for {len(ids):,} example(s) that the candidate "
        f"answered ({share:.1%}). {problem} Run the baseline again, or compare the others with --answered."
    )


def _power_lines(verdicts: Sequence[Row]) -> Iterator[str]:
    for row in verdicts:
        if row["slice_by"] != "all" or (loss := row["detectable_loss"]) is None:
            continue
        needed = row["examples_for_one_point"]
        if needed and row["kind"] == "score" and loss > row["baseline"]:
            line = f"These examples are too few to be sure of catching any loss in {row['metric']}."
        else:
            line = (
                f"These examples would catch a loss of {number(loss)} in {row['metric']} four times in five."
            )
        yield line + (f" To catch one of 0.01 takes about {float(f'{needed:.2g}'):,.0f}." if needed else "")
