"""Compare two saved runs on the same examples, and gate on regressions."""

import argparse
import json
import sys

from evallake.cli.shared import Once, add_repeated, positive, without_pandas


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", help="a run id, or a name given with --save")
    parser.add_argument("candidate", help="likewise")
    parser.add_argument(
        "--fail-on-regression", action="store_true", help="exits 1 if a gated metric is significantly worse"
    )
    add_repeated(parser, "--metric", "NAME", "gates this metric in place of the task's headline")
    parser.add_argument(
        "--tolerance", action=Once, metavar="X", help="a loss to let pass: 0.01, or 5%% of the baseline"
    )
    parser.add_argument(
        "--alpha", type=float, default=0.05, metavar="A", help="the gate's level (default: 0.05)"
    )
    add_repeated(parser, "--by", "COLUMN", "also gates each slice of a column, and adds them to --json")
    parser.add_argument("--common", action="store_true", help="compares the examples that both runs have")
    parser.add_argument("--resamples", type=positive, default=1000, metavar="N", help="(default: 1000)")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="prints the metrics as a JSON list")
    formats.add_argument("--markdown", action="store_true", help="prints a comment for a pull request")


def execute(args: argparse.Namespace) -> int:
    with without_pandas():
        from evallake.api.comparing import compare
        from evallake.warehouse.comparing.wording import verdict_lines
        from evallake.warehouse.tasks import get_task

        comparison = compare(
            args.baseline,
            args.candidate,
            metrics=args.metric,
            tolerance=args.tolerance or 0,
            alpha=args.alpha,
            by=args.by,
            common=args.common,
            resamples=args.resamples,
            lake=args.lake,
        )
        if args.json:
            result = json.dumps(comparison.to_list(), indent=2, allow_nan=False)
        else:
            result = comparison.to_markdown() if args.markdown else str(comparison)
    failed = args.fail_on_regression and not comparison.passed
    if failed or (args.fail_on_regression and args.json):
        lines = verdict_lines(comparison.verdicts, comparison.gate, get_task(comparison.baseline.task))
        print("\n".join(lines), file=sys.stderr)
    try:
        print(result, flush=True)
    except BrokenPipeError:
        # A reader that has gone, as with `| head`, must not turn a failed gate into a pass.
        if not failed:
            raise
    return int(failed)
