"""Query the lake: runs, metrics, outcomes, predictions and its other relations."""

import argparse

from evallake.cli.shared import without_pandas
from evallake.cli.tables import FORMATS, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", help="DuckDB SQL")
    parser.add_argument("--format", choices=FORMATS, default="table", help="json is a list of row objects")


def execute(args: argparse.Namespace) -> None:
    with without_pandas():
        from evallake.api.lakes import sql

        print_table(sql(args.query, lake=args.lake), args.format)
