import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest

import evallake
from benchmarks.false_alarms import simulate
from benchmarks.populations import examples
from evallake.warehouse.comparing.gate import Gate
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.leaderboards import board_ids
from evallake.warehouse.throughput.trials import Workload
from tests.comparing import labels, saved
from tests.redfm import DOCUMENTS

pytestmark = pytest.mark.slow


def test_the_command_prints_the_contracts_keys_and_gates_only_when_asked(cli):
    saved(labels(()), labels(range(12)))
    rows = json.loads(cli("compare", "old", "new", "--json"))
    assert list(rows[0]) == ["metric", "baseline", "candidate", "delta", "ci_low", "ci_high", "p_value"]
    assert len(rows) == len({row["metric"] for row in rows}) == 7
    gate = ("compare", "old", "new", "--fail-on-regression")
    assert "accuracy FAILS: it is significantly worse" in cli(*gate, status=1)
    assert "within the tolerance" in cli(*gate, "--tolerance", "0.06")
    cli(*gate, "--tolerance", "7%")
    cli(*gate, "--tolerance", "5%", status=1)
    cli("compare", "new", "old", "--fail-on-regression")
    assert 'Did you mean "macroF1"' in cli(*gate, "--metric", "macrof1", status=2)
    assert "from 0 up" in cli(*gate, "--tolerance", "nan", status=2)
    assert 'Did you mean "new"' in cli("compare", "old", "nwe", status=2)


def test_equal_runs_differ_by_nothing_and_wholly_unequal_ones_by_no_certain_amount():
    saved(labels((), 10), labels(range(10), 10))
    assert all(
        (row["delta"], row["ci_low"], row["ci_high"], row["p_value"]) == (0, 0, 0, 1)
        for row in evallake.compare("old", "old")
    )
    row = evallake.compare("old", "new")["accuracy"]
    assert row["ci_low"] == -1 and -0.8 < row["ci_high"] < 0 and row["p_value"] < 0.01


def test_lower_is_better_for_an_error_rate():
    good, bad = (examples("speechrecognition", 60, 0, 0, rate) for rate in (0.05, 0.3))
    saved(good, bad, "speechrecognition")
    worse, better = evallake.compare("old", "new"), evallake.compare("new", "old")
    assert worse["wer"]["ci_low"] > 0 and not worse.passed and better.passed
    assert len(worse.broken) > len(worse.fixed) and worse.broken == better.fixed


def test_holms_correction_steps_down():
    saved(labels(()), labels(()))
    comparison = evallake.compare("old", "new")
    rows = comparison.figures.slice(0, 3)
    for name, values in (("delta", [-0.1] * 3), ("p_value", [0.03, 0.01, 0.04])):
        rows = rows.set_column(rows.column_names.index(name), name, [values])
    verdicts = Gate(metrics=rows["metric"].to_pylist()).verdicts(comparison.scores.project, rows, "")
    assert [row["adjusted_p_value"] for row in verdicts] == pytest.approx([0.06, 0.03, 0.06])
    assert [row["passes"] for row in verdicts] == [True, False, True]


def test_a_slice_can_fail_while_the_whole_run_holds(cli):
    language = {"language": lambda n: "de" if n < 100 else "en"}
    saved(labels(range(100, 115), **language), labels(range(15), **language), by="language")
    assert "accuracy by language" in cli("compare", "old", "new", "--fail-on-regression")
    error = cli("compare", "old", "new", "--fail-on-regression", "--by", "language", status=1)
    assert "for language de FAILS" in error and "3 tests" in error
    rows = json.loads(cli("compare", "old", "new", "--by", "language", "--json"))
    assert {row["slice"]: row["delta"] for row in rows if row["metric"] == "accuracy"} == pytest.approx(
        {"all": 0, "de": -0.15, "en": 0.15}
    )


def test_a_class_can_fail_by_its_f1_and_markdown_names_no_class_that_is_example_text(cli):
    def misspelling(word):
        words = ["Zebulon", "Quixote"] * 30
        return [{"label": each, "prediction": "typo" if each == word else each} for each in words]

    saved(misspelling("Zebulon"), misspelling("Quixote"), "spellcheck")
    gated = ("compare", "old", "new", "--by", "class", "--fail-on-regression")
    assert "f1 for class Quixote FAILS" in cli(*gated, status=1)
    assert "f1, precision, recall" in cli(*gated, "--metric", "macroF1", status=2)
    comment = cli("compare", "old", "new", "--by", "class", "--markdown")
    assert "f1 for a class FAILS" in comment and "Quixote" not in comment


def test_an_example_changed_even_if_its_statistics_all_moved_alike():
    logs = Path(__file__).parents[1] / "logs/inspect"
    for name in ("strong", "weak"):
        evallake.import_logs(next(logs.glob(f"{name}.*")), save=name)
    comparison = evallake.compare("strong", "weak")
    assert len(comparison.fixed) - len(comparison.broken) == 8 * comparison["score"]["delta"] == -5


def test_an_undefined_metric_never_passes(cli):
    saved(*([{"label": ["B-PER"], "prediction": [tag]}] * 3 for tag in ("B-PER", "O")), "ner")
    for pair in (("old", "new"), ("new", "old"), ("new", "new")):
        assert "undefined" in cli("compare", *pair, "--fail-on-regression", "--metric", "precision", status=1)


@pytest.mark.parametrize(
    ("candidate", "more", "message"),
    [
        (labels((), 9), {}, "1 example(s) are only in the baseline, such as id 'e9'"),
        (labels((), 10, label=lambda n: "a"), {}, "5 example(s) have different gold, such as id 'e1'"),
        (labels((), 10, text=str), {}, "10 example(s) have different inputs"),
        (labels((), 10), {"scoring": {"fold": False}}, "fold differs: true in the baseline, false in the"),
        (labels((), 10), {"task": "spellcheck"}, "different tasks: classification and spellcheck"),
    ],
)
def test_other_data_or_settings_are_refused_by_name(candidate, more, message, cli):
    evallake.evaluate(data=labels((), 10, text=lambda n: "Hello"), task="classification", save="old")
    evallake.evaluate(data=candidate, save="new", **{"task": "classification"} | more)
    assert message in cli("compare", "old", "new", status=2)


def test_where_no_test_is_valid_it_says_so_and_no_loss_passes(tmp_path, cli):
    call = next(import_module("tests.dbt.samples.disambiguation").calls(tmp_path))
    evallake.evaluate(**call, task="disambiguation", save="old")
    assert "No test is valid. Pairs of mentions" in cli("compare", "old", "old", "--fail-on-regression")
    comparison = evallake.compare("old", "old")
    rows = comparison.figures
    rows = rows.set_column(rows.column_names.index("delta"), "delta", [[-0.001] * rows.num_rows])
    assert comparison["f1"]["p_value"] is None
    assert [row["verdict"] for row in Gate().verdicts(comparison.scores.project, rows, "f1")] == [
        "worse, untested"
    ]


def test_relation_providers_with_their_own_predicates_compare_on_the_rest():
    for name, provider in (("old", "relation.pattern"), ("new", lambda documents: [[] for _ in documents])):
        evallake.evaluate(provider, DOCUMENTS, task="relation_extraction", save=name)
    assert [row["metric"] for row in evallake.compare("old", "new")] == ["f1", "precision", "recall"]


def test_throughput_is_compared_unpaired(monkeypatch):
    def slowed_to(seconds, measure=Workload.measure):
        def slowed(*arguments):
            samples = measure(*arguments)
            times = [seconds * (1 + at / 100) for at in range(samples.num_rows)]
            return samples.set_column(3, "seconds", [times])

        return slowed

    for name, seconds in (("old", 1), ("new", 2)):
        monkeypatch.setattr(Workload, "measure", slowed_to(seconds))
        evallake.throughput(lambda texts: texts, [{"text": "a"}] * 10, task="classification", save=name)
    slower = evallake.compare("old", "new")
    assert [(row["metric"], row["test"], row["verdict"]) for row in slower.verdicts] == [
        ("rows_per_second", "unpaired", "regressed")
    ]
    assert evallake.compare("new", "old").passed and "unpaired" in str(slower)


def test_markdown_keeps_users_text_as_text_and_shows_no_example(cli):
    nasty = "<img src=x>|[a](b) @team\n# `x`"
    columns = {"id": lambda n: f"{nasty}{n}", "part": lambda n: nasty, "text": lambda n: "Zebulon"}
    saved(labels((), 20, **columns), labels(range(9), 20, **columns), by="part")
    comment = cli("compare", "old", "new", "--markdown")
    assert comment.startswith("### evallake: the gate fails") and "&lt;img src=x&gt;\\|\\[a\\]" in comment
    assert not any(text in comment for text in ("<img", "[a]", "@team", "\n# ", "Zebulon"))


def test_bleus_p_value_agrees_with_sacrebleus_randomisation_test(data):
    folder = data / "wmt22"
    gold = (folder / "references/generaltest2022.de-en.ref.A.en").read_text("utf-8").split("\n")[:400]
    good, poor = (
        (folder / f"system-outputs/generaltest2022.de-en.hyp.{name}.en").read_text("utf-8").split("\n")[:400]
        for name in ("Online-W", "LT22")
    )
    mixed = poor[:20] + good[20:]
    saved(
        *([{"label": g, "prediction": p} for g, p in zip(gold, s, strict=True)] for s in (good, mixed)),
        "translation",
    )
    _, results = PairedTest([("a", good), ("b", mixed)], {"BLEU": BLEU()}, [gold], "ar", 5000)()
    theirs = results["BLEU"][1].p_value
    assert evallake.compare("old", "new")["bleu"]["p_value"] == pytest.approx(theirs, abs=0.01 + theirs / 5)


def test_equal_models_fail_at_most_5_percent_and_a_worse_one_mostly_does():
    assert simulate("classification", 80, 250)["gate fails"] <= 0.05
    assert simulate("classification", 200, 20, candidate_rate=0.4)["gate fails"] >= 0.9


def test_compare_imports_neither_dagster_nor_dbt():
    saved(labels(()), labels({1}))
    code = "import evallake, sys; str(evallake.compare('old', 'new')); print({'dagster', 'dbt'} & set(sys.modules))"
    Path("check.py").write_text(code)
    assert subprocess.run([sys.executable, "check.py"], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("task", "gold", "theirs", "label_map"),
    [
        ("classification", "cat", "LABEL_0", {"LABEL_0": "cat"}),
        ("ner", ["B-person", "O"], ["B-PER", "B-MISC"], {"PER": "person", "MISC": "O"}),
    ],
)
def test_each_model_may_have_its_own_names_for_the_labels(task, gold, theirs, label_map):
    data = [{"label": gold}] * 3
    evallake.evaluate(data=data, predictions=[gold] * 3, task=task, save="old")
    evallake.evaluate(data=data, predictions=[theirs] * 3, task=task, save="new", label_map=label_map)
    assert {row["delta"] for row in evallake.compare("old", "new")} == {0}
    assert len(set(board_ids(Lake(None).runs()).values())) == 1


def test_a_map_that_merges_the_golds_classes_makes_another_test():
    evallake.evaluate(data=labels(range(9)), task="classification", save="old")
    merged = {"label_map": {"a": "b"}, "scoring": {"relabel": "both"}}
    evallake.evaluate(data=labels(range(9)), task="classification", save="new", **merged)
    with pytest.raises(evallake.InputError, match="label_map differs"):
        evallake.compare("old", "new")
