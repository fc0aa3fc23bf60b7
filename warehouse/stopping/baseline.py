"""Checks and reads the run that `evaluate --against` compares with."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.warehouse.comparing.comparability import scoring_differences
from evallake.warehouse.comparing.gate import Gate
from evallake.warehouse.database import fetch, open_database
from evallake.warehouse.lake.records import Run
from evallake.warehouse.lake.rows import run_table, with_ids
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs.gold import Gold
from evallake.warehouse.scoring.relations import connect_to
from evallake.warehouse.scoring.scores import Scores


class Baseline:
    """The baseline's score for each example. It must have every example of the gold, and may have more.

    Whatever would make the test invalid is refused here, before any call is made.
    """

    def __init__(self, lake: Lake, run: Run, gold: Gold, tolerance: float | str) -> None:
        self.run, self._task = run, (task := gold.task)
        if task.why_no_early_stop:
            raise InputError(
                f"--against can't test {task.headline}, the headline of {task.name}. {task.why_no_early_stop} "
                "Save the whole run, and use `compare`."
            )
        if run.task != task.name or run.is_throughput:
            self._refuse(f"It has no scored examples of {task.name}.")
        if group := gold.group or run.group:
            raise InputError(
                f'--against takes examples to be independent, and these are grouped by "{group}". '
                "Save the whole run, and use `compare`."
            )
        run.require_fixed_size("be the baseline")
        # If both were given the same options, the check waits until this run's are settled.
        given = task.parse_scoring(run.arguments.get("scoring", run.scoring))
        if scoring_differences(self._scored_with(given), self._scored_with(gold.reader.scoring)):
            self.require_same_scoring(gold.reader.scoring)
        self._require_examples(lake, gold)
        with connect_to(Scores(lake), [run]) as database:
            # A missing prediction says as little of the baseline as an error does.
            failure = "coalesce(failure, if(prediction is null, 'error', null))"
            self.outcomes = fetch(database, f"select example_id, score, {failure} as failure from outcomes")
        gate = Gate(tolerance=tolerance)
        # The tolerance in the headline's own unit.
        self.tolerance = gate.allowed_loss * (
            pc.mean(self.outcomes["score"]).as_py() if gate.is_relative else 1
        )
        if self.tolerance >= 1:
            raise InputError(f"The tolerance {tolerance} allows any {task.headline}. One point is 0.01.")

    def require_same_scoring(self, options: Any) -> None:
        if problems := scoring_differences(self.run, self._scored_with(options)):
            self._refuse(" ".join(problems))

    def described(self) -> dict[str, Any]:
        names = {"run_id": self.run.run_id, "name": self.run.name}
        return names | {"metric": self._task.headline, "tolerance": self.tolerance}

    def _scored_with(self, options: Any) -> Run:
        return replace(self.run, scoring=vars(options))

    def _require_examples(self, lake: Lake, gold: Gold) -> None:
        # The files of images may have moved.
        same_input = "true" if self._task.input_is_path else "coalesce(ours.input = theirs.input, true)"
        with open_database() as database:
            database.register("ours", with_ids(run_table(self._task, gold.examples)))
            database.register(
                "theirs", pa.concat_tables(lake.predictions(self.run, ["example_id", "input", "gold"]))
            )
            count, first = database.sql(f"""
                select count(distinct example_id), arg_min(example_id, example_index)
                from ours anti join theirs
                on ours.example_id = theirs.example_id and ours.gold = theirs.gold and {same_input}
            """).fetchall()[0]
        if count:
            self._refuse(
                f"It lacks {count:,} of the gold's examples, or has another gold or input for them, "
                f"such as id {first!r}."
            )

    def _refuse(self, reason: str) -> None:
        raise InputError(f"The run {self.run.run_id} can't be the baseline. {reason}")
