"""A stored run with other gold, options, slices or examples. No provider is called."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import match_name
from evallake.ingest.progress import noting
from evallake.warehouse.database import open_database
from evallake.warehouse.lake.rows import ANSWERS, run_table, slice_maps, with_column, with_ids
from evallake.warehouse.lake.samples import all_samples, first_samples
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.writer import Draft

_SAID = ("prediction", "failure", "error", "details", *ANSWERS.names)
# What each example of new gold is paired by, to the condition.
_PAIRINGS = {
    "id": "new.example_id = old.example_id",
    "input": "new.input = old.input and new.twin = old.twin",
    "position": "new.example_index = old.example_index",
}


def asked_scoring(draft: Draft) -> dict[str, Any]:
    """The options as the run was given them. A run of format 1 has only those that were settled."""
    settled = {name: getattr(draft.scoring, name) for name in draft.task.settings}
    return dict(draft.arguments.get("scoring", settled))


def with_scoring(draft: Draft, asked: Any) -> Draft:
    with noting() as noticed:
        settled = draft.task.settle(draft.rows, asked)
    arguments = {**draft.arguments, "scoring": {name: getattr(asked, name) for name in draft.task.settings}}
    return replace(
        draft, scoring=settled, arguments=arguments, notes=list(dict.fromkeys([*draft.notes, *noticed]))
    )


def with_gold(draft: Draft, gold: Gold) -> Draft:
    """The run's answers beside other gold. Each of its examples must have one, to the same input."""
    rows, gold = all_samples(draft.rows, _paired(draft, gold)), gold.repeated(draft.repeats)
    if misfit := gold.reader.find_misfit(gold.examples, rows["prediction"]):
        raise gold.examples.sheet.error(*misfit)
    inputs = {"input": rows["input"]} if gold.examples.inputs is None else {}
    provenance = ("timings", "provider", "options", "details", "fingerprint", "scored_columns", "measured_at")
    return gold.draft(
        run_table(draft.task, gold.examples, **inputs, **{name: rows[name] for name in _SAID}),
        counts={"extra_predictions": max(0, draft.rows.num_rows - rows.num_rows)},
        **{name: getattr(draft, name) for name in provenance},
    )


def sliced_by(rows: pa.Table, names: Sequence[str]) -> pa.Table:
    """A stored run's rows, sliced by these columns of its gold too."""
    slices, columns = _entries(rows["slices"]), _entries(rows["columns"])
    for name in names:
        if (found := match_name([name], list(columns))) is None and name not in slices:
            raise unknown_name("column of the gold", name, {*columns, *slices})
        if found is not None:
            slices.setdefault(name, columns[found])
    return with_column(rows, "slices", slice_maps(slices)) if slices else rows


def _entries(maps: Column) -> dict[str, Column]:
    """A column for each key. All of a run's maps have the same keys."""
    keys = [key for key, _ in maps[0].as_py() or ()]
    return {key: pc.map_lookup(maps, key, "first") for key in keys}


def _paired(draft: Draft, gold: Gold) -> Column:
    """For each example of the gold, its position among the run's examples."""
    examples, old = gold.examples, first_samples(draft.rows)
    has_inputs = examples.inputs is not None and old["input"].null_count < old.num_rows
    by = "id" if examples.ids is not None else "input" if has_inputs else "position"
    if by == "position" and len(examples) != old.num_rows:
        raise InputError(
            f"{examples.sheet.name} has {len(examples):,} examples and the run has {old.num_rows:,}. "
            "With neither ids nor inputs they can be paired only by position, so they must be as many."
        )
    # The files of images and recordings may have moved.
    is_same = "new.input = old.input" if has_inputs and not draft.task.input_is_path else "true"
    twin = "row_number() over (partition by input order by example_index)" if by == "input" else "1"
    with open_database() as database:
        database.register("gold_rows", with_ids(run_table(draft.task, examples)))
        database.register("run_rows", old)
        paired = database.sql(f"""
            select if({is_same}, old.example_index, null), old.example_index is not null
            from (select *, {twin} as twin from gold_rows) as new
            left join (select *, {twin} as twin from run_rows) as old on {_PAIRINGS[by]}
            order by new.example_index
        """).to_arrow_table()
    if lacking := paired[0].null_count:
        first = pc.index(paired[0].is_null(), True).as_py()
        problem = (
            "was given another input under this id"
            if paired[1][first].as_py()
            else f"has no answer for this {by}"
        )
        raise examples.sheet.error(
            first,
            f"the run {problem}. {lacking:,} of the examples lack an answer, and `rescore` calls no provider. "
            "`evaluate --reuse` asks for just those.",
        )
    return paired[0]
