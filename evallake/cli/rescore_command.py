"""Score a saved run's answers against other gold, or under other options. Calls no provider."""

import argparse

from evallake.cli.shared import (
    RUN_HELP,
    add_gold_arguments,
    add_report_arguments,
    add_saving_arguments,
    given_gold,
    gold_keywords,
    print_report,
    without_pandas,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)
    add_gold_arguments(parser, is_required=False)
    add_report_arguments(parser)
    add_saving_arguments(parser)


def execute(args: argparse.Namespace) -> None:
    with without_pandas():
        from evallake.api.reporting import rescore

        print_report(rescore(args.run, given_gold(args), **gold_keywords(args)), args.json)
