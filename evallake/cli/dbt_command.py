"""Run dbt itself on the lake: build, test, docs generate, ls and the rest."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "arguments", nargs=argparse.REMAINDER, metavar="ARGS", help="dbt's command and its flags"
    )


def execute(args: argparse.Namespace) -> int:
    from evallake.api.housekeeping import dbt

    # Like any command, it takes --lake at the end too. dbt has no flag of that name.
    own = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    own.add_argument("--lake", default=args.lake)
    ours, theirs = own.parse_known_args(args.arguments)
    return dbt(*theirs, lake=ours.lake)
