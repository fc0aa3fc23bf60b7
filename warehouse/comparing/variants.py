"""Two runs cut to their common examples or sliced by more columns, in a lake that lasts for one comparison."""

import shutil
import weakref
from collections.abc import Sequence
from dataclasses import replace
from tempfile import mkdtemp

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.warehouse.database import open_database
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.samples import all_samples, first_samples, repeats_of
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.rescoring import sliced_by
from evallake.warehouse.runs.writer import draft_of, rewritten
from evallake.warehouse.scoring.scores import Scores


def as_compared(
    scores: Scores, runs: Sequence[Run], common: bool, by: Sequence[str]
) -> tuple[Scores, list[Run]]:
    """The runs as they are if that will do, and else copies that can be compared as any runs are."""
    for run in runs:
        run.require_fixed_size("be compared as a sample of fixed size")
    if any(run.is_throughput for run in runs) or runs[0].task != runs[1].task:
        return scores, list(runs)
    unsliced = [
        [name for name in by if name not in scores.metrics(run)["slice_by"].unique().to_pylist()]
        for run in runs
    ]
    if not (common or any(unsliced)):
        return scores, list(runs)
    drafts = [draft_of(scores.lake, run) for run in runs]
    tables = [sliced_by(draft.rows, names) for draft, names in zip(drafts, unsliced, strict=True)]
    if common:
        tables = _common(tables, compares_inputs=not drafts[0].task.input_is_path)
    scratch = Lake(folder := mkdtemp(prefix="evallake-"))
    weakref.finalize(scratch, shutil.rmtree, folder, ignore_errors=True)
    copies = zip(runs, drafts, tables, strict=True)
    return Scores(scratch), [
        rewritten(scratch, run, replace(draft, rows=rows)) for run, draft, rows in copies
    ]


def _common(tables: Sequence[pa.Table], compares_inputs: bool) -> list[pa.Table]:
    """Each run's rows for the examples whose id, gold and input both have."""
    same_input = "coalesce(baseline.input = candidate.input, true)" if compares_inputs else "true"
    with open_database() as database:
        for name, rows in zip(("baseline", "candidate"), tables, strict=True):
            database.register(name, first_samples(rows))
        places = database.sql(f"""
            select baseline.example_index, candidate.example_index
            from baseline inner join candidate using (example_id)
            where baseline.gold is not distinct from candidate.gold and {same_input}
            order by baseline.example_index
        """).to_arrow_table()
    if not places.num_rows:
        raise InputError("The runs have no example in common: none has the same id, gold and input in both.")
    left_out = [f"{rows.num_rows // repeats_of(rows) - places.num_rows:,}" for rows in tables]
    log.warning(
        "Comparing the %s examples whose id, gold and input the runs share. That leaves out %s of the baseline's "
        "and %s of the candidate's.",
        f"{places.num_rows:,}",
        *left_out,
    )
    return [all_samples(rows, indices) for rows, indices in zip(tables, places.columns, strict=True)]
