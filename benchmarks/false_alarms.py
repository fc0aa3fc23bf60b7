"""How often `compare` tells equal models apart, and finds a real loss: python -m benchmarks.false_alarms [TRIALS]"""

import sys
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

import evallake
from benchmarks.populations import examples
from evallake.warehouse.database import fetch, open_database
from evallake.warehouse.scoring.project import compiled_project

_TASKS = ("classification", "decision", "ner", "speechrecognition", "summarization", "translation")
# Each trial is a slice of one pair of runs.
_TRIALS_AT_ONCE = 400
_SEARCHES_AT_ONCE = 100
# 5,000 examples in 25 shops, 4 regions, 3 classes and 200 lengths. The models err independently, which is the
# hardest case: real ones tend to miss the same examples.
_MEMBERS = """
    with examples as materialized (
        select
            comparison,
            example::varchar as unit,
            (random() < $accuracy)::double as baseline,
            (random() < $accuracy - if(example % 25 = 7, $loss, 0))::double as candidate,
            [example % 25, floor(4 * random()), floor(3 * random()), floor(200 * random())]::int[] as places
        from range($trials) as trials (comparison), range(5000) as numbers (example)
    )
    select
        * exclude (places),
        candidate - baseline as gain,
        unnest(['column', 'column', 'class', 'input length']) as origin,
        unnest(['shop', 'region', 'class', 'input length']) as slice_by,
        unnest(places)::varchar as value
    from examples
"""


def simulate(
    task: str, size: int, trials: int, candidate_rate: float = 0.2, copies: int = 1, group: str | None = None
) -> dict[str, float]:
    """The share of trials in which the headline differs significantly, and in which that fails the gate.

    With `copies`, each example is a customer with that many like rows.
    """
    found = []
    for first in range(0, trials, _TRIALS_AT_ONCE):
        count = min(_TRIALS_AT_ONCE, trials - first)
        with TemporaryDirectory() as lake:
            for model, (name, rate) in enumerate([("baseline", 0.2), ("candidate", candidate_rate)]):
                rows = pa.Table.from_pylist(examples(task, size * count, first, 2 * first + model, rate))
                customers = pa.arange(0, rows.num_rows)
                rows = rows.append_column("customer", customers).append_column(
                    "trial", pc.divide(customers, size)
                )
                data = pa.concat_tables([rows] * copies)
                evallake.evaluate(data=data, task=task, by="trial", group=group, save=name, lake=lake)
            comparison = evallake.compare("baseline", "candidate", lake=lake)
            wanted = (pc.field("slice_by") == "trial") & (pc.field("metric") == comparison.headline)
            found += comparison.slices.filter(wanted).to_pylist()
    significant = [row for row in found if row["p_value"] <= 0.05]
    worse = [row for row in significant if (row["delta"] < 0) == (row["kind"] == "score")]
    return {"significant": len(significant) / len(found), "gate fails": len(worse) / len(found)}


def search(accuracy: float, loss: float, trials: int) -> dict[str, float]:
    """The share of searches that report any slice, and that put first the shop of 200 examples with the loss."""
    reported, firsts = 0, 0
    with open_database(threads=1) as database:
        database.execute("select setseed(0)")
        for first in range(0, trials, _SEARCHES_AT_ONCE):
            values = {"accuracy": accuracy, "loss": loss, "trials": min(_SEARCHES_AT_ONCE, trials - first)}
            database.execute(f"create or replace table members as {_MEMBERS}", values)
            rows = fetch(database, compiled_project().sql["comparing_slices"]).to_pylist()
            leading = {row["comparison"]: (row["slice_by"], row["slice"]) for row in reversed(rows)}
            reported += len(leading)
            firsts += list(leading.values()).count(("shop", "7"))
    return {"any": reported / trials, "planted": firsts / trials}


def main(trials: int = 400) -> int:
    print("| Equal models | Examples | Significant | Gate fails |\n|---|--:|--:|--:|")
    holds = []
    for task, size, copies, group in [
        *((task, size, 1, None) for task in _TASKS for size in (30, 200)),
        *(("classification", 30, 20, group) for group in (None, "customer")),
    ]:
        found = simulate(task, size, trials, copies=copies, group=group)
        name = (
            task + f", {copies} like rows a customer" * (copies > 1) + (f", --group {group}" if group else "")
        )
        print(
            f"| {name} | {size * copies} | {found['significant']:.1%} | {found['gate fails']:.1%} |",
            flush=True,
        )
        if group or copies == 1:
            holds.append(found["significant" if group else "gate fails"] <= 0.05)
    print("\n| Accuracy | Loss in 200 of 5,000 | Any slice | That slice first |\n|--:|--:|--:|--:|")
    for accuracy, loss in [(0.9, 0), (0.9, 0.2), (0.8, 0.2)]:
        found = search(accuracy, loss, trials if loss else 5 * trials)
        print(f"| {accuracy:.0%} | {loss:.0%} | {found['any']:.1%} | {found['planted']:.1%} |", flush=True)
        if accuracy == 0.9:
            holds.append(found["planted"] >= 0.9 if loss else found["any"] <= 0.05)
    return int(not all(holds))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
