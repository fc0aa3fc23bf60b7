"""A suite's gate, from evallake.toml to the page."""

import json
import shutil
from pathlib import Path

import pytest

import evallake
from tests.projects import declare, measure_suite, page, sections

pytestmark = pytest.mark.slow


MODEL = """
def names(texts):
    return [[(0, 7, "name")] if int(text.split()[-1]) >= {misses} else [] for text in texts]
"""


def release(misses):
    """The model misses the name in that many of the 60 documents."""
    Path("providers.py").write_text(MODEL.format(misses=misses))
    return measure_suite("towns")


def gate(setting):
    declare("towns", rows=60)
    with Path("evallake.toml").open("a") as config:
        config.write(f"fail_on_regression = {setting}\n")


def published():
    return [section["run_id"] for section in sections()]


@pytest.fixture
def first():
    gate("true")
    run = release(0)
    evallake.publish()
    return run


def test_the_check_blocks_the_page_until_the_regression_is_accepted(first, cli):
    before, worse = page(), release(10)
    error = cli("run", "--suite", "towns", "--reuse", status=1)
    assert "no_regression" in error and "significantly worse" in error and "paired" in error
    assert page() == before
    cli("run", "--suite", "towns", "--reuse", "--accept-regression")
    assert published() == [worse.run_id]


def test_one_suites_regression_does_not_stop_the_others(cli, without_dbt):
    declare("other", "towns", rows=60)
    Path("steady.py").write_text(MODEL.format(misses=0))
    config = Path("evallake.toml")
    config.write_text(
        config.read_text().replace("providers.py", "steady.py", 1) + "fail_on_regression = true\n"
    )
    good = release(0)
    evallake.publish()
    release(30)
    outcome = evallake.run(["other", "towns"], raise_on_failure=False)
    assert list(outcome.failed) == ["towns"] and not outcome.unpublished
    assert {each["suite"]: each["run_id"] for each in sections()} == {
        "other": outcome.sections[0].run_id,
        "towns": good.run_id,
    }


def test_no_later_publication_lets_it_through(first, warnings):
    release(10)
    for carry_forward in (True, False, True):
        evallake.publish(carry_forward=carry_forward)
        assert published() == [first.run_id]
    assert "--accept-regression" in warnings[-1]
    mended = release(1)
    evallake.publish()
    assert published() == [mended.run_id]


def test_a_fresh_clone_tests_against_the_published_intervals(first, warnings):
    shutil.rmtree("lake")
    release(55)
    evallake.publish()
    assert sections()[0]["committed_at"] == first.committed_at.isoformat()
    assert "unpaired" in warnings[-1] and "lacks that run" in warnings[-1]
    slightly = release(2)
    evallake.publish()
    assert sections()[0]["committed_at"] == slightly.committed_at.isoformat()


def test_a_sidecar_without_intervals_lets_no_loss_pass(first, warnings):
    shutil.rmtree("lake")
    sidecar = Path("docs/benchmarks/results.json")
    content = json.loads(sidecar.read_text())
    for figure in content["sections"][0]["metrics"]:
        del figure["ci_low"], figure["ci_high"]
    sidecar.write_text(json.dumps(content))
    release(1)
    evallake.publish()
    assert sections()[0]["committed_at"] == first.committed_at.isoformat()
    assert "No test is valid" in warnings[-1]


def test_a_new_default_provider_answers_to_the_old_one_but_a_rival_does_not(first):
    Path("weak.py").write_text(MODEL.format(misses=30))
    config = Path("evallake.toml")
    declared = config.read_text()
    config.write_text(declared.replace("providers.py", "weak.py"))
    weak = measure_suite("towns")
    for _ in range(2):
        evallake.publish()
        assert published() == [first.run_id]
    config.write_text(declared)
    evallake.publish()
    assert published() == [first.run_id, weak.run_id]


def test_the_table_sets_metrics_and_tolerance():
    gate('{ metrics = ["coverage_recall"], tolerance = 0.1 }')
    release(0)
    evallake.publish()
    tolerated = release(12)
    evallake.publish()
    release(25)
    evallake.publish()
    assert published() == [tolerated.run_id]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('"yes"', "true, false or a table"),
        ("{ metric = 'f1' }", "metrics"),
        ("{ tolerance = -1 }", "from 0 up"),
    ],
)
def test_a_mistaken_gate_names_the_file_and_the_fix(setting, message, cli):
    gate(setting)
    error = cli("list", "suites", status=2)
    assert "evallake.toml" in error and message in error


def test_a_minimum_holds_back_even_the_first_run_and_strict_one_broken_example(warnings):
    gate("{ min = { coverage_recall = 0.4 }, strict = true }")
    release(30)
    evallake.publish()
    assert published() == [] and "its minimum is 0.4" in warnings[-1]
    good = release(0)
    evallake.publish()
    release(1)
    evallake.publish()
    assert published() == [good.run_id] and "strict FAILS" in warnings[-1]


def test_a_suite_that_gains_a_group_is_still_compared_with_its_published_run(first):
    with Path("evallake.toml").open("a") as config:
        config.write('group = "language"\n')
    grouped = release(1)
    evallake.publish()
    assert grouped.group == "language" and published() == [grouped.run_id]
