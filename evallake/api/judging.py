"""Having a model judge answers: `evallake.judge`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evallake.api import Location
from evallake.api.arguments import (
    as_names,
    chosen_columns,
    chosen_reading,
    run_reference,
    scoring_options,
    tags_as_text,
)
from evallake.api.reporting import stored_report
from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.providers.judges.rubric import Rubric
from evallake.warehouse.cluster import choose_cluster
from evallake.warehouse.lake.records import Origin
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.report import Report
from evallake.warehouse.runs.asking import Asking, Reuse
from evallake.warehouse.runs.calling import Live
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.judging import examples_to_judge
from evallake.warehouse.runs.writer import check_name
from evallake.warehouse.runs.writer import save as save_run
from evallake.warehouse.scoring.querying import refresh
from evallake.warehouse.tasks import get_task


def judge(
    run: str | Report,
    provider: Any,
    *,
    save: str,
    versus: str | Report | Sequence[str | Report] | None = None,
    rubric: Location = None,
    human: Any = None,
    options: Mapping[str, Any] | None = None,
    scoring: Mapping[str, Any] | None = None,
    id_col: str | None = None,
    label_col: str | None = None,
    encoding: str | None = None,
    by: str | Sequence[str] = (),
    group: str | None = None,
    ci: bool = False,
    limit: int | None = None,
    tags: Mapping[str, Any] | None = None,
    reuse: bool = False,
    force: bool = False,
    keep_failures: bool = False,
    cluster: str | None = None,
    workers: int | None = None,
    lake: Location = None,
) -> Report:
    """Have a model rate the answers of a saved `run` by a rubric, or choose between runs. Return a `Report`.

        judge("new", "openai:gpt-4o", versus="old", save="new-or-old").overall["win_rate"]

    - `provider`: the judge. It is any that answers the task generation, such as a function from a list of prompts
      to a list of replies. `options` configures it.
    - `save`: the name of the run that keeps the verdicts. `tags` are kept with it.
    - `versus`: one or more other runs. The judge then chooses between their answers, in both orders.
    - `rubric`: a file, or one of "correctness", "faithfulness" and "preference". The default is the first, or
      with `versus` the last.
    - `human`: people's labels for a random sample, which correct the judge's figure. `id_col`, `label_col` and
      `encoding` say how they are read.
    - `scoring`: the scoring options of the task rating, or with `versus`, of preference.

    `by`, `group`, `ci`, `limit`, `reuse`, `force`, `keep_failures`, `cluster` and `workers` are as in `evaluate`.
    """
    check_name(save or "")
    if limit is not None and limit < 1:
        raise InputError("The limit must be 1 or more.")
    opened = Lake(lake)
    others = [versus] if isinstance(versus, str | Report) else versus or ()
    runs = [opened.find_run(run_reference(each)) for each in (run, *others)]
    if save in (each.name for each in runs):
        raise InputError(
            f'"{save}" would then mean the verdicts, and not the answers. Give --save another name.'
        )
    task = get_task("preference" if others else "rating")
    options = {**(options or {}), **({"rubric": os.fspath(rubric)} if rubric else {})}
    # People's labels are checked against the scale before the judge is paid.
    known: dict[str, Any] = Rubric.read(task.name, options.get("rubric")).scoring()
    known |= {"versus": runs[1].name} if len(runs) == 2 else {}
    columns = chosen_columns(id=id_col, label=label_col, group=group or runs[0].group)
    reader = task.reader(columns, scoring_options(task, scoring or {}, None, {}, known))
    examples = examples_to_judge(opened, runs, limit, as_names(by))
    if human is not None:
        labels = Source(human, "the labels", chosen_reading(encoding, None))
        examples = replace(
            examples, gold=reader.labels_for(labels, examples.sheet.table["id"], examples.columns, columns)
        )
    live = Live.build(Gold(task, reader, examples), provider, options, choose_cluster(cluster, workers))
    is_cut = limit is not None and limit < runs[0].example_count
    row_limit = limit if is_cut else runs[0].row_limit
    origin = Origin(name=save, dataset=runs[0].dataset, row_limit=row_limit, tags=tags_as_text(tags))
    with Asking(live, opened, save, Reuse(reuse, force, keep_failures)).draft() as draft:
        saved = save_run(opened, origin, draft, force)
    return stored_report(refresh(opened), saved, ci)
