"""The gold as it was read, and how it and its predictions become a run."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from evallake.ingest.progress import log, noting
from evallake.ingest.readers.base import Examples, Reader
from evallake.warehouse.runs.grouping import group_column
from evallake.warehouse.runs.writer import Draft
from evallake.warehouse.tasks.base import Task


@dataclass(frozen=True)
class Gold:
    task: Task
    # It holds the user's column names and scoring options.
    reader: Reader
    examples: Examples
    # The warnings that reading it gave.
    notes: Sequence[str] = ()

    def first(self, limit: int | None) -> "Gold":
        if limit is None or limit >= len(self.examples):
            return self
        return dataclasses.replace(self, examples=self.examples.take(pa.arange(0, limit)))

    def __post_init__(self) -> None:
        # A mistyped column must be refused before a provider is paid.
        _ = self.group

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
        """Check that the rows can be scored, and settle the options, with those in `scoring` that a provider knows."""
        if len(errors := rows["error"].drop_null()):
            log.warning("The first of the provider's failures was: %s", errors[0])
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
                "scoring": {name: getattr(asked, name) for name in self.task.settings},
                "columns": dataclasses.asdict(self.reader.columns) | {"group": self.group},
            },
            **provenance,
        )
