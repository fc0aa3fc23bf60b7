"""Makes a new draft from a stored run, with other gold, options or slices. No provider is called."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import match_name
from evallake.ingest.files.source import Source
from evallake.ingest.progress import noting
from evallake.ingest.readers.base import Columns, Reader
from evallake.warehouse.lake.rows import ANSWERS, map_columns, run_table, slice_maps, with_column, with_ids
from evallake.warehouse.lake.samples import all_samples, first_samples
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.runs.pairing import had_ids, pair_examples, pairing_key
from evallake.warehouse.runs.writer import Draft

_ANSWER_COLUMNS = ("prediction", "failure", "error", "details", "usage", *ANSWERS.names)


def asked_scoring(draft: Draft) -> dict[str, Any]:
    """Return the scoring options as the user gave them. A run of format 1 has only the settled ones."""
    settled = {name: getattr(draft.scoring, name) for name in draft.task.settings}
    return dict(draft.arguments.get("scoring", settled))


def with_scoring(draft: Draft, asked: Any) -> Draft:
    with noting() as noticed:
        settled = draft.task.settle(draft.rows, asked)
    arguments = {**draft.arguments, "scoring": draft.task.stated(asked)}
    return replace(
        draft, scoring=settled, arguments=arguments, notes=list(dict.fromkeys([*draft.notes, *noticed]))
    )


def with_gold(draft: Draft, gold: Gold, is_subset: bool) -> Draft:
    """Return the run's answers joined with other gold.

    Every example of that gold must have an answer, unless the run `is_subset`.
    """
    if not draft.arguments:
        gold = _as_format_1_read_it(draft, gold)
    gold, places = _paired(draft, gold, is_subset)
    rows, gold = all_samples(draft.rows, places), gold.repeated(draft.repeats)
    if misfit := gold.reader.find_stored_misfit(gold.examples, rows["prediction"]):
        raise gold.examples.sheet.error(*misfit)
    inputs = {"input": rows["input"]} if gold.examples.inputs is None else {}
    provenance = ("timings", "provider", "options", "details", "fingerprint", "scored_columns", "measured_at")
    return gold.draft(
        run_table(draft.task, gold.examples, **inputs, **{name: rows[name] for name in _ANSWER_COLUMNS}),
        counts={"extra_predictions": max(0, draft.rows.num_rows - rows.num_rows)},
        **{name: getattr(draft, name) for name in provenance},
    )


def with_labels(draft: Draft, reader: Reader, sources: Sequence[Source]) -> Draft:
    """A judge's run, with people's labels for some of its examples in place of any that it had."""
    if len(sources) != 1:
        raise InputError(f"This task takes one file of labels, not {len(sources)}.")
    rows, named = draft.rows, draft.arguments["columns"]
    labels = reader.labels_for(sources[0], rows["example_id"], map_columns(rows["columns"]), Columns(**named))
    return replace(draft, rows=with_column(rows, "gold", labels))


def _as_format_1_read_it(draft: Draft, gold: Gold) -> Gold:
    """Slice the gold as a run of format 1 was sliced.

    Such a run doesn't record which columns were named, so its slices are the only evidence.
    """
    examples, slices = gold.examples, map_columns(draft.rows["slices"])
    if examples.columns.keys() - slices.keys() and not gold.reader.columns.label:
        raise InputError(
            "This run is of lake format 1, which doesn't say what column its gold was in. Name it with --label-col."
        )
    by = {name: cells for name, cells in examples.columns.items() if name in slices}
    return replace(gold, examples=replace(examples, slices=by | dict(examples.slices)))


def sliced_by(rows: pa.Table, names: Sequence[str]) -> pa.Table:
    """Return a stored run's rows with these columns of its gold added to their slices."""
    slices, columns = map_columns(rows["slices"]), map_columns(rows["columns"])
    for name in names:
        if (found := match_name([name], list(columns))) is None and name not in slices:
            raise unknown_name("column of the gold", name, {*columns, *slices})
        if found is not None:
            slices.setdefault(name, columns[found])
    return with_column(rows, "slices", slice_maps(slices)) if slices else rows


def _paired(draft: Draft, gold: Gold, is_subset: bool) -> tuple[Gold, Column]:
    """Return the gold to score, and the position in the run of each of its examples."""
    old = first_samples(draft.rows)
    by = pairing_key(
        had_ids(draft) and gold.examples.ids is not None, old, run_table(draft.task, gold.examples)
    )
    if by == "position":
        gold = gold.first(old.num_rows if is_subset else None)
        if len(gold.examples) != old.num_rows:
            raise InputError(
                f"{gold.examples.sheet.name} has {len(gold.examples):,} examples and the run has {old.num_rows:,}. "
                "With neither ids nor inputs in both they can be paired only by position, so they must be as many."
            )
    pairs = pair_examples(draft.task, by, with_ids(run_table(draft.task, gold.examples)), old)
    if is_subset and pairs["place"].null_count < pairs.num_rows:
        kept = pc.indices_nonzero(pairs["place"].is_valid())
        gold, pairs = replace(gold, examples=gold.examples.take(kept)), pairs.take(kept)
    if lacking := pc.sum(pc.invert(pairs["is_same_question"])).as_py():
        first = pc.index(pairs["is_same_question"], False).as_py()
        is_known = pairs["place"][first].is_valid
        problem = f"was given another input under this {by}" if is_known else f"has no answer for this {by}"
        raise gold.examples.sheet.error(
            first,
            f"the run {problem}. {lacking:,} of the examples lack an answer, and `rescore` calls no provider. "
            "`evaluate --reuse` asks for just those.",
        )
    return gold, pairs["place"]
