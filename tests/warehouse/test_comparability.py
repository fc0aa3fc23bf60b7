from types import SimpleNamespace

from evallake.warehouse.comparing.comparability import scoring_differences
from evallake.warehouse.tasks import get_task


def scored_with(task_name, **given):
    task = get_task(task_name)
    options = task.parse_scoring(given)
    return SimpleNamespace(task=task_name, scoring=vars(options), signature=task.signature(options))


def test_a_pattern_with_the_signatures_separator_is_one_setting():
    baseline, candidate = (scored_with("generation", extract=each) for each in ("(a|b|c|d)", "(a|c|b|d)"))
    assert scoring_differences(baseline, candidate) == [
        "The scoring setting extract differs: (a|b|c|d) in the baseline, (a|c|b|d) in the candidate."
    ]
    assert not scoring_differences(baseline, scored_with("generation", extract="(a|b|c|d)"))


def test_a_pattern_cannot_pass_for_another_setting():
    task = get_task("rating")
    scoring = vars(task.parse_scoring({"basis": "opinion", "pattern": "(x)|basis:labels|y"}))
    assert task.headline_for(scoring) == "mean"
