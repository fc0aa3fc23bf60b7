"""Remove examples from every file of the lake, and score their runs on what remains."""

import argparse

from evallake.cli.shared import Once
from evallake.ingest.errors import EvallakeError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--where", required=True, action=Once, metavar="CONDITION", help="SQL over the relation `outcomes`"
    )
    parser.add_argument("--yes", action="store_true", help="doesn't ask first")


def execute(args: argparse.Namespace) -> None:
    from evallake.api.housekeeping import erase
    from evallake.ingest.progress import agrees

    def confirm(removal: object) -> bool:
        print(removal, flush=True)
        return args.yes or agrees("This can't be undone. Go on?")

    removal = erase(args.where, yes=confirm, lake=args.lake)
    if removal and not removal.is_done:
        raise EvallakeError("Nothing was erased. To erase these, add --yes.")
    print("Erased." if removal else removal)
