"""The commands for suites and their datasets: `run`, `pin` and `ui`."""

import sys
from pathlib import Path
from typing import Any

import evallake
from evallake.cli import flags
from evallake.cli.declaring import argument, as_dict, command, flag, repeated
from evallake.cli.process import stdout_to_stderr


def _roots_by_dataset(roots: list[str]) -> dict[str, str]:
    """A root without a name is for every dataset, which the API calls "*"."""
    named = [root if "=" in root and not Path(root).exists() else f"*={root}" for root in roots]
    return as_dict(named, "--dataset-root")


@command(
    repeated(
        "--suite",
        "NAME",
        "a suite, a part of one, or `all` (default: those that need no download and no extra)",
        dest="suites",
    ),
    repeated(
        "--provider",
        "P",
        "runs in place of the suite's default, and is published beside it",
        dest="providers",
    ),
    flags.OPTION,
    flags.LIMIT.but(help="takes only the first N examples of each language, split, task or part"),
    repeated(
        "--dataset-root",
        "[NAME=]PATH",
        "reads a dataset from this local copy",
        dest="dataset_roots",
        convert=_roots_by_dataset,
    ),
    flag("--questions", "FILE", "a file of other wordings for the questions of the Laya suites"),
    flags.ACCEPT_NON_COMMERCIAL,
    *flags.PAGE,
    flags.NO_CARRY_FORWARD.but(help="publishes only what this command ran"),
    flags.TAG.but(help="tags the runs"),
    *flags.ASKING,
)
def run(**given: Any) -> int:
    """Run suites through Dagster and dbt, and publish the results page.

    A suite that fails doesn't stop the others. The command then exits with 1.
    """
    with stdout_to_stderr():
        outcome = evallake.run(**given, raise_on_failure=False)
    if summary := str(outcome):
        print(summary)
    for suite, error in outcome.failed.items():
        print(f"error: {suite}: {error}", file=sys.stderr)
    return 1 if outcome.failed else 0


@command(
    argument(
        "name",
        "NAME",
        "a dataset, or OWNER/NAME[@REV] (default: those in evallake.toml that lack a pin)",
        nargs="?",
    ),
    flag("--repo", "OWNER/NAME", "the dataset's repository on the Hugging Face hub"),
    flag("--revision", "REV", "the branch, tag or commit to pin (default: its present pin, else main)"),
    flag("--path", "FOLDER", "the folder of a local dataset"),
    repeated("--file", "FILE", "one of the dataset's files, or a pattern with `*`", dest="files"),
    flag("--corpus-licence --corpus-license", "LICENCE", "the licence of the data, such as CC-BY-4.0"),
    flag(
        "--toolkit-licence --toolkit-license", "LICENCE", "the licence of the code that comes with the data"
    ),
    flag(
        "--licence-source --license-source",
        "WHERE",
        "where you verified the licences; the results page shows it",
    ),
    flag("--credit", "TEXT", "who made the dataset"),
    flags.ACCEPT_NON_COMMERCIAL,
)
def pin(lake: str | None = None, **given: Any) -> None:
    """Record a dataset's commit or digest, and the licences you verified, in evallake.toml."""
    from evallake.warehouse.suites.config import config_path

    # Like every command, it accepts --lake, although a pin has no use for one.
    pins = evallake.pin(**given)
    for name, found in pins.items():
        print(f"{name} is pinned to {found} in {config_path()}")
    if not pins:
        print(f"No dataset in {config_path()} lacks a pin. To pin one again, name it.")


@command(flag("--port", "PORT", "the port to serve on, at 127.0.0.1 (default: 3000)", type=int))
def ui(port: int = 3000, lake: str | None = None) -> None:
    """Open the Dagster UI on this folder's suites."""
    from evallake.dagster_project.webserver import serve
    from evallake.warehouse.lake.store import Lake

    serve(Lake(lake), port)
