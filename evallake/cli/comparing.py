"""The command that compares runs and gates on them: `compare`."""

import sys
from collections.abc import Sequence
from typing import Any

import evallake
from evallake.cli import flags
from evallake.cli.declaring import Once, argument, command, flag, pairs, positive, repeated, switch
from evallake.cli.output import json_text, print_result
from evallake.cli.process import without_pandas


@command(
    argument("baseline", "BASELINE", "a run's id, or a name, which means the last run saved under it"),
    argument("candidate", "CANDIDATE", "the run to test against the baseline"),
    argument("others", "RUN", "more runs, to rank them all", nargs="*"),
    switch("--fail-on-regression", "exits with 1 if a gated metric is significantly worse"),
    repeated("--metric", "NAME", "gates this metric in place of the task's headline", dest="metrics"),
    flag("--tolerance", "X", "lets a loss of up to X pass: 0.01, or 5%% of the baseline", action=Once),
    flag("--alpha", "A", "the significance level of every test (default: 0.05)", type=float),
    flags.BY.but(help="also gates each value of this column of the gold, and adds them to --json"),
    pairs("--min", "exits with 1 if the candidate's score is under this, as in accuracy=0.9", "METRIC=VALUE"),
    pairs("--max", "exits with 1 if its error, time or cost is over this, as in wer=0.1", "METRIC=VALUE"),
    switch("--strict", "exits with 1 if any example got worse"),
    flags.GROUP,
    switch("--answered", "compares only the examples that the baseline has an answer for"),
    switch("--common", "compares only the examples that all the runs have"),
    flag("--resamples", "N", "how many resamples the paired tests draw (default: 1000)", type=positive),
    switch("--json", "prints the metrics as a JSON list", dest="as_json", exclusive_group="format"),
    switch("--markdown", "prints a comment for a pull request", dest="as_markdown", exclusive_group="format"),
)
def compare(
    baseline: str,
    candidate: str,
    others: Sequence[str] = (),
    fail_on_regression: bool = False,
    as_json: bool = False,
    as_markdown: bool = False,
    **given: Any,
) -> int:
    """Compare two saved runs on the same examples, or rank more, and gate on regressions.

    Any of --fail-on-regression, --min, --max and --strict turns the gate on. It then also fails if a gated
    metric is significantly worse.
    """
    with without_pandas():
        comparison = evallake.compare(baseline, candidate, *others, **given)
        if as_json:
            result = json_text(comparison.to_list())
        else:
            result = comparison.to_markdown() if as_markdown else str(comparison)
        is_gated = fail_on_regression or any(name in given for name in ("min", "max", "strict"))
        failed = is_gated and not comparison.passed
        if failed or (is_gated and as_json):
            print("\n".join(comparison.gate_lines()), file=sys.stderr)
    return print_result(result, failed)
