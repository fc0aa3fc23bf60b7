"""Pairs the examples of two tables: new gold with a run, or one run with another."""

import pyarrow as pa

from evallake.warehouse.database import open_database
from evallake.warehouse.runs.writer import Draft
from evallake.warehouse.tasks.base import Task

_CONDITIONS = {
    "id": "ours.example_id = theirs.example_id",
    "input": "ours.input = theirs.input and ours.occurrence = theirs.occurrence",
    "position": "ours.example_index = theirs.example_index",
}


def had_ids(draft: Draft) -> bool:
    """Whether the run's ids came from its gold. If not, they only number its rows."""
    return bool(draft.arguments.get("has_ids", True))


def pairing_key(both_have_ids: bool, *tables: pa.Table) -> str:
    """Return what to pair the tables by: "id" if possible, else "input", else "position"."""
    has_inputs = all(rows["input"].null_count < rows.num_rows for rows in tables)
    return "id" if both_have_ids else "input" if has_inputs else "position"


def pair_examples(task: Task, by: str, ours: pa.Table, theirs: pa.Table) -> pa.Table:
    """Return a row for each of `ours`: its `place` in `theirs` or null, `is_same_question` and `is_same_gold`."""
    # The folder of images or recordings may have moved.
    given = "parse_filename({}.input)" if task.input_is_path else "{}.input"
    parts = [given, *([f"{{}}.gold.{task.asked_field}"] if task.asked_field else [])]
    same = " and ".join(f"coalesce({part.format('ours')} = {part.format('theirs')}, true)" for part in parts)
    occurrence = "row_number() over (partition by input order by example_index)" if by == "input" else "1"
    with open_database() as database:
        database.register("our_rows", ours)
        database.register("their_rows", theirs)
        return database.sql(f"""
            select
                theirs.example_index as place,
                place is not null and {same} as is_same_question,
                {task.reader.gold_is_optional} or ours.gold is not distinct from theirs.gold as is_same_gold
            from (select *, {occurrence} as occurrence from our_rows) as ours
            left join (select *, {occurrence} as occurrence from their_rows) as theirs on {_CONDITIONS[by]}
            order by ours.example_index
        """).to_arrow_table()
