import json

import pytest

import evallake
from benchmarks.populations import examples
from tests.comparing import labels, saved
from tests.projects import saving_in_bulk

pytestmark = pytest.mark.slow


def save_three():
    with saving_in_bulk():
        for name, wrong in (("middle", range(14)), ("best", range(10, 20)), ("worst", range(60))):
            evallake.evaluate(data=labels(wrong), task="classification", save=name)


def test_three_runs_are_ranked_with_holms_correction_of_the_paired_tests(cli):
    save_three()
    rows = evallake.compare("middle", "best", "worst")["accuracy"]
    assert [(row["rank"], row["name"], row["verdict"]) for row in rows] == [
        (1, "best", "best"),
        (2, "middle", "not significantly worse"),
        (3, "worst", "worse"),
    ]
    pairs = [("best", "worst"), ("middle", "worst"), ("best", "middle")]
    first, second, third = (evallake.compare(*pair)["accuracy"]["p_value"] for pair in pairs)
    assert first < second < third
    assert [rows[2]["p_value"], rows[2]["p_value_above"], rows[1]["p_value"]] == pytest.approx(
        [3 * first, max(3 * first, 2 * second), third], rel=1e-9, abs=0
    )
    printed = json.loads(cli("compare", "middle", "best", "worst", "--json"))
    assert [row for row in printed if row["metric"] == "accuracy"] == rows
    stored = evallake.sql(
        f"select {', '.join(rows[0])} from standings where metric = 'accuracy' order by rank"
    )
    assert stored.to_pylist() == rows


@pytest.mark.parametrize("task", ["ner", "speechrecognition", "decision"])
def test_the_standings_of_two_runs_equal_compare_for_every_metric(task):
    saved(examples(task, 80, 0, 0, 0.15), examples(task, 80, 0, 1, 0.25), task)
    standings = (
        evallake.sql("select metric, max(p_value) from standings group by metric").to_pydict().values()
    )
    compared = {row["metric"]: row["p_value"] for row in evallake.compare("old", "new")}
    assert dict(zip(*standings, strict=True)) == pytest.approx(compared)
    headline = evallake.compare("old", "new").headline
    assert evallake.sql(f"select name from standings where metric = '{headline}' and rank = 1")[
        0
    ].to_pylist() == ["old"]


def test_a_leaderboard_has_each_names_latest_run_on_the_same_test():
    saved(labels(range(9)), labels(range(3)))
    evallake.evaluate(data=labels(range(3)), task="classification", save="old")
    evallake.evaluate(data=labels((), 50), task="classification", save="shorter")
    found = evallake.sql("""
        select list(name || ' ' || rank order by name) from standings where metric = 'accuracy'
        group by leaderboard order by all
    """)
    assert found[0].to_pylist() == [["new 1", "old 1"], ["shorter 1"]]


def test_the_gate_holds_each_later_run_against_the_first(cli):
    save_three()
    assert "rank" in cli("compare", "middle", "best", "worst")
    error = cli("compare", "middle", "best", "worst", "--fail-on-regression", status=1)
    assert "worst against middle: accuracy FAILS" in error and "best against middle: accuracy passes" in error
    assert "3 runs ranked" in cli("compare", "worst", "best", "middle", "--fail-on-regression", "--markdown")


def test_runs_on_other_examples_are_ranked_only_on_those_in_common(cli):
    save_three()
    evallake.evaluate(data=labels((), 100)[::-1], task="classification", save="shorter")
    assert "only in the baseline" in cli("compare", "best", "worst", "shorter", status=2)
    rows = evallake.compare("best", "worst", "shorter", common=True)["accuracy"]
    assert [(row["name"], row["value"]) for row in rows] == [("shorter", 1), ("best", 0.9), ("worst", 0.4)]
    assert "given twice" in cli("compare", "best", "worst", "best", status=2)
