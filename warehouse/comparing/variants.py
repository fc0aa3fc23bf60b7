"""Copies runs into a temporary lake for one comparison: cut to some examples, regrouped, or with more slices."""

import shutil
import weakref
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from tempfile import mkdtemp

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.rows import with_column
from evallake.warehouse.lake.samples import all_samples, examples_of_rows, first_samples
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.grouping import grouped_by
from evallake.warehouse.runs.pairing import had_ids, pair_examples, pairing_key
from evallake.warehouse.runs.rescoring import sliced_by
from evallake.warehouse.runs.writer import Draft, draft_of, rewrite_run
from evallake.warehouse.scoring.scores import Scores


def as_compared(
    scores: Scores, runs: Sequence[Run], common: bool, by: Sequence[str], group: str | None = None
) -> tuple[Scores, list[Run]]:
    """Return the runs to compare and their scores: the runs themselves, or copies if the arguments change them.

    Without `group`, a group that any of the runs was saved with applies to all.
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
    for draft, names in zip(drafts, unsliced, strict=True):
        draft.rows = sliced_by(draft.rows, names)
    return _copy_to_temporary_lake(runs, _cut_to_common(drafts) if common else drafts)


def without_examples(scores: Scores, runs: Sequence[Run], ids: Collection[str]) -> tuple[Scores, list[Run]]:
    drafts = [draft_of(scores.lake, run) for run in runs]
    for draft in drafts:
        examples = first_samples(draft.rows)
        kept = examples.filter(pc.invert(pc.is_in(examples["example_id"], pa.array(ids, pa.string()))))
        if not kept.num_rows:
            raise InputError(f"The run {runs[0].run_id} answered none of the examples.")
        draft.rows = all_samples(draft.rows, kept["example_index"])
    return _copy_to_temporary_lake(runs, drafts)


def _copy_to_temporary_lake(runs: Sequence[Run], drafts: Sequence[Draft]) -> tuple[Scores, list[Run]]:
    scratch = Lake(folder := mkdtemp(prefix="evallake-"))
    weakref.finalize(scratch, shutil.rmtree, folder, ignore_errors=True)
    return Scores(scratch), [
        rewrite_run(scratch, run, draft) for run, draft in zip(runs, drafts, strict=True)
    ]


def _cut_to_common(drafts: Sequence[Draft]) -> list[Draft]:
    """The runs, cut to the examples that each of them has with the same gold and input."""
    first, *others = examples = [first_samples(draft.rows) for draft in drafts]
    by = pairing_key(all(map(had_ids, drafts)), *examples)
    pairs = [pair_examples(drafts[0].task, by, first, other) for other in others]
    is_shared = reduce(
        pc.and_, (each[name] for each in pairs for name in ("is_same_question", "is_same_gold"))
    )
    if not (count := pc.sum(is_shared).as_py()):
        raise InputError("The runs have no example in common: none has the same id, gold and input in each.")
    left_out = [f"{rows.num_rows - count:,}" for rows in examples]
    log.warning(
        "Comparing the %s examples whose id, gold and input the runs share. That leaves out %s of the baseline's "
        "and %s of the %s.",
        f"{count:,}",
        left_out[0],
        ", ".join(left_out[1:]),
        "candidate's" if len(others) == 1 else "others'",
    )
    ids, cut = first["example_id"].filter(is_shared), []
    for draft, places in zip(
        drafts, [first["example_index"], *(each["place"] for each in pairs)], strict=True
    ):
        rows = all_samples(draft.rows, places.filter(is_shared))
        # Where ids only number a run's rows, the same example has another in each run.
        cut.append(
            replace(
                draft, rows=with_column(rows, "example_id", ids.take(examples_of_rows(count, draft.repeats)))
            )
        )
    return cut
