import dataclasses
import json
import random
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sacrebleu import BLEU
from scipy import stats
from sklearn.metrics import f1_score

import evallake
from benchmarks.coverage import Case, coverage
from benchmarks.populations import examples
from evallake.warehouse.scoring import direct, resampling
from evallake.warehouse.tasks import TASK_NAMES, classification, get_task


def labels(right, wrong):
    return [{"label": "ab"[n % 2], "prediction": "ab"[(n + (n >= right)) % 2]} for n in range(right + wrong)]


def intervals(data, task="classification", **more):
    return evallake.evaluate(data=data, task=task, ci=True, **more).intervals


def wilson(successes, trials):
    return list(stats.binomtest(successes, trials).proportion_ci(method="wilson"))


@pytest.mark.parametrize(("right", "wrong"), [(10, 0), (0, 10), (1, 0), (9, 1), (160, 40), (2900, 100)])
def test_accuracy_has_wilsons_interval(right, wrong):
    assert intervals(labels(right, wrong))["accuracy"] == pytest.approx(
        wilson(right, right + wrong), abs=1e-9
    )


def test_a_perfect_precision_counts_its_own_trials_not_the_examples():
    rows = [{"label": ["B-PER"], "prediction": ["B-PER" if n < 5 else "O"]} for n in range(300)]
    assert intervals(rows, "ner")["precision"] == pytest.approx(wilson(5, 5))


def test_no_errors_still_leaves_room_for_some():
    low, high = intervals([{"label": "a b c", "prediction": "a b c"}] * 50, "speechrecognition")["wer"]
    assert low == 0 and 0.01 < high < 0.1


def test_an_error_that_has_a_limit_stays_under_it():
    question, answers = {"type": "noul", "instructions": "Decide."}, [0.01] * 5 + [0.99]
    rows = [
        {"question": question, "label": "yes", "prediction": {"type": "noul", "noul": p}} for p in answers
    ]
    found = intervals(rows, "decision")
    assert (found["ece"][1], found["brier"][1]) == (1, 2) and found["nll"][1] > 4


def test_macro_f1_agrees_with_a_plain_bootstrap():
    rows = examples("classification", 600, 1, 1)
    gold, said = (
        np.unique([row[key] for row in rows], return_inverse=True)[1] for key in ("label", "prediction")
    )
    draws = np.random.default_rng(0).integers(0, 600, (600, 600))
    low, high = np.percentile([f1_score(gold[at], said[at], average="macro") for at in draws], [2.5, 97.5])
    assert intervals(rows)["macroF1"] == pytest.approx([low, high], abs=0.1 * (high - low))


@pytest.mark.parametrize(
    ("pair", "system", "tokenize"),
    [("de-en", "Online-W", "13a"), ("de-en", "LT22", "13a"), ("en-zh", "HuaweiTSC", "zh")],
)
def test_bleu_agrees_with_sacrebleus_confidence(data, pair, system, tokenize):
    gold = data / f"wmt22/references/generaltest2022.{pair}.ref.A.{pair[-2:]}"
    said = data / f"wmt22/system-outputs/generaltest2022.{pair}.hyp.{system}.{pair[-2:]}"
    references, predictions = (path.read_text("utf-8").split("\n")[:-1] for path in (gold, said))
    theirs = BLEU(tokenize=tokenize).corpus_score(predictions, [references], n_bootstrap=1000)
    low, high = intervals(gold, "translation", predictions=said)["bleu"]
    assert 100 * (high - low) / 2 == pytest.approx(theirs._ci, rel=0.1)
    assert 100 * (high + low) / 2 == pytest.approx(theirs._mean, abs=0.05)


@pytest.mark.parametrize("task", ["classification", "ner", "speechrecognition"])
def test_every_metric_covers_93_to_98_percent(task):
    found = coverage(Case(task, 60), 1500)
    assert found and all(tally.given and tally.is_within(0.93, 0.98) for tally in found.values()), found


@pytest.mark.parametrize("population", ["1% positive", "50 Zipf classes", "500 Zipf classes"])
def test_a_macro_mean_over_rare_classes_has_none_and_says_why(population):
    rows = examples(f"classification, {population}", 200, 1, 1)
    report = evallake.evaluate(data=rows, task="classification", ci=True, save="rare")
    assert "macroF1" not in report.intervals and "accuracy" in report.intervals
    assert "fewer than 5 examples" in report.no_interval["macroF1"] and "No interval for macroF1" in str(
        report
    )
    assert ("weightedF1" in report.no_interval) == ("Zipf" in population)
    stored = evallake.sql("select ci_low, no_interval from metrics where metric = 'macroF1'").to_pylist()
    assert stored == [{"ci_low": None, "no_interval": report.no_interval["macroF1"]}]


def test_a_class_has_wilsons_interval_for_its_precision_and_recall():
    rows = [{"label": "a", "prediction": "ab"[n < 7]} for n in range(40)] + [
        {"label": "b", "prediction": "b"}
    ] * 9
    found = evallake.evaluate(data=rows, task="classification", ci=True).per_class_intervals
    assert found["a"]["recall"] == pytest.approx(wilson(33, 40))
    assert found["b"]["precision"] == pytest.approx(wilson(9, 16))


def test_a_calibrated_models_ece_may_be_0_and_an_overconfident_ones_may_not():
    question, answer = {"type": "noul", "instructions": "Decide."}, {"type": "noul", "noul": 0.8}
    for right, may_be_zero in ((78, True), (50, False)):
        rows = [
            {"question": question, "label": "yes" if n < right else "no", "prediction": answer}
            for n in range(100)
        ]
        assert (intervals(rows, "decision")["ece"][0] == 0) == may_be_zero


def test_a_users_suite_names_do_not_join_its_cases():
    question = {"type": "noul", "instructions": "Decide."}
    rows = [
        {"suite": f"colab/xnli.{language}", "case": str(n), "question_id": "q", "question": question}
        | {"label": "yes", "prediction": {"type": "noul", "noul": 0.9 if n % 3 else 0.1}}
        for language in ("de", "en")
        for n in range(30)
    ]
    assert intervals(rows, "decision")["accuracy"] == pytest.approx(wilson(40, 60))


def test_examples_that_share_a_unit_are_resampled_together():
    def decisions(case):
        question = {"type": "noul", "instructions": "Decide."}
        answers = [{"type": "noul", "noul": 0.9 if n // 8 % 3 else 0.1} for n in range(240)]
        return [
            {
                "case": case(n),
                "question_id": str(n),
                "question": question,
                "label": "yes",
                "prediction": answer,
            }
            for n, answer in enumerate(answers)
        ]

    assert intervals(decisions(str), "decision")["accuracy"] == pytest.approx(wilson(160, 240))
    together = intervals(decisions(lambda n: f"case {n // 8}"), "decision")["accuracy"]
    assert together == pytest.approx(wilson(20, 30), abs=0.02)


def test_row_order_chunks_and_threads_change_no_digit(monkeypatch):
    rows = [
        row | {"id": f"d{n}", "part": n % 3} for n, row in enumerate(examples("classification", 3000, 2, 2))
    ]
    first = evallake.evaluate(data=rows, task="classification", by="part", ci=True).to_dict()
    random.Random(0).shuffle(rows)
    monkeypatch.setattr(classification, "TASK", dataclasses.replace(classification.TASK, chunk_bytes=9000))
    monkeypatch.setattr(direct, "usable_cores", lambda: 3)
    monkeypatch.setattr(resampling, "_BATCH_ROWS", 7000)
    assert evallake.evaluate(data=rows, task="classification", by="part", ci=True).to_dict() == first


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (str, [0.38642703750686863, 0.48967846872421955]),
        ("utterance-{}".format, [0.38698867825291255, 0.4889677932033296]),
    ],
    ids=["numbers", "texts"],
)
def test_the_hashes_are_the_same_in_every_version_of_duckdb(name, expected):
    rows = [{"id": name(n), "label": "a b c d", "prediction": "a b c d"[: 1 + n % 7]} for n in range(100)]
    assert intervals(rows, "speechrecognition")["wer"] == pytest.approx(expected, abs=1e-12)


def test_a_saved_run_has_the_same_intervals_in_the_metrics_relation():
    rows = examples("ner", 80, 3, 3)
    report = evallake.evaluate(data=rows, task="ner", ci=True)
    assert evallake.evaluate(data=rows, task="ner", ci=True, save="kept").intervals == report.intervals
    stored = evallake.sql(
        "select slice, metric, ci_low, ci_high from metrics where ci_low is not null"
    ).to_pylist()
    expected = {"all": report.intervals, **report.per_class_intervals}
    assert {(row["slice"], row["metric"]): [row["ci_low"], row["ci_high"]] for row in stored} == {
        (name, metric): ends for name, each in expected.items() for metric, ends in each.items()
    }


@pytest.mark.parametrize("task", [task for task in TASK_NAMES if task != "disambiguation"])
def test_every_figure_of_every_task_lies_in_an_interval_of_some_width_or_says_why_not(task, tmp_path):
    call = next(import_module(f"tests.dbt.samples.{task}").calls(tmp_path))
    report = evallake.evaluate(**call, task=task, ci=True)
    groups = [(report.overall, report.intervals)]
    groups += [
        (metrics, report.per_class_intervals.get(name, {})) for name, metrics in report.per_class.items()
    ]
    assert report.intervals
    for metrics, found in groups:
        for name, value in metrics.items():
            if name in found:
                assert found[name][0] <= value <= found[name][1] and found[name][0] < found[name][1], name
    assert get_task(task).headline in report.intervals
    assert "Its model gives none." not in report.no_interval.values()
    assert {name for name, value in report.overall.items() if isinstance(value, float)} <= {
        *report.intervals,
        *report.no_interval,
    }
    if "math:unsupported" in report.signature:
        pytest.skip('checked but for the math tests, which need the extra "math" and Chromium')


def test_disambiguation_has_none_and_says_why(tmp_path):
    call = next(import_module("tests.dbt.samples.disambiguation").calls(tmp_path))
    report = evallake.evaluate(**call, task="disambiguation", ci=True)
    assert report.to_dict()["intervals"] == {} and "not independent" in report.no_interval["f1"]
    assert "No interval for f1, precision, recall." in str(report)


def test_thousands_of_classes_each_get_one_and_accuracy_keeps_its_precision():
    rows = [{"label": f"w{n % 3000}", "prediction": f"w{n % 3000 + (n % 7 == 0)}"} for n in range(12_000)]
    report = evallake.evaluate(data=rows, task="spellcheck", ci=True)
    assert report.intervals["accuracy"] == pytest.approx(wilson(12_000 - 1715, 12_000), abs=5e-4)
    assert report.per_class_intervals.keys() == report.per_class.keys()


def test_too_many_sums_for_100_resamples_leave_only_what_needs_no_classes(monkeypatch):
    usual = intervals(examples("ner", 300, 0, 0), "ner")
    monkeypatch.setattr(resampling, "MOST_CELLS", 8)
    report = evallake.evaluate(data=examples("ner", 300, 0, 0), task="ner", ci=True)
    assert "too many" in report.no_interval["macroF1"] and not report.per_class_intervals
    assert report.intervals["f1"] == pytest.approx(usual["f1"])


def test_the_command_prints_intervals_only_when_asked(cli):
    Path("labels.json").write_text(json.dumps(labels(10, 0)))
    call = ("evaluate", "classification", "--gold", "labels.json")
    assert "intervals" not in json.loads(cli(*call, "--json"))
    assert json.loads(cli(*call, "--json", "--ci"))["intervals"]["accuracy"] == pytest.approx(wilson(10, 10))
    assert "1.0000 [0.7225, 1.0000]" in cli(*call, "--ci")
