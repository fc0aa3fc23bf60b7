"""Reads predictions that were saved elsewhere into a draft."""

from collections.abc import Mapping
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.source import Source
from evallake.ingest.progress import noting
from evallake.ingest.readers.samples import read_predictions
from evallake.warehouse.lake.rows import columns_digest, run_table
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.writer import Draft

SAVED_PREFIX = "files:"


def is_saved(provider: Any) -> bool:
    return isinstance(provider, str) and provider.startswith(SAVED_PREFIX)


def saved_source(provider: str, options: Mapping[str, Any], reading: Reading | None = None) -> Source:
    if options:
        raise InputError("Saved predictions take no --option. To configure the metric, use --scoring.")
    source = Source(provider.removeprefix(SAVED_PREFIX), reading=reading)
    if provider == SAVED_PREFIX or not (source.path and source.path.exists()):
        raise InputError(f'The saved predictions "{source.name}" don\'t exist. Name them as files:PATH.')
    return source


def saved_draft(gold: Gold, source: Source | None, limit: int | None = None, is_kept: bool = True) -> Draft:
    """Join the gold with the predictions in `source`, or in the gold's own table if that is None.

    If the run `is_kept` in a lake, its details get a digest of the predictions.
    """
    with noting() as notes:
        found, repeats = read_predictions(gold.reader, source, gold.examples, gold.by_sample)
    if source:
        source.forget()
    gold = gold.repeated(repeats)
    samples = {"sample": gold.samples()} if repeats > 1 else {}
    rows = run_table(gold.task, gold.examples, prediction=found.values, **found.answer_columns, **samples)
    rows = rows.slice(0, limit and limit * repeats)
    return gold.draft(
        rows,
        counts=found.notes,
        notes=notes,
        provider=SAVED_PREFIX + (gold.examples.sheet.name if source is None else source.name),
        details={"predictions": columns_digest(rows, "prediction", *found.answer_columns)} if is_kept else {},
        scored_columns=found.columns,
    )
