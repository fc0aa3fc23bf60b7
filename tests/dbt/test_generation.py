import json
import random
import re
from decimal import Decimal
from pathlib import Path
from statistics import mean

import pytest

import evallake
from evallake.ingest.errors import InputError
from tests.references import assert_every_figure

# By rule: a reply, the gold, what is extracted, and whether that is right.
CASES = {
    "auto": [
        ("It is $1000.00", "a\n#### 1,000", "1000", True),
        ("It is 18", "１８", "18", True),
        ("The answer is B.", "(B)", "B", True),
        (r"So \boxed{x}", r"It is $\boxed{x}$.", "x", True),
        (r"So $\boxed{(3, p-q)}$.", r"\left( 3, p - q \right)", "(3,p-q)", True),
        ("It is 1,2", "1,2", "It is 1,2", False),
        ("Paris", "Paris", "Paris", True),
        ("It is 1.5", "1 1/2", "1.5", True),
    ],
    "number": [
        ("So she pays $29.00.", "29", "29", True),
        ("The total is **1,000** dollars.", "3 + 4\n#### 1000", "1000", True),
        (r"\boxed{18}, after 3 days", "18.0", "18", True),
        (r"\boxed{\$1{,}250.50}", "1,250.5", "1250.5", True),
        (r"It is \frac{3}{4}", ".75", "0.75", True),
        (r"\boxed{2\sqrt{3}}", "3", r"2\sqrt{3}", False),
        (r"\boxed{3\pi}", "3", r"3\pi", False),
        (r"\boxed{(1, 2)}", "2", "(1, 2)", False),
        (r"\boxed{3 + 15 = 18 \text{ cm}^2}", "18", "18", True),
        (r"\boxed{90^{\circ}}", "90", "90", True),
        (r"\boxed{-\frac{1}{2}}", "-0.5", "-0.5", True),
        (r"\boxed{\text{18 eggs}}", "18", "18", True),
        ("It is 3/4", "4", "0.75", False),
        ("It takes 1 1/2 cups.", "0.5", "1.5", False),
        (r"\boxed{-1\frac{1}{3}}", "-4/3", "-1.3333333333333333", True),
        ("1,000¾ m", "1000.75", "1000.75", True),
        ("It is -½", "-0.5", "-0.5", True),
        ("In step 3 10/2", "5", "5", True),
        ("It is 0.125", "1.250E-01", "0.125", True),
        ("It is 1e-5", "5", "1e-05", False),
        ("It is 2.5e-5", "0.000025", "2.5e-05", True),
        ("It is 0.00000", "0", "0", True),
        ("Pages 10-12", "12", "12", True),
        ("The loss is −$10", "-10", "-10", True),
        ("The answer is 7. Hmm...", "7", "7", True),
        ("Well...5", "5", "5", True),
        ("1,2,30", "30", "30", True),
        ("It is 050%", "50", "50", True),
        ("-0.0", "0", "0", True),
        ("12345678901234567891", "12345678901234567890", "12345678901234567891", False),
        ("#### 5\nWait, no.\n#### 6\nThat took 2 tries.", "6", "6", True),
        ("<think>4?</think>No idea.", "4", None, False),
        ("<think>It is 4", "4", None, False),
        ("1/0", "1", None, False),
        (None, "1", None, False),
    ],
    "letter": [
        ("Answer: B", "B", "B", True),
        ("**Answer:** (C) Paris", "(C)", "C", True),
        ("The answer is A. No, the answer is $D$.", "D", "D", True),
        (r"So \boxed{\text{E}}", "E", "E", True),
        ("B) water\nBecause (A) is dry.", "B", "B", True),
        (" b.", "B", "B", True),
        ("A good guess is C.", "C", "C", True),
        ("I would go with (A), really.", "A", "A", True),
        ("The answer is A because it is wet.", "A", "A", True),
        ('{"answer": "B"}', "B", "B", True),
        ("<answer>B</answer>", "B", "B", True),
        ("Answer: B. Another option is C, but no.", "B", "B", True),
        ("The best choice is C, I think.", "C", "C", True),
        ("A. ice\nB. oak\nC. tin", "A", None, False),
        ("Answer: A cat", "A", None, False),
        ("The answer is a cat", "A", None, False),
        ("Answer: Because", "B", None, False),
        ("Either (A) or (B)", "B", None, False),
        ("Answer: B or C", "B", None, False),
        ("The answer is A. No, the answer is **B** or maybe **C**, I think.", "A", None, False),
        ("Answer: A, B and C.\nAll are wet.", "A", None, False),
        ("(B)/(C)", "B", None, False),
        (r"\boxed{B, C}", "B", None, False),
        ("The answer is B, and C is wrong.", "B", "B", True),
        ("Answer: D. A or B", "D", "D", True),
        ("It is B or C. Answer: C", "C", "C", True),
    ],
    "boxed": [
        (
            r"\boxed{1}, no: \boxed{\dfrac{\sqrt{2}}{ 3 }}",
            r"So $\boxed{\frac{\sqrt{2}}{3}}$.",
            r"\frac{\sqrt{2}}{3}",
            True,
        ),
        (r"\boxed{1,000.0}", "1000", "1000", True),
        ("18", "18", None, False),
        (r"\boxed{1\frac{1}{2}}", "11/2", "1.5", False),
    ],
    "marker": [
        ("The answer is no. So the answer is ] ).\n", "] )", "] )", True),
        ("So the answer is (Q)", "(Q)", "(Q)", True),
        ("So the answer is yes.", "Yes", "yes", False),
        ("False", "False", "False", True),
        ("Let me see.\nFalse", "False", None, False),
    ],
    "exact": [
        (" Paris\n", ["Lyon", "Paris"], "Paris", True),
        ("Paris.", ["Paris"], "Paris.", False),
        (" ", ["a"], None, False),
    ],
    r"is (\w+)|(\d+) it is": [
        ("It is Yes, or is no", "yes", "yes", True),
        ("7 it is", "7", "7", True),
        ("Hm", "7", None, False),
    ],
}


def evaluate(golds, replies, rule="auto", **more):
    rows = [{"label": gold, "prediction": reply} for gold, reply in zip(golds, replies, strict=True)]
    return evallake.evaluate(data=rows, task="generation", scoring={"extract": rule}, **more)


@pytest.mark.parametrize("rule", CASES)
def test_what_each_rule_extracts(rule):
    replies, golds, answers, verdicts = zip(*CASES[rule], strict=True)
    report = evaluate(golds, replies, rule, save="run")
    found = evallake.sql("select prediction, extracted, is_correct from outcomes order by example_index")
    assert list(zip(*found.to_pydict().values(), strict=True)) == list(
        zip(replies, answers, verdicts, strict=True)
    )
    lacking = sum(
        reply is not None and answer is None for reply, answer in zip(replies, answers, strict=True)
    )
    assert report.overall["unextracted"] == pytest.approx(lacking / len(replies))


@pytest.mark.parametrize(
    ("rule", "pattern", "pick"),
    [("strict", r"#### (\-?[0-9\.\,]+)", 0), ("flexible", r"(-?[$0-9.,]{2,})|(-?[0-9]+)", -1)],
)
def test_lm_evals_rules_on_random_replies(rule, pattern, pick):
    dice = random.Random(0)
    pieces = ["#### ", "#### ", "1", "1", "2", "0", ",", ".", "$", "-", " ", "a", "\n"]
    replies = ["".join(dice.choices(pieces, k=dice.randint(1, 6))) for _ in range(2000)]
    golds = dice.choices(["1", "x\n#### -1", "1,1", "2"], k=len(replies))

    def plain(text):
        return re.sub(r"\.$", "", re.sub(r"(?s),|\$|.*#### ", "", text))

    found = [list(re.finditer(pattern, reply)) for reply in replies]
    right = [
        bool(each) and plain(each[pick][0]) == plain(gold) for each, gold in zip(found, golds, strict=True)
    ]
    rows = [
        {"label": gold, "prediction": reply, "task": "short" if at < 300 else "long"}
        for at, (gold, reply) in enumerate(zip(golds, replies, strict=True))
    ]
    report = evallake.evaluate(data=rows, task="generation", scoring={"extract": rule}, by="task")
    expected = {
        "correct": sum(right),
        "accuracy": mean(right),
        "macro_accuracy": mean([mean(right[:300]), mean(right[300:])]),
        "unextracted": found.count([]) / len(replies),
    }
    assert_every_figure(report.overall, expected)
    assert sum(right) > 10


def test_numbers_are_equal_when_their_values_are():
    dice = random.Random(0)
    values = [
        Decimal(dice.choice([0, 5, 50, 1050, -1050, 1234500])).scaleb(-dice.randint(0, 2))
        for _ in range(2000)
    ]
    golds, said = values[::2], values[1::2]
    replies = [
        f"It is {dice.choice(['{:f}', '${:,.2f}', '{:,f} m', '{:.4f}']).format(each)}." for each in said
    ]
    right = sum(one == other for one, other in zip(golds, said, strict=True))
    assert evaluate([f"{gold:f}" for gold in golds], replies).overall["correct"] == right > 10


def test_replies_to_open_prompts_are_kept_unscored():
    Path("prompts.txt").write_text("Write a poem.\nWrite a song.\n")
    asked = {"task": "generation", "provider": lambda texts: texts, "scoring": {"extract": "none"}}
    assert evallake.evaluate(data="prompts.txt", **asked, save="run").overall["accuracy"] is None
    found = evallake.sql("select prediction, is_correct from outcomes order by example_index").to_pydict()
    assert found == {"prediction": ["Write a poem.", "Write a song."], "is_correct": [None, None]}
    with pytest.raises(InputError, match="example 1 is empty"):
        evallake.rescore("run", scoring={"extract": "auto"})


def test_a_wrong_rule_or_a_gold_that_nothing_could_match_is_refused():
    for gold, rule, problem in [
        ("29,5", "auto", "may have a decimal comma"),
        ("1 000", "number", "may have a decimal comma"),
        ("n/a", "number", "has no number"),
        (" ", "exact", "is empty"),
    ]:
        with pytest.raises(InputError, match=f"of example 2 {problem}"):
            evaluate(["1,000", gold], ["1", "1"], rule)
    with pytest.raises(InputError, match='Did you mean "number"'):
        evaluate(["1"], ["1"], "nubmer")
    with pytest.raises(InputError, match="no look-around"):
        evaluate(["1"], ["1"], "(?<=is )(.*)")


def test_answers_vote_and_another_rule_costs_only_a_rescore():
    said = ["No idea.", "No idea.", "It is 7", "1,000", "$1000.00"]
    rows = [{"id": "q", "sample": at, "label": 1000, "response": text} for at, text in enumerate(said)]
    rows[0]["finish_reason"] = "length"
    report = evallake.evaluate(data=rows, task="generation", save="run")
    assert [report.overall[f"majority@{k}"] for k in (2, 4, 5)] == [0, 0, 1]
    assert report.overall["pass@2"] == pytest.approx(0.7) and report.counts["outputs_cut_at_length_cap"] == 1
    assert evallake.rescore("run", scoring={"extract": "flexible"}).overall["correct"] == 1


def test_several_gold_files_are_tasks():
    for name, targets in {"sums": ["1", "2", "3"], "facts": ["a"]}.items():
        examples = [{"input": "?", "target": each} for each in targets]
        Path(f"{name}.json").write_text(json.dumps({"canary": "x", "examples": examples}))
    said = {"facts/0": "a", "sums/2": "3", "sums/0": "0"}
    asked = {"data": ["sums.json", "facts.json"], "predictions": said, "task": "generation", "by": "task"}
    report = evallake.evaluate(**asked)
    assert (report.overall["accuracy"], report.overall["macro_accuracy"]) == pytest.approx((1 / 2, 2 / 3))
    assert report.counts["missing_predictions"] == 1 and report.slices["task"]["facts"]["accuracy"] == 1
    Path("facts.json").write_text('[{"input": "?", "target": "a"}, {"input": "?"}]')
    with pytest.raises(InputError, match=r'facts\.json, \w+ 2: "target" is empty'):
        evallake.evaluate(**asked)


def test_gsm8k_has_its_reference_figures(data):
    expected = json.loads((data / "gsm8k/expected.json").read_text())
    for file, figures in expected["systems"].items():
        rules = {
            "auto": figures["flexible_then_decimal_equality"],
            "strict": figures["lm_eval_strict-match"],
            "flexible": figures["lm_eval_flexible-extract"],
            figures["lm_eval_marker"]["pattern"]: figures["lm_eval_marker"],
        }
        for rule, right in rules.items():
            found = evallake.evaluate(
                data / "gsm8k/test.jsonl.gz",
                predictions=data / "gsm8k" / file,
                task="generation",
                scoring={"extract": rule},
            ).overall
            assert found["correct"] == right["correct"], (file, rule)
            if "nothing_extracted" in right:
                assert round(found["unextracted"] * 1319) == right["nothing_extracted"], (file, rule)


@pytest.mark.parametrize(
    ("mode", "rule", "figure"),
    [
        ("cot", "marker", "published"),
        ("cot", "the answer is (.*).", "lm_eval"),
        ("direct", "exact", "published"),
        ("direct", "marker", "published"),
        ("direct", "auto", "published"),
    ],
)
def test_bbh_has_its_reference_figures(data, mode, rule, figure):
    file = f"outputs/code-davinci-002-{mode}.jsonl.gz"
    expected = json.loads((data / "bbh/expected.json").read_text())["systems"][file]
    report = evallake.evaluate(
        data / "bbh/gold.jsonl.gz",
        predictions=data / "bbh" / file,
        task="generation",
        scoring={"extract": rule},
        by="task",
    )
    found = {task: each["accuracy"] for task, each in report.slices["task"].items()}
    assert found == pytest.approx({task: each[figure] for task, each in expected["tasks"].items()})
    assert report.overall["macro_accuracy"] == pytest.approx(expected["overall"][f"{figure}_macro"])


def test_sixteen_samples_have_their_reference_figures(data):
    file = "last-letters-gpt-3.5.jsonl.gz"
    expected = json.loads((data / "repeats/expected.json").read_text())["systems"][file]
    found = evallake.evaluate(
        data / "repeats/last-letters-gold.jsonl.gz",
        predictions=data / "repeats" / file,
        task="generation",
        scoring={"extract": expected["pattern"]},
    ).overall
    for k, majority in expected["majority"].items():
        assert (found[f"pass@{k}"], found[f"pass^{k}"], found[f"majority@{k}"]) == pytest.approx(
            (expected["pass_at"][k], expected["pass_all"][k], majority["ignoring_invalid_first_wins_tie"])
        )


@pytest.mark.parametrize(
    ("task", "row", "right", "wrong"),
    [
        ("generation", {"label": "7"}, "It is 7.", "It is 8."),
        ("multiplechoice", {"choices": ["a", "b"], "label": 1}, [-2, -1], [-1, -2]),
    ],
)
def test_the_gate_stops_a_worse_run_of_either_task(cli, task, row, right, wrong):
    rows = [{"id": at, "question": f"Question {at}?", **row} for at in range(40)]
    evallake.evaluate(data=rows, task=task, predictions=[right] * 40, save="old")
    evallake.evaluate(data=rows, task=task, predictions=[right, wrong] * 20, save="new")
    printed = cli("compare", "old", "new")
    assert re.search(r"accuracy .*1\.0000.*0\.5000", printed)
    cli("compare", "old", "new", "--fail-on-regression", status=1)
    cli("compare", "new", "old", "--fail-on-regression")
