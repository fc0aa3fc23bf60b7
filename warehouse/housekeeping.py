"""Changes what a lake holds: tags runs, drops them, and erases examples."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.warehouse.lake.records import ERASED, Run, now
from evallake.warehouse.lake.samples import all_samples
from evallake.warehouse.lake.store import Lake, record_path
from evallake.warehouse.runs.answers import UNFINISHED
from evallake.warehouse.runs.judging import rows_that_judge
from evallake.warehouse.runs.writer import draft_of, files_under, rewrite_run
from evallake.warehouse.scoring.dbt_command import DBT_FOLDER
from evallake.warehouse.scoring.querying import WAREHOUSE, query, refresh
from evallake.warehouse.tasks.classes import LabelScoring
from evallake.warehouse.tasks.judged import JudgedScoring
from evallake.warehouse.verifying import Leftovers


@dataclass(frozen=True)
class Removal:
    """What `drop` or `erase` removes."""

    # By id, each run that goes, in words.
    runs: Mapping[str, str] = field(default_factory=dict)
    # By id, how many examples go from each run that stays.
    examples: Mapping[str, int] = field(default_factory=dict)
    # The files of runs that never finished. No condition can be tested on them, so `erase` removes them all.
    unfinished: Sequence[str] = ()
    is_done: bool = False

    def __bool__(self) -> bool:
        return bool(self.runs or self.examples)

    def __str__(self) -> str:
        lines = [f"  run {run_id}: {what}" for run_id, what in self.runs.items()]
        lines += [f"  {count:,} example(s) of run {run_id}" for run_id, count in self.examples.items()]
        if self.unfinished:
            lines.append(
                f"  {len(self.unfinished):,} file(s) of unfinished runs, which may hold the same examples"
            )
        return (
            "\n".join(["Removed:" if self.is_done else "To remove:", *lines])
            if self
            else "No example matches."
        )


def tag_run(lake: Lake, reference: str, tags: Mapping[str, str]) -> Run:
    """Set the run's tags. An empty value removes one."""
    with lake.lock("change"):
        run = lake.find_run(reference)
        run = replace(run, tags={key: value for key, value in {**run.tags, **tags}.items() if value})
        lake.create()
        lake.change([run], [])
    refresh(lake)
    return run


def drop_runs(lake: Lake, references: Sequence[str]) -> Removal:
    """Remove runs with their answers and scores. An id may also be a damaged run's, or that of files with no record."""
    with lake.lock("change"):
        records, unrecorded = lake.records(), Leftovers.of(lake).unrecorded
        ids = [
            each if each in records or each in unrecorded else lake.find_run(each).run_id
            for each in references
        ]
        removal = Removal({run_id: _describe_record(records.get(run_id)) for run_id in ids})
        _change(lake, [], ids, [record_path(run_id) for run_id in ids])
    refresh(lake)
    return replace(removal, is_done=True)


def erase_examples(lake: Lake, condition: str, confirm: Callable[[Removal], bool]) -> Removal:
    """Remove the examples whose row in `outcomes` meets the condition, and score their runs on the rest."""
    with lake.lock("change"):
        leftovers = Leftovers.of(lake)
        if leftovers.unrecorded:
            raise InputError(
                "Some files have no record, so what they hold can't be checked, and nothing was erased. Restore "
                f"their records in runs/, or delete them with: evallake drop {' '.join(leftovers.unrecorded)}"
            )
        found = query(
            lake, f"select run_id, list(example_index) from outcomes where ({condition}\n) group by all"
        )
        matches = dict(zip(found[0].to_pylist(), found[1].to_pylist(), strict=True))
        for run_id, rows in rows_that_judge(lake, condition).items():
            matches[run_id] = [*matches.get(run_id, ()), *rows]
        runs = [run for run in lake.runs() if run.run_id in matches]
        # One sample that matches takes its example's other samples with it.
        matches = {run.run_id: sorted({row // run.repeats for row in matches[run.run_id]}) for run in runs}
        emptied = [run for run in runs if len(matches[run.run_id]) == run.example_count]
        kept = [run for run in runs if run not in emptied]
        removal = Removal(
            {run.run_id: _describe_record(run) for run in emptied},
            {run.run_id: len(matches[run.run_id]) for run in kept},
            [*lake.storage.listing(UNFINISHED), *leftovers.uncommitted],
        )
        if not (removal and confirm(removal)):
            return removal
        records = [_rewrite_without(lake, run, matches[run.run_id]) for run in kept]
        owners = set(lake.records())
        ownerless = [path for path in lake.storage.listing("scores") if owners.isdisjoint(path.split("/"))]
        gone = [*(record_path(run.run_id) for run in emptied), *removal.unfinished, *ownerless]
        _change(lake, records, list(matches), gone)
    refresh(lake)
    return replace(removal, is_done=True)


def _rewrite_without(lake: Lake, run: Run, indices: Sequence[int]) -> Run:
    draft = draft_of(lake, run)
    examples = pa.arange(0, run.example_count)
    kept = examples.filter(pc.invert(pc.is_in(examples, pa.array(indices, pa.int64()))))
    draft = replace(draft, rows=all_samples(draft.rows, kept))
    if isinstance(settled := draft.scoring, LabelScoring):
        # Settle again, since the options hold labels, which can be an example's text. The rest is never refused.
        again = draft.task.settle(draft.rows, replace(settled, allow_disjoint=True))
        draft = replace(draft, scoring=replace(again, allow_disjoint=settled.allow_disjoint))
    elif isinstance(settled, JudgedScoring):
        # Settle again, since the last example with a person's label may be gone.
        draft = replace(draft, scoring=draft.task.settle(draft.rows, settled))
    erased = run.counts.get(ERASED, 0) + len(indices)
    # Its notes may quote the examples too.
    note = f"{erased:,} example(s) were erased, last on {now():%Y-%m-%d}. The run is scored on the rest."
    return rewrite_run(lake, run, replace(draft, counts={**draft.counts, ERASED: erased}, notes=[note]))


def _change(lake: Lake, records: Sequence[Run], changed: Sequence[str], deleted: Sequence[str]) -> None:
    """Commit `records`, and delete `deleted` and the files of the `changed` runs that no record lists any more."""
    before = lake.runs()
    listed = {
        path
        for run in (*records, *(run for run in before if run.run_id not in changed))
        for path in run.files
    }
    folders = set(changed)
    # Runs of format 1 may share their predictions, and a record that can't be read may be one of them.
    if all(isinstance(record, Run) or run_id in changed for run_id, record in lake.records().items()):
        folders |= {run.prediction_id for run in before if run.run_id in changed}
    own = [path for folder in folders for path in files_under(lake, folder)]
    # Format 1 has a run's id one folder further down.
    own += [path for path in lake.storage.listing("scores") if folders.intersection(path.split("/"))]
    _delete_local_copies(lake)
    lake.create()
    lake.change(records, [*deleted, *(path for path in dict.fromkeys(own) if path not in listed)])


def _delete_local_copies(lake: Lake) -> None:
    """Delete the derived files that cover several runs. They go first, since losing them costs nothing."""
    for folder in (DBT_FOLDER, *(() if lake.derived == lake.root else ("scores",))):
        shutil.rmtree(lake.derived / folder, ignore_errors=True)
    for path in lake.derived.glob(f"*{WAREHOUSE}*"):
        path.unlink(missing_ok=True)


def _describe_record(record: object) -> str:
    if not isinstance(record, Run):
        return "files without a record that can be read"
    return (
        f'"{record.name}", {record.example_count:,} example(s), saved on {record.committed_at:%Y-%m-%d %H:%M}'
    )
