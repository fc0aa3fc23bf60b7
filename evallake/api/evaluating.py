"""`evallake.evaluate`."""

import gc
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from evallake.ingest.cache import cache_folder
from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.query import Query
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import plain, to_text
from evallake.ingest.options import parse_options
from evallake.ingest.progress import log, progress
from evallake.ingest.readers.base import Columns, Examples, Reader
from evallake.warehouse.answerers import Answerer, Live, Saved, answerer_for, count_problems, first_error
from evallake.warehouse.cluster import choose_cluster
from evallake.warehouse.report import Report
from evallake.warehouse.scoring.direct import score
from evallake.warehouse.scoring.head_start import HeadStart, head_start
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.scoring.resampling import bucket_count
from evallake.warehouse.scoring.sources import Scorable
from evallake.warehouse.tasks import get_task
from evallake.warehouse.tasks.base import Task

if TYPE_CHECKING:
    from evallake.warehouse.lake.records import Run
    from evallake.warehouse.lake.store import Lake

_LARGE_RUN = 500_000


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
    save: str | None = None,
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
    With `ci`, the report has a 95% interval for each figure.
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
    chosen = get_task(task)
    settings = _settings(chosen, scoring or {}, top_k, label_map or {})
    how = parse_options(Reading, {"encoding": encoding, **(reading or {})}, "reading option")
    reader = chosen.reader(
        Columns(
            id=_column_name(id_col),
            text=_column_name(text_col),
            label=_column_name(label_col),
            prediction=_column_name(predicted_col),
            predicted_label=predicted_label_col,
            by=(by,) if isinstance(by, str) else tuple(map(str, by or ())),
            fields=fields or {},
        ),
        settings,
        "provider" if provider is not None else "gold" if predictions is None else "file",
        keeps_inputs=provider is not None or save is not None,
    )
    scores_at_once, plans_ahead = provider is None and save is None, chosen.plans_ahead and not ci
    with head_start(chosen.scorer, plans_ahead) if scores_at_once else nullcontext() as started:
        examples = reader.examples(gold_sources(data, how))
        if provider is None:
            examples, answerer = _saved(chosen, reader, examples, predictions, how)
        else:
            answerer = answerer_for(chosen, reader, examples, provider, options or {}, spread)
        if save is None:
            return _score_in_memory(chosen, examples, answerer, settings, ci, started)
    opened, run = _commit(chosen, examples, answerer, settings, save, force, keep_failures, lake)
    # Scoring reads the lake shard by shard, so a large file's rows need not be in memory beside it.
    del examples, answerer
    if run.example_count > _LARGE_RUN:
        gc.collect()
        pa.default_memory_pool().release_unused()
    return _score_in_lake(opened, run, ci)


def _saved(
    task: Task, reader: Reader, examples: Examples, predictions: Any, how: Reading
) -> tuple[Examples, Answerer]:
    source = None if predictions is None else _prediction_source(reader, predictions, how)
    examples = examples if source is None else reader.without_padding(examples, source)
    return examples, Saved(task, reader, examples, source)


def _prediction_source(reader: Reader, predictions: Any, how: Reading) -> Source:
    """Where predictions may be text, a list of strings is theirs even if each names a file."""
    if isinstance(predictions, list | tuple) and predictions:
        if reader.joins_predictions and all(map(_is_path, predictions)):
            return Source(
                [Source(path, reading=how) for path in predictions], " + ".join(map(os.fspath, predictions))
            )
        if all(isinstance(item, os.PathLike) for item in predictions):
            raise InputError(f"This task takes one file of predictions, not {len(predictions)}.")
    return Source(predictions, "the prediction data", how)


def _settings(task: Task, scoring: Mapping[str, Any], top_k: int | None, label_map: Mapping[Any, Any]) -> Any:
    """`top_k` and `label_map` are short for the scoring options of those names."""
    given = {str(name).replace("-", "_"): value for name, value in scoring.items()}
    # The map's labels are spelled as the data's are: `True` is "true", and 1.0 is "1".
    renames = {to_text(plain(old)): to_text(plain(new)) for old, new in label_map.items()}
    for name, value in (("top_k", top_k), ("label_map", renames or None)):
        if value is not None and given.setdefault(name, value) is not value:
            raise InputError(f"{name} is given twice, once as a scoring option. Leave one of them out.")
    for name in given.keys() - task.settings:
        raise unknown_name(f"scoring option of {task.name}", name, task.settings)
    return task.parse_scoring(given)


def _column_name(name: str | int | None) -> str | None:
    """pandas numbers the columns of a table that has no header."""
    return None if name is None else str(name)


def gold_sources(data: Any, how: Reading | None = None) -> list[Source]:
    """Several paths are several sets of references. A list of other things is one table."""
    if isinstance(data, list | tuple) and data and all(_is_path(item) for item in data):
        return [Source(path, reading=how) for path in data]
    return [Source(data, "the gold", how)]


def _is_path(item: Any) -> bool:
    """A bare word may be a label that has a folder of images, so a folder is known by its separator."""
    if isinstance(item, Query):
        return True
    if isinstance(item, str):
        return os.path.exists(item) if os.sep in item else os.path.isfile(item)  # noqa: PTH110, PTH113
    return isinstance(item, os.PathLike)


def _score_in_memory(
    task: Task, examples: Examples, answerer: Answerer, scoring: Any, ci: bool, started: HeadStart | None
) -> Report:
    project = compiled_project()
    table = pa.concat_tables(rows for rows, _ in answerer.shards())
    if error := first_error(table):
        log.warning("The first of the provider's failures was: %s", error)
    try:
        settled = task.settle(table, answerer.complete(scoring))
    except InputError as refusal:
        if isinstance(answerer, Live):
            raise InputError(f"{refusal}\n{_keep_predictions(table)}") from None
        raise
    buckets = bucket_count(task, table.num_rows) if ci else None
    with progress("Scoring", table.num_rows) as advance:
        metrics = score(
            project,
            Scorable("unsaved", task, settled, [table], bucket_count=buckets),
            advance=advance,
            started=started,
        )
    return Report.from_metrics(
        metrics,
        ci,
        task=task.name,
        scored_columns=list(answerer.columns),
        signature=task.signature(settled),
        counts=count_problems(table, examples, answerer),
    )


def _keep_predictions(table: pa.Table) -> str:
    """A mistake in the scoring options must not cost the model's work."""
    import uuid

    import pyarrow.parquet as pq

    path = cache_folder("predictions") / f"{uuid.uuid4().hex[:12]}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    kept = (
        table.sort_by("example_index")
        .select(["example_id", "prediction"])
        .rename_columns(["id", "prediction"])
    )
    pq.write_table(kept, path)
    return f"The finished predictions are kept. Score them with --pred {path} in place of the provider."


def _commit(
    task: Task,
    examples: Examples,
    answerer: Answerer,
    scoring: Any,
    name: str,
    force: bool,
    keep_failures: bool,
    location: Any,
) -> tuple["Lake", "Run"]:
    from evallake.warehouse.lake.records import Origin
    from evallake.warehouse.lake.store import Lake
    from evallake.warehouse.recording import record

    if not name.strip():
        raise InputError("--save needs a name for the run.")
    lake, origin = Lake(location), Origin(name=name, dataset=examples.sheet.name)
    return lake, record(lake, task, examples, answerer, scoring, origin, force, keep_failures).run


def _score_in_lake(lake: "Lake", run: "Run", ci: bool) -> Report:
    from evallake.warehouse.lake.relations import refresh

    return Report.from_metrics(
        refresh(lake).metrics(run),
        ci,
        task=run.task,
        scored_columns=run.scored_columns,
        signature=run.signature,
        counts=run.counts,
        run_id=run.run_id,
    )
