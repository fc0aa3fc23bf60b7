"""The figures of repeated samples and of billed calls, against their definitions."""

import random
from collections import Counter
from itertools import combinations
from statistics import mean

import evallake
from tests.references import assert_every_figure


def test_pass_at_k_and_its_kin_equal_a_count_over_every_choice_of_samples():
    dice = random.Random(0)
    said = [dice.choices("abc", [dice.random(), 0.3, 0.2], k=5) for _ in range(60)]
    rows = [
        {"id": n, "sample": at, "label": "a", "prediction": answer}
        for n, answers in enumerate(said)
        for at, answer in enumerate(answers)
    ]
    overall, expected = evallake.evaluate(data=rows, task="classification").overall, {}
    for k in (1, 2, 3, 4, 5):
        chosen = [some for answers in said for some in combinations(answers, k)]
        expected[f"pass@{k}"] = mean("a" in some for some in chosen)
        expected[f"pass^{k}"] = mean(set(some) == {"a"} for some in chosen)
        # Of equally common answers, Counter gives the first.
        expected[f"majority@{k}"] = mean(Counter(answers[:k]).most_common(1)[0][0] == "a" for answers in said)
    assert_every_figure({name: value for name, value in overall.items() if not name.isalnum()}, expected)


def test_usage_is_the_sum_over_the_calls():
    dice, names = (
        random.Random(0),
        ("prompt_tokens", "completion_tokens", "cached_tokens", "reasoning_tokens"),
    )
    bills = [
        dict(zip(names, sorted(dice.sample(range(999), 4), reverse=True), strict=True))
        | {"cost": dice.random()}
        for _ in range(30)
    ]

    def model(texts):
        return [evallake.Detailed("a", usage=evallake.Usage(**bills[int(text)])) for text in texts]

    report = evallake.evaluate(
        model, [{"text": str(n), "label": "a"} for n in range(30)], task="classification"
    )
    assert_every_figure(report.usage, {name: sum(bill[name] for bill in bills) for name in bills[0]})
