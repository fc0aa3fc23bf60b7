"""`evallake.evaluate`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from evallake.api.arguments import (
    as_texts,
    chosen_columns,
    gold_sources,
    prediction_source,
    reading_options,
    scoring_options,
)
from evallake.api.reporting import stored_report, unsaved_report
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.progress import noting
from evallake.ingest.readers.base import Reader
from evallake.warehouse.cluster import choose_cluster
from evallake.warehouse.lake.records import Origin
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
from evallake.warehouse.runs.asking import Asking, Reuse
from evallake.warehouse.runs.calling import Live
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.saved import is_saved, saved_draft, saved_source
from evallake.warehouse.runs.writer import Draft, check_name
from evallake.warehouse.runs.writer import save as save_run
from evallake.warehouse.scoring.own_metrics import own_folder
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task


def evaluate(
    provider: Any = None,
    data: Any = None,
    *,
    task: str,
    predictions: Any = None,
    options: Mapping[str, Any] | None = None,
    scoring: Mapping[str, Any] | None = None,
    id_col: str | None = None,
    text_col: str | None = None,
    label_col: str | None = None,
    predicted_col: str | None = None,
    predicted_label_col: str | None = None,
    fields: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reading: Mapping[str, Any] | None = None,
    top_k: int | None = None,
    label_map: Mapping[Any, Any] | None = None,
    by: str | Sequence[str] = (),
    ci: bool = False,
    limit: int | None = None,
    save: str | None = None,
    tags: Mapping[str, Any] | None = None,
    reuse: bool = False,
    force: bool = False,
    keep_failures: bool = False,
    cluster: str | None = None,
    workers: int | None = None,
    lake: str | os.PathLike[str] | None = None,
) -> Report:
    """Score a provider, or saved predictions, against the gold in `data`.

        evaluate(my_function, "gold.jsonl", task="redaction")
        evaluate(data="gold.jsonl", predictions="found.jsonl", task="redaction")

    With neither, the predictions are a column of `data`. Nothing is written unless `save` names the run.
    With `ci`, the report has a 95% interval for each figure. With `reuse`, the lake's answers of a function
    or a server are taken to be what it would say now.
    """
    if data is None:
        provider, data = None, provider
    if data is None:
        raise InputError("Give the gold as `data`.")
    if provider is not None and predictions is not None:
        raise InputError("Give either a provider or saved predictions, not both.")
    if provider is None and options:
        raise InputError("--option configures a provider. To configure the metric, use --scoring.")
    if (spread := choose_cluster(cluster, workers)) and provider is None:
        raise InputError("Workers run a provider. Saved predictions need neither --cluster nor --workers.")
    if limit is not None and limit < 1:
        raise InputError("The limit must be 1 or more.")
    if tags and save is None:
        raise InputError("Only a saved run has tags. Add --save NAME.")
    check_name(save)
    chosen, tags = get_task(task), as_texts(tags)
    columns = chosen_columns(
        id=id_col,
        text=text_col,
        label=label_col,
        prediction=predicted_col,
        predicted_label=predicted_label_col,
        by=by,
        fields=fields,
    )
    how = reading_options(encoding, reading)
    reader = chosen.reader(
        columns,
        scoring_options(chosen, scoring or {}, top_k, label_map or {}),
        "provider" if provider is not None else "gold" if predictions is None else "file",
        keeps_inputs=provider is not None or save is not None or own_folder() is not None,
    )

    def report(draft: Draft, dataset: str, example_count: int) -> Report:
        if save is None:
            return unsaved_report(draft, ci)
        row_limit = limit if limit and limit < example_count else None
        origin, opened = Origin(name=save, dataset=dataset, row_limit=row_limit, tags=tags), Lake(lake)
        run = save_run(opened, origin, draft, force)
        return stored_report(refresh(opened), run, ci)

    if provider is None or is_saved(provider):
        source = None if predictions is None else prediction_source(reader, predictions, how)
        source = saved_source(provider, options or {}, how) if provider else source
        return report(
            *_read_saved(chosen, reader, gold_sources(data, how), source, limit, is_kept=save is not None)
        )
    gold = _read_gold(chosen, reader, gold_sources(data, how))
    live = Live.build(gold.first(limit), provider, options or {}, spread)
    with Asking(live, Lake(lake), save, Reuse(reuse, force, keep_failures)).draft() as draft:
        return report(draft, gold.examples.sheet.name, len(gold.examples))


def _read_gold(task: Task, reader: Reader, gold: Sequence[Source], predictions: Source | None = None) -> Gold:
    with noting() as notes:
        examples = reader.examples(gold)
        if predictions is not None:
            examples = reader.without_padding(examples, predictions)
    return Gold(task, reader, examples, notes)


def _read_saved(
    task: Task,
    reader: Reader,
    files: Sequence[Source],
    source: Source | None,
    limit: int | None,
    is_kept: bool,
) -> tuple[Draft, str, int]:
    """The run, and the gold's name and length. The files' own tables are let go here, before scoring."""
    gold = _read_gold(task, reader, files, source)
    return saved_draft(gold, source, limit, is_kept), gold.examples.sheet.name, len(gold.examples)
