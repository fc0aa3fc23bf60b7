"""A table of each library goes all the way through a provider. Spark's is with the Spark tests."""

import datasets
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evallake

KINDS = {
    "arrow": pa.table,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "polars_lazy": pl.LazyFrame,
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
    "hugging_face": datasets.Dataset.from_dict,
}
SPAN = {"start": 0, "end": 1, "type": "x"}
# The data, one prediction for every row, and a metric on which that is half right.
TASKS = {
    "classification": ({"text": ["a", "b"], "label": [0, 1]}, 1, "accuracy"),
    "ner": ({"tokens": [["a"], ["b"]], "label": [["B-X"], ["B-Y"]]}, ["B-X"], "f1"),
    "redaction": ({"text": ["a", "b"], "label": [[SPAN], []]}, [SPAN], "exact_precision"),
    "questionanswering": ({"question": ["a", "b"], "context": ["c", "d"], "label": [["c"], []]}, "c", "f1"),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_provider_is_scored_and_timed_on_any_table(kind, task):
    columns, prediction, metric = TASKS[task]
    table = KINDS[kind](columns)
    assert evallake.evaluate(lambda inputs: [prediction] * 2, table, task=task).overall[metric] == 0.5
    assert evallake.throughput(lambda inputs: [prediction] * 2, table, task=task).rates[0].total_items == 10
