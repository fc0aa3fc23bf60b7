"""The examples that were read from the gold, and the step that joins them with predictions into a draft."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.progress import log, noting
from evallake.ingest.readers.base import Examples, Reader
from evallake.ingest.readers.samples import read_gold
from evallake.warehouse.lake.samples import examples_of_rows, sample_numbers
from evallake.warehouse.runs.grouping import group_column
from evallake.warehouse.runs.writer import Draft
from evallake.warehouse.tasks.base import Task


def check_repeats(task: Task, repeats: int) -> None:
    if not isinstance(repeats, int) or isinstance(repeats, bool) or repeats < 1:
        raise InputError(f"repeats must be a whole number from 1 up, and is {repeats!r}.")
    if repeats > 1 and task.why_no_repeats:
        raise InputError(f"An example of {task.name} can't have several samples. {task.why_no_repeats}")


@dataclass(frozen=True)
class Gold:
    task: Task
    # Holds the user's column names and scoring options.
    reader: Reader
    examples: Examples
    # The warnings that reading it gave.
    notes: Sequence[str] = ()
    # How many times in a row `examples` has each one.
    repeats: int = 1
    # Where the gold's own file has samples, the examples as each of those has them.
    by_sample: Sequence[Examples] = ()
    # Whether the file has ids. `examples.ids` can't say, since a subset gets its positions as ids.
    has_ids: bool | None = None

    def __post_init__(self) -> None:
        if self.has_ids is None:
            object.__setattr__(self, "has_ids", self.examples.ids is not None)
        # A mistyped column must be refused before a provider is paid.
        _ = self.group

    @classmethod
    def read(
        cls, task: Task, reader: Reader, sources: Sequence[Source], predictions: Source | None = None
    ) -> "Gold":
        if predictions is not None:
            reader.expect(predictions)
        with noting() as notes:
            examples, by_sample = read_gold(reader, sources)
            if predictions is not None:
                examples = reader.without_padding(examples, predictions)
        return cls(task, reader, examples, notes, by_sample=by_sample)

    def first(self, limit: int | None) -> "Gold":
        if limit is None or limit >= len(self.examples):
            return self
        return dataclasses.replace(self, examples=self.examples.take(pa.arange(0, limit)))

    def repeated(self, repeats: int) -> "Gold":
        """Return the gold with each example `repeats` times in a row, under the same id."""
        check_repeats(self.task, repeats)
        if repeats == 1:
            return self
        examples = self.examples.take(examples_of_rows(len(self.examples), repeats))
        return dataclasses.replace(self, examples=examples, repeats=repeats)

    def samples(self) -> pa.Array:
        """Return each row's sample number."""
        return sample_numbers(len(self.examples) // self.repeats, self.repeats)

    @property
    def group(self) -> str | None:
        return group_column(self.reader.columns.group, self.examples.columns)

    def draft(
        self,
        rows: pa.Table,
        *,
        scoring: Mapping[str, Any] | None = None,
        counts: Mapping[str, int] | None = None,
        notes: Sequence[str] = (),
        **provenance: Any,
    ) -> Draft:
        """Check that the rows can be scored, settle the scoring options, and return the draft.

        `scoring` has the options that the provider supplies, such as its own predicates.
        """
        if len(errors := rows["error"].drop_null()):
            log.warning("The first of the provider's failures was: %s", errors[0])
        self.reader.check_run(self.examples, rows)
        asked = dataclasses.replace(self.reader.scoring, **scoring or {})
        with noting() as noticed:
            settled = self.task.settle(rows, asked)
        counts = {**self.examples.notes, **(counts or {})}
        counted = [f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items() if count]
        return Draft(
            task=self.task,
            rows=rows,
            scoring=settled,
            counts=counts,
            notes=list(dict.fromkeys([*self.notes, *notes, *noticed, *counted])),
            arguments={
                "scoring": self.task.stated(asked),
                "columns": dataclasses.asdict(self.reader.columns_for_other_gold(self.examples.sheet))
                | {"group": self.group},
                "has_ids": self.has_ids,
            },
            **provenance,
        )
