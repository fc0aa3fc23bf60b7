import json
from pathlib import Path

import pytest

import evallake
from benchmarks.false_alarms import simulate
from tests.comparing import labels, saved

pytestmark = pytest.mark.slow


def customers(wrong):
    """30 customers with 20 like rows each."""
    return labels({n for n in range(600) if n // 20 in wrong}, 600, customer=lambda n: f"c{n // 20}")


def test_a_customers_like_rows_count_as_one_in_an_interval(cli):
    Path("rows.json").write_text(json.dumps(customers(range(10))))
    call = ("evaluate", "classification", "--gold", "rows.json", "--ci", "--json")
    plain, grouped = (json.loads(cli(*call, *more)) for more in ((), ("--group", "Customer")))
    one_each = evallake.evaluate(data=labels(range(10), 30), task="classification", ci=True)
    assert grouped["overall"] == plain["overall"]
    assert grouped["intervals"]["accuracy"] == pytest.approx(one_each.intervals["accuracy"], abs=0.025)
    assert 'Did you mean "customer"' in cli(*call, "--group", "custmer", status=2)


def test_a_perfect_score_rests_on_its_groups_not_its_rows():
    grouped = evallake.evaluate(data=customers(()), task="classification", ci=True, group="customer")
    one_each = evallake.evaluate(data=labels((), 30), task="classification", ci=True)
    assert grouped.intervals["accuracy"] == pytest.approx(one_each.intervals["accuracy"])


def test_a_saved_run_keeps_its_group_and_can_be_given_one_later():
    rows = customers(range(10))
    grouped = evallake.evaluate(data=rows, task="classification", ci=True, group="customer", save="grouped")
    plain = evallake.evaluate(data=rows, task="classification", ci=True, save="plain")
    assert plain.intervals != grouped.intervals
    for report in (
        evallake.show("plain", group="customer", ci=True),
        evallake.rescore("plain", group="customer", ci=True, save="again"),
        evallake.rescore("grouped", ci=True),
        evallake.rescore("grouped", rows, ci=True),
    ):
        assert report.intervals == grouped.intervals


def test_compare_takes_the_group_from_its_flag_or_from_either_run(cli):
    saved(customers({0}), customers({1, 2, 3}))
    cli("compare", "old", "new", "--fail-on-regression", status=1)
    assert "grouped by customer" in cli(
        "compare", "old", "new", "--fail-on-regression", "--group", "customer"
    )
    by_flag = evallake.compare("old", "new", group="customer").to_list()
    evallake.rescore("new", group="customer", save="new")
    assert evallake.compare("old", "new").to_list() == by_flag


def test_two_runs_with_different_groups_need_the_flag(cli):
    rows = labels((), 20, shop=lambda n: n % 5, day=lambda n: n % 4)
    for name, group in (("old", "shop"), ("new", "day")):
        evallake.evaluate(data=rows, task="classification", save=name, group=group)
    assert "Choose one with --group" in cli("compare", "old", "new", status=2)
    cli("compare", "old", "new", "--group", "day")


def test_a_mistyped_group_is_refused_before_the_provider_is_called():
    calls = []
    with pytest.raises(evallake.InputError, match="--group"):
        evallake.evaluate(calls.append, labels((), 5, text=str), task="classification", group="customer")
    assert not calls


def test_equal_models_differ_in_at_most_5_percent_of_trials_only_when_grouped():
    assert simulate("classification", 30, 100, copies=20)["significant"] > 0.5
    assert simulate("classification", 30, 100, copies=20, group="customer")["significant"] <= 0.05


def test_an_early_stop_is_refused_for_groups():
    evallake.evaluate(data=(gold := customers(())), task="classification", save="old")
    with pytest.raises(evallake.InputError, match='grouped by "customer"'):
        evallake.evaluate(lambda texts: texts, gold, task="classification", group="customer", against="old")
