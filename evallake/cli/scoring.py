"""The commands that score a model: `evaluate`, `show`, `rescore` and `judge`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import evallake
from evallake.cli import flags
from evallake.cli.declaring import Once, command, flag, pairs, positive, repeated, switch
from evallake.cli.output import print_report
from evallake.cli.process import stdout_to_stderr, without_pandas
from evallake.ingest.errors import InputError


@command(
    flags.TASK,
    flags.GOLD.but(dest="data", required=True),
    flag(
        "--pred",
        "PATH",
        "saved predictions, as a file or a DuckDB query, or for decision as several files "
        "(default: a column of the gold)",
        dest="predictions",
        action=Once,
        nargs="+",
        convert=lambda given: given[0] if len(given) == 1 else list(map(Path, given)),
        exclusive_group="answers",
    ),
    flags.PROVIDER._replace(exclusive_group="answers"),
    flags.OPTION,
    flag("--predicted-col", "C", "the column of the predictions (default: prediction)", action=Once),
    flag(
        "--predicted-label-col",
        "C",
        "for dependencyparsing, the column of the predicted relations, if they aren't with the heads",
        action=Once,
    ),
    pairs("--field", "names a field inside a nested value, as in start=from", "OURS=THEIRS", dest="fields"),
    *flags.READING_AND_SCORING,
    flags.LIMIT,
    flag(
        "--repeats",
        "N",
        "asks N times for each example, and adds pass@k, pass^k and majority@k",
        type=positive,
    ),
    flag("--against", "RUN", "stops asking once the comparison with this saved run is decided", action=Once),
    flag(
        "--tolerance", "T", "with --against, also stops once the difference is within T, such as 0.02 or 5%%"
    ),
    switch("--fail-on-regression", "with --against and --save, exits with 1 if the provider is worse"),
    *flags.REPORTING,
    flags.SAVE,
    flags.TAG,
    *flags.ASKING,
)
def evaluate(as_json: bool = False, fail_on_regression: bool = False, **given: Any) -> int:
    """Score saved predictions, or a provider, against your gold.

    With neither --pred nor --provider, the predictions are a column of the gold. The run is kept only with --save.
    """
    if fail_on_regression and not (given.get("against") and given.get("save")):
        raise InputError(
            "--fail-on-regression needs a baseline and a saved run. Add --against RUN and --save NAME, "
            "or save both runs and use `compare`."
        )
    with nullcontext() if "provider" in given else without_pandas(), stdout_to_stderr():
        report = evallake.evaluate(**given)
        failed = fail_on_regression and _is_regression(report, given)
    return print_report(report, as_json, failed)


def _is_regression(report: "evallake.Report", given: dict[str, Any]) -> bool:
    """Whether the run is worse than the one in --against.

    An undecided run has answered every example, so `compare`'s gate judges it. That test has more power, and it
    fails where the baseline has too few answers to show a loss.
    """
    from evallake.warehouse.stopping.sequential import UNDECIDED

    if (verdict := report.against["verdict"]) != UNDECIDED:
        return bool(verdict == "worse")
    shared = {name: given[name] for name in ("tolerance", "lake") if name in given}
    comparison = evallake.compare(report.against["run_id"], report, common=True, **shared)
    print("\n".join(comparison.gate_lines()), file=sys.stderr)
    return not comparison.passed


@command(flags.RUN, *flags.REPORTING)
def show(as_json: bool = False, **given: Any) -> None:
    """Print a saved run's report, sliced by any column of its gold."""
    with without_pandas():
        print_report(evallake.show(**given), as_json)


@command(
    flags.RUN,
    flags.GOLD,
    *flags.READING_AND_SCORING,
    *flags.REPORTING,
    flags.SAVE,
    flags.TAG,
    flag("--cluster", "ADDRESS", "scores on this Dask scheduler's workers", action=Once),
)
def rescore(as_json: bool = False, **given: Any) -> None:
    """Score a saved run's answers against other gold, or under other options. Calls no provider.

    What you leave out stays as the run had it. The run itself doesn't change: --save makes a new one.
    """
    with without_pandas():
        print_report(evallake.rescore(**given), as_json)


@command(
    flags.RUN,
    repeated("--versus", "RUN", "another run: the judge then chooses between their answers, in both orders"),
    flags.PROVIDER.but(required=True, help="the judge: any provider that answers the task generation"),
    flags.OPTION,
    flag(
        "--rubric",
        "FILE",
        "a file, or one of correctness, faithfulness and preference "
        "(default: correctness, or preference with --versus)",
        action=Once,
    ),
    flag(
        "--human",
        "PATH",
        "people's labels for a random sample, which correct the judge's figure",
        action=Once,
    ),
    flags.ID_COL.but(help="the column of --human that has the examples' ids (default: id)"),
    flags.LABEL_COL.but(help="the column of --human that has the labels (default: label)"),
    flags.ENCODING.but(help="the encoding of --human, if it isn't Unicode"),
    flags.SCORING.but(help="sets a scoring option of rating or preference, such as how a verdict is read"),
    flags.LIMIT,
    *flags.REPORTING,
    flags.SAVE.but(required=True, help="keeps the verdicts in the lake, as a run of this name"),
    flags.TAG,
    *flags.ASKING,
)
def judge(as_json: bool = False, **given: Any) -> None:
    """Have a model rate a saved run's answers by a rubric, or choose between those of several runs."""
    with stdout_to_stderr():
        report = evallake.judge(**given)
    print_report(report, as_json)
