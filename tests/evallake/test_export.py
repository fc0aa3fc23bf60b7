import csv
import io
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import evallake
from evallake.warehouse.spreadsheets import for_spreadsheet

TEXTS = ["=1+1", "-3.5", " @x", "+1e5", "-", 'a "b",\nc', "\tq", "\u00a0=x", "-٣", "é"]


@pytest.fixture(autouse=True)
def saved():
    gold = [{"text": text, "label": "ab"[n % 2], "desk": "=d"} for n, text in enumerate(TEXTS)]
    evallake.evaluate(data=gold, predictions=["a"] * 10, task="classification", by="desk", save="it's")
    evallake.evaluate(data=gold, predictions=["b"] * 10, task="classification", save="other")


def test_examples_come_out_whole_with_their_scores(cli):
    cli("export", "it's", "--out", "out/rows.jsonl")
    rows = [json.loads(line) for line in Path("out/rows.jsonl").read_text().splitlines()]
    assert [(row["input"], row["prediction"], row["slices"]) for row in rows] == [
        (text, "a", {"desk": "=d"}) for text in TEXTS
    ]
    assert [row["scores"].get("tp", 0) for row in rows] == [1, 0] * 5
    in_parquet = pq.read_table(evallake.export("it's", "rows.parquet")).to_pylist(maps_as_pydicts="strict")
    assert [row | {"columns": json.loads(row["columns"])} for row in in_parquet] == rows


def test_csv_holds_no_formula(cli):
    rows = list(csv.DictReader(io.StringIO(cli("export", "it's"), newline="")))
    assert [row["input"] for row in rows] == list(map(for_spreadsheet, TEXTS))
    assert rows[0]["input"] == "'=1+1" and rows[1]["input"] == "-3.5"
    assert json.loads(rows[0]["slices"]) == {"desk": "=d"}


def test_metrics_are_those_of_the_one_run(cli):
    rows = list(
        map(json.loads, cli("export", "other", "--table", "metrics", "--format", "jsonl").splitlines())
    )
    assert {row["name"] for row in rows} == {"other"}
    assert [(row["metric"], row["value"]) for row in rows[:1]] == [("accuracy", 0.5)]


def test_a_wrong_call_leaves_the_file_as_it_was(cli):
    Path("kept.csv").write_text("kept")
    assert "Did you mean" in cli("export", "othr", "--out", "kept.csv", status=2)
    assert 'Did you mean "metrics"' in cli(
        "export", "other", "--table", "metric", "--out", "kept.csv", status=2
    )
    assert "--format" in cli("export", "other", "--out", "rows.xlsx", status=2)
    assert Path("kept.csv").read_text() == "kept"


def test_lists_and_records_in_a_csv_can_be_scored_again():
    spans = [{"start": 0, "end": 3, "type": "it's, PER"}, {"start": 4, "end": 5, "type": "LOC"}]
    first = evallake.evaluate([{"label": spans, "prediction": spans[:1]}], task="redaction", save="spans")
    again = evallake.evaluate(evallake.export("spans", "spans.csv"), task="redaction", label_col="gold")
    assert again.overall == first.overall


def test_a_run_that_was_only_timed_is_not_exported_as_an_empty_table(cli):
    evallake.throughput(lambda texts: texts, ["a"], task="classification", save="speed")
    assert "only timed" in cli("export", "speed", status=2)
    assert "rows_per_second" in cli("export", "speed", "--table", "metrics")
