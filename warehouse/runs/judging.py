"""Turns the answers of saved runs into examples for a judge."""

import json
from collections.abc import Sequence
from itertools import combinations

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import Sheet, match_name
from evallake.ingest.files.values import to_text
from evallake.ingest.readers.base import Examples
from evallake.warehouse.database import literal
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.rows import map_columns
from evallake.warehouse.lake.samples import all_samples, first_samples
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.pairing import had_ids, pair_examples, pairing_key
from evallake.warehouse.runs.rescoring import sliced_by
from evallake.warehouse.runs.writer import Draft, draft_of
from evallake.warehouse.scoring.querying import query
from evallake.warehouse.tasks import get_task

_CONTEXT_NAMES = ("context", "contexts", "retrieved_contexts", "retrieval_context", "passages", "documents")


def examples_to_judge(lake: Lake, runs: Sequence[Run], limit: int | None, by: Sequence[str]) -> Examples:
    """Return an example for each answer of one run, or for each pair of answers of several runs.

    In a pair, B is the answer of the run that is earlier in `runs`.
    """
    if len({run.run_id for run in runs}) < len(runs):
        raise InputError("A run is given twice. A run can't be judged against itself.")
    drafts = [draft_of(lake, run) for run in runs]
    if drafts[0].task.reader.gold_is_optional:
        raise InputError(
            f"The run {runs[0].run_id} holds a judge's verdicts. Name the run that has the answers."
        )
    rows = [
        sliced_by(drafts[0].rows, by),
        *(_aligned(drafts[0], draft, run) for draft, run in zip(drafts[1:], runs[1:], strict=True)),
    ]
    rows = [each.slice(0, limit and limit * runs[0].repeats) for each in rows]
    questions, columns = _questions(drafts[0], rows[0])
    if len(runs) == 1:
        parts = [_response_columns("response", runs[0], rows[0]) | _retrieved_context(rows[0])]
    else:
        are_named_apart = len({run.name for run in runs}) == len(runs)
        names = [pa.repeat(run.name if are_named_apart else run.run_id, len(questions)) for run in runs]
        parts = [
            {"system_a": names[a], "system_b": names[b]}
            | _response_columns("response_a", runs[a], rows[a])
            | _response_columns("response_b", runs[b], rows[b])
            for b, a in combinations(range(len(runs)), 2)
        ]
    table = pa.concat_tables(pa.table(columns | part) for part in parts)
    places = pa.concat_arrays([pa.arange(0, len(questions))] * len(parts))
    ids = _ids(rows[0], runs[0].repeats, len(parts))
    return Examples(
        Sheet(runs[0].dataset, pa.table({"id": ids})),
        ids,
        questions.take(places),
        pa.nulls(len(ids), get_task("rating" if len(runs) == 1 else "preference").reader.gold_type),
        {name: cells.take(places) for name, cells in map_columns(rows[0]["slices"]).items()},
        columns=dict(zip(table.column_names, table.columns, strict=True)),
    )


def rows_that_judge(lake: Lake, condition: str) -> dict[str, list[int]]:
    """Find the rows of judges' runs that copy an example meeting `condition`, which is SQL over `outcomes`.

    Returns their positions by run id, for `erase`.
    """
    judges = [run.run_id for run in lake.runs() if run.scoring.get("judge")]
    if not judges:
        return {}
    found = query(
        lake,
        f"""
        with matches as (select run_id || '/' || example_id as origin from outcomes where ({condition}\n))
        select run_id, list(example_index) from (
            select
                run_id,
                example_index,
                unnest(columns ->> ['response_from', 'response_a_from', 'response_b_from']) as origin
            from predictions where list_contains({literal(judges)}, run_id)
        ) semi join matches using (origin)
        group by run_id
        """,
    )
    return dict(zip(found[0].to_pylist(), found[1].to_pylist(), strict=True))


def _aligned(first: Draft, other: Draft, run: Run) -> pa.Table:
    """The other run's rows, in the order of the first's."""
    problem = None
    if (first.task.name, first.repeats, first.example_count) != (run.task, run.repeats, run.example_count):
        problem = (
            f"It has {run.row_count:,} answers to {run.example_count:,} examples of {run.task}, and the other "
            f"{first.rows.num_rows:,} to {first.example_count:,} of {first.task.name}."
        )
    else:
        ours, theirs = first_samples(first.rows), first_samples(other.rows)
        pairs = pair_examples(
            first.task, pairing_key(had_ids(first) and had_ids(other), ours, theirs), ours, theirs
        )
        if (at := pc.index(pairs["is_same_question"], False).as_py()) < 0:
            return all_samples(other.rows, pairs["place"])
        problem = f'It lacks the example "{ours["example_id"][at]}", or has another input for it.'
    raise InputError(
        f"The run {run.run_id} didn't answer the same questions. {problem} Run both on the same data."
    )


def _questions(draft: Draft, rows: pa.Table) -> tuple[Column, dict[str, Column]]:
    """Return the questions that the model was asked, and the gold's columns with `reference` and any `context`."""
    inputs, columns = rows["input"], map_columns(rows["columns"])
    if pa.types.is_struct(inputs.type) and set(inputs.type.names) == {"question", "context"}:
        inputs, columns["context"] = (pc.struct_field(inputs, name) for name in ("question", "context"))
    if found := match_name(_CONTEXT_NAMES, list(columns)):
        columns["context"] = columns[found]
    # A path says nothing to the judge.
    questions = pa.repeat("", rows.num_rows) if draft.task.input_is_path else _texts(inputs).fill_null("")
    gold = rows["gold"]
    are_references = gold.type == pa.list_(pa.string()) and rows["prediction"].type == pa.string()
    return questions, columns | {"reference": pc.binary_join(gold, "\n") if are_references else _texts(gold)}


def _retrieved_context(rows: pa.Table) -> dict[str, Column]:
    """Return the column `context`, if the provider gave what it retrieved in its answers' details."""
    details = [json.loads(each) if each else {} for each in rows["details"].to_pylist()]
    if not (name := match_name(_CONTEXT_NAMES, sorted({key for each in details for key in each}))):
        return {}
    return {"context": pa.array([to_text(each.get(name) or "") for each in details], pa.string())}


def _response_columns(name: str, run: Run, rows: pa.Table) -> dict[str, Column]:
    """Return three columns: the run's answers, their failures, and their origins, by which `erase` finds copies."""
    failure = pc.if_else(rows["prediction"].is_null(), rows["failure"].fill_null("missing"), None)
    origin = pc.binary_join_element_wise(run.run_id, rows["example_id"], "/")
    return {name: _texts(rows["prediction"]), f"{name}_failure": failure, f"{name}_from": origin}


def _texts(values: Column) -> Column:
    if values.type == pa.string():
        return values
    return pa.array([None if value is None else to_text(value) for value in values.to_pylist()], pa.string())


def _ids(rows: pa.Table, repeats: int, pairs: int) -> Column:
    """The examples' own ids, with the sample and the pair where there are several."""
    ids = rows["example_id"]
    if repeats > 1:
        ids = pc.binary_join_element_wise(ids, rows["sample"].cast(pa.string()), "#")
    if pairs == 1:
        return ids
    return pa.concat_arrays(
        [pc.binary_join_element_wise(ids, str(pair), "~").combine_chunks() for pair in range(pairs)]
    )
