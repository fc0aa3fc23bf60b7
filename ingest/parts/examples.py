"""Builds the cases of a dataset made of parts, and poses them as the examples of the task `decision`."""

import random
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from evallake.ingest.acquisition import PinError
from evallake.ingest.parts.base import ORIGINAL_CASE, BuildInputs, Case, Part, Table, TableFiles
from evallake.ingest.parts.dataset import PartsDataset
from evallake.ingest.readers.base import Examples
from evallake.ingest.readers.decisions.reader import decision_examples


def build_examples(
    dataset: PartsDataset, table_files: Mapping[Table, TableFiles], limit: int | None
) -> Examples:
    """Build an example for each decision. Its id is its part, its case's number from 0, and its question."""
    records = [
        record
        for part, cases in build_cases(dataset, table_files, limit)
        for number, case in enumerate(cases)
        for record in _records(part, number, case)
    ]
    # Beside other parts, the workflows would be slices that most decisions are in none of.
    if not all(record["workflow"] for record in records):
        for record in records:
            del record["workflow"]
    return decision_examples(records, dataset.name)


def build_cases(
    dataset: PartsDataset, table_files: Mapping[Table, TableFiles], limit: int | None = None
) -> Iterator[tuple[Part, list[Case]]]:
    """Build each part's cases. With `limit`, only the first, which are the same as in the whole part."""
    generators: dict[str, random.Random] = {}
    followed = {part.after.name for part in dataset.parts_to_build if part.after}
    for part in dataset.parts_to_build:
        generators[part.name] = generators[part.after.name] if part.after else random.Random(part.seed)

        def report_partial(reason: str, name: str = part.name) -> None:
            if limit is None:
                raise PinError(
                    f"The data of {name} is partial: {reason}. Nothing was run. Give the whole dataset, "
                    "or run a labelled subset with --limit."
                )

        [(question_id, question)] = dataset.wordings[part.wording].items() if part.wording else [("", {})]
        tables = [table_files[table] for table in dataset.tables_of(part)]
        made = part.build(
            BuildInputs(tables, part.cases, generators[part.name], question_id, question, report_partial)
        )
        # The next part needs the generator as the whole of this one leaves it.
        cases = list(made if part.name in followed else islice(made, limit))
        if len(cases) < part.cases:
            report_partial(f"it yields {len(cases):,} of the {part.cases:,} cases")
        if not cases:
            raise PinError(f"No row of {tables[0].paths[0]} makes a case of {part.name}. Nothing was run.")
        if part in dataset.parts:
            yield part, cases[:limit]


def _records(part: Part, number: int, case: Case) -> Iterator[dict[str, Any]]:
    for decision in case.decisions:
        yield {
            "suite": part.name,
            "case": str(number),
            ORIGINAL_CASE: f"{part.parallel or (part.repeats or part).name}/{number}",
            "workflow": case.workflow,
            "state": case.state,
            "image": case.image and str(case.image),
            "question_id": decision.question_id,
            "question": decision.question,
            "gold": {"idx": decision.gold, "soft": decision.distribution, "gold_score": decision.score},
        }
