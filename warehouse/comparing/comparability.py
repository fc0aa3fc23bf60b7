"""Refuses to compare two runs unless they were scored alike on the same examples."""

from collections.abc import Iterator

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.warehouse.database import open_database
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.leaderboards import Scored, shared_settings
from evallake.warehouse.tasks import get_task

# What is wrong with some examples, to the SQL that finds them.
_MISMATCHES = {
    "are only in the baseline": "candidate.example_id is null",
    "are only in the candidate": "baseline.example_id is null",
    "have different gold": """baseline.example_id = candidate.example_id
        and baseline.gold is distinct from candidate.gold""",
    "have different inputs": "baseline.input != candidate.input",
    "are in different slices": """len(list_filter(
        list_intersect(map_keys(baseline.slices), map_keys(candidate.slices)),
        lambda name: baseline.slices[name] is distinct from candidate.slices[name]
    )) > 0""",
}


def require_comparable(lake: Lake, baseline: Run, candidate: Run) -> None:
    kinds = [f"{run.task}{' throughput' if run.is_throughput else ''}" for run in (baseline, candidate)]
    if kinds[0] != kinds[1]:
        problems = [f"They are of different tasks: {kinds[0]} and {kinds[1]}."]
    else:
        problems = _data_differences(lake, baseline, candidate)
        if problems:
            problems.append(
                "Run both on the same data, `rescore` one, or compare the examples that they share with --common."
            )
        if settings := scoring_differences(baseline, candidate):
            problems += [*settings, "Run or `rescore` one of them with the other's settings."]
    if baseline.group != candidate.group:
        # Their resamples would hold different examples.
        problems.append("They were saved with different groups. Choose one with --group.")
    if problems:
        raise InputError(
            f"The runs {baseline.run_id} and {candidate.run_id} can't be compared. {' '.join(problems)}"
        )


def scoring_differences(baseline: Scored, candidate: Scored) -> list[str]:
    """A sentence for each setting in which two runs of one task differ, other than a provider's own."""
    own = get_task(baseline.task).own_settings
    return [
        f"The scoring setting {name} differs: {before} in the baseline, {after} in the candidate."
        for name, before, after in _changed_settings(baseline, candidate)
        if name not in own
    ]


def unshared_metrics(baseline: Scored, candidate: Scored) -> list[str]:
    """Patterns for the metrics that follow a provider's own settings, where those differ."""
    own = get_task(baseline.task).own_settings
    changed = (name for name, _, _ in _changed_settings(baseline, candidate))
    return [own[name] for name in changed if name in own]


def _changed_settings(baseline: Scored, candidate: Scored) -> Iterator[tuple[str, str, str]]:
    before, after = shared_settings(baseline), shared_settings(candidate)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield name, before.get(name, "not set"), after.get(name, "not set")


def _data_differences(lake: Lake, baseline: Run, candidate: Run) -> list[str]:
    if (baseline.gold_digest, baseline.inputs_digest) == (candidate.gold_digest, candidate.inputs_digest):
        return []
    if baseline.is_throughput:
        return [f"Their data differ: {baseline.dataset} and {candidate.dataset} hold different inputs."]
    # The digests also cover the order of rows and the choice of slices, neither of which matters here.
    mismatches = dict(_MISMATCHES)
    if get_task(baseline.task).input_is_path:
        del mismatches["have different inputs"]
    if get_task(baseline.task).reader.gold_is_optional:
        del mismatches["have different gold"]
    with open_database() as database:
        for name, run in (("baseline", baseline), ("candidate", candidate)):
            columns = ["example_id", "input", "gold", "slices"]
            rows = pa.concat_tables(lake.predictions(run, columns))
            database.register(
                name, rows.take(pa.arange(0, len(rows), run.repeats)) if run.repeats > 1 else rows
            )
        tallies = ", ".join(
            f"count(*) filter ({test}), min(example_id) filter ({test})" for test in mismatches.values()
        )
        found = database.sql(
            f"select {tallies} from baseline full join candidate using (example_id)"
        ).fetchall()[0]
    return [
        f"Their data differ: {count:,} example(s) {what}, such as id {first!r}."
        for what, count, first in zip(mismatches, found[::2], found[1::2], strict=True)
        if count
    ]
