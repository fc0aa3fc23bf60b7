"""The units of resampling: the sets of a run's rows that are drawn together."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from evallake.warehouse.database import literal, open_database
from evallake.warehouse.lake.rows import as_stored
from evallake.warehouse.tasks.base import Task


def unit_sql(task: Task, group: str | None, rows: str) -> str:
    """Return SQL for a row's unit in the relation `rows`: its group, else the task's unit, else its example."""
    grouped = f"nullif({rows}.columns[{literal(group)}], '')" if group else "null"
    return f"coalesce({grouped}, ({task.resampling_unit})::varchar, example_id)"


def has_wider_units(task: Task, group: str | None) -> bool:
    """Whether a unit may be more than one example."""
    return group is not None or task.resampling_unit != Task.resampling_unit


def units_of(task: Task, group: str | None, rows: pa.Table) -> pa.Table:
    """Each row's `example_id` and `unit`."""
    with open_database() as database:
        database.register("stored", as_stored(task, rows))
        unit = unit_sql(task, group, "stored")
        return database.sql(f"select example_id, {unit} as unit from stored").to_arrow_table()


@dataclass
class Clustering:
    """Finds out, from a run's chunks as they pass, whether any two rows share a unit."""

    task: Task
    group: str | None
    _has_samples: bool = False
    _units: list[pa.Table] = field(default_factory=list)

    def note(self, chunk: pa.Table) -> pa.Table:
        if "sample" in chunk.column_names and pc.max(chunk["sample"]).as_py():
            self._has_samples = True
        elif has_wider_units(self.task, self.group):
            self._units.append(units_of(self.task, self.group, chunk).select(["unit"]))
        return chunk

    @property
    def is_clustered(self) -> bool:
        if self._has_samples or not self._units:
            return self._has_samples
        units = pa.concat_tables(self._units)["unit"].drop_null()
        return len(units.unique()) < len(units)
