"""Open the Dagster UI on this folder's suites."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=3000, help="on 127.0.0.1 (default: 3000)")


def execute(args: argparse.Namespace) -> None:
    from evallake.dagster_project.webserver import serve
    from evallake.warehouse.lake.store import Lake

    serve(Lake(args.lake), args.port)
