"""The commands that write pages and charts from saved results: `publish`, `dashboard` and `figures`."""

from typing import Any

import evallake
from evallake.cli import flags
from evallake.cli.declaring import Once, argument, command, flag, repeated, switch


@command(*flags.PAGE, flags.NO_CARRY_FORWARD)
def publish(**given: Any) -> None:
    """Write the results page from the lake, rescoring if the SQL has changed. Calls no provider."""
    print(f"Published {evallake.publish(**given)}")


@command(
    argument(
        "runs", "RUN", "the runs to show, by id or name (default: each name's last on each gold)", nargs="*"
    ),
    flag("--out", "F", "the file to write (default: dashboard.html)"),
    switch("--no-text", "leaves out the examples, so that the file can be shared"),
)
def dashboard(**given: Any) -> None:
    """Write one HTML file of leaderboards, charts and the examples behind them. It works offline."""
    path = evallake.dashboard(**given)
    holds = "no example text" if "no_text" in given else "example text, so share it as you would the data"
    print(f"Wrote {path}. It holds {holds}.")


@command(
    flag(
        "--model",
        "NAME",
        "the provider that the figures are about, or a part of its name (default: each figure's latest)",
        action=Once,
    ),
    repeated("--against", "NAME", "shows only this measured or published system beside the model"),
    flag("--out", "FOLDER", "the folder to write to (default: figures, beside the sidecar)"),
    flag("--sidecar", "F", "the published results to read (default: docs/benchmarks/results.json)"),
)
def figures(**given: Any) -> None:
    """Draw the model-card figures from saved results, as PNG, SVG and PDF. Calls no provider."""
    print(evallake.figures(**given))
