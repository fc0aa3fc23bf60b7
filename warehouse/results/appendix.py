"""What a suite adds to a run's section of the page, and the CSV files that it puts beside the sidecar."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from evallake.warehouse.lake.records import Run
from evallake.warehouse.results.snapshot import Section
from evallake.warehouse.scoring.relations import connect_to
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.spreadsheets import as_csv


@dataclass(frozen=True)
class Published:
    """What `Suite.appendix` is given: one run that is about to be published."""

    scores: Scores
    run: Run
    section: Section

    def query(self, sql: str) -> list[dict[str, Any]]:
        """Run SQL on the lake's relations, which hold this run alone. `$run_id` in `sql` is its id."""
        with connect_to(self.scores, [self.run]) as connection:
            parameters = {"run_id": self.run.run_id} if "$run_id" in sql else {}
            rows: list[dict[str, Any]] = connection.sql(sql, params=parameters).to_arrow_table().to_pylist()
        return rows


def export_name(suite: str, name: str) -> str:
    """Return a CSV file's path from the sidecar's folder. Names are cleaned, so that none can lead out of it."""
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', suite) or '_'}/{Path(name).stem}.csv"


def export_files(sections: Sequence[Section], sidecar: Path) -> Iterator[tuple[Path, str]]:
    """Yield the path and text of each CSV file. A suite's file has the rows of all its sections, without repeats."""
    for suite, group in groupby(sections, lambda section: section.suite):
        files: dict[str, list[dict[str, Any]]] = {}
        for section in group:
            for name, rows in section.appendix.exports.items():
                known = {tuple(row.items()) for row in files.setdefault(name, [])}
                files[name] += [row for row in rows if tuple(row.items()) not in known]
        yield from (
            (sidecar.parent / export_name(suite, name), as_csv(rows)) for name, rows in files.items() if rows
        )
