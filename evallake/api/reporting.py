"""`evallake.show` and `rescore`, and the report that they share with `evaluate`."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from evallake.api.arguments import (
    as_texts,
    chosen_columns,
    chosen_reading,
    gold_sources,
    names_in,
    scoring_options,
)
from evallake.ingest.errors import InputError
from evallake.ingest.progress import progress
from evallake.ingest.readers.base import Columns
from evallake.warehouse.lake.records import Origin, Run, group_in, is_early_stop
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.grouping import grouped_by
from evallake.warehouse.runs.rescoring import asked_scoring, sliced_by, with_gold, with_labels, with_scoring
from evallake.warehouse.runs.writer import Draft, check_name, draft_of, origin_of
from evallake.warehouse.runs.writer import save as save_run
from evallake.warehouse.scoring.direct import score
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.scoring.scorable import Scorable, bucket_count
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import get_task


def show(
    run: str | Report,
    *,
    by: str | Sequence[str] = (),
    group: str | None = None,
    ci: bool = False,
    lake: str | os.PathLike[str] | None = None,
) -> Report:
    """A saved run's report. `by` slices it by any columns of its gold, named at the time or not."""
    opened = Lake(lake)
    found = opened.find_run(run_reference(run))
    if not names_in(by) and group is None and not found.is_throughput:
        return stored_report(Scores(opened), found, ci)
    draft = grouped_by(draft_of(opened, found), group)
    sliced = replace(draft, rows=sliced_by(draft.rows, names_in(by)))
    return replace(unsaved_report(sliced, ci, origin_of(found)), run_id=found.run_id)


def rescore(
    run: str | Report,
    gold: Any = None,
    *,
    scoring: Mapping[str, Any] | None = None,
    id_col: str | None = None,
    text_col: str | None = None,
    label_col: str | None = None,
    encoding: str | None = None,
    reading: Mapping[str, Any] | None = None,
    top_k: int | None = None,
    label_map: Mapping[Any, Any] | None = None,
    by: str | Sequence[str] = (),
    group: str | None = None,
    ci: bool = False,
    save: str | None = None,
    tags: Mapping[str, Any] | None = None,
    lake: str | os.PathLike[str] | None = None,
) -> Report:
    """Score a saved run's answers against other `gold`, or under other options. No provider is called.

    What is left out is as the run had it. The run stays as it is, and `save` names a new one.
    """
    check_name(save)
    opened = Lake(lake)
    draft = draft_of(opened, found := opened.find_run(run_reference(run)))
    found.require_fixed_size("be rescored")
    # The verdict was on other gold or options.
    task, draft = draft.task, replace(draft, against={})
    settings = scoring_options(task, scoring or {}, top_k, label_map or {}, asked_scoring(draft))
    origin = Origin(name=save or found.name, dataset=found.dataset, row_limit=found.row_limit)
    if gold is None and (id_col or text_col or label_col or encoding or reading):
        raise InputError("Column names and ways of reading are for other gold. Give it with --gold.")
    if gold is not None and task.reader.gold_is_optional:
        reader = task.reader(chosen_columns(id=id_col, label=label_col), settings)
        draft, gold = with_labels(draft, reader, gold_sources(gold, chosen_reading(encoding, reading))), None
    if gold is None:
        draft = grouped_by(draft, group)
        draft = with_scoring(replace(draft, rows=sliced_by(draft.rows, names_in(by))), settings)
    else:
        given = vars(chosen_columns(id=id_col, text=text_col, label=label_col, by=by, group=group))
        columns = Columns(**draft.arguments.get("columns", {}) | {name: v for name, v in given.items() if v})
        reader = task.reader(columns, settings, "file")
        read = Gold.read(task, reader, gold_sources(gold, chosen_reading(encoding, reading)))
        draft = with_gold(draft, read, found.is_subset)
        origin = replace(origin, dataset=read.examples.sheet.name)
    if save is None:
        return unsaved_report(draft, ci, origin)
    saved = save_run(opened, replace(origin, tags=found.tags | as_texts(tags)), draft)
    return stored_report(refresh(opened), saved, ci)


def run_reference(run: str | Report) -> str:
    """A run's id or name, from either or from the report of the call that saved it."""
    if not (reference := run if isinstance(run, str) else getattr(run, "run_id", None)):
        raise InputError("That run was not saved. Pass `save=NAME` to `evaluate`, and give the name.")
    return str(reference)


def stored_report(scores: Scores, run: Run, ci: bool) -> Report:
    return Report.from_metrics(
        scores.metrics(run),
        ci,
        task=run.task,
        scored_columns=run.scored_columns,
        signature=run.signature,
        not_comparable=get_task(run.task).caveat(run.scoring),
        counts=run.counts,
        run_id=run.run_id,
        repeats=run.repeats,
        against=run.against,
    )


def unsaved_report(draft: Draft, ci: bool, origin: Origin | None = None) -> Report:
    """Score the run in memory. Its `origin` tells a team's own metrics whether they apply."""
    task, rows = draft.task, draft.rows
    buckets = bucket_count(task, draft.example_count) if ci and not is_early_stop(draft.against) else None
    names = (origin.name, origin.suite) if origin else (None, None)
    project = compiled_project()
    # The counts take the core that is idle while the scoring is planned.
    with progress("Scoring", rows.num_rows) as advance, ThreadPoolExecutor(1) as thread:
        counts = thread.submit(draft.all_counts, project)
        unsaved = Scorable("unsaved", task, draft.scoring, [rows], None, buckets, *names)
        unsaved = replace(unsaved, group=group_in(draft.arguments), repeats=draft.repeats)
        metrics = score(project, unsaved, advance=advance, summing=draft.summing)
    task.accept(metrics, draft.scoring)
    return Report.from_metrics(
        metrics,
        ci,
        task=task.name,
        scored_columns=list(draft.scored_columns),
        signature=draft.signature,
        not_comparable=task.caveat(vars(draft.scoring)),
        counts=counts.result(),
        repeats=draft.repeats,
        against=draft.against,
    )
