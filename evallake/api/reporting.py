"""Reports of runs: `evallake.show` and `rescore`, and what they share with `evaluate`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from evallake.api import Location
from evallake.api.arguments import (
    as_names,
    chosen_columns,
    chosen_reading,
    gold_sources,
    run_reference,
    scoring_options,
    tags_as_text,
)
from evallake.ingest.errors import InputError
from evallake.ingest.progress import progress
from evallake.ingest.readers.base import Columns
from evallake.warehouse.cluster import choose_cluster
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


def show(
    run: str | Report,
    *,
    by: str | Sequence[str] = (),
    group: str | None = None,
    ci: bool = False,
    lake: Location = None,
) -> Report:
    """Return the `Report` of a saved `run`.

    `by` slices it by any columns of its gold, even those that weren't named when it was saved. `ci` adds a 95%
    interval to each figure, in which examples that share a value of the column `group` count as one.
    """
    opened = Lake(lake)
    found = opened.find_run(run_reference(run))
    if not as_names(by) and group is None and not found.is_throughput:
        return stored_report(Scores(opened), found, ci)
    draft = grouped_by(draft_of(opened, found), group)
    sliced = replace(draft, rows=sliced_by(draft.rows, as_names(by)))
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
    cluster: str | None = None,
    lake: Location = None,
) -> Report:
    """Score a saved `run` against other `gold`, or under other options, and return a `Report`. Calls no provider.

        rescore("main", "corrected.csv", save="main")

    What you leave out stays as the run had it. The run itself doesn't change: `save` names a new one, which has
    the old one's tags and `tags`.

    As in `evaluate`, `id_col`, `text_col`, `label_col`, `encoding` and `reading` say how `gold` is read, and
    `scoring`, `top_k`, `label_map`, `by`, `group` and `ci` say what the report has. With the address of a Dask
    scheduler as `cluster`, its workers do the scoring.
    """
    check_name(save)
    opened, spread = Lake(lake), choose_cluster(cluster, None)
    draft = draft_of(opened, found := opened.find_run(run_reference(run)))
    found.require_fixed_size("be rescored")
    # Drop the verdict of --against, which was reached on the old gold and options.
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
        draft = with_scoring(replace(draft, rows=sliced_by(draft.rows, as_names(by))), settings)
    else:
        given = vars(chosen_columns(id=id_col, text=text_col, label=label_col, by=by, group=group))
        columns = Columns(**draft.arguments.get("columns", {}) | {name: v for name, v in given.items() if v})
        reader = task.reader(columns, settings, "file")
        read = Gold.read(task, reader, gold_sources(gold, chosen_reading(encoding, reading)))
        draft = with_gold(draft, read, found.is_subset)
        origin = replace(origin, dataset=read.examples.sheet.name)
    draft.cluster = spread
    if save is None:
        return unsaved_report(draft, ci, origin)
    saved = save_run(opened, replace(origin, tags=found.tags | tags_as_text(tags)), draft)
    return stored_report(refresh(opened), saved, ci)


def stored_report(scores: Scores, run: Run, ci: bool) -> Report:
    """Build a saved run's report from its scores in the lake."""
    return Report.from_metrics(
        scores.metrics(run),
        run.scoring,
        ci,
        task=run.task,
        scored_columns=run.scored_columns,
        signature=run.signature,
        counts=run.counts,
        run_id=run.run_id,
        repeats=run.repeats,
        against=run.against,
    )


def unsaved_report(draft: Draft, ci: bool, origin: Origin | None = None) -> Report:
    """Score a run in memory, and build its report. The names in `origin` decide which of a team's own metrics apply."""
    task, rows = draft.task, draft.rows
    buckets = bucket_count(task, draft.example_count) if ci and not is_early_stop(draft.against) else None
    names = (origin.name, origin.suite) if origin else (None, None)
    project = compiled_project()
    # Count in a thread, on the core that is idle while DuckDB plans the scoring.
    with progress("Scoring", rows.num_rows) as advance, ThreadPoolExecutor(1) as thread:
        counts = thread.submit(draft.all_counts, project)
        unsaved = Scorable("unsaved", task, draft.scoring, [rows], None, buckets, *names)
        unsaved = replace(unsaved, group=group_in(draft.arguments), repeats=draft.repeats)
        metrics = score(project, unsaved, advance=advance, summing=draft.summing)
    task.accept(metrics, draft.scoring)
    return Report.from_metrics(
        metrics,
        vars(draft.scoring),
        ci,
        task=task.name,
        scored_columns=list(draft.scored_columns),
        signature=draft.signature,
        counts=counts.result(),
        repeats=draft.repeats,
        against=draft.against,
    )
