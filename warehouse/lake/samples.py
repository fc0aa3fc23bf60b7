"""The rows of a run with repeats. Each example has as many samples as any other, together and in order."""

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column
from evallake.warehouse.lake.rows import renumbered


def repeats_of(rows: pa.Table) -> int:
    """How many samples each example has."""
    has_samples = "sample" in rows.column_names and rows.num_rows
    return int(rows["sample"][-1].as_py() or 0) + 1 if has_samples else 1


def first_samples(rows: pa.Table) -> pa.Table:
    """One row per example, numbered as in a run without repeats."""
    return rows if repeats_of(rows) == 1 else renumbered(rows.filter(pc.equal(rows["sample"], 0)))


def examples_of_rows(example_count: int, repeats: int) -> pa.Array:
    """Return the position of each row's example."""
    return pc.divide(pa.arange(0, example_count * repeats), repeats)


def sample_numbers(example_count: int, repeats: int) -> pa.Array:
    """Each row's `sample`."""
    firsts = pc.multiply(examples_of_rows(example_count, repeats), repeats)
    return pc.subtract(pa.arange(0, len(firsts)), firsts).cast(pa.int32())


def rows_of_examples(examples: Column, repeats: int) -> Column:
    """The rows of all the samples of the examples at these positions."""
    firsts = pc.multiply(examples.take(examples_of_rows(len(examples), repeats)), repeats)
    return pc.add(firsts, sample_numbers(len(examples), repeats))


def all_samples(rows: pa.Table, examples: Column) -> pa.Table:
    """Return all the samples of the examples at these positions of `first_samples`, as a run of their own."""
    return renumbered(rows.take(rows_of_examples(examples, repeats_of(rows))))
