"""A model behind a server that limits its clients, beside inspect_ai. Each is on its defaults, and saves its run.

EVALLAKE_INSPECT_PYTHON names the Python of an environment with `inspect-ai` and `openai`.
"""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shutil import rmtree

from benchmarks.busy_server import busy_server
from benchmarks.harness import PEERS, Case, evallake, overall_agrees


def cases(folder: Path) -> Iterator[Case]:
    if not (python := os.environ.get("EVALLAKE_INSPECT_PYTHON")):
        raise SystemExit("Set EVALLAKE_INSPECT_PYTHON to the Python of an environment that has inspect-ai.")
    gold, lake = folder / "reviews.jsonl", folder / "served"
    rows = ({"text": f"Review {n}", "label": "positive" if n % 4 else "negative"} for n in range(2000))
    gold.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with busy_server() as url:
        options = ("--option", f"base_url={url}", "--option", "labels=positive,negative")
        saving = ("--save", "served", "--lake", lake, "--json")
        yield Case(
            "openai:, 2,000 examples at 200 ms each and 64 at once",
            evallake(
                "evaluate", "classification", "--gold", gold, "--provider", "openai:mock", *options, *saving
            ),
            (python, PEERS / "inspect_served.py", gold, url),
            "inspect_ai",
            2,
            reset=partial(rmtree, lake, ignore_errors=True),
            agree=overall_agrees,
            repeats=1,
        )
