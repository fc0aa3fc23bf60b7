"""The commands that time a model: `throughput` and `latency`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import evallake
from evallake.cli import flags
from evallake.cli.declaring import command, flag, positive
from evallake.cli.output import json_text
from evallake.cli.process import stdout_to_stderr
from evallake.ingest.errors import InputError


@command(
    flags.TASK,
    flag("--data", "PATH", "the inputs, as a table or one to a line", required=True),
    flags.PROVIDER.but(required=True, action="store"),
    flags.OPTION,
    flags.TEXT_COL,
    flag("--warmup-runs", "N", "how many untimed passes over the data come first (default: 1)", type=int),
    flag("--trials", "N", "how many passes are timed (default: 5)", type=positive),
    flags.SAVE,
    flags.JSON,
)
def throughput(as_json: bool = False, **given: Any) -> None:
    """Time a provider over your data, which needs no gold.

    Other evallake runs on this machine wait until it is done.
    """
    with stdout_to_stderr():
        report = evallake.throughput(**given)
    print(json_text(report.to_dict()) if as_json else report)


@command(
    flag("--provider", "P", "times this model on the latency suite's workload", exclusive_group="step"),
    flags.OPTION.but(help="with --provider, sets `threads` or an option of the provider"),
    flag("--out", "F", "with --provider, the JSON file to write"),
    flag(
        "--samples",
        "PATH",
        "scores a file that --out wrote, or a latency-samples.csv",
        exclusive_group="step",
    ),
    flags.SAVE.but(help="with --samples, keeps a run of this name in the lake for each engine"),
    flags.JSON.but(help="with --samples, prints a list of the cases as JSON"),
)
def latency(
    provider: str | None = None,
    options: Mapping[str, str] | None = None,
    out: str | None = None,
    as_json: bool = False,
    **given: Any,
) -> None:
    """Time a decision model into a file, or score such a file.

    The timing needs no dependency of evallake but pyarrow, so it can run in the model's own environment.
    """
    if provider is not None:
        if not out or as_json or "save" in given:
            raise InputError(
                "With --provider, name a file with --out. Then score or save that file with --samples."
            )
        _measure_latency(provider, options or {}, Path(out).expanduser())
        return
    if "samples" not in given:
        raise InputError("Give --provider to time a model, or --samples to score a file of timings.")
    if out or options:
        raise InputError("--out and --option go with --provider. Saved samples are scored as they are.")
    reports = evallake.score_latency(**given)
    rows = [row for report in reports for row in report.to_rows()]
    print(json_text(rows) if as_json else "\n\n".join(map(str, reports)))


def _measure_latency(provider: str, options: Mapping[str, str], out: Path) -> None:
    from evallake.ingest.corpora import WORKLOADS
    from evallake.providers.latency.measuring import measure
    from evallake.warehouse.lake.atomic import atomic_file
    from evallake.warehouse.machine import alone_on_the_machine

    if out.is_dir():
        raise InputError(f"{out} is a folder. Name the file to write.")
    # Opened first, so that a place which can't be written doesn't cost the measurement.
    with atomic_file(out) as draft, draft.open("w", encoding="utf-8") as file, alone_on_the_machine():
        found = measure(provider, options, json.loads(WORKLOADS.read_bytes()))
        assert not isinstance(found, str)
        file.write(found.to_json())
    for case in found.cases:
        if case.failure:
            print(f"{case.name} had failed calls. The first: {case.error}")
    print(f"Wrote {out}. Score it with: evallake latency --samples {out}")
