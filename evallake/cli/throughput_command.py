"""Time a provider over your data, which needs no gold."""

import argparse
import json

from evallake.cli.shared import add_repeated, positive, stdout_to_stderr


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", help="see `evallake list tasks`")
    parser.add_argument("--data", required=True, metavar="PATH", help="a table of inputs, or one to a line")
    parser.add_argument("--provider", required=True, metavar="P", help="see `evallake list providers`")
    add_repeated(parser, "--option", "KEY=VALUE", "configures the provider")
    parser.add_argument("--text-col", metavar="C", help="the provider's input (default: text)")
    parser.add_argument("--warmup-runs", type=int, default=1, metavar="N", help="untimed passes (default: 1)")
    parser.add_argument("--trials", type=positive, default=5, metavar="N", help="timed passes (default: 5)")
    parser.add_argument("--save", metavar="NAME", help="commits the run to the lake")
    parser.add_argument("--json", action="store_true", help="prints the report as JSON")


def execute(args: argparse.Namespace) -> None:
    with stdout_to_stderr():
        from evallake.api.timing import throughput
        from evallake.ingest.options import split_pairs

        report = throughput(
            args.provider,
            args.data,
            task=args.task,
            warmup_runs=args.warmup_runs,
            trials=args.trials,
            options=split_pairs(args.option, "--option"),
            text_col=args.text_col,
            save=args.save,
            lake=args.lake,
        )
    print(json.dumps(report.to_dict(), indent=2, allow_nan=False) if args.json else report)
