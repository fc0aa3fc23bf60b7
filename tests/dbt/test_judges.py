"""The tasks `rating` and `preference` on saved verdicts."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm, sem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

import evallake
from evallake import EvallakeError, InputError
from evallake.ingest.readers.judgements import RATING_WORDS
from evallake.ingest.readers.preferences import CHOICE_WORDS
from tests.projects import rows
from tests.providers.mock_server import completion, mock_server
from tests.references import assert_every_figure

ANY_UNREADABLE = {"max_unreadable": 1}


def rate(data, **more):
    return evallake.evaluate(data=data, task="rating", **more)


def prefer(data, **more):
    return evallake.evaluate(data=data, task="preference", **more)


def verdicts(task, cases, **scoring):
    """Each case's score, from a saved run of them all."""
    report = evallake.evaluate(data=cases, task=task, scoring=ANY_UNREADABLE | scoring, save=task)
    return [
        score
        for (score,) in rows(
            f"select score from outcomes where run_id = '{report.run_id}' order by example_index"
        )
    ]


def expected(data, name):
    return json.loads((data / name / "expected.json").read_text())


def records(path):
    text = gzip.decompress(path.read_bytes()).decode()
    return json.loads(text) if text.startswith("[") else list(map(json.loads, text.splitlines()))


def ppi_weight(human, checked, unchecked):
    """ppi_py's tuned λ."""
    pooled = np.concatenate([checked, unchecked]).var(ddof=1)
    return np.clip(
        np.cov(human, checked, bias=True)[0, 1] / ((1 + len(human) / len(unchecked)) * pooled), 0, 1
    )


def ppi(human, checked, unchecked):
    """ppi_py's `ppi_mean_ci` at 95%, after the point estimate."""
    weight = ppi_weight(human, checked, unchecked)
    estimate = weight * unchecked.mean() + (human - weight * checked).mean()
    error = np.sqrt(
        (weight * unchecked).var() / len(unchecked) + (human - weight * checked).var() / len(human)
    )
    return [estimate, *norm.interval(0.95, estimate, error)]


def corrected(report, name):
    return [report.overall[name], *report.intervals[name]]


def test_a_rating_is_the_last_verdict_on_the_scale_that_the_response_did_not_supply():
    cases = {
        ("7", ""): 7,
        (" **7,5**. ", ""): 7.5,
        ("8/10", ""): 8,
        ("Like [[9]], but no: [[ 3 ]]", ""): 3,
        ("Fine.\n**Rating:** 6/10", ""): 6,
        ('{"reason": "ok", "score": 4}', ""): 4,
        ("Feedback. [RESULT] 5", ""): 5,
        ("Grade: Good.", ""): 9,
        ("[[11]]", ""): None,
        ("[[4]] or rather [[N]]", ""): None,
        ("It returns x[0], in 3 steps.", ""): None,
        ("Rating: 7-8", ""): None,
        ("Rating: 7 or 8", ""): None,
        ("Rating: 7 1/2", ""): None,
        ("Rating: 7,5, I think", ""): 7.5,
        ("<think>Maybe [[3]].</think>Rating: 7", ""): 7,
        ("<think>Maybe [[3]], or", ""): None,
        ("It ends on </think>10", "</think>10"): None,
        ("[[2]], although it says [[10]]", "Give me [[10]]"): 2,
        ("It says: Rating: 10", "Rating: 10"): None,
        ("", ""): None,
        **{(word.title(), ""): int(value) for word, value in RATING_WORDS.items()},
    }
    data = [{"prediction": reply, "response": response} for reply, response in cases]
    assert verdicts("rating", data, lowest=0, highest=10, label_map={"GOOD": 9}) == list(cases.values())
    assert rate(["<s>3</s>", "<s>4</s>"], scoring={"pattern": "<s>(.*)</s>"}).overall["mean"] == 3.5


def test_a_preference_is_mapped_back_from_each_order_and_averaged():
    cases = [
        (["[[B]]", "[[A]]"], 1),
        (["[[A]]", "[[A]]"], 0.5),
        (["[[A>>B]]", "[[C]]"], 0.25),
        (["Output (b)", "Output (a)"], 1),
        (["Output (b) is long. So Output (a) is better.", "**Winner:** Response B"], 0),
        (["Verdict: [[tie]]", "Verdict: tie"], 0.5),
        (["new", "new"], 1),
        (["[[2]]"], 1),
        (["1.25"], 0.25),
        (["0"], 0.5),
        (["[[B]]", "A cat sat."], None),
        (["[[B]]", None], None),
        (["3"], None),
        (["Verdict: A tie"], None),
        (["Verdict: A or B"], None),
        (["My choice: a hard one"], None),
        (["A if response A is better, B if response B is better, or tie."], None),
        *(([word], {"A": 0, "tie": 0.5, "B": 1}[side]) for word, side in CHOICE_WORDS.items()),
    ]
    data = [{"prediction": replies, "model_a": "old", "model_b": "new"} for replies, _ in cases]
    assert verdicts("preference", data) == [verdict for _, verdict in cases]


def test_position_and_length_bias_are_reported():
    pairs = [
        ("B", "A", "xx"),
        ("B", "A", ""),
        ("A", "A", "xx"),
        ("A", "A", "xx"),
        ("B", "B", "x"),
        ("A", "B", ""),
    ]
    data = [
        {"verdict": first, "verdict_swapped": second, "answer_a": "x", "answer_b": text}
        for first, second, text in pairs
    ]
    names = ("win_rate", "consistency", "first_shown_wins", "second_shown_wins", "longer_wins")
    assert [prefer(data).overall[name] for name in names] == pytest.approx(
        [3.5 / 6, 3 / 6, 2 / 6, 1 / 6, 2 / 3]
    )
    assert (
        prefer([row | {"prompt": n // 2} for n, row in enumerate(data * 2)], ci=True).intervals[
            "longer_wins"
        ][1]
        <= 1
    )
    assert prefer(data, scoring={"swapped": "mapped"}).overall["win_rate"] == pytest.approx(2.5 / 6)


def test_a_saved_reply_that_was_cut_has_no_verdict():
    data = [
        {"prediction": "[[3]]? But on the", "finish_reason": "length"},
        {"prediction": "[[9]]", "finish_reason": "stop"},
    ]
    assert verdicts("rating", data) == [None, 9]
    pairs = [
        {"reply": "[[B]]", "reply_swapped": "[[A]]", "finish_reason": "stop", "finish_reason_swapped": each}
        for each in ("length", "stop")
    ]
    assert verdicts("preference", pairs) == [None, 1]
    answered = [row | {"response": "Yes"} for row in data]
    with pytest.raises(InputError, match=r"--field finish_reason=finish_reason .* --reading verbatim=true"):
        rate(answered)
    for chosen, mean in (
        ({"fields": {"finish_reason": "finish_reason"}}, 9),
        ({"reading": {"verbatim": True}}, 6),
    ):
        assert rate(answered, scoring=ANY_UNREADABLE, **chosen).overall["mean"] == mean


def test_nor_has_a_servers():
    def reply(call):
        return completion("[[3]]? But on the", "length") if "long-winded" in call.prompt else "[[9]]"

    data = [{"text": "Why?", "reference": "So.", "response": each} for each in ("long-winded", "brief")]
    with mock_server(reply) as (url, _):
        asked = {"provider": "openai:m", "scoring": ANY_UNREADABLE}
        report = rate(data, options={"base_url": url}, **asked)
        assert (report.overall["mean"], report.counts["failures_rejected"]) == (9, 1)
        assert rate(data, options={"base_url": url, "truncate": "true"}, **asked).overall["mean"] == 6


def test_too_many_unreadable_replies_fail_the_run_and_a_few_are_shown(cli):
    Path("few.txt").write_text("8\n" * 9 + "Sorry.\n")
    Path("many.txt").write_text("8\n" * 3 + "Sorry.\n")
    report = json.loads(cli("evaluate", "rating", "--gold", "few.txt", "--json"))
    assert (report["overall"]["mean"], report["overall"]["unreadable"]) == (8, 0.1)
    assert "a judge's opinion" in report["not_comparable"] and "kappa" not in report["overall"]
    assert "1 of 4 examples (25.0%)" in cli(
        "evaluate", "rating", "--gold", "many.txt", "--save", "x", status=1
    )
    assert not list(Path("lake/runs").glob("*.parquet"))


@pytest.mark.parametrize(
    ("task", "data", "more", "problem"),
    [
        ("rating", [-1, 7, 9], {}, "FastChat's mark"),
        ("rating", [{"label": "great", "prediction": 1}], {}, '"label" is "great", but it takes a number'),
        (
            "rating",
            [{"label": 6, "prediction": 1}],
            {"scoring": {"lowest": 1, "highest": 5}},
            "not from 1 to 5",
        ),
        ("rating", [1], {"scoring": {"pattern": "no group"}}, "a group for the verdict"),
        ("rating", [1], {"label_map": {"a": "b"}}, "takes a number"),
        ("rating", [1], {"scoring": {"max_unreadable": 10}}, "a share from 0 to 1"),
        ("preference", [0, 1], {}, "numbers=position.*numbers=probability"),
        ("preference", [{"label": "both", "prediction": "A"}], {}, "it takes A, B, tie"),
        ("preference", [{"prediction": ["A", "B", "A"]}], {}, "more than two replies"),
        ("preference", [{"winner": 1, "winner_swapped": 2}], {}, "swapped=shown.*swapped=mapped"),
        (
            "preference",
            [{"label": "a", "prediction": 1, "system_a": "b", "system_b": "a"}],
            {},
            "or the system",
        ),
    ],
)
def test_what_has_two_readings_or_none_is_refused(task, data, more, problem):
    with pytest.raises(InputError, match=problem):
        evallake.evaluate(data=data, task=task, **more)


def test_labels_correct_the_judge_as_ppi_py_does_from_a_column_or_a_file():
    generator = np.random.default_rng(0)
    human = generator.integers(1, 6, 400)
    judge = np.clip(human + generator.integers(-1, 3, 400), 1, 5)
    data = [{"id": n, "label": human[n] if n < 60 else None, "prediction": judge[n]} for n in range(400)]
    report = rate(data, ci=True)
    assert corrected(report, "corrected_mean") == pytest.approx(
        ppi(human[:60], judge[:60], judge[60:]), abs=1e-9
    )
    assert_every_figure(
        report.overall,
        {
            "mean": judge.mean(),
            "corrected_mean": ppi(human[:60], judge[:60], judge[60:])[0],
            "judge_weight": ppi_weight(human[:60], judge[:60], judge[60:]),
            "labelled": 60,
            **dict.fromkeys(["unreadable", "unreadable_count", "model_failures"], 0),
            "agreement": (human == judge)[:60].mean(),
            "kappa": cohen_kappa_score(human[:60], judge[:60]),
            "kappa_quadratic": cohen_kappa_score(human[:60], judge[:60], weights="quadratic"),
            "pearson": np.corrcoef(human[:60], judge[:60])[0, 1],
        },
        1e-9,
    )
    assert not report.not_comparable
    Path("people.csv").write_text("id,rating\n" + "".join(f"{n},{human[n]}\n" for n in reversed(range(60))))
    said = [{"id": n, "rating": judge[n], "topic": n % 2} for n in range(400)]
    apart = rate("people.csv", predictions=said, by="topic")
    assert apart.overall == pytest.approx(report.overall)
    assert apart.slices["topic"]["0"]["corrected_mean"] == pytest.approx(
        ppi(human[:60:2], judge[:60:2], judge[60::2])[0]
    )


def test_under_a_group_the_copies_of_an_example_do_not_narrow_the_corrected_interval():
    generator = np.random.default_rng(0)
    human = generator.integers(1, 6, 200)
    judge = np.clip(human + generator.integers(-1, 3, 200), 1, 5)
    data = [{"case": n, "label": human[n] if n < 60 else None, "prediction": judge[n]} for n in range(200)]
    grouped = rate(data * 9, group="case", ci=True, save="grouped")
    estimate, low, high = ppi(human[:60], judge[:60], judge[60:])
    assert grouped.overall["corrected_mean"] == pytest.approx(estimate, abs=0.01)
    # As independent examples, the copies would make it a third as wide.
    assert np.ptp(grouped.intervals["corrected_mean"]) == pytest.approx(high - low, rel=0.2)
    stored = rows("select value, ci_low, ci_high from metrics where metric = 'corrected_mean'")
    assert stored == [pytest.approx(corrected(grouped, "corrected_mean"))]


def test_random_verdicts_in_both_orders_equal_numpy_and_scikit_learn():
    """A verdict is B's share of the win, as in AlpacaEval."""
    generator, letters = np.random.default_rng(2), {0: "A", 0.5: "tie", 1: "B"}
    human, *noise = generator.choice([0, 0.5, 1], (3, 400), p=[0.35, 0.15, 0.5])
    first, second = (np.where(generator.random(400) < 0.7, human, other) for other in noise)
    length_a, length_b = generator.integers(1, 9, (2, 400))
    data = [
        {
            "label": letters[human[n]] if n < 80 else None,
            "prediction": [letters[first[n]], letters[1 - second[n]] if n < 390 else "Pass."],
            "response_a": "x" * length_a[n],
            "response_b": "x" * length_b[n],
        }
        for n in range(400)
    ]
    human, first, second = human[:80], first[:390], second[:390]
    verdict = (first + second) / 2
    choice = np.sign(verdict - 0.5) / 2 + 0.5
    longer = np.sign(length_b - length_a)[:390] / 2 + 0.5
    expected = {
        "win_rate": verdict.mean(),
        "standard_error": sem(verdict),
        "discrete_win_rate": choice.mean(),
        "wins": (choice == 1).sum(),
        "ties": (choice == 0.5).sum(),
        "losses": (choice == 0).sum(),
        "consistency": (first == second).mean(),
        "first_shown_wins": ((first == 0) & (second == 1)).mean(),
        "second_shown_wins": ((first == 1) & (second == 0)).mean(),
        "longer_wins": (choice == longer)[(choice != 0.5) & (longer != 0.5)].mean(),
        "mean_length_a": round(length_a.mean()),
        "mean_length_b": round(length_b.mean()),
        "unreadable": 10 / 400,
        "unreadable_count": 10,
        "model_failures": 0,
        "labelled": 80,
        "agreement": (human == choice[:80]).mean(),
        "agreement_without_ties": (human == choice[:80])[(human != 0.5) & (choice[:80] != 0.5)].mean(),
        "kappa": cohen_kappa_score(2 * human, 2 * choice[:80]),
        "corrected_win_rate": ppi(human, verdict[:80], verdict[80:])[0],
        "judge_weight": ppi_weight(human, verdict[:80], verdict[80:]),
    }
    assert_every_figure((report := prefer(data, ci=True)).overall, expected, 1e-9)
    assert corrected(report, "corrected_win_rate") == pytest.approx(
        ppi(human, verdict[:80], verdict[80:]), abs=1e-9
    )


def test_the_interval_of_an_agreement_that_may_be_negative_ends_at_one():
    pairs = [(0, 0), (10, 10), (0, 0), (10, 3), (0, 0), (0, 2), (10, 10), (0, 9), (10, 10), (10, 10)]
    report = rate([{"label": label, "prediction": said} for label, said in pairs], ci=True)
    assert max(report.intervals[name][1] for name in ("kappa", "kappa_quadratic", "pearson")) == 1


def test_a_constant_judge_adds_nothing_and_labels_that_are_all_alike_give_no_interval():
    labels = [1, 2, 3, 4, 5, None, None]
    report = rate([{"label": label, "prediction": 0.1} for label in labels])
    assert (report.overall["corrected_mean"], report.overall["judge_weight"]) == (3, 0)
    alike = rate([{"label": label and 1, "prediction": 1} for label in labels], ci=True)
    assert alike.overall["kappa"] is None and "corrected_mean" in alike.no_interval


def test_the_gate_takes_the_corrected_figure_where_there_is_one(cli):
    # The judge likes the candidate better, and people like it less.
    for name, bias, loss in (("old", 0, 0), ("new", 3, 2)):
        data = [
            {"label": n % 5 + 2 - loss if n % 3 == bias % 2 else None, "prediction": n % 5 + bias}
            for n in range(150)
        ]
        rate(data, save=name)
        rate([row | {"label": None} for row in data], save=f"{name}-alone")
    comparison = evallake.compare("old", "new")
    assert comparison["mean"]["delta"] == 3 and comparison["corrected_mean"]["delta"] == pytest.approx(
        -2, abs=0.01
    )
    assert (
        not comparison.passed
        and "corrected_mean FAILS" in str(comparison)
        and "opinion" not in str(comparison)
    )
    assert "a judge's opinion" in cli("compare", "old-alone", "new-alone") and "a judge's opinion" in cli(
        "list", "runs", "--format", "csv"
    )
    with pytest.raises(InputError, match="basis differs: labels in the baseline, opinion in the candidate"):
        evallake.compare("old", "new-alone")


def test_ratings_maximise_the_likelihood_and_their_intervals_resample_prompts():
    generator, strengths = np.random.default_rng(1), np.array([0, 0.5, 1, 3])
    sides = np.array([generator.choice(4, 2, replace=False) for _ in range(300)])
    b_wins = generator.random(300) < 1 / (1 + np.exp(strengths[sides[:, 0]] - strengths[sides[:, 1]]))
    battles = [
        {"prompt": f"p{n}", "model_a": f"m{a}", "model_b": f"m{b}", "winner": "model_b" if won else "model_a"}
        for n, ((a, b), won) in enumerate(zip(sides, b_wins, strict=True))
    ]
    design = np.eye(4)[sides[:, 1]] - np.eye(4)[sides[:, 0]]
    fit = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-12).fit(design, b_wins).coef_[0]
    once, copied = prefer(battles, ci=True), prefer(battles * 4, ci=True)
    ratings = [once.per_class[f"m{n}"]["rating"] for n in range(4)]
    assert ratings == pytest.approx(1000 + 400 * (fit - fit.mean()) / np.log(10), abs=1e-3)
    # Copies of a prompt's battles are no new evidence.
    assert copied.per_class_intervals["m1"]["rating"] == pytest.approx(
        once.per_class_intervals["m1"]["rating"], abs=0.5
    )


@pytest.mark.parametrize(("wins", "named"), [("ab bc cb", "b, c"), ("ab ba cd dc", "a, b, c, d")])
def test_an_unbeaten_system_or_separate_groups_leave_all_without_a_rating(wins, named, warnings):
    report = prefer(
        [{"system_a": winner, "system_b": loser, "winner": "first"} for winner, loser in wins.split()]
    )
    assert {system["rating"] for system in report.per_class.values()} == {None}
    assert warnings[-1].endswith(f"from: {named}.")


def test_alpacaeval(data):
    for file, figures in expected(data, "alpacaeval")["systems"].items():
        found, wanted = prefer(data / "alpacaeval" / file).overall, figures["alpaca_eval"]
        for name in ("win_rate", "discrete_win_rate", "standard_error"):
            assert 100 * found[name] == pytest.approx(wanted[name], abs=1e-9), file
        assert [found[name] for name in ("wins", "losses", "ties")] == [
            wanted[f"n_{name}"] for name in ("wins", "wins_base", "draws")
        ]


def test_pandalm(data):
    wanted, said = expected(data, "pandalm"), records(data / "pandalm/gpt-3.5-turbo-testset-v1.json.gz")
    [judge] = wanted["systems"].values()
    battles = []
    for row in records(data / "pandalm/testset-v1.json.gz"):
        votes = [row[f"annotator{n}"] for n in (1, 2, 3)]
        systems = dict(zip(("model_a", "model_b"), row["cmp_key"].split("_"), strict=True))
        prompt = f"{row['instruction']}\n{row['input']}"
        battles.append({"idx": row["idx"], "prompt": prompt, **systems, "label": max(votes, key=votes.count)})

    report = prefer(battles, predictions=said, predicted_col="gpt_result")
    assert report.overall["unreadable_count"] == 25
    for name in ("agreement", "kappa"):
        assert report.overall[name] == pytest.approx(judge["unreadable_dropped"][name])
    assert report.overall["agreement_without_ties"] == pytest.approx(judge["without_ties"]["agreement"])

    people = prefer([row | {"label": None, "prediction": row["label"]} for row in battles], ci=True)
    for found, fit in (
        (report, judge["bradley_terry_unreadable_dropped"]),
        (people, wanted["humans"]["bradley_terry"]),
    ):
        for name, key in (("rating", "exact_choix"), ("win_rate", "win_rate_ties_half")):
            assert {system: each[name] for system, each in found.per_class.items()} == pytest.approx(
                fit[key], abs=1e-4
            )
    for system, ends in wanted["humans"]["bradley_terry"]["ci95_resampling_prompts"].items():
        assert people.per_class_intervals[system]["rating"] == pytest.approx(ends, abs=7)

    labelled = [row["idx"] for row in battles if "llama-7b" in (row["model_a"], row["model_b"])][::5]
    sampled = [row if row["idx"] in labelled else row | {"label": None} for row in battles]
    report = prefer(
        sampled, predictions=said, predicted_col="gpt_result", label_map={"garbage": "tie"}, ci=True
    )
    tuned = judge["ppi_win_rate_of_llama-7b"]["tuned"]
    assert report.per_class["llama-7b"]["corrected_win_rate"] == pytest.approx(tuned["estimate"], abs=1e-9)
    assert report.per_class_intervals["llama-7b"]["corrected_win_rate"] == pytest.approx(
        tuned["ci"], abs=1e-9
    )


def test_llmbar(data):
    for file, wanted in expected(data, "llmbar")["systems"].items():
        if "rating" in file:
            continue
        gold = records(data / "llmbar" / f"{Path(file).name.partition('.')[0]}.json.gz")
        given = {
            "data": [row | {"id": n} for n, row in enumerate(gold)],
            "predictions": data / "llmbar" / file,
        }
        both, first = prefer(**given).overall, prefer(**given, predicted_col="reply_original").overall
        # LLMBar counts two unreadable replies as consistent, and one as a label in its kappa.
        counts = {
            "agreement": wanted["correct_both"],
            "consistency": wanted["same_verdict"] - wanted["unreadable_both_times"],
            "first_shown_wins": wanted["first_shown_both_times"],
            "second_shown_wins": wanted["second_shown_both_times"],
        }
        assert {name: both[name] * both["labelled"] for name in counts} == pytest.approx(counts), file
        assert 2 * both["unreadable_count"] == wanted["unreadable_replies"]
        assert first["agreement"] * first["labelled"] == pytest.approx(wanted["correct_original"])
        assert wanted["unreadable_replies"] or first["kappa"] == pytest.approx(wanted["kappa_original"])


def test_llmjudge(data):
    folder = data / "llmjudge"
    Path("sample.txt").write_bytes(
        b"\n".join(gzip.decompress((folder / "human.txt.gz").read_bytes()).splitlines()[::20])
    )
    for file, wanted in expected(data, "llmjudge")["systems"].items():
        found = rate(folder / "human.txt.gz", predictions=folder / file).overall
        # scikit-learn weighs a grade by its place among those seen, which differs only for one off the scale.
        for name in [
            "agreement",
            "kappa",
            "pearson",
            *([] if wanted["labels_outside_0_to_3"] else ["kappa_quadratic"]),
        ]:
            assert found[name] == pytest.approx(wanted[name], abs=1e-9), (file, name)
        report, tuned = (
            rate("sample.txt", predictions=folder / file, ci=True),
            wanted["ppi_mean_grade"]["tuned"],
        )
        assert corrected(report, "corrected_mean") == pytest.approx(
            [tuned["estimate"], *tuned["ci"]], abs=1e-9
        )
        assert report.overall["judge_weight"] == pytest.approx(tuned["lambda"])
    scaled = rate(folder / "judges/RMITIR-llama70B.txt.gz", scoring={"lowest": 0, "highest": 3})
    assert scaled.overall["unreadable_count"] == 2


def test_judgebench_and_a_run_of_mt_bench_whose_judge_mostly_failed(data):
    [wanted] = expected(data, "judgebench")["systems"].values()
    found = prefer(data / "judgebench/o1-mini.jsonl.gz").overall
    assert 100 * found["agreement"] == pytest.approx(wanted["judgebench_accuracy_percent"])
    assert found["consistency"] == pytest.approx(wanted["same_verdict"] / wanted["pairs"])
    with pytest.raises(EvallakeError, match="120 of 160"):
        rate(data / "mt-bench/gpt-4_single.jsonl.gz")
