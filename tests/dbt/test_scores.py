"""`binary`, `multilabel` and `regression` against scikit-learn and SciPy."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import evallake
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.scores import Scores
from evallake.warehouse.tasks import binary, multilabel, regression
from tests.projects import rows
from tests.references import assert_every_figure, label_figures, match_figures

SIZE = 600
RANDOM = np.random.default_rng(20)
SHOP = RANDOM.choice(["a", "b"], SIZE)
IS_FRAUD = RANDOM.random(SIZE) < 0.3
# Rounding makes many ties, and some probabilities of 0 and 1.
WEAK, STRONG = (
    np.round(1 / (1 + np.exp(1 - lift * IS_FRAUD - 1.5 * RANDOM.normal(size=SIZE))), 1) for lift in (1.5, 3)
)
LABELS = ["art", "law", "tax", "unused"]
SETS = RANDOM.random((SIZE, 4)) < [0.4, 0.2, 0.1, 0]
LABEL_SCORES = np.round(0.3 * SETS + 0.7 * RANDOM.random((SIZE, 4)) * [1, 1, 1, 0.5], 1)
PRICES = np.round(RANDOM.gamma(2, 3, SIZE))
ESTIMATES = np.round(PRICES + 3 * RANDOM.normal(size=SIZE))


def table(label, prediction):
    return pa.table({"shop": SHOP, "label": label, "prediction": prediction})


def listed(flags):
    return [[label for label, flag in zip(LABELS, row, strict=True) if flag] for row in flags]


RUNS = {
    "weak": ("binary", table(IS_FRAUD, WEAK), {"precision": 0.6}),
    "strong": ("binary", table(IS_FRAUD, STRONG * 10 - 5), {"precision": 0.6}),
    "tags": (
        "multilabel",
        table(listed(SETS), [dict(zip(LABELS, row, strict=True)) for row in LABEL_SCORES.tolist()]),
        {},
    ),
    "prices": ("regression", table(PRICES, ESTIMATES), {}),
}


def scored(name, **more):
    task, data, scoring = RUNS[name]
    return evallake.evaluate(data=data, task=task, scoring=scoring, by="shop", ci=True, **more)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("scores") / "lake"


@pytest.fixture(scope="module")
def reports(lake):
    return {name: scored(name, save=name, lake=lake) for name in RUNS}


def whole_and_slices(report):
    yield report.overall, np.full(SIZE, True)
    yield from ((figures, shop == SHOP) for shop, figures in report.slices["shop"].items())


def assert_has(figures, **expected):
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def calibration_error(gold, scores):
    observed, expected = calibration_curve(gold, scores, n_bins=10)
    sizes = np.unique(np.searchsorted(np.linspace(0, 1, 11)[1:-1], scores), return_counts=True)[1]
    return np.average(abs(observed - expected), weights=sizes)


def test_binary_equals_scikit_learn_with_ties(reports):
    for figures, kept in whole_and_slices(reports["weak"]):
        gold, scores = IS_FRAUD[kept], WEAK[kept]
        precisions, recalls, thresholds = metrics.precision_recall_curve(gold, scores)
        reached = np.flatnonzero(precisions[:-1] >= 0.6)[0]
        tn, fp, fn, tp = metrics.confusion_matrix(gold, scores >= 0.5).ravel()
        expected = {
            "auroc": metrics.roc_auc_score(gold, scores),
            "average_precision": metrics.average_precision_score(gold, scores),
            "log_loss": metrics.log_loss(gold, scores),
            "brier": metrics.brier_score_loss(gold, scores),
            "ece": calibration_error(gold, scores),
            "f1": metrics.f1_score(gold, scores >= 0.5),
            "accuracy": metrics.accuracy_score(gold, scores >= 0.5),
            "specificity": metrics.recall_score(gold, scores >= 0.5, pos_label=False),
            "fixed_threshold": 0.5,
            "threshold": thresholds[reached],
            "recall_at_precision": recalls[reached],
            "positives": gold.sum(),
            "tn": tn,
        }
        assert_every_figure(figures, match_figures(tp, fp, fn) | expected)
    assert not {"log_loss", "brier", "ece", "f1", "fixed_threshold"} & reports["strong"].overall.keys()


def test_probabilities_beside_a_predicted_label_are_read_with_it():
    shares = [0.9, 0.4, 0.45, 0.1]
    data = {"label": [1, 1, 0, 0], "prediction": [1, 1, 1, 0], "p_1": shares, "p_0": [1 - p for p in shares]}
    found = evallake.evaluate(data=data, task="classification").overall
    assert_has(found, accuracy=0.75, auroc=0.75, log_loss=metrics.log_loss(data["label"], shares))
    # Named columns may be several models', so the probabilities must agree with the one that is scored.
    for labels, has_them in (([1, 0, 0, 0], True), ([0, 0, 1, 1], False)):
        report = evallake.evaluate(
            data=data | {"other": labels}, task="classification", predicted_col="other"
        )
        assert ("auroc" in report.overall) == has_them
    with pytest.raises(evallake.InputError, match="--predicted-col p_1,p_0 or --predicted-col prediction"):
        evallake.evaluate(data=data, task="binary")
    assert_has(evallake.evaluate(data=data, task="binary", predicted_col="p_1,p_0").overall, brier=0.145625)


def test_the_precision_at_a_recall_is_the_best_on_scikit_learns_curve():
    found = evallake.evaluate(data=table(IS_FRAUD, WEAK), task="binary", scoring={"recall": 0.7}).overall
    precisions, recalls, thresholds = metrics.precision_recall_curve(IS_FRAUD, WEAK)
    best = precisions[recalls >= 0.7].argmax()
    assert_has(found, precision_at_recall=precisions[best], threshold=thresholds[best])


@pytest.mark.parametrize(
    ("labels", "has_them"), [("aabc", True), ("abbc", True), ("aacb", False), ("aaaa", False)]
)
def test_probabilities_that_contradict_the_labels_are_not_the_models(labels, has_them):
    votes = {"p_a": [0.8, 0.5, 0.1, 0.1], "p_b": [0.1, 0.5, 0.8, 0.1], "p_c": [0.1, 0, 0.1, 0.8]}
    data = {"label": list("aabc"), "prediction": list(labels), **votes}
    assert ("auroc" in evallake.evaluate(data=data, task="classification").overall) == has_them


def test_text_far_down_a_column_of_probabilities_does_not_cost_the_labels():
    shares = {"p_a": ["0.9"] * 1000 + ["timed out"], "p_b": ["0.1"] * 1001}
    data = {"label": ["a"] * 1001, "prediction": ["a"] * 1001, **shares}
    assert evallake.evaluate(data=data, task="classification").overall["accuracy"] == 1


def test_the_threshold_for_a_recall_and_for_a_precision_out_of_reach():
    data = {"label": [0, 1, 1, 0, 1, 0], "score": [9, 8, 7, 3, 2, -1]}
    found = evallake.evaluate(data=data, task="binary", scoring={"recall": 0.3, "threshold": 3}).overall
    assert_has(found, threshold=7, precision_at_recall=2 / 3, fixed_threshold=3, precision=0.5)
    found = evallake.evaluate(data=data, task="binary", scoring={"precision": 0.9}).overall
    assert (found["threshold"], found["recall_at_precision"]) == (None, 0)


def test_multilabel_equals_scikit_learn(reports):
    for figures, kept in whole_and_slices(reports["tags"]):
        gold, scores = SETS[kept], LABEL_SCORES[kept]
        pair = gold, scores >= 0.5
        (_, fp), (fn, tp) = metrics.multilabel_confusion_matrix(*pair).sum(0)
        expected = {
            "subset_accuracy": metrics.accuracy_score(*pair),
            "hamming_loss": metrics.hamming_loss(*pair),
            "auroc": metrics.roc_auc_score(gold[:, :3], scores[:, :3]),
            "average_precision": metrics.average_precision_score(gold[:, :3], scores[:, :3]),
        }
        for mean in ("micro", "macro", "weighted", "samples"):
            expected[f"{mean}F1"] = metrics.f1_score(*pair, average=mean, zero_division=0)
        for mean in ("micro", "macro"):
            expected[f"{mean}Precision"] = metrics.precision_score(*pair, average=mean, zero_division=0)
            expected[f"{mean}Recall"] = metrics.recall_score(*pair, average=mean, zero_division=0)
        assert_every_figure(figures, expected | {"tp": tp, "fp": fp, "fn": fn, "labels": len(LABELS)})
    assert_has(reports["tags"].per_class["law"], auroc=metrics.roc_auc_score(SETS[:, 1], LABEL_SCORES[:, 1]))


def test_regression_equals_scikit_learn_and_scipy(reports):
    for figures, kept in whole_and_slices(reports["prices"]):
        pair = PRICES[kept], ESTIMATES[kept]
        expected = {
            "mae": metrics.mean_absolute_error(*pair),
            "rmse": metrics.root_mean_squared_error(*pair),
            "r2": metrics.r2_score(*pair),
            "pearson": stats.pearsonr(*pair).statistic,
            "spearman": stats.spearmanr(*pair).statistic,
        }
        assert_every_figure(figures, expected)


@pytest.mark.parametrize(("offset", "unit"), [(1e15, 1), (0, 2.0**-80), (-(2.0**120), 2.0**90)])
def test_regression_is_exact_far_from_0_and_at_any_scale(reports, offset, unit):
    gold, estimates = (numbers * unit + offset for numbers in (PRICES, ESTIMATES))
    assert (Fraction(gold[0]) - Fraction(offset)) / Fraction(unit) == PRICES[0]
    found, near = (
        evallake.evaluate(data=table(gold, estimates), task="regression").overall,
        reports["prices"].overall,
    )
    assert found == near | {"mae": near["mae"] * unit, "rmse": near["rmse"] * unit}


@pytest.mark.parametrize(("name", "module"), [("weak", binary), ("tags", multilabel), ("prices", regression)])
def test_chunks_change_no_digit(reports, monkeypatch, name, module):
    monkeypatch.setattr(module, "TASK", replace(module.TASK, chunk_bytes=6000 if name != "tags" else 30_000))
    assert replace(scored(name), run_id=None) == replace(reports[name], run_id=None)


def weighted_spearman(gold, estimates, weights):
    ranks = [((side[:, None] > side) + (side[:, None] == side) / 2) @ weights for side in (gold, estimates)]
    spread = np.cov(ranks, aweights=weights)
    return spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])


@pytest.mark.parametrize(
    ("name", "metric", "weighted"),
    [
        ("weak", "auroc", lambda w: metrics.roc_auc_score(IS_FRAUD, WEAK, sample_weight=w)),
        (
            "weak",
            "average_precision",
            lambda w: metrics.average_precision_score(IS_FRAUD, WEAK, sample_weight=w),
        ),
        ("prices", "spearman", lambda w: weighted_spearman(PRICES, ESTIMATES, w)),
    ],
)
def test_a_pseudo_value_is_the_figure_plus_its_derivative_by_the_examples_weight(
    reports, lake, name, metric, weighted
):
    totals = Scores(Lake(lake)).read(Lake(lake).find_run(name), "bucket_totals").to_pylist()
    stored = [
        row["total"] for row in totals if (row["slice_by"], row["statistic"]) == ("all", f"ranked_{metric}")
    ]
    figure = reports[name].overall[metric]
    for step in np.eye(SIZE)[:12] * 1e-3:
        derivative = (weighted(1 + step) - weighted(1 - step)) / 2e-3
        assert abs(np.array(stored) - figure - SIZE * derivative).min() < 1e-5
    assert reports[name].intervals[metric][0] < figure < reports[name].intervals[metric][1]


def test_the_paired_test_of_auroc_is_delongs(reports, lake):
    def placements(scores):
        wins = np.sign(scores[IS_FRAUD, None] - scores[~IS_FRAUD]) / 2 + 0.5
        return wins.mean(1), wins.mean(0)

    sides = zip(placements(STRONG), placements(WEAK), strict=True)
    error = np.sqrt(sum(np.var(strong - weak, ddof=1) / len(weak) for strong, weak in sides))
    comparison = evallake.compare("weak", "strong", lake=lake)
    [found] = [
        row for row in comparison.figures.to_pylist() if (row["slice_by"], row["metric"]) == ("all", "auroc")
    ]
    assert found["test"] == "paired" and found["standard_error"] == pytest.approx(error, rel=0.07)
    ranked = "select name from standings where metric = 'auroc' and name != 'tags' and (rank = 1) = (name = 'strong')"
    assert sorted(rows(ranked, lake=lake)) == [("strong",), ("weak",)]


def test_each_point_of_a_curve_selects_its_examples(reports, lake):
    with evallake.connect(lake=lake) as database:
        query = "select name, curve, x, y, examples, condition from curves inner join runs using (run_id)"
        points = database.sql(f"{query} order by name, curve, examples").fetchall()
        database.execute("create temp table kept as from outcomes")
        counts = ", ".join(f"count(*) filter ({point[-1]})" for point in points)
        assert list(database.sql(f"select {counts} from kept").fetchall()[0]) == [
            point[4] for point in points
        ]

    def curve(*key):
        return np.array([point[2:5] for point in points if point[:2] == key]).T

    assert curve("weak", "roc")[:2] == pytest.approx(
        np.array(metrics.roc_curve(IS_FRAUD, WEAK, drop_intermediate=False)[:2])
    )
    precisions, recalls, _ = metrics.precision_recall_curve(IS_FRAUD, WEAK)
    assert curve("weak", "precision_recall")[:2] == pytest.approx(np.array([recalls, precisions])[:, -2::-1])
    assert sorted(curve("weak", "reliability")[1]) == pytest.approx(
        sorted(calibration_curve(IS_FRAUD, WEAK, n_bins=10)[0])
    )
    assert curve("prices", "residuals")[2].sum() == SIZE and not len(curve("strong", "reliability"))


def test_outcomes_have_the_set_that_was_scored(reports, lake):
    query = "select prediction::json::varchar[], is_correct from outcomes where name = 'tags' order by example_index"
    chosen = LABEL_SCORES >= 0.5
    assert rows(query, lake=lake) == list(zip(listed(chosen), (chosen == SETS).all(1), strict=True))


def test_what_is_undefined_is_null():
    found = evallake.evaluate(
        data=[1, 1], predictions=[0.2, 0.9], task="binary", scoring={"precision": 0.5}
    ).overall
    assert [found[name] for name in ("auroc", "average_precision", "threshold", "recall_at_precision")] == [
        None
    ] * 4
    found = evallake.evaluate(data=[0.1, 0.1, 0.1], predictions=[1, 2, 3], task="regression").overall
    assert [found[name] for name in ("r2", "pearson", "spearman")] == [None] * 3
    found = evallake.evaluate(data=[{"labels": [], "prediction": []}], task="multilabel").overall
    assert (found["microF1"], found["hamming_loss"], found["subset_accuracy"]) == (None, None, 1)


def test_a_missing_prediction_does_the_most_harm():
    missing = {"reading": {"blank_numbers": "missing"}}
    report = evallake.evaluate(
        data=[1, 1, 0, 0], predictions=[0.9, None, 0.1, None], task="binary", **missing
    )
    assert_has(report.overall, auroc=0.25, average_precision=0.25, accuracy=0.5, brier=2.02 / 4)
    assert report.counts == {"missing_predictions": 2}
    report = evallake.evaluate(data=[1, 2, 9], predictions=[-1, 2, None], task="regression", **missing)
    assert report.overall["mae"] == (2 + 0 + 10) / 3


@pytest.mark.parametrize("width", [2, 3])
def test_classification_with_probabilities_is_ranked_and_calibrated(width):
    gold = np.arange(90) % width
    shares = np.random.default_rng(width).multinomial(16, [1 / width] * width, 90) + 4 * np.eye(width)[gold]
    shares /= 20
    data = [{"text": str(at), "label": "abc"[label]} for at, label in enumerate(gold)]
    names = {"label_map": dict(enumerate("abc"[:width]))}
    saved = evallake.evaluate(data=data, predictions=shares, task="classification", **names)
    ranked = shares if width > 2 else shares[:, 1]
    expected = {
        "auroc": metrics.roc_auc_score(gold, ranked, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(np.eye(width)[gold], shares),
        "log_loss": metrics.log_loss(gold, shares),
        "brier": metrics.brier_score_loss(gold, ranked),
        "ece": calibration_error(shares.argmax(1) == gold, shares.max(1)),
    }
    assert_every_figure(saved.overall, label_figures(gold, shares.argmax(1)) | expected)
    live = evallake.evaluate(
        lambda texts: shares[list(map(int, texts))], data, task="classification", **names
    )
    assert live.overall == saved.overall and 0 < saved.overall["ece"] < 1
    assert (
        "auroc"
        not in evallake.evaluate(data=data, predictions=shares / 2, task="classification", **names).overall
    )


def test_vaders_scores_of_real_reviews(data):
    folder = data / "sentiment-sentences"
    gold, found = folder / "yelp_labelled.txt", folder / "vader/yelp.csv"
    report = evallake.evaluate(data=gold, predictions=found, task="binary", predicted_col="compound")
    labels = [int(line[-1]) for line in gold.read_text().splitlines()]
    scores = np.loadtxt(found, delimiter=",", skiprows=1, usecols=2)
    assert_has(
        report.overall,
        auroc=metrics.roc_auc_score(labels, scores),
        average_precision=metrics.average_precision_score(labels, scores),
    )


def test_the_gate_fails_on_a_worse_ranking(reports, lake):
    assert evallake.compare("weak", "strong", lake=lake).passed
    worse = evallake.compare("strong", "weak", lake=lake)
    # One of them has no threshold, so its examples are neither right nor wrong.
    assert not worse.passed and worse.changes is None and "fixed" not in str(worse)
