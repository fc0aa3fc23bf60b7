"""Converts the public functions' arguments to what the warehouse takes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.query import Query
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.source import Source
from evallake.ingest.files.values import plain, to_text
from evallake.ingest.options import parse_options
from evallake.ingest.readers.base import Columns, Reader
from evallake.providers.credentials import refuse_secrets
from evallake.warehouse.report import Report
from evallake.warehouse.tasks.base import Task


def run_reference(run: str | Report) -> str:
    """Return the id or name that `Lake.find_run` takes, given either, or the report of a saved run."""
    if not (reference := run if isinstance(run, str) else getattr(run, "run_id", None)):
        raise InputError("That run was not saved. Pass `save=NAME` to `evaluate`, and give the name.")
    return str(reference)


def as_names(names: str | Sequence[Any] | None) -> tuple[str, ...]:
    """Take one name, several or None, and return a tuple."""
    return (names,) if isinstance(names, str) else tuple(map(str, names or ()))


def tags_as_text(tags: Mapping[str, Any] | None) -> dict[str, str]:
    """Convert tags to the text that is stored, and refuse any that holds a secret."""
    texts = {str(key): "" if value is None else to_text(plain(value)) for key, value in (tags or {}).items()}
    refuse_secrets("--tag", texts)
    return texts


def chosen_columns(
    by: str | Sequence[str] = (), fields: Mapping[str, str] | None = None, **names: str | int | None
) -> Columns:
    """Collect the column names that were given. A number is taken too, as pandas numbers unnamed columns."""
    named: dict[str, Any] = {part: str(name) for part, name in names.items() if name is not None}
    return Columns(by=as_names(by), fields=fields or {}, **named)


def scoring_options(
    task: Task,
    scoring: Mapping[str, Any],
    top_k: int | None,
    label_map: Mapping[Any, Any],
    defaults: Mapping[str, Any] | None = None,
) -> Any:
    """Parse the task's scoring options over `defaults`. `top_k` and `label_map` are short for two of them."""
    given = {str(name).replace("-", "_"): value for name, value in scoring.items()}
    # The map's labels are spelled as the data's are: `True` is "true", and 1.0 is "1".
    renames = {to_text(plain(old)): to_text(plain(new)) for old, new in label_map.items()}
    for name, value in (("top_k", top_k), ("label_map", renames or None)):
        if value is not None and given.setdefault(name, value) is not value:
            raise InputError(f"{name} is given twice, once as a scoring option. Leave one of them out.")
    for name in given.keys() - task.settings:
        raise unknown_name(f"scoring option of {task.name}", name, task.settings)
    return task.parse_scoring({**(defaults or {}), **given})


def chosen_reading(encoding: str | None, reading: Mapping[str, Any] | None) -> Reading:
    """Parse `encoding` and the reading options into one `Reading`."""
    return parse_options(Reading, {"encoding": encoding, **(reading or {})}, "reading option")


def prediction_source(reader: type[Reader], predictions: Any, how: Reading) -> Source:
    """Wrap the predictions as a `Source`.

    A list of strings is a list of files only for a task that joins files. Elsewhere it is the predictions
    themselves, even if each happens to name a file.
    """
    if isinstance(predictions, list | tuple) and predictions:
        if reader.joins_predictions and all(map(_is_path, predictions)):
            files = [Source(path, reading=how) for path in predictions]
            return Source(files, " + ".join(map(os.fspath, predictions)))
        if all(isinstance(item, os.PathLike) for item in predictions):
            raise InputError(f"This task takes one file of predictions, not {len(predictions)}.")
    return Source(predictions, "the prediction data", how)


def gold_sources(data: Any, how: Reading | None = None) -> list[Source]:
    """Wrap the gold as `Source`s: one for each path in a list of paths, and otherwise one in all."""
    if isinstance(data, list | tuple) and data and all(_is_path(item) for item in data):
        return [Source(path, reading=how) for path in data]
    return [Source(data, "the gold", how)]


def _is_path(item: Any) -> bool:
    """Whether it is a query or names a file. A folder needs a separator, since a label may be a folder's name too."""
    if isinstance(item, Query):
        return True
    if isinstance(item, str):
        return os.path.exists(item) if os.sep in item else os.path.isfile(item)  # noqa: PTH110, PTH113
    return isinstance(item, os.PathLike)
