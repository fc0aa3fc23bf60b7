"""Several samples of each example: asking for them, scoring them, and all that a saved run can do."""

import json
from collections import Counter
from dataclasses import replace
from math import comb
from pathlib import Path

import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.warehouse import tasks
from evallake.warehouse.audits import unaccounted_examples
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.runs import writer
from tests import projects
from tests.projects import rows
from tests.providers.mock_server import mock_server

pytestmark = pytest.mark.slow


# What the model says to each text, sample by sample. The gold is always "a".
SAID = {"sure": "aaaaaa", "mostly": "baabaa", "tied": "abbaab", "split": "bcaaba", "never": "bbcbcb"}
GOLD = [{"id": text, "text": text, "label": "a", "team": "xy"[at % 2]} for at, text in enumerate(SAID)]
ASKED = Counter()


def scripted(texts):
    answers = []
    for text in texts:
        answers.append(SAID[text][ASKED[text]])
        ASKED[text] += 1
    return answers


@pytest.fixture(autouse=True)
def first_samples_first():
    ASKED.clear()


def evaluate(repeats=4, provider=scripted, data=GOLD, **keywords):
    return evallake.evaluate(provider, data, task="classification", repeats=repeats, **keywords)


def test_the_figures_follow_their_definitions():
    report = evaluate(by="team")
    right = [said[:4].count("a") for said in SAID.values()]
    for k in (1, 2, 3, 4):
        assert report.overall[f"pass@{k}"] == pytest.approx(
            sum(1 - comb(4 - c, k) / comb(4, k) for c in right) / 5
        )
        assert report.overall[f"pass^{k}"] == pytest.approx(sum(comb(c, k) / comb(4, k) for c in right) / 5)
    # A tie goes to the answer that came first.
    assert [report.overall[f"majority@{k}"] for k in (1, 2, 3, 4)] == [0.4, 0.4, 0.4, 0.6]
    assert report.overall["accuracy"] == report.overall["pass@1"] == 0.5
    assert (report.slices["team"]["x"]["pass@4"], report.slices["team"]["y"]["pass@4"]) == (
        pytest.approx(2 / 3),
        1,
    )
    assert (report.support, report.to_dict()["repeats"]) == (5, 4)
    assert "(n=5, 4 samples each" in str(report) and "pass@k  pass^k  majority@k" in str(report)


def test_a_run_without_repeats_has_no_trace_of_them():
    report = evaluate(1)
    assert "repeats" not in report.to_dict() and not any("@" in name for name in report.overall)


def test_a_failed_sample_is_wrong_and_casts_no_vote():
    said = iter([evallake.Failure("no", "rejected"), evallake.Failure("no", "rejected"), "a"])
    report = evaluate(3, lambda texts: [next(said) for _ in texts], GOLD[:1])
    assert [report.overall[name] for name in ("majority@2", "majority@3", "pass^3")] == [0, 1, 0]
    assert report.counts == {"failures_rejected": 2}


def test_answers_that_score_alike_vote_together():
    said = iter(["Bonn", "The Ulm", "ulm."])
    gold = [{"question": "Where?", "context": "Ulm", "label": "Ulm"}]
    report = evallake.evaluate(
        lambda asked: [next(said) for _ in asked], gold, task="questionanswering", repeats=3
    )
    assert (report.overall["majority@2"], report.overall["majority@3"]) == (0, 1)


def test_spans_in_another_order_vote_together():
    spans = [(0, 3, "name"), (4, 7, "town")]
    said = iter([[], spans, spans[::-1]])
    gold = [{"text": "Ann Ulm", "label": spans}]
    report = evallake.evaluate(lambda texts: [next(said) for _ in texts], gold, task="redaction", repeats=3)
    assert (report.overall["majority@2"], report.overall["majority@3"]) == (0, 1)


def test_a_task_without_verdicts_gets_its_mean_alone():
    said = iter(["a b", "c d"])
    gold = [{"text": "long", "label": "a b"}]
    report = evallake.evaluate(
        lambda texts: [next(said) for _ in texts], gold, task="summarization", repeats=2
    )
    assert report.overall["rougeL"] == 0.5 and "pass@1" not in report.overall


def test_raising_the_number_asks_for_the_new_samples_alone():
    evaluate(1, save="run")
    evaluate(4, save="run", reuse=True)
    assert set(ASKED.values()) == {4}
    evaluate(6, save="run", reuse=True)
    evaluate(2, save="fewer", reuse=True)
    assert set(ASKED.values()) == {6}
    said = "select example_id, string_agg(prediction, '' order by sample) from outcomes join latest_runs using (run_id)"
    assert dict(rows(f"{said} where latest_runs.name = 'run' group by all")) == SAID
    assert rows("select example_count, repeats from runs order by committed_at") == [
        (5, 1),
        (5, 4),
        (5, 6),
        (5, 2),
    ]
    assert len(rows("select distinct gold_digest, inputs_digest from runs")) == 1
    assert rows("select count(*) from examples") == [(20,)]
    assert [unaccounted_examples(Lake(), run) for run in Lake().runs()] == [0] * 4


def test_no_shard_or_chunk_splits_an_examples_samples(monkeypatch):
    whole = evaluate(ci=True)
    ASKED.clear()
    monkeypatch.setattr(writer, "SHARD_ROWS", 9)
    small = replace(tasks.get_task("classification"), chunk_bytes=30)
    monkeypatch.setattr("evallake.warehouse.tasks.classification.TASK", small)
    assert tasks.get_task("classification") is small
    cut = evaluate(save="run", ci=True)
    assert (cut.overall, cut.intervals) == (whole.overall, whole.intervals)
    assert [len(shard) for shard in Lake().predictions(Lake().find_run("run"))] == [8, 8, 4]


def test_copies_of_one_answer_narrow_no_interval(warnings):
    gold = [{"text": str(number), "label": "ab"[number % 2]} for number in range(200)]
    once, copied = (evaluate(n, lambda texts: ["a"] * len(texts), gold, ci=True) for n in (1, 16))
    for name in ("accuracy", "pass@4", "pass^16", "majority@8"):
        assert copied.intervals[name] == pytest.approx(once.intervals["accuracy"], abs=0.01)
    assert sum("the same answer 16 times" in each for each in warnings) == 1


def test_compare_pairs_examples_whatever_their_samples():
    evaluate(1, save="once")
    evaluate(4, save="four", reuse=True)
    evaluate(4, lambda texts: ["a"] * len(texts), save="perfect")
    comparison = evallake.compare("once", "four")
    assert (sorted(comparison.fixed), comparison.broken) == (["mostly", "split"], ["tied"])
    assert comparison["accuracy"]["delta"] == pytest.approx(0.1) and "5 examples" in str(comparison)
    assert "b | c | a" in str(comparison)
    tests = {row["metric"]: row["test"] for row in evallake.compare("four", "perfect").figures.to_pylist()}
    assert tests["pass^4"] == tests["majority@2"] == "paired"
    evaluate(2, data=GOLD[3:0:-1], save="some", reuse=True)
    with pytest.raises(InputError, match=r" 2 example\(s\) are only in the baseline"):
        evallake.compare("four", "some")
    common = evallake.compare("four", "some", common=True)["accuracy"]
    assert (common["baseline"], common["candidate"]) == pytest.approx((6 / 12, 2 / 6))


def test_rescore_erase_and_export_keep_an_examples_samples_together():
    evaluate(save="run")
    other = [row | {"label": "b"} for row in (GOLD[4], GOLD[0])]
    rescored = evallake.rescore("run", other)
    assert (rescored.support, rescored.overall["accuracy"], rescored.overall["pass@4"]) == (2, 3 / 8, 0.5)
    assert evallake.show("run", by="team").slices["team"]["y"]["pass@4"] == 1
    removal = evallake.erase("prediction = 'c'", yes=True)
    assert list(removal.examples.values()) == [2]
    left = evallake.show("run")
    assert (left.support, left.overall["pass@4"], left.counts) == (3, 1, {"erased_examples": 2})
    lines = evallake.export("run", "run.jsonl").read_text().splitlines()
    found = [(row["example_id"], row["sample"]) for row in map(json.loads, lines)]
    assert found == [(text, sample) for text in ("sure", "mostly", "tied") for sample in range(4)]


def test_a_suite_declares_its_repeats():
    projects.declare("notes")
    Path("evallake.toml").write_text(Path("evallake.toml").read_text() + "repeats = 3\n")
    projects.measure_suite("notes")
    assert rows("select example_count, repeats from runs") == [(6, 3)]
    assert projects.calls() == 18
    evallake.publish()
    assert "6 examples of 3 samples each" in projects.page()
    assert rows("select value, n from metrics where metric = 'pass^3' and slice = 'all'") == [(0, 6)]


def test_a_server_is_not_asked_again_at_a_temperature_that_nobody_chose(cli):
    Path("gold.jsonl").write_text("\n".join(map(json.dumps, GOLD)))
    with mock_server(lambda call: "a") as (url, calls):
        command = [
            "evaluate",
            "classification",
            "--gold",
            "gold.jsonl",
            "--provider",
            "openai:m",
            "--repeats",
            2,
        ]
        command += ["--option", f"base_url={url}", "--option", "labels=a,b", "--json"]
        assert "--option temperature=0.7" in cli(*command, status=2) and not calls
        assert json.loads(cli(*command, "--option", "temperature=0"))["overall"]["pass^2"] == 1
        assert len(calls) == 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"provider": "redaction.hybrid_rule", "task": "redaction"}, "always gives an input the same answer"),
        ({"predictions": [[]], "task": "redaction"}, "rows that share an id"),
        ({"provider": len, "task": "redaction", "repeats": 0}, "from 1 up"),
    ],
)
def test_repeats_that_could_tell_nothing_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        evallake.evaluate(data=[{"text": "Ann", "label": []}], **{"repeats": 2} | call)


def test_exact_duplicates_in_the_gold_are_counted_once_whatever_the_repeats():
    gold = [{"text": text, "label": label} for text, label in ["xa", "xa", "xb", "ya", "xa"]]
    report = evaluate(3, lambda texts: ["a"] * len(texts), gold, save="run")
    assert report.counts == {"duplicate_examples": 2} and "duplicate examples: 2" in str(report)
    assert rows("select problem, example_count from counts") == [("duplicate_examples", 2)]
    # Without inputs, equal labels are no sign of equal examples.
    assert evallake.evaluate(data=["a", "a"], predictions=["a", "a"], task="classification").counts == {}
