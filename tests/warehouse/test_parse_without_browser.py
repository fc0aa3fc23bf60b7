"""What becomes of math tests, and of a lake that holds them, where no equation can be rendered."""

import json
import re
import shutil
from pathlib import Path

import pytest

import evallake
from evallake.ingest.digests import file_digest
from evallake.ingest.errors import UnavailableError
from evallake.warehouse.observations.parse.equation_cache import require_renderer
from tests.projects import SUITE

TESTS = [
    {"pdf": "a.pdf", "page": 1, "id": "secret-1", "split": "sums", "type": "math", "math": "q^{2}"},
    {"pdf": "b.pdf", "page": 1, "id": "secret-2", "split": "prose", "type": "present", "text": "secret pier"},
]
OUTPUTS = [{"prediction": "$q^2$"}, {"prediction": "A secret quay"}]


@pytest.fixture
def lose_browser(monkeypatch):
    try:
        require_renderer()
    except UnavailableError as lack:
        pytest.skip(str(lack))
    return lambda: monkeypatch.setenv("EVALLAKE_CHROMIUM", "no-such-browser")


def evaluate(tests=TESTS, outputs=OUTPUTS, **keywords):
    return evallake.evaluate(data=tests, predictions=outputs, task="parse", **keywords)


def passed_by_run():
    query = "select name, value from metrics where slice_by = 'all' and metric = 'passed'"
    return dict(evallake.connect().sql(query).fetchall())


@pytest.mark.parametrize("browser", ["no-such-browser", "false"])
def test_math_is_unsupported_and_the_figure_is_marked(monkeypatch, browser):
    monkeypatch.setenv("EVALLAKE_CHROMIUM", browser)
    report = evaluate()
    assert [report.overall[name] for name in ("passed", "failed", "unsupported", "pass_rate")] == [
        2,
        1,
        1,
        0.5,
    ]
    assert report.slices["split"]["sums"]["pass_rate"] is None
    assert "math:unsupported" in report.signature and report.signature.endswith("|not-comparable")
    assert "NOT COMPARABLE" in str(report) and report.to_dict()["not_comparable"]
    with pytest.raises(UnavailableError):
        evaluate(scoring={"math": "rendered"})


def test_tests_without_math_need_no_browser(monkeypatch):
    monkeypatch.setenv("EVALLAKE_CHROMIUM", "no-such-browser")
    assert "not_comparable" not in evaluate(TESTS[1:], OUTPUTS[1:]).to_dict()


def test_a_run_keeps_its_scores_without_a_browser_until_it_must_be_rescored(lose_browser, monkeypatch):
    run_id = evaluate(save="with").run_id
    lose_browser()
    evaluate(save="without")
    assert passed_by_run() == {"with": 3, "without": 2}
    shutil.rmtree("lake/scores")
    with pytest.raises(evallake.EvallakeError, match=f"Run {run_id} can't be scored here"):
        evallake.sql("from metrics")
    assert evallake.sql("from metrics where name = 'without'").num_rows
    monkeypatch.delenv("EVALLAKE_CHROMIUM")
    assert passed_by_run() == {"with": 3, "without": 2}


def test_the_page_marks_the_figure_keeps_the_comparable_one_and_shows_no_test(lose_browser, cli, without_dbt):
    Path("own.jsonl").write_text("".join(json.dumps(test) + "\n" for test in TESTS))
    Path("outputs.json").write_text(json.dumps(OUTPUTS))
    config = SUITE.format(name="own", digest=file_digest(Path("own.jsonl")), licence="MIT")
    config = config.replace("redaction", "parse").replace("providers.py:names", "files:outputs.json")
    Path("evallake.toml").write_text(config)
    cli("run", "--suite", "own")
    lose_browser()
    cli("run", "--suite", "own")
    page, sidecar = (Path("docs", name).read_text() for name in ("BENCHMARKS.md", "benchmarks/results.json"))
    page = re.sub(r" \([\d.]+–[\d.]+\)", "", page)
    assert "| all | 3 | 1 | 0 | 66.7% | 66.7% |" in page and "| all | 2 | 1 | 1 | 50.0% | 50.0% |" in page
    assert page.count("NOT COMPARABLE") == 2 and "| sums | 1 | 0 | 0 | 1 | n/a | n/a |" in page
    assert "secret" not in page + sidecar
