"""Print a saved run's report, sliced by any column of its gold."""

import argparse

from evallake.cli.shared import RUN_HELP, add_report_arguments, print_report, without_pandas


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)
    add_report_arguments(parser)


def execute(args: argparse.Namespace) -> None:
    with without_pandas():
        from evallake.api.reporting import show

        print_report(show(args.run, by=args.by, group=args.group, ci=args.ci, lake=args.lake), args.json)
