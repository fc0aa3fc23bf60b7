import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import top_k_accuracy_score

from evallake import InputError, evaluate
from tests.references import assert_every_figure, label_figures

seeded = settings(max_examples=20, derandomize=True, deadline=None)


def classify(gold, predictions, task="classification", **more):
    return evaluate(data=gold, predictions=predictions, task=task, **more)


def rank(gold, predictions, **more):
    return classify(gold, predictions, "imageclassification", **more)


def assert_matches(report, expected):
    """The reference gives 0 for a class's 0/0, which is null here."""
    names = [name for name in expected if name not in ("gold", "support", "per_class") and "top" not in name]
    assert report.support == expected["support"]
    assert {name: report.overall[name] for name in names} == pytest.approx(
        {name: expected[name] for name in names}, abs=1e-9
    )
    assert report.per_class.keys() == expected["per_class"].keys()
    for label, scores in expected["per_class"].items():
        assert {name: report.per_class[label][name] or 0 for name in scores} == pytest.approx(
            scores, abs=1e-9
        )


def systems(folder):
    return json.loads((folder / "expected.json").read_text())["systems"]


@pytest.mark.parametrize("name", ["sentiment", "emotion"])
def test_tweeteval(data, name):
    folder = data / "tweeteval"
    names = dict(
        line.split("\t") for line in (folder / f"datasets/{name}/mapping.txt").read_text().splitlines()
    )
    gold, predictions = folder / f"datasets/{name}/test_labels.txt", f"predictions/{name}.txt"
    assert_matches(
        classify(gold, folder / predictions, label_map=names, scoring={"relabel": "both"}),
        systems(folder)[predictions],
    )


def test_sentiment_sentences(data):
    folder = data / "sentiment-sentences"
    for predictions, expected in systems(folder).items():
        report = classify(
            folder / expected["gold"],
            folder / predictions,
            label_map={0: "negative", 1: "positive"},
            scoring={"relabel": "gold"},
        )
        assert_matches(report, expected)
        assert "relabel:gold" in report.signature


@pytest.mark.parametrize("k", [1, 3, 5, 10])
def test_imagenet_stamps(data, k):
    folder = data / "imagenet-stamps"
    expected = systems(folder)["resnet18-top10.csv"]
    report = rank(folder / "labels.csv", folder / "resnet18-top10.csv", top_k=k)
    assert_matches(report, expected)
    assert report.overall[f"top{k}Accuracy"] == pytest.approx(expected[f"top{k}Accuracy"], abs=1e-9)


AWKWARD = st.sampled_from(
    ["a", "A", "a ", "NA", "None", "1", "1.0", "İ", "é", "e\u0301", "中", "'", "😀", "all"]
)


@seeded
@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=30))
def test_exact_labels_score_as_in_scikit_learn(pairs):
    gold, predicted = map(list, zip(*pairs, strict=True))
    report = classify(gold, predicted, "spellcheck", scoring={"unicode": "as_is"})
    assert_every_figure(report.overall, label_figures(gold, predicted))


@seeded
@given(st.lists(st.tuples(AWKWARD, AWKWARD), min_size=1, max_size=30))
def test_folded_labels_score_as_their_clean_forms_do(pairs):
    clean = {"A": "a", "a ": "a", "1.0": "1", "e\u0301": "é"}
    sides = [list(side) for side in zip(*pairs, strict=True)]
    expected = label_figures(*([clean.get(label, label) for label in side] for side in sides))
    assert classify(*sides, scoring={"allow_disjoint": True}).overall == pytest.approx(expected, abs=1e-12)


@seeded
@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans())
def test_scores_rank_as_in_scikit_learn(seed, k, as_maps):
    random = np.random.default_rng(seed)
    gold = random.integers(0, 24, 30)
    # Only vectors have a reference for their ties.
    scores = random.normal(size=(30, 24)) if as_maps else random.integers(0, 4, (30, 24)) / 4
    predictions = [dict(enumerate(row)) for row in scores] if as_maps else scores
    expected = label_figures(gold, scores.argmax(axis=1))
    assert classify(gold, predictions, scoring={"allow_disjoint": True}).overall == pytest.approx(expected)
    expected[f"top{k}Accuracy"] = top_k_accuracy_score(gold, scores, k=k, labels=range(24))
    assert_every_figure(rank(gold, predictions, top_k=k).overall, expected)


def test_languages_score_as_in_scikit_learn():
    codes, random = ["de", "en", "no", "sw", "zh", "nl"], np.random.default_rng(0)
    gold, predicted = random.choice(codes[:-1], 200).tolist(), random.choice(codes[1:], 200).tolist()
    assert_every_figure(
        classify(gold, predicted, "languagedetection").overall, label_figures(gold, predicted)
    )


def test_the_best_of_several_labels_for_one_class_counts():
    scores = {"poodle": 0.1, "cat": 0.3, "terrier": 0.6}
    report = rank(["dog"], [scores], top_k=1, label_map={"poodle": "dog", "terrier": "dog"})
    assert report.overall["top1Accuracy"] == 1


def test_a_missing_prediction_is_wrong_and_no_class():
    report = classify(["a", "a", "b"], ["a", None, " "])
    assert (report.overall["accuracy"], report.overall["macroF1"]) == pytest.approx((1 / 3, 1 / 3))
    assert report.per_class["b"]["precision"] is None
    assert sum(report.counts.values()) == 2


def test_json_among_plain_labels_is_a_wrong_label():
    assert classify(["a", "b"], ["a", '{"answer": "b"}']).overall["accuracy"] == 0.5


def test_a_class_is_spelled_as_the_gold_most_often_has_it():
    gold, predicted = ["Positive", "Positive", "positive ", "True"], ["POSITIVE"] * 3 + ["TRUE"]
    assert list(classify(gold, predicted).per_class) == ["Positive", "True"]
    assert classify(gold, predicted, scoring={"fold": False, "allow_disjoint": True}).overall["accuracy"] == 0


@pytest.mark.parametrize("task", ["classification", "languagedetection", "imageclassification"])
def test_labels_that_share_nothing_are_an_error(task):
    with pytest.raises(InputError, match=r'(?s)"0", "1".*"NEGATIVE", "POSITIVE".*--label-map'):
        classify([0, 1], ["NEGATIVE", "POSITIVE"], task)
    for label_map, side in (
        ({"NEGATIVE": 0, "POSITIVE": 1}, "auto"),
        ({0: "NEGATIVE", 1: "POSITIVE"}, "gold"),
    ):
        report = classify(
            [0, 1], ["NEGATIVE", "POSITIVE"], task, label_map=label_map, scoring={"relabel": side}
        )
        assert report.overall["accuracy"] == 1


def test_a_map_between_shared_labels_renames_only_the_predictions():
    assert classify([0, 1], [1, 0], label_map={0: 1, 1: 0}).overall["accuracy"] == 1


@pytest.mark.parametrize("task", ["classification", "imageclassification"])
def test_finished_predictions_outlive_the_error(task):
    gold = [{"text": "a", "label": "0"}, {"text": "b", "label": "1"}]
    with pytest.raises(InputError) as error:
        evaluate(lambda texts: ["NO"] * len(texts), gold, task=task)
    kept = re.search(r"--pred (\S+)", str(error.value))[1]
    assert classify(gold, kept, task, label_map={"NO": "0"}).overall["accuracy"] == 0.5


SHAPES = {
    "ranked": lambda best, second: [best, second],
    "json text": lambda best, second: json.dumps([best, second]),
    "map": lambda best, second: {second: 0.3, best: 0.6},
    "records": lambda best, second: [{"label": second, "score": 0.3}, {"label": best, "score": 0.6}],
    "pairs": lambda best, second: [(second, 0.3), (best, 0.6)],
    "lists": lambda best, second: {"labels": [second, best], "scores": [0.3, 0.6]},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_ranking(shape):
    gold = [{"text": str(at), "label": label} for at, label in enumerate(["cat", "score", "owl", "cat"])]
    answers = [SHAPES[shape](*pair) for pair in (("cat", "owl"), ("cat", "score"), ("score", "cat"))]
    predictions = [{"prediction": answer} for answer in [*answers, None]]
    overall = rank(gold, predictions, top_k=2).overall
    assert (overall["accuracy"], overall["top2Accuracy"]) == (0.25, 0.5)
    assert classify(gold, predictions).overall["accuracy"] == 0.25
    live = evaluate(lambda texts: answers, gold[:3], task="imageclassification", top_k=2)
    assert live.overall["top2Accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "table",
    [
        "file,rank,label\nb.png,2,dog\na.png,1,cat\nb.png,1,cat\na.png,2,dog\n",
        "file;label;score\nb.png;dog;0,2\nb.png;cat;0,7\na.png;cat;0,9\n",
        "id,cat,dog\nb.png,0.7,0.2\na.png,0.9,0.1\n",
        'file,rank,prediction\nb.png,1,cat\nb.png,2,dog\na.png,1,cat\nc.png,1,"owl"\n',
        'id,prediction\n1,cat\n2,"[""cat"", ""dog""]"\n',
    ],
)
def test_tables_of_ranked_classes(tmp_path, table):
    (tmp_path / "pred.csv").write_text(table)
    gold = [{"file": "a.png", "label": "cat"}, {"file": "b.png", "label": "dog"}]
    overall = rank(gold, "pred.csv", top_k=2).overall
    assert (overall["accuracy"], overall["top2Accuracy"]) == (0.5, 1)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,rank,label\n1,1,cat\n1,1,dog\n", "row 3: the image and rank repeat row 2"),
        ("id,rank,label\n1,first,cat\n", 'row 2: "rank" is "first"'),
        ("id,label,score\n1,cat,0.5\n1,dog,high\n", 'row 3: "score" is "high"'),
        ("id,prediction\n1,cat\n1,dog\n", 'row 3: the id "1" repeats'),
        ("id,guess,note\n1,cat,x\n", 'no column "prediction"'),
    ],
)
def test_a_bad_table_of_ranks_names_the_row(tmp_path, table, message):
    (tmp_path / "pred.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        rank([{"id": 1, "label": "cat"}], "pred.csv")


def test_two_classes_of_one_name_stay_apart():
    gold = [{"label": "crane", "class_index": 134}, {"label": "cat", "class_index": 281}]
    report = rank(gold, [{"label": "crane", "class_index": 517}, gold[1]])
    assert report.overall["accuracy"] == 0.5
    assert list(report.per_class) == ["cat", "crane (134)", "crane (517)"]


def test_classes_numbered_differently_are_matched_by_name():
    gold = [{"label": "cat", "class_index": 1}, {"label": "dog", "class_index": 2}]
    report = rank(gold, [{"label": "cat", "class_index": 0}, {"label": "dog", "class_index": 1}])
    assert report.overall["accuracy"] == 1
    assert "class_key:name" in report.signature


def test_equal_numbers_do_not_make_other_classes_the_same():
    gold, predictions = [{"label": "cat", "class_index": 0}], [{"label": "tench", "class_index": 0}]
    with pytest.raises(InputError, match="no label in common"):
        rank(gold, predictions)
    assert rank(gold, predictions, scoring={"class_key": "index"}).overall["accuracy"] == 1


def test_the_golds_numbers_beside_a_prediction_are_not_scored():
    gold = [{"label": "cat", "class_index": 0}, {"label": "dog", "class_index": 1}]
    predictions = [{"class_index": row["class_index"], "prediction": "cat"} for row in gold]
    assert rank(gold, predictions).overall["accuracy"] == 0.5


def test_images_are_found_beside_the_gold_and_a_changed_one_is_seen(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/labels.csv").write_text("file,label\na.png,cat\n")

    def read_label(paths):
        return [[(tmp_path / "elsewhere" / path).read_text(), "cat"] for path in paths]

    for content, accuracy in (("cat", 1), ("dog", 0)):
        (tmp_path / "set/a.png").write_text(content)
        report = evaluate(read_label, "set/labels.csv", task="imageclassification", save="images")
        assert report.overall["accuracy"] == accuracy


@pytest.mark.parametrize("predictions", [["neg", "neg"], [0, 0]])
def test_class_numbers_stand_for_the_names_of_a_class_label(predictions):
    dataset = SimpleNamespace(
        num_rows=2,
        features={"label": SimpleNamespace(names=["neg", "pos"], int2str=None)},
        with_format=lambda kind: pa.table({"label": [0, 1]}),
    )
    for task in ("classification", "imageclassification"):
        report = classify(dataset, predictions, task)
        assert (report.overall["accuracy"], list(report.per_class)) == (0.5, ["neg", "pos"])


def test_a_map_applies_to_the_gold_only_when_asked():
    sides, label_map = (["pos", "neutral"], ["positive", "neutral"]), {"pos": "positive"}
    with pytest.raises(InputError, match=r"--label-map positive=pos.*--scoring relabel=gold"):
        classify(*sides, label_map=label_map)
    report = classify(*sides, label_map=label_map, scoring={"relabel": "gold"})
    assert (report.overall["accuracy"], "relabel:gold" in report.signature) == (1, True)


def test_a_map_never_merges_the_golds_classes_unasked():
    sides, label_map = ([1, 2, 5], [2, 1, 5]), {1: "bad", 2: "bad", 5: "good"}
    with pytest.raises(InputError, match="relabel=both"):
        classify(*sides, label_map=label_map)
    assert classify(*sides, label_map=label_map, scoring={"relabel": "both"}).overall["accuracy"] == 1


def test_probabilities_are_not_scored_as_labels():
    sides = [1, 0, 1, 0], [0.9, 0.0, 1.0, 0.2]
    with pytest.raises(InputError, match=r'"0\.2", "0\.9".*the task binary'):
        classify(*sides)
    assert classify(*sides, scoring={"allow_disjoint": True}).overall["accuracy"] == 0.5


def test_top_k_is_unknown_where_fewer_classes_are_ranked():
    gold = ["cat", "dog", "owl"]
    overall = rank(gold, ["cat", "dog", "cat"]).overall
    assert (overall["accuracy"], overall["top5Accuracy"]) == (pytest.approx(2 / 3), None)
    assert rank(gold, [gold] * 3).overall["top5Accuracy"] == 1


@pytest.mark.parametrize("task", ["classification", "imageclassification"])
@pytest.mark.parametrize(
    "shape",
    [
        list,
        lambda row: dict(enumerate(row)),
        lambda row: [{"label": at, "score": p} for at, p in enumerate(row)],
    ],
)
def test_a_score_of_nan_ranks_nothing(task, shape):
    nan = float("nan")
    report = classify(
        [0, 1, 1], [{"prediction": shape(row)} for row in ([nan, nan], [nan, 0.2], [0.1, 0.9])], task
    )
    assert (report.overall["accuracy"], report.counts) == (pytest.approx(1 / 3), {"missing_predictions": 2})


def test_what_a_task_works_out_is_no_option():
    with pytest.raises(InputError, match="Choose from: allow_disjoint, fold, label_map, relabel"):
        classify(["a"], ["b"], scoring={"gold_classes": "a=b"})


@pytest.mark.parametrize("flag", ["--pred", "--label-col"])
def test_a_second_value_does_not_replace_the_first(cli, capsys, flag):
    with pytest.raises(SystemExit, match="2"):
        cli("evaluate", "classification", "--gold", "gold.csv", flag, "a", flag, "b")
    assert f"{flag} takes one value" in capsys.readouterr().err


def test_a_maps_labels_are_spelled_as_the_datas():
    assert rank([True, False], [1.0, 0.0], label_map={1.0: True, 0.0: False}).overall["accuracy"] == 1


def test_a_shorthand_does_not_replace_its_scoring_option():
    with pytest.raises(InputError, match="label_map is given twice"):
        classify(["a", "b"], ["x", "y"], label_map={"x": "a"}, scoring={"label_map": "y=b"})


def test_columns_may_be_numbers():
    columns = {0: ["a", "b"], 1: ["a", "a"], "text": ["s", "t"]}
    assert classify(columns, None, label_col=0, predicted_col=1, by=None).overall["accuracy"] == 0.5


def test_a_label_that_the_terminal_lacks_is_escaped(tmp_path):
    (tmp_path / "run.csv").write_text("label,prediction\nZoë,Zoë\n", encoding="utf-8")
    command = [sys.executable, "-m", "evallake", "evaluate", "classification", "--gold", tmp_path / "run.csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"Zo\xeb" in printed
