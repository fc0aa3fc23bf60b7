import pytest
from scipy import stats

import evallake
from benchmarks.false_alarms import search
from benchmarks.populations import examples
from tests.comparing import labels, saved

pytestmark = pytest.mark.slow


def found(**more):
    return [
        (row["slice_by"], row["slice"], row["change"])
        for row in evallake.compare("old", "new", **more).changed_slices
    ]


def test_a_column_that_nobody_named_is_searched_and_markdown_keeps_its_values_private(cli):
    shop = {"shop": lambda n: f"Zebulon {n // 40}"}
    saved(labels(range(100, 400, 5), 400, **shop), labels({*range(20), *range(101, 400, 5)}, 400, **shop))
    rows = evallake.compare("old", "new").changed_slices
    row = next(row for row in rows if row["slice_by"] == "shop")
    assert (row["slice"], row["n"], row["baseline"], row["candidate"]) == ("Zebulon 0", 40, 1, 0.5)
    assert (
        row["p_value"] == pytest.approx(stats.chi2.sf(20, 1), rel=0.02) and row["q_value"] >= row["p_value"]
    )
    assert "Zebulon 0" in cli("compare", "old", "new")
    assert "slices searched" not in cli("compare", "old", "new", "--by", "class")
    comment = cli("compare", "old", "new", "--markdown")
    assert "slices searched" in comment and "Zebulon" not in comment


def test_classes_lengths_and_ranges_of_a_number_are_searched():
    columns = {"text": lambda n: "x" * (1 + n // 4), "age": lambda n: 500 - n}
    saved(labels((), 400, **columns), labels(range(300, 400, 4), 400, **columns))
    assert set(found()) == {
        ("class", "a", "worse"),
        ("input length", "76 to 100", "worse"),
        ("age", "101 to 200", "worse"),
    }


def test_a_column_that_differs_between_the_runs_is_the_models_own():
    saved(
        *(
            labels(wrong, confidence=lambda n, wrong=wrong: "low" if n in wrong else "high")
            for wrong in (range(40), range(40, 80))
        )
    )
    assert found() == []


def test_a_groups_like_rows_count_as_one():
    columns = {"customer": lambda n: n // 20, "region": lambda n: "north" if n < 100 else "south"}
    saved(labels((), 600, **columns), labels(range(40), 600, **columns))
    assert ("region", "north", "worse") in found() and found(group="customer") == []


def test_a_higher_error_is_worse():
    good, bad = (examples("speechrecognition", 120, 0, 0, rate) for rate in (0.05, 0.5))
    saved(
        *([row | {"accent": n < 40} for n, row in enumerate(rows)] for rows in (good, bad[:40] + good[40:])),
        "speechrecognition",
    )
    assert found() == [("accent", "true", "worse")]


def test_a_planted_loss_is_found_nine_times_in_ten_and_equal_models_seldom_have_one():
    assert search(0.9, 0.2, 100)["planted"] >= 0.9
    assert search(0.9, 0, 400)["any"] <= 0.05
