"""The tests between two runs, against SciPy, sacrebleu and their formulas."""

import random
from math import prod

import numpy as np
import pyarrow as pa
import pytest
from sacrebleu import BLEU
from sacrebleu.significance import PairedTest
from scipy import stats

import evallake
from evallake.warehouse.scoring.project import compiled_project
from evallake.warehouse.stopping.sequential import SequentialTest
from tests.comparing import labels, saved


@pytest.mark.parametrize(("fixed", "broken"), [(0, 4), (5, 12), (10, 10), (20, 6)])
def test_accuracy_has_mcnemars_p_value_and_names_what_changed_whatever_the_row_order(fixed, broken):
    candidate = labels({*range(100, 100 + broken), 199})
    random.Random(0).shuffle(candidate)
    saved(labels({*range(fixed), 199}), candidate)
    comparison = evallake.compare("old", "new")
    row, exact = comparison["accuracy"], stats.binomtest(fixed, fixed + broken).pvalue
    assert row["delta"] == pytest.approx((fixed - broken) / 200)
    assert row["p_value"] == pytest.approx(exact, abs=0.01 + exact / 5)
    assert (row["ci_low"] <= 0 <= row["ci_high"]) == (exact > 0.05) and comparison.passed
    assert comparison.fixed == [f"e{n}" for n in range(fixed)]
    assert comparison.broken == [f"e{n}" for n in range(100, 100 + broken)]


def test_a_pass_states_the_loss_that_mcnemars_test_catches_four_times_in_five(cli):
    saved(labels(range(50), 1000), labels(range(50, 100), 1000))
    [row] = evallake.compare("old", "new").verdicts

    def power(count, loss):
        """Of the exact test, where a tenth of the examples change by chance and `loss` more break."""
        changed = round(count * (0.1 + loss))
        most_fixed = stats.binom.ppf(0.025, changed, 0.5) - 1
        return stats.binom.cdf(most_fixed, changed, 0.05 / (0.1 + loss))

    assert power(1000, row["detectable_loss"]) == pytest.approx(0.8, abs=0.06)
    assert power(row["examples_for_one_point"], 0.01) == pytest.approx(0.8, abs=0.06)
    assert f"would catch a loss of {row['detectable_loss']:.4f} in accuracy" in cli(
        "compare", "old", "new", "--fail-on-regression"
    )
    [same] = evallake.compare("old", "old").verdicts
    assert stats.binom.sf(5, 1000, same["detectable_loss"]) == pytest.approx(0.8, abs=0.03)


def test_a_means_p_value_and_interval_are_near_the_paired_t_tests():
    generator = np.random.default_rng(3)
    old = generator.gamma(4, size=300)
    new = abs(old + generator.normal(0.06, 0.6, 300))
    saved(
        *([{"label": n, "prediction": n + error} for n, error in enumerate(side)] for side in (old, new)),
        "regression",
    )
    ours, theirs = evallake.compare("old", "new")["mae"], stats.ttest_rel(new, old)
    assert 0.01 < theirs.pvalue < 0.5 and ours["p_value"] == pytest.approx(theirs.pvalue, rel=0.2)
    assert [ours["ci_low"], ours["ci_high"]] == pytest.approx(theirs.confidence_interval(), abs=0.005)


def test_bleus_interval_and_p_value_are_near_sacrebleus():
    dice = random.Random(0)
    sentences = [dice.choices("abcdefghijklmnop", k=dice.randint(5, 20)) for _ in range(300)]
    gold, old, new = (
        [" ".join(word if dice.random() > slips else "z" for word in words) for words in sentences]
        for slips in (0, 0.2, 0.21)
    )
    saved(*({"label": gold, "prediction": said} for said in (old, new)), "translation")
    theirs = BLEU().corpus_score(old, [gold], n_bootstrap=1000)
    low, high = evallake.show("old", ci=True).intervals["bleu"]
    assert 100 * (high - low) / 2 == pytest.approx(theirs._ci, rel=0.1)
    assert 100 * (high + low) / 2 == pytest.approx(theirs._mean, abs=0.1)
    _, results = PairedTest([("old", old), ("new", new)], {"BLEU": BLEU()}, [gold], "ar", 2000)()
    p_value = results["BLEU"][1].p_value
    assert 0.01 < p_value < 0.5
    assert evallake.compare("old", "new")["bleu"]["p_value"] == pytest.approx(p_value, abs=0.01 + p_value / 5)


def test_the_sequential_p_value_is_the_inverse_of_the_gamblers_mean_capital():
    ids = pa.array(list("abcdefghijkl"))
    baseline = pa.table({"example_id": ids, "score": [0.25] * 12, "failure": pa.nulls(12, pa.string())})
    with SequentialTest(compiled_project(), ids, baseline, 0) as test:
        found = test.verdict(pa.table({"run_id": ["c"] * 12, "example_id": ids, "score": [1.0] * 12}))
    capital = sum(prod([1 + (gambler / 21) ** 2 * 0.75] * 12) for gambler in range(1, 21)) / 20
    assert found["p_value"] == pytest.approx(2 / capital, rel=1e-5) and found["delta"] == 0.75
