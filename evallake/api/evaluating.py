"""Scoring a provider or saved predictions: `evallake.evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evallake.api import Location
from evallake.api.arguments import (
    chosen_columns,
    chosen_reading,
    gold_sources,
    prediction_source,
    run_reference,
    scoring_options,
    tags_as_text,
)
from evallake.api.reporting import stored_report, unsaved_report
from evallake.ingest.errors import InputError
from evallake.ingest.files.reading import Reading
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Reader
from evallake.ingest.readers.exports import scoring_of
from evallake.warehouse.cluster import choose_cluster
from evallake.warehouse.lake.records import Origin
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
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
    group: str | None = None,
    ci: bool = False,
    limit: int | None = None,
    repeats: int = 1,
    against: str | Report | None = None,
    tolerance: float | str = 0.0,
    save: str | None = None,
    tags: Mapping[str, Any] | None = None,
    reuse: bool = False,
    force: bool = False,
    keep_failures: bool = False,
    cluster: str | None = None,
    workers: int | None = None,
    lake: Location = None,
) -> Report:
    """Score a provider, or saved predictions, against the gold, and return a `Report`.

        evaluate(my_function, "gold.jsonl", task="redaction")
        evaluate(data="gold.jsonl", predictions="found.jsonl", task="redaction")

    What is scored:

    - `task`: one of `catalog("tasks")`.
    - `data`: the gold, as a path, a DuckDB query, a table or a list. Several paths are several sets of references.
    - `provider`: a name such as "hf:REPO", a model, or a function from a list of inputs to a list of answers.
      `options` configures it.
    - `predictions`: saved predictions, in the same forms as `data`. With neither these nor a provider, the
      predictions are a column of `data`.
    - `limit`: takes only the first N examples.

    How it is read:

    - `id_col`, `text_col`, `label_col`, `predicted_col`: the columns of the ids, the provider's inputs, the gold
      and the predictions. The defaults are id, text, label and prediction.
    - `predicted_label_col`: for dependencyparsing, the predicted relations, if they aren't with the heads.
    - `fields`: your names for the fields inside a nested value, as in `{"start": "from"}`.
    - `encoding`: that of files that aren't Unicode.
    - `reading`: how to read a file that could be read in two ways. The error names the choices.

    What the report has:

    - `scoring`: the task's scoring options. `top_k` and `label_map` are short for the options of those names.
    - `by`: columns of the gold, each value of which is also scored alone.
    - `ci`: adds a 95% interval to each figure. Examples that share a value of the column `group` count as one in it.

    How the provider is asked:

    - `repeats`: asks N times for each example, and adds pass@k, pass^k and majority@k.
    - `against`: a saved run. The asking stops once the provider is shown to be better, worse, or within
      `tolerance` of it, such as 0.02 or "5%". The report's `against` says which.
    - `reuse`: uses the stored answers of a function or a server, which you know to be unchanged.
    - `force`: asks again although the lake has the answers.
    - `keep_failures`: counts an outage's failures as wrong, and doesn't ask again for stored errors and time-outs.
    - `workers`: predicts in N processes on this machine.
    - `cluster`: the address of a Dask scheduler, whose workers predict, or score saved predictions.

    The run is kept in the lake only if `save` names it. `tags` are kept with it.
    """
    if data is None:
        provider, data = None, provider
    if data is None:
        raise InputError("Give the gold as `data`.")
    if provider is not None and predictions is not None:
        raise InputError("Give either a provider or saved predictions, not both.")
    if provider is None and options:
        raise InputError("--option configures a provider. To configure the metric, use --scoring.")
    if (spread := choose_cluster(cluster, workers)) and workers and provider is None:
        raise InputError(
            "--workers is for a provider. Saved predictions are scored on every core without it."
        )
    if limit is not None and limit < 1:
        raise InputError("The limit must be 1 or more.")
    if (repeats != 1 or against is not None) and (provider is None or is_saved(provider)):
        raise InputError(
            "--repeats and --against say how often to ask a provider. In saved predictions, samples are rows that "
            'share an id and differ in a column "sample", and `compare` tests them against another run.'
        )
    if tolerance and against is None:
        raise InputError("--tolerance is for the comparison with a run. Name one with --against.")
    if tags and save is None:
        raise InputError("Only a saved run has tags. Add --save NAME.")
    check_name(save)
    chosen, tags, how = get_task(task), tags_as_text(tags), chosen_reading(encoding, reading)
    columns = chosen_columns(
        id=id_col,
        text=text_col,
        label=label_col,
        prediction=predicted_col,
        predicted_label=predicted_label_col,
        by=by,
        group=group,
        fields=fields,
    )

    def reader(defaults: Mapping[str, Any]) -> Reader:
        return chosen.reader(
            columns,
            scoring_options(chosen, scoring or {}, top_k, label_map or {}, defaults),
            "provider" if provider is not None else "gold" if predictions is None else "file",
            keeps_inputs=any(each is not None for each in (provider, save, group, own_folder())),
        )

    def report(draft: Draft, dataset: str, example_count: int) -> Report:
        if save is None:
            return unsaved_report(draft, ci)
        row_limit = draft.example_count if draft.example_count < example_count else None
        origin, opened = Origin(name=save, dataset=dataset, row_limit=row_limit, tags=tags), Lake(lake)
        run = save_run(opened, origin, draft, force)
        return stored_report(refresh(opened), run, ci)

    if provider is None or is_saved(provider):
        source = None if predictions is None else prediction_source(chosen.reader, predictions, how)
        source = saved_source(provider, options or {}, how) if provider else source
        draft, dataset, count = _read_saved(
            chosen, reader, data, how, source, limit, is_kept=save is not None
        )
        draft.cluster = spread
        return report(draft, dataset, count)
    # Scoring a file needs none of these.
    from evallake.warehouse.runs.asking import Asking, Reuse
    from evallake.warehouse.runs.calling import Live
    from evallake.warehouse.stopping.baseline import Baseline
    from evallake.warehouse.stopping.rounds import AskingUntilDecided

    opened, reusing = Lake(lake), Reuse(reuse, force, keep_failures)
    gold = Gold.read(chosen, reader({}), gold_sources(data, how))
    live = Live.build(gold.first(limit).repeated(repeats), provider, options or {}, spread)
    if against is None:
        asking = Asking(live, opened, save, reusing)
    else:
        baseline = Baseline(opened, opened.find_run(run_reference(against)), live.gold, tolerance)
        asking = AskingUntilDecided(live, opened, save, reusing, baseline)
    with asking.draft() as draft:
        return report(draft, gold.examples.sheet.name, len(gold.examples))


def _read_saved(
    task: Task,
    reader: Callable[[Mapping[str, Any]], Reader],
    data: Any,
    how: Reading,
    source: Source | None,
    limit: int | None,
    is_kept: bool,
) -> tuple[Draft, str, int]:
    """Read saved predictions. Return the run, the gold's name and its length.

    This is a function of its own so that the files' tables are freed before the scoring starts.
    """
    sources = gold_sources(data, how)
    exported = {
        name: value for name, value in scoring_of(source or sources[0]).items() if name in task.settings
    }
    gold = Gold.read(task, reader(exported), sources, source)
    del sources
    return saved_draft(gold, source, limit, is_kept), gold.examples.sheet.name, len(gold.examples)
