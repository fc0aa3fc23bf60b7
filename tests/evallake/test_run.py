"""`evallake run`, through Dagster and real dbt."""

import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import evallake
from evallake.cli import main
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.project import compiled_project
from tests.projects import PROVIDERS, calls, declare, measure_suite, page, sections, write_dataset

pytestmark = pytest.mark.slow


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


def test_a_failing_suite_does_not_stop_the_others(cli, without_dbt):
    declare("towns", "rivers")
    Path("rivers.jsonl").write_text("{}")
    error = cli("run", "--suite", "rivers", "--suite", "towns", status=1)
    assert "doesn't match its pin" in error and "Traceback" not in error
    assert [section["suite"] for section in sections()] == ["towns"]

    declare("towns", "rivers")
    evallake.run("towns", reuse=True, markdown_out="a.md", json_out="a.json")
    assert calls() == 6 and "66.7%" in Path("a.md").read_text()
    cli("run", "--suite", "rivers", "--limit", "1", "--no-carry-forward")
    assert [(section["suite"], section["example_count"]) for section in sections()] == [("rivers", 2)]


def test_a_run_is_quiet_and_ignores_the_users_dbt_settings(monkeypatch, capfd):
    declare("towns")
    monkeypatch.setenv("DBT_TARGET", "production")
    assert main(["run", "--suite", "towns"]) == 0
    out, err = capfd.readouterr()
    asking = "towns: asking for 6 of 6 inputs, because no answer is stored."
    assert len(out.splitlines()) == 2
    assert err.splitlines() == ["Running towns.", asking, "Building the models with dbt."]


def test_a_run_that_is_saved_again_is_the_latest_and_is_published(cli, without_dbt):
    declare("towns")
    measure_suite("towns", limit=1)
    measure_suite("towns", reuse=True)
    evallake.publish()
    out = cli("run", "--suite", "towns", "--limit", "1", "--reuse")
    assert "SUBSET RUN: coverage_f1 66.7% (2 examples" in out and calls() == 6
    assert [section["example_count"] for section in sections()] == [6, 2]


def test_a_damaged_run_is_made_again(cli, without_dbt):
    declare("towns")
    damaged = measure_suite("towns")
    [shard] = damaged.files_in("predictions")
    pq.write_table(pq.read_table(f"lake/{shard}").slice(1), f"lake/{shard}")
    cli("run", "--suite", "towns", "--reuse")
    evallake.drop(damaged.run_id)
    [run] = evallake.sql("select run_id, count(*) as stored from predictions group by run_id").to_pylist()
    assert run["run_id"] != damaged.run_id and run["stored"] == damaged.example_count


def test_a_failed_check_is_a_message(cli, monkeypatch):
    declare("towns")
    measure_suite("towns")
    read = Lake.predictions
    monkeypatch.setattr(Lake, "predictions", lambda *args: (shard.slice(1) for shard in read(*args)))
    error = cli("run", "--suite", "towns", status=1)
    assert "every_example_accounted_for failed" in error and "--force" in error and "File " not in error


def test_ctrl_c_keeps_what_was_answered_and_force_does_not_use_it(cli):
    declare("towns")
    interrupt = "    if Path('stop').exists() and '4' in texts[0]: __import__('signal').raise_signal(2)\n"
    Path("providers.py").write_text(PROVIDERS.replace("    with Path", interrupt + "    with Path"))
    Path("stop").touch()
    assert "Interrupted" in cli("run", "--suite", "towns", "--option", "batch_size=2", status=130)
    Path("stop").unlink()
    shutil.copytree("lake", "copy")
    measure_suite("towns", options={"batch_size": "2"}, reuse=True)
    assert calls() == 6
    measure_suite("towns", lake="copy", options={"batch_size": "2"}, force=True)
    assert calls() == 12


def test_dbt_is_started_once_and_never_asked_for_its_version_which_goes_to_the_network(cli, monkeypatch):
    declare("towns")
    started, start = [], subprocess.Popen.__init__

    def noted(process, args, *others, **options):
        started.append(args)
        start(process, args, *others, **options)

    compiled_project()
    monkeypatch.setattr(subprocess.Popen, "__init__", noted)
    cli("run", "--suite", "towns")
    assert [command[1] for command in started if Path(command[0]).stem == "dbt"] == ["build"]


def test_a_provider_without_a_suite_is_not_run_on_another_task(cli):
    declare("towns")
    config = Path("evallake.toml")
    config.write_text(config.read_text().split("provider =")[0].replace("redaction", "entity_extraction"))
    assert "--suite: redaction, towns" in cli("run", "--provider", "providers.py:names", status=2)
    assert "nope.csv" in cli("run", "--suite", "towns", "--provider", "files:nope.csv", status=2)


def test_an_object_given_as_a_provider_is_refused():
    with pytest.raises(evallake.InputError, match="register a suite"):
        evallake.run(providers=len)


def test_an_unverified_copy_is_warned_about_once_and_a_dropped_run_says_so(caplog, without_dbt):
    declare("towns")
    write_dataset("towns", rows=3, folder="copy")
    with Path("evallake.toml").open("a") as config:
        config.write('[dropped]\ntowns = "providers.py:nothing"')
    providers = ["providers.py:names", "providers.py:nothing"]
    outcome = evallake.run("towns", providers=providers, dataset_roots={"towns": "copy"})
    assert caplog.text.count("labelled as unverified") == 1
    assert ["[dropped]" in line for line in str(outcome).splitlines()] == [False, True, False]
