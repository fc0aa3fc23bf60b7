"""The decision metrics, against JevBench's own figures and a plain NumPy reading of each formula."""

import json
import random
import threading
from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest

import evallake
from evallake.ingest.errors import InputError
from tests.references import assert_every_figure

OFFICIAL_NAMES = {
    "n": "support",
    "n_correct": "correct",
    "accuracy": "accuracy",
    "macro_accuracy": "macro_accuracy",
    "brier_mean": "brier",
    "ece": "ece",
    "ordinal_mae": "ordinal_mae",
    "latency_p50_s": "latency_p50_s",
    "latency_p95_s": "latency_p95_s",
    "mean_input_tokens": "mean_input_tokens",
}


def score(data, predictions=None, **scoring):
    return evallake.evaluate(data=data, predictions=predictions, task="decision", scoring=scoring)


def assert_close(found, expected):
    assert {name: found.get(name) for name in expected} == pytest.approx(expected, abs=1e-12)


def test_a_real_run_has_the_official_figures(data):
    folder = data / "jevbench"
    report = score(folder / "answer-key", folder / "runs/shisa-de-1")
    expected = json.loads((folder / "expected.json").read_text())["shisa-de-1"]
    for tier, figures in {**expected["official_scorer"], **expected["recomputed"]}.items():
        is_all = tier == "all_231"
        found = {**report.overall, "support": report.support} if is_all else report.slices["tier"][tier]
        assert_close(found, {ours: figures[theirs] for theirs, ours in OFFICIAL_NAMES.items()})
        bins = report.slices["confidence_bin" if is_all else "tier/confidence_bin"]
        names = [f"{number:02}" if is_all else f"{tier}/{number:02}" for number in range(1, 11)]
        assert [bins.get(name, {}).get("support", 0) for name in names] == figures["ece_bin_counts"]
    pairs = expected["official_scorer"]["standard"]["paraphrase_consistency"]
    assert_close(
        report.slices["tier"]["standard"],
        {
            "paraphrase_pairs": pairs["pairs"],
            "paraphrase_pairs_valid": pairs["both_valid"],
            "paraphrase_agreement": pairs["agreement"],
            "paraphrase_both_correct": pairs["both_correct_rate_all_pairs"],
        },
    )


def generate(rng, count):
    tasks, records = [], []
    for number in range(count):
        kind = rng.choice(["choice", "noul", "score"])
        size = rng.randint(2, 6)
        labels = {
            "choice": rng.sample(["a", "B", "b", "é", "z9", "z10", "type"], size),
            "noul": ["no", "yes"],
            "score": [str(level) for level in range(size)],
        }[kind]
        label, provenance = rng.choice(labels), {}
        if rng.random() < 0.2:
            provenance["gold_probs"] = {each: rng.random() for each in labels}
        if rng.random() < 0.03:
            provenance["exclude_reason"] = "Disputed."
        tasks.append(
            {
                "id": f"t{number}",
                "tier": rng.choice(["easy", "standard", "hard"]),
                "family": rng.choice("fgh"),
                "group": rng.choice([None, f"g{rng.randrange(count // 3)}"]),
                "question": {"type": kind},
                "labels": labels,
                "expected": int(label) if kind == "score" else label,
                "provenance": provenance,
            }
        )
        if rng.random() < 0.95:
            records.append({"task_id": f"t{number}", "correct": True, **generate_call(rng, labels)})
    rng.shuffle(records)
    return tasks, records


def generate_call(rng, labels):
    seconds = {"latency_s": rng.choice([0.25, rng.random()])}
    if rng.random() < 0.06:
        return {"ok": False, "error": "Down.", "probs": None, **seconds}
    # Small whole weights give ties, zeros and confidences on the edges of bins.
    weights = [rng.choice([rng.random(), rng.randint(0, 4)]) for _ in labels]
    weights = (
        rng.choice([weights, [rng.randint(1, 4) for _ in labels]]) if sum(weights) else [1] * len(labels)
    )
    scale = rng.choice([1] * 8 + [1.0009, 0.9989, 1.019, 0.981, 1.021, 0.9])
    shares = [(label, scale * weight / sum(weights)) for label, weight in zip(labels, weights, strict=True)]
    answer = dict(rng.sample(shares, len(shares)))
    if rng.random() < 0.1:
        spoilt = [None, True, "0.5", float("nan"), float("inf"), -0.1]
        answer |= rng.choice([{"other": 0.0}, {labels[0]: rng.choice(spoilt)}])
    elif rng.random() < 0.03:
        del answer[labels[0]]
    return {
        "ok": True,
        "probs": dict.fromkeys(labels, 1 / len(labels)),
        "probs_as_returned": answer,
        "usage": {"input_tokens": 7 * len(labels)},
        **seconds,
    }


def judged(task, record, protocol):
    row = {"task": task, "record": record, "p": None, "predicted": None, "is_strict": False}
    answer, labels = (record or {}).get("probs_as_returned"), task["labels"]
    row["gold"] = None if "exclude_reason" in task["provenance"] else labels.index(str(task["expected"]))
    if (
        answer
        and set(answer) == set(labels)
        and all(type(p) is float and 0 <= p <= 1 for p in answer.values())
    ):
        total = np.cumsum(list(answer.values()))[-1]
        if abs(total - 1) <= 0.02:
            row["is_strict"] = abs(total - 1) <= 0.001
            row["p"] = p = np.array([answer[label] for label in labels]) / (1 if row["is_strict"] else total)
            smallest = labels.index(min(np.array(labels)[p == p.max()]))
            row["predicted"] = smallest if protocol == "jevbench" else int(p.argmax())
    row["right"] = row["gold"] is not None and row["predicted"] == row["gold"]
    return row


def mean(values):
    values = list(values)
    return float(np.mean(values)) if values else None


def means_by(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row["right"])
    return groups


def calibration_error(confidence, right, protocol):
    if protocol == "jevbench":
        members = [np.minimum(np.floor(10 * confidence), 9) == number for number in range(10)]
    else:
        edges = np.linspace(0, 1, 16)
        members = [(confidence > edges[number]) & (confidence <= edges[number + 1]) for number in range(15)]
    return sum(
        each.mean() * abs(confidence[each].mean() - right[each].mean()) for each in members if each.any()
    )


def distribution_metrics(rows, protocol):
    confidence, right = np.array([row["p"].max() for row in rows]), np.array([row["right"] for row in rows])
    gold, predicted = (np.array([row[name] for row in rows]) for name in ("gold", "predicted"))
    errors = np.array([1 - right[confidence == each].mean() for each in np.sort(confidence)[::-1]])
    soft = [
        (row["p"], np.array(list(shares.values())))
        for row in rows
        if (shares := row["task"]["provenance"].get("gold_probs"))
    ]
    levels = [row for row in rows if row["task"]["question"]["type"] == "score"]
    level_error = mean(abs(row["p"] @ np.arange(len(row["p"])) - row["gold"]) for row in levels)
    return {
        "ece": calibration_error(confidence, right, protocol),
        "brier": mean(((row["p"] - np.eye(len(row["p"]))[row["gold"]]) ** 2).sum() for row in rows),
        "nll": mean(-np.log(max(row["p"][row["gold"]], 1e-12)) for row in rows),
        "macro_f1": mean(
            2 * ((gold == k) & right).sum() / ((gold == k).sum() + (predicted == k).sum())
            for k in {*gold, *predicted}
        ),
        "aurc": mean(np.cumsum(errors) / np.arange(1, len(rows) + 1)),
        "acc_at_50_coverage": 1 - errors[: max(1, int(len(rows) * 0.5))].mean(),
        "acc_at_80_coverage": 1 - errors[: max(1, int(len(rows) * 0.8))].mean(),
        "ordinal_mae": level_error,
        "score_mae": level_error,
        "tvd": mean(np.abs(p - t).sum() / 2 for p, t in soft),
        "soft_accuracy": mean(p @ t / t.sum() for p, t in soft),
        "brier_vs_soft": mean(((p - t / t.sum()) ** 2).sum() for p, t in soft),
    }


def reference(rows, protocol):
    attempted, scorable = (
        [row for row in rows if row["record"]],
        [row for row in rows if row["gold"] is not None],
    )
    groups = defaultdict(list)
    for row in rows:
        label = None if row["p"] is None else row["task"]["labels"][row["predicted"]]
        groups[row["task"]["group"]].append((label, row["right"]))
    pairs = [members for group, members in groups.items() if group and len(members) == 2]
    classes = means_by(scorable, lambda row: str(row["task"]["expected"])).values()
    seconds = [row["record"]["latency_s"] for row in attempted]
    warm = [row["record"]["latency_s"] for row in attempted if row["task"]["id"] != "t0"]
    answered = [row for row in attempted if row["record"]["ok"]]
    valid = [row for row in answered if row["p"] is not None]
    return {
        "attempted": len(attempted),
        "correct": sum(row["right"] for row in rows),
        "failed": len(attempted) - len(answered),
        "invalid": len(answered) - len(valid),
        "valid": len(valid),
        "renormalized": sum(not row["is_strict"] for row in valid),
        "unanswered": len(rows) - len(valid),
        "mean_input_tokens": mean(row["record"]["usage"]["input_tokens"] for row in answered),
        "accuracy": mean(row["right"] for row in scorable),
        "accuracy_attempted": mean(row["right"] for row in scorable if row["record"]),
        "macro_accuracy": mean(map(mean, means_by(scorable, lambda row: row["task"]["family"]).values())),
        "balanced_accuracy": mean(map(mean, classes)),
        "majority_class_accuracy": max(map(len, classes)) / len(scorable),
        "coverage": len(attempted) / len(rows),
        "operational_success": mean(row["record"]["ok"] for row in attempted),
        "schema_validity": mean(row["p"] is not None for row in attempted),
        "schema_validity_strict": mean(row["is_strict"] for row in attempted),
        "paraphrase_agreement": mean(a[0] == b[0] for a, b in pairs if a[0] and b[0]),
        "paraphrase_both_correct": mean(a[1] and b[1] for a, b in pairs),
        "latency_p50_s": np.quantile(seconds, 0.5),
        "latency_p95_s": np.quantile(seconds, 0.95),
        "warm_latency_p50_s": np.quantile(warm, 0.5),
        "warm_latency_p95_s": np.quantile(warm, 0.95),
        "assumed_latency_p50_s": 2 * np.quantile(seconds, 0.5) + 0.15,
        "assumed_latency_p95_s": 2 * np.quantile(seconds, 0.95) + 0.15,
        **distribution_metrics([row for row in scorable if row["p"] is not None], protocol),
    }


@pytest.mark.parametrize("protocol", ["jevbench", "laya"])
@pytest.mark.parametrize(("seed", "count"), [(0, 90), (1, 300), (2, 1500)])
def test_generated_runs_agree_with_numpy_in_every_slice(protocol, seed, count):
    tasks, records = generate(random.Random(seed), count)
    report, by_id = score(tasks, records, protocol=protocol), {each["task_id"]: each for each in records}
    rows = [judged(task, by_id.get(task["id"]), protocol) for task in tasks]
    assert all(report.overall[name] for name in ("failed", "invalid", "renormalized"))
    for column in ("tier", "family", "type"):
        for value, found in report.slices[column].items():
            inside = [row for row in rows if {**row["task"], **row["task"]["question"]}[column] == value]
            assert_close(found, reference(inside, protocol))

    easy, standard, hard = (report.slices["tier"][tier] for tier in ("easy", "standard", "hard"))
    seconds = np.array([standard["latency_p50_s"], standard["latency_p95_s"]])
    accuracy = 0.14 * easy["accuracy"] + 0.28 * standard["accuracy"] + 0.30 * hard["accuracy"]
    groups = means_by([row for row in rows if row["task"]["group"]], lambda row: row["task"]["group"])
    invalid_groups = {row["task"]["group"] for row in rows if row["p"] is None}
    pairs = {group for group, members in groups.items() if len(members) == 2}
    whole_run = {
        "paraphrase_pairs": len(pairs),
        "paraphrase_pairs_valid": len(pairs - invalid_groups),
        "first_decision_s": by_id.get("t0", {}).get("latency_s"),
        "public_intelligence": accuracy / 0.72,
        "public_calibration": (max(0, 1 - hard["ece"] / 0.5) + 1 - hard["tvd"]) / 2,
        "public_speed_raw": mean(100 - 20 * np.log10(seconds / 0.1)) / 100,
        "public_speed_assumed": mean(100 - 20 * np.log10((2 * seconds + 0.15) / 0.1)) / 100,
    }
    assert_every_figure(report.overall, reference(rows, protocol) | whole_run)


@pytest.mark.parametrize(("bins", "edges"), [(10, "lower"), (15, "upper"), (49, "upper"), (49, "lower")])
def test_confidences_beside_an_edge_fall_where_numpy_puts_them(bins, edges):
    marks = np.linspace(0, 1, bins + 1)
    near = np.concatenate([marks, np.arange(bins + 1) / bins])
    near = np.concatenate([near, np.nextafter(near, 0), np.nextafter(near, 1)])
    near = near[near > 0.06]
    rows = [{"label": 0, "probabilities": [c, *[(1 - c) / 19] * 19]} for c in near]
    found = score(rows, bins=bins, edges=edges).slices["confidence_bin"]
    lower = np.minimum(np.floor(bins * near), bins - 1) + 1
    numbers, counts = np.unique(
        lower if edges == "lower" else np.searchsorted(marks, near), return_counts=True
    )
    assert {int(name): each["support"] for name, each in found.items()} == dict(
        zip(numbers, counts, strict=True)
    )


def test_tied_confidences_give_the_mean_over_every_order():
    answers = [(0.9, "yes"), (0.7, "yes"), (0.7, "no"), (0.7, "no"), (0.6, "yes")]
    orders = [
        order for order in permutations(answers) if sorted(order, key=lambda each: -each[0]) == list(order)
    ]
    risks = [np.cumsum([label == "no" for _, label in order]) / np.arange(1, 6) for order in orders]
    found = score([{"label": label, "noul": p} for p, label in answers]).overall
    assert_close(found, {"aurc": np.mean(risks), "acc_at_50_coverage": 1 - np.mean(risks, axis=0)[1]})


def test_the_protocols_break_ties_differently():
    rows = [{"label": "b", "probabilities": {"b": 0.5, "a": 0.5}}]
    assert [score(rows, protocol=name).overall["accuracy"] for name in ("jevbench", "laya")] == [0, 1]


def test_a_missing_answer_is_wrong_unless_jevbenchs_own_rule_is_asked_for():
    gold, answers = [{"id": 1, "label": "yes"}, {"id": 2, "label": "no"}], [{"id": 1, "noul": 0.9}]
    assert_close(score(gold, answers).overall, {"accuracy": 0.5, "coverage": 0.5})
    assert_close(score(gold, answers, unattempted="excluded").overall, {"accuracy": 1, "coverage": 0.5})


def test_without_a_valid_answer_the_other_metrics_are_undefined():
    rows = [{"label": "a", "labels": ["a", "b"], "gold_probs": [0.6, 0.4], "probabilities": [0.9, 0.9]}]
    found = score(rows).overall
    assert [found[name] for name in ("ece", "brier", "nll", "aurc", "soft_accuracy")] == [None] * 5
    assert (found["accuracy"], found["invalid"]) == (0, 1)
    assert "soft_accuracy" not in score([{"label": "yes", "noul": 0.9}]).overall


def test_metrics_planned_ahead_equal_those_of_a_saved_run(tmp_path):
    shares = [0.9, 0.4, 0.4, 0.7]
    rows = [{"label": "cat", "probabilities": {"dog": 1 - share, "cat": share}} for share in shares]
    ahead = score(rows)
    saved = evallake.evaluate(data=rows, task="decision", save="first", lake=tmp_path)
    assert (ahead.overall, ahead.per_class, ahead.slices) == (saved.overall, saved.per_class, saved.slices)

    rows[0]["probabilities"] = {"dog": 0.75, "cat": 0.25}
    evallake.evaluate(data=rows, task="decision", save="second", lake=tmp_path)
    shown = " ".join(str(evallake.compare("first", "second", lake=tmp_path)).split())
    assert "cat cat 0.9, dog 0.1 dog 0.75, cat 0.25" in shown


def test_bad_input_leaves_no_query_waiting():
    before = threading.active_count()
    with pytest.raises(InputError, match="none of the labels"):
        score([{"label": "cow", "labels": ["cat", "dog"], "probabilities": [0.5, 0.5]}])
    assert threading.active_count() <= before
