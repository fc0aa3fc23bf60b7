"""Runs cut to some of their examples, regrouped or sliced by more columns, in a lake that lasts for one comparison."""

import shutil
import weakref
from collections.abc import Collection, Sequence
from dataclasses import replace
from tempfile import mkdtemp

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.warehouse.database import open_database
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.samples import all_samples, first_samples, repeats_of
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.grouping import grouped_by
from evallake.warehouse.runs.rescoring import sliced_by
from evallake.warehouse.runs.writer import Draft, draft_of, rewritten
from evallake.warehouse.scoring.scores import Scores


def as_compared(
    scores: Scores, runs: Sequence[Run], common: bool, by: Sequence[str], group: str | None = None
) -> tuple[Scores, list[Run]]:
    """The runs as they are if that will do, and else copies that can be compared as any runs are.

    Without `group`, one that any of the runs was saved with holds for all.
    """
    for run in runs:
        run.require_fixed_size("be compared as a sample of fixed size")
    if group is not None and any(run.is_throughput for run in runs):
        raise InputError("A run that was only timed has no examples to group.")
    if any(run.is_throughput or run.task != runs[0].task for run in runs):
        return scores, list(runs)
    saved_groups = {run.group for run in runs} - {None}
    if group is None and len(saved_groups) == 1:
        group = saved_groups.pop()
    unsliced = [
        [name for name in by if name not in scores.metrics(run)["slice_by"].unique().to_pylist()]
        for run in runs
    ]
    if not (common or any(unsliced) or any(group not in (None, run.group) for run in runs)):
        return scores, list(runs)
    drafts = [grouped_by(draft_of(scores.lake, run), group) for run in runs]
    tables = [sliced_by(draft.rows, names) for draft, names in zip(drafts, unsliced, strict=True)]
    if common:
        tables = _common(tables, compares_inputs=not drafts[0].task.input_is_path)
    return _copied(runs, [replace(draft, rows=rows) for draft, rows in zip(drafts, tables, strict=True)])


def without_examples(scores: Scores, runs: Sequence[Run], ids: Collection[str]) -> tuple[Scores, list[Run]]:
    drafts = [draft_of(scores.lake, run) for run in runs]
    for draft in drafts:
        examples = first_samples(draft.rows)
        kept = examples.filter(pc.invert(pc.is_in(examples["example_id"], pa.array(ids, pa.string()))))
        if not kept.num_rows:
            raise InputError(f"The run {runs[0].run_id} answered none of the examples.")
        draft.rows = all_samples(draft.rows, kept["example_index"])
    return _copied(runs, drafts)


def _copied(runs: Sequence[Run], drafts: Sequence[Draft]) -> tuple[Scores, list[Run]]:
    scratch = Lake(folder := mkdtemp(prefix="evallake-"))
    weakref.finalize(scratch, shutil.rmtree, folder, ignore_errors=True)
    return Scores(scratch), [rewritten(scratch, run, draft) for run, draft in zip(runs, drafts, strict=True)]


def _common(tables: Sequence[pa.Table], compares_inputs: bool) -> list[pa.Table]:
    """Each run's rows for the examples whose id, gold and input all have."""
    first, *others = names = [f"run_{number}" for number in range(len(tables))]
    same_input = f"coalesce({first}.input = OTHER.input, true)" if compares_inputs else "true"
    join = f"""
        inner join OTHER on {first}.example_id = OTHER.example_id
            and {first}.gold is not distinct from OTHER.gold and {same_input}
    """
    with open_database() as database:
        for name, rows in zip(names, tables, strict=True):
            database.register(name, first_samples(rows))
        places = database.sql(f"""
            select {", ".join(f"{name}.example_index" for name in names)}
            from {first} {"".join(join.replace("OTHER", name) for name in others)}
            order by {first}.example_index
        """).to_arrow_table()
    if not places.num_rows:
        raise InputError("The runs have no example in common: none has the same id, gold and input in each.")
    left_out = [f"{rows.num_rows // repeats_of(rows) - places.num_rows:,}" for rows in tables]
    log.warning(
        "Comparing the %s examples whose id, gold and input the runs share. That leaves out %s of the baseline's "
        "and %s of the %s.",
        f"{places.num_rows:,}",
        left_out[0],
        ", ".join(left_out[1:]),
        "candidate's" if len(others) == 1 else "others'",
    )
    return [all_samples(rows, indices) for rows, indices in zip(tables, places.columns, strict=True)]
