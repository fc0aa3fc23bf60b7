"""`evallake run`, through Dagster and real dbt."""

import shutil
from pathlib import Path

import evallake
from tests.projects import calls, declare, page, sections

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_shipped_suite_then_presidio_on_one_page(cli, data):
    assert "redaction.hybrid_rule: coverage_f1" in cli("run")
    [first] = sections()
    text = page().split("## redaction")[1].split("\n## ")[0]
    shutil.copy(EXAMPLES / "presidio/evallake.toml", ".")
    shutil.copy(data / "pii-presidio/synth_dataset_v2.json", ".")
    cli("run", "--suite", "presidio")
    assert sections()[0] == first and text in page()
    overall = {row["metric"]: row["value"] for row in sections()[1]["metrics"] if row["slice_by"] == "all"}
    assert (sections()[1]["example_count"], overall["support"]) == (1500, 2863)
    assert overall["exact_type_tp"] > 250 and overall["call_p95_seconds"] >= overall["call_p50_seconds"] > 0


def test_a_failing_suite_does_not_stop_the_others(cli):
    declare("towns", "rivers")
    Path("rivers.jsonl").write_text("{}")
    error = cli("run", "--suite", "rivers", "--suite", "towns", status=1)
    assert "doesn't match its pin" in error and "Traceback" not in error
    assert [section["suite"] for section in sections()] == ["towns"]

    declare("towns", "rivers")
    evallake.run("towns", markdown_out="a.md", json_out="a.json")
    assert calls() == 6 and "66.7%" in Path("a.md").read_text()
    cli("run", "--suite", "rivers", "--limit", "1", "--no-carry-forward")
    assert [(section["suite"], section["example_count"]) for section in sections()] == [("rivers", 2)]
