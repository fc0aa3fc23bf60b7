"""Saved predictions with several samples of each example, and the reference figures for them."""

import csv
import gzip
import json
import re

import pytest

import evallake
from evallake.ingest.errors import InputError

GOLD = [{"id": "p", "text": "one", "label": "a"}, {"id": "q", "text": "two", "label": "b"}]
# Out of order, numbered from 9, and without the last sample of "q".
SAID = [("q", 10, "b"), ("p", 11, "a"), ("p", 9, "b"), ("q", 9, "b"), ("p", 10, "a")]
SAMPLES = [dict(zip(("id", "sample", "prediction"), row, strict=True)) for row in SAID]
TOGETHER = [row | GOLD[row["id"] == "q"] for row in SAMPLES]


def evaluate(data=GOLD, predictions=None, task="classification", **keywords):
    return evallake.evaluate(data=data, predictions=predictions, task=task, **keywords)


@pytest.mark.parametrize("files", [(GOLD, SAMPLES), (TOGETHER, None), (TOGETHER, SAMPLES)])
def test_rows_that_share_an_id_are_its_samples_and_one_that_is_left_out_is_wrong(files):
    report = evaluate(*files)
    assert (report.support, report.repeats, report.counts) == (2, 3, {"missing_predictions": 1})
    figures = [report.overall[name] for name in ("accuracy", "majority@1", "majority@3", "pass^3")]
    assert figures == pytest.approx([4 / 6, 0.5, 1, 0])


def test_a_limit_counts_examples_and_an_export_is_read_back():
    report = evaluate(GOLD, SAMPLES, limit=1, save="run")
    assert (report.support, report.repeats, report.overall["pass@3"]) == (1, 3, 1)
    assert (
        evaluate(evallake.export("run", "run.csv"), id_col="example_id", label_col="gold").overall
        == report.overall
    )


def test_a_row_for_each_detection_is_not_pooled_over_samples():
    gold = [{"id": "d", "text": "Ann Ulm", "label": [[0, 3, "name"], [4, 7, "town"]]}]
    found = [(0, 0, 3, "name"), (0, 4, 7, "town"), (1, 0, 3, "name")]
    detections = [dict(zip(("sample", "start", "end", "type"), row, strict=True), id="d") for row in found]
    report = evaluate(gold, detections, "redaction")
    assert (report.overall["coverage_recall"], report.overall["pass@1"]) == (0.75, 0.5)


def test_a_column_of_that_name_is_an_ordinary_one_where_no_id_has_two_samples():
    report = evaluate([row | {"sample": row["text"], "prediction": "a"} for row in GOLD], by="sample")
    assert report.repeats == 1 and report.slices["sample"]["one"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ((GOLD, [*SAMPLES, SAMPLES[0]]), 'the id "q" repeats'),
        ((GOLD, [*SAMPLES, {"id": "q", "sample": None, "prediction": "a"}]), "Number every sample"),
        ((GOLD, [row | {"sample": at} for at, row in enumerate(SAMPLES)]), "no id has more than 3"),
        (([*TOGETHER[:-1], TOGETHER[-1] | {"label": "b"}], None), "the gold differs .* same id"),
    ],
)
def test_samples_that_make_no_sense_are_refused(files, message):
    with pytest.raises(InputError, match=message):
        evaluate(*files)


def assert_as_inspect_ai(report, expected):
    assert (report.support, report.support * report.repeats) == (expected["examples"], expected["samples"])
    assert report.overall["accuracy"] == pytest.approx(expected["mean"], abs=1e-12)
    for ours, theirs in (("pass@", "pass_at"), ("pass^", "pass_all")):
        found = {k: report.overall[ours + k] for k in expected[theirs]}
        assert found == pytest.approx(expected[theirs], abs=1e-12)
    for metric in ("accuracy", "pass@1"):
        low, high = report.intervals[metric]
        assert (high - low) / 2 == pytest.approx(1.96 * expected["stderr_clustered_by_example"], rel=0.1)


def reference(data, name):
    return json.loads((data / "repeats/expected.json").read_text())["systems"][name]


def test_tau_benchs_published_figures(data):
    with (data / "repeats/tau-airline-gpt-4o.csv").open() as file:
        trials = [
            {"id": row["task_id"], "sample": row["trial"], "label": "1.0", "prediction": row["reward"]}
            for row in csv.DictReader(file)
        ]
    report, expected = evaluate(trials, ci=True), reference(data, "tau-airline-gpt-4o.csv")
    assert_as_inspect_ai(report, expected)
    assert {k: round(report.overall[f"pass^{k}"], 3) for k in "1234"} == expected["published_pass_all"]


def test_sixteen_samples_of_last_letters(data):
    expected = reference(data, "last-letters-gpt-3.5.jsonl.gz")
    with gzip.open(data / "repeats/last-letters-gpt-3.5.jsonl.gz", "rt") as file:
        said = [
            row
            | {"prediction": (found := re.search(expected["pattern"], row["response"])) and found[1].lower()}
            for row in map(json.loads, file)
        ]
    report = evaluate(
        data / "repeats/last-letters-gold.jsonl.gz", said, "spellcheck", label_col="answer", ci=True
    )
    assert_as_inspect_ai(report, expected)
    assert report.counts == {"missing_predictions": expected["nothing_extracted"]}
    for k, majorities in expected["majority"].items():
        assert report.overall[f"majority@{k}"] == pytest.approx(majorities["ignoring_invalid_first_wins_tie"])
