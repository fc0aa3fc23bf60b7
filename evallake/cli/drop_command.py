"""Remove runs from the lake, with their answers."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="a run's id, or a name, for its latest run alone"
    )


def execute(args: argparse.Namespace) -> None:
    from evallake.api.housekeeping import drop

    print(drop(*args.runs, lake=args.lake))
