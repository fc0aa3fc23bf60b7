"""The temperature refit, the flip rate and the means over suites, against NumPy."""

from collections import defaultdict

import numpy as np
import pytest

import evallake
from benchmarks.peers.refit import calibration, refit

SCORING = {"protocol": "laya", "diagnostics": True}


def generated(suite, count, shapes, seed, skill=1.5, scale=3.0, failing=0.0):
    """Rows as Dohnuts saves them. The shipped probabilities are the logits at a temperature of 1.3."""
    generator, rows = np.random.default_rng(seed), []
    for case in range(count):
        kind, width = shapes[generator.integers(len(shapes))]
        gold, logits = int(generator.integers(width)), generator.normal(size=width)
        logits[gold] += skill
        weights = np.exp(((logits := logits * scale) - logits.max()) / 1.3)
        keys = ["false", "true"] if kind == "noul" else [str(key) for key in range(width)]
        answer = {"probabilities": (weights / weights.sum()).tolist(), "logits": logits.tolist()}
        row = {"suite": suite, "case": case, "qid": "q", "type": kind, "keys": keys, "gold": {"idx": gold}}
        rows.append(row | ({"error": "Too long."} if generator.random() < failing else answer))
    return rows


def scored(rows, **scoring):
    evallake.evaluate(data=rows, task="decision", scoring=SCORING | scoring, save="run")
    figures = defaultdict(lambda: defaultdict(dict))
    query = "from metrics where run_id = (select max_by(run_id, committed_at) from runs)"
    for row in evallake.sql(query).to_pylist():
        figures[row["slice_by"]][row["slice"]][row["metric"]] = row["value"]
    return figures


def valid(rows):
    return [row for row in rows if "error" not in row]


def refit_figures(rows):
    temperatures, gold, modes = refit(valid(rows))
    figures = {f"{name}_{mode}": v for mode in modes for name, v in calibration(gold, modes[mode]).items()}
    return temperatures, figures | {"n_fit": len(valid(rows)) // 2, "n_heldout": len(gold)}


def test_the_refit_equals_a_search_of_the_whole_grid():
    mixed = [
        ("choice", 2),
        ("choice", 3),
        ("choice", 5),
        ("choice", 6),
        ("choice", 10),
        ("choice", 11),
        ("noul", 2),
    ]
    suites = {
        "mixed": generated("mixed", 901, [*mixed, ("score", 5)], 1, failing=0.05),
        "thin_buckets": generated("thin_buckets", 130, [("choice", 4), *mixed[1:3], *mixed[-2:]], 2),
        "sixty": generated("sixty", 60, [("choice", 20)], 3),
        "always_right": generated("always_right", 80, [("noul", 2)], 4, skill=100),
        "always_wrong": generated("always_wrong", 80, [("choice", 3)], 5, skill=-100, scale=20),
        "indifferent": generated("indifferent", 80, [("choice", 4)], 6, scale=0),
        **{f"s{n}": generated(f"s{n}", 70, [("choice", 3)], 10 + n, scale=0.3 * 1.4**n) for n in range(12)},
    }
    found = scored(
        [*(row for rows in suites.values() for row in rows), *generated("short", 59, mixed[:1], 7)]
    )
    temperatures = {}
    for name, rows in suites.items():
        fitted, figures = refit_figures(rows)
        temperatures |= {f"{name}/{bucket}": value for bucket, value in fitted.items()}
        assert {metric: found["suite"][name][metric] for metric in figures} == pytest.approx(
            figures, abs=1e-9
        ), name
    assert {name: each["temperature"] for name, each in found["refit_bucket"].items()} == temperatures
    assert {0.2, 10} < set(temperatures.values()) and "thin_buckets/noul:2" not in temperatures
    assert "ece_refit" not in found["suite"]["short"]


def test_answers_without_logits_are_refit_on_their_log_probabilities():
    rows = generated("one", 200, [("choice", 4)], 1)
    _, figures = refit_figures([row | {"logits": np.log(row["probabilities"]).tolist()} for row in rows])
    bare = [{key: value for key, value in row.items() if key not in ("logits", "suite")} for row in rows]
    overall = scored(bare)["all"]["all"]
    assert {metric: overall[metric] for metric in figures} == pytest.approx(figures, abs=1e-9)
    assert "ece_refit" not in scored(bare, diagnostics=False)["all"]["all"]


def test_a_flip_is_another_label_among_cases_answered_both_times():
    original = generated("colab/xnli.en", 120, [("choice", 3)], 1, failing=0.1)
    shuffled = generated("order/xnli.en", 80, [("choice", 3)], 2, failing=0.1)
    for row in shuffled:
        row["keys"] = np.roll(row["keys"], row["case"]).tolist()
    labels = [
        [row["keys"][np.argmax(row["probabilities"])] for row in pair]
        for pair in zip(original, shuffled, strict=False)
        if len(valid(pair)) == 2
    ]
    found = scored(original + shuffled)["suite"]
    assert found["order/xnli.en"]["flip_pairs"] == len(labels) < 80
    assert found["order/xnli.en"]["flips"] == sum(a != b for a, b in labels)
    assert found["order/xnli.en"]["flip_rate"] == pytest.approx(np.mean([a != b for a, b in labels]))
    assert "flip_rate" not in found["colab/xnli.en"] and "ece_refit" not in found["order/xnli.en"]


@pytest.mark.parametrize("protocol", ["laya", "jevbench"])
def test_layas_names_mean_something_only_under_its_protocol(protocol):
    names = ["apps/a", "colab/a", "colab/b", "order/a", "order/b"]
    rows = [row for name in names for row in generated(name, 4, [("choice", 2)], 1)]
    found = scored(rows, protocol=protocol, diagnostics=False)
    if protocol == "laya":
        assert found["suite_set"].keys() == {"colab", "colab/without_banking77"}
        assert found["suite/class"].keys() == {f"apps/a/{row['gold']['idx']}" for row in rows}
    else:
        assert found["suite_set"].keys() == {"colab", "order"}
        assert "suite/class" not in found


def test_languages_and_suites_are_summarised_by_plain_means():
    names = ["colab/xnli.en", "colab/xnli.de", "colab/xnli.zh-CN", "colab/en.sst5", "colab/en.banking77_full"]
    suites = {
        name: generated(name, 100 + 20 * n, [("choice", 20)], n, skill=2 - n / 2, failing=0.03)
        for n, name in enumerate(names)
    }
    # Exactly 0.15 is not above it.
    for row in suites["colab/xnli.de"]:
        row.pop("error", None)
        row["logits"] = np.eye(20)[(row["gold"]["idx"] + (row["case"] >= 18)) % 20].tolist()
        row["probabilities"] = [0.81 if logit else 0.01 for logit in row["logits"]]
    accuracy, ece, refits = [], [], []
    for rows in suites.values():
        gold, shares = (np.array([row[key] for row in valid(rows)]) for key in ("gold", "probabilities"))
        gold = np.array([each["idx"] for each in gold])
        accuracy.append((shares.argmax(1) == gold).sum() / len(rows))
        ece.append(calibration(gold, shares)["ece"])
        refits.append(refit_figures(rows)[1])
    assert accuracy[1] == 0.15
    sets = scored([row for rows in suites.values() for row in rows])["suite_set"]
    assert sets.keys() == {"colab", "colab/xnli", "colab/without_banking77"}
    for name, count in (("colab", 5), ("colab/without_banking77", 4), ("colab/xnli", 3)):
        expected = {
            "parts": count,
            "mean_accuracy": np.mean(accuracy[:count]),
            "mean_ece": np.mean(ece[:count]),
        }
        for metric in ("ece_shipped", "ece_refit", "nll_shipped", "nll_refit"):
            expected[f"mean_{metric}"] = np.mean([each[metric] for each in refits[:count]])
        assert {metric: sets[name][metric] for metric in expected} == pytest.approx(expected, abs=1e-9)
    languages = sets["colab/xnli"]
    assert languages["languages_above_15_percent"] == sum(each > 0.15 for each in accuracy[:3]) == 2
    assert languages["english_accuracy"] == accuracy[0]
    assert languages["other_languages_accuracy"] == pytest.approx(np.mean(accuracy[1:3]))
    assert "languages" not in sets["colab"]
