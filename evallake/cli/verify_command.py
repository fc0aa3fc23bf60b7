"""Check every file of the lake against its digest, and rebuild what is derived. Exits with 1 on damage."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clear", action="store_true", help="deletes the answers and drafts that stopped runs left behind"
    )


def execute(args: argparse.Namespace) -> int:
    from evallake.warehouse.verifying import verify

    print(found := verify(lake=args.lake, clear=args.clear))
    return 0 if found.is_sound else 1
