"""Set a saved run's tags."""

import argparse

from evallake.cli.shared import RUN_HELP


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)
    parser.add_argument("tags", nargs="+", metavar="KEY=VALUE", help="KEY= removes a tag")


def execute(args: argparse.Namespace) -> None:
    from evallake.api.housekeeping import tag
    from evallake.ingest.options import split_pairs

    for key, value in tag(args.run, split_pairs(args.tags, "tag"), lake=args.lake).items():
        print(f"{key}={value}")
