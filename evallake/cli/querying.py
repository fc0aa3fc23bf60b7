"""The commands that read the lake, or move runs in and out of it: `sql`, `list`, `dbt`, `import` and `export`."""

import argparse
import sys
from pathlib import Path
from typing import Any

import evallake
from evallake.cli import flags
from evallake.cli.declaring import argument, command, flag, positive
from evallake.cli.output import print_table, print_with_footnotes
from evallake.cli.process import without_pandas

_FORMAT = flag(
    "--format",
    None,
    "how to print the rows; json is a list of objects (default: table)",
    choices=("table", "csv", "json"),
)


@command(argument("query", "QUERY", "a query in DuckDB's SQL"), _FORMAT)
def sql(format: str = "table", **given: Any) -> None:
    """Query the lake: runs, metrics, outcomes, predictions and its other relations."""
    with without_pandas():
        print_table(evallake.sql(**given), format)


@command(
    argument(
        "what",
        None,
        "what to list",
        choices=("suites", "parts", "tasks", "sources", "providers", "datasets", "runs"),
    ),
    _FORMAT,
)
def list_(format: str = "table", **given: Any) -> None:
    """List the suites, their parts, the tasks, their dbt sources, providers, datasets or runs."""
    table = evallake.catalog(**given)
    if format == "table" and given["what"] in ("suites", "parts"):
        print_with_footnotes(table, ("provider", "datasets", "needs"))
    else:
        print_table(table, format)


@command(argument("arguments", "ARGS", "dbt's command and its flags", nargs=argparse.REMAINDER))
def dbt(arguments: list[str], lake: str | None = None) -> int:
    """Run dbt itself on the lake: build, test, docs generate, ls and the rest."""
    # Like any command, it takes --lake at the end too. dbt has no flag of that name.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--lake", default=lake)
    ours, theirs = parser.parse_known_args(arguments)
    return evallake.dbt(*theirs, lake=ours.lake)


@command(
    argument("paths", "PATH", "a log, or a folder with logs below it", nargs="+"),
    flags.SAVE.but(help="names the run, or if there are several, each as TASK/NAME (default: TASK/MODEL)"),
    flags.JSON.but(help="lists the new runs as JSON"),
)
def import_(paths: list[str], as_json: bool = False, **given: Any) -> None:
    """Add runs from the logs of lm-evaluation-harness (--log_samples) or inspect_ai, as scored by that tool."""
    with without_pandas():
        print_table(evallake.import_logs(*paths, **given), "json" if as_json else "table")


@command(
    flags.RUN,
    flag("--table", "TABLE", "examples, metrics, example_scores or timings (default: examples)"),
    flag(
        "--sample", "N", "writes N of a judge's examples, drawn at random, for people to label", type=positive
    ),
    flag("--out -o", "F", "the file to write (default: stdout)", dest="path"),
    flag(
        "--format",
        None,
        "the file's format (default: the suffix of --out, or csv on stdout)",
        choices=("csv", "jsonl", "parquet"),
    ),
)
def export(path: str | None = None, **given: Any) -> None:
    """Write a run's examples or metrics as CSV, JSON Lines or Parquet."""
    import shutil
    import tempfile

    with without_pandas():
        if path:
            evallake.export(path=path, **given)
            return
        with tempfile.TemporaryDirectory(prefix="evallake-") as folder:
            written = evallake.export(path=Path(folder, "rows.csv"), **given)
            with written.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
