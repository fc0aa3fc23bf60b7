"""What Dagster's buttons do and show."""

import base64
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import dagster as dg
import pytest

import evallake
from evallake.dagster_project import suite_assets
from evallake.dagster_project.messages import with_settings_for_flags
from evallake.dagster_project.webserver import fail_abandoned_runs
from evallake.ingest import progress
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring.scores import Scores
from tests.launching import definitions, launch
from tests.projects import PROVIDERS, calls, declare, measure_suite, page, sections

pytestmark = pytest.mark.slow


NOTHING = ["providers.py:nothing"]
UP_TO_SCORES = "*towns_scores"


def edit(file, old, new):
    assert old in Path(file).read_text()
    Path(file).write_text(Path(file).read_text().replace(old, new))


def gate_towns(*others):
    declare(*others, "towns", rows=60)
    with Path("evallake.toml").open("a") as config:
        config.write("fail_on_regression = true\n")


def make_worse():
    edit("providers.py", '[(0, 7, "name")]', "[]")


def test_materialize_all_publishes_what_can_run_and_skips_the_rest_with_a_reason(without_dbt, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = launch(definitions())
    assert done.success, done.failures
    assert {section["suite"] for section in sections()} == {"redaction"}
    assert re.search(r"parse is skipped\. Could not get .* from the hub", done.log)
    assert (
        re.search('latency is skipped.* needs the extra "models"', done.log)
        and "parse_dataset" not in done.made
    )


def test_a_suite_that_cannot_run_fails_where_it_is_asked_for_by_name():
    declare("towns", "rivers", licence="CC-BY-NC-4.0")
    done = launch(definitions("towns", "rivers"), "*towns_predictions*")
    assert "`accept_non_commercial: true`" in done.failures["towns_dataset"] and not Path("docs").exists()


def test_one_suites_failure_and_anothers_gate_stop_neither_a_third_nor_the_page(without_dbt):
    gate_towns("rivers", "lakes")
    good = measure_suite("towns")
    evallake.publish()
    make_worse()
    Path("rivers.jsonl").write_text("{}")
    done = launch(definitions("towns", "rivers", "lakes"))
    assert set(done.failures) == {"rivers_dataset", "towns_scores"}
    published = {section["suite"]: section["run_id"] for section in sections()}
    assert published == {"towns": good.run_id, "lakes": done.made["lakes_scores"]["run_id"]}


def test_the_scores_are_of_the_run_that_was_asked_for_and_each_label_is_its_own_series(without_dbt):
    declare("towns")
    defs = definitions("towns")
    shown = [
        launch(defs, UP_TO_SCORES, reuse=True, **settings).made["towns_scores"]
        for settings in ({}, {"providers": NOTHING}, {"limit": 1}, {})
    ]
    full = {"coverage_f1 · providers.py:names": pytest.approx(2 / 3)}
    assert [{key: value for key, value in each.items() if not isinstance(value, str)} for each in shown] == [
        full,
        {"coverage_f1 · providers.py:nothing": 0},
        {"coverage_f1 · providers.py:names · SUBSET RUN": pytest.approx(2 / 3)},
        full,
    ]
    last = shown[-1]
    assert list(last)[:3] == ["coverage_f1", "provider", "examples"] and last["examples"].startswith("6,")
    assert (
        re.fullmatch(r"66\.7% \(.+–.+\)", last["coverage_f1"])
        and "| coverage_recall | 50.0%" in last["metrics"]
    )
    chart = ElementTree.fromstring(base64.b64decode(last["chart"].partition("base64,")[2][:-1]))
    assert last["coverage_f1"] in chart.itertext()


def test_the_scores_alone_are_of_the_latest_run_that_the_settings_describe(without_dbt):
    declare("towns")
    defs = definitions("towns")
    assert "Materialize towns_predictions first" in launch(defs, "towns_scores").failures["towns_scores"]
    full, subset = measure_suite("towns"), measure_suite("towns", limit=1)
    measure_suite("towns", providers=NOTHING)
    assert launch(defs, "towns_scores").made["towns_scores"]["run_id"] == full.run_id
    assert launch(defs, "towns_scores", limit=1).made["towns_scores"]["run_id"] == subset.run_id


def test_a_run_that_another_launch_commits_meanwhile_is_neither_shown_nor_checked(without_dbt, monkeypatch):
    gate_towns()
    measure_suite("towns")
    evallake.publish()
    measure, own = suite_assets.measure, []

    def overtaken(*arguments):
        own.append(measure(*arguments))
        make_worse()
        measure_suite("towns")
        return own[0]

    monkeypatch.setattr(suite_assets, "measure", overtaken)
    done = launch(definitions("towns"), UP_TO_SCORES)
    assert done.success and done.made["towns_scores"]["run_id"] == own[0].run.run_id


@pytest.mark.parametrize(
    ("file", "old", "new", "dataset_is_stale"),
    [
        ("providers.py", "(0, 7,", "(0, 6,", False),
        ("helper.py", "1", "2", False),
        ("weights/model.txt", "old", "newer", False),
        ("evallake.toml", "py:names", "py:nothing", False),
        ("evallake.toml", "PIN", "0" * 64, True),
    ],
)
def test_an_edit_changes_the_code_version_of_all_that_follows_from_it(file, old, new, dataset_is_stale):
    def versions():
        specs = definitions("towns", "redaction").resolve_all_asset_specs()
        return {spec.key.to_user_string(): spec.code_version for spec in specs}

    declare("towns")
    Path("providers.py").write_text("import helper\nraise SystemExit('imported')\n" + PROVIDERS)
    Path("helper.py").write_text("SIZE = 1")
    Path("weights").mkdir()
    Path("weights/model.txt").write_text("old")
    edit("evallake.toml", "provider =", 'options = { weights = "weights", here = "." }\nprovider =')
    before = versions()
    Path("unrelated.txt").touch()
    assert versions() == before
    edit(file, re.search("[0-9a-f]{64}", Path(file).read_text())[0] if old == "PIN" else old, new)
    stale = {name for name, version in versions().items() if version != before[name]}
    own = {
        name for name in before if name.startswith("towns") and (dataset_is_stale or "dataset" not in name)
    }
    assert stale == {*own, "results_page"}


def test_a_suites_job_needs_no_asset_outside_it_and_publishes(without_dbt):
    declare("towns")
    defs = definitions()
    graph = defs.resolve_asset_graph()
    for job in defs.jobs:
        keys = job.selection.resolve(graph)
        assert {parent for key in keys for parent in graph.get(key).parent_keys} <= keys
    assert "66.7%" in launch(defs, job="towns_suite").made["results_page"]["page"] == page()


def test_a_page_that_a_job_published_is_as_fresh_as_one_from_its_own_step(without_dbt):
    declare("towns", "rivers")
    defs, instance, versions = definitions("towns", "rivers"), dg.DagsterInstance.ephemeral(), []
    for how in ({"job": "towns_suite"}, {"selection": "results_page"}):
        launch(defs, **how, instance=instance)
        tags = instance.get_latest_materialization_event(
            dg.AssetKey("results_page")
        ).asset_materialization.tags
        versions.append({tag: value for tag, value in tags.items() if tag != "dagster/data_version"})
    assert versions[0] == versions[1] and len(versions[0]) == 5


def test_a_retry_from_failure_publishes_although_the_pages_step_did_not_fail(without_dbt):
    declare("towns")
    retried = launch(definitions("towns"), tags={"dagster/is_resume_retry": "true"})
    assert retried.log.count("Materialized value results_page") == 2


def test_a_model_shows_its_formulas():
    declare("towns")
    edit("evallake.toml", '"redaction"', '"classification"')
    models = {
        spec.key.path[-1]: spec for spec in definitions().resolve_all_asset_specs() if "dbt" in spec.kinds
    }
    assert all("select" in spec.description and "{{" not in spec.description for spec in models.values())
    assert re.search(r"'accuracy'.*correct.*support", models["classification_metrics"].description)


def test_models_and_their_tests_are_reported_only_when_dbt_ran_them():
    declare("towns")
    defs = definitions("towns")
    first, second = (launch(defs, reuse=True) for _ in range(2))
    models = {
        f"towns/{name}"
        for name in ("redaction_statistics", "redaction_sums", "redaction_metrics", "timing_metrics")
    }
    assert set(first.made) - set(second.made) == models and "towns_scores" in second.made
    assert first.checks["towns/redaction_metrics:equals_the_stored_scores"].passed
    assert not any("/" in name for name in second.checks) and "Building the models" not in second.log
    assert set(launch(defs, "towns/redaction_sums").made) == {"towns/redaction_sums"}


def test_a_failed_test_of_dbt_fails_its_check_and_keeps_the_run_off_the_page():
    declare("towns")
    first, other = measure_suite("towns", providers=NOTHING), measure_suite("towns")
    scores = Scores(Lake())
    wrong = scores.metrics(first).drop_columns("run_id")
    wrong = wrong.add_column(0, "run_id", [[other.run_id] * wrong.num_rows])
    stored = scores.of(other)
    stored.lake.write(stored.path("metrics"), wrong)
    Path("lake", stored.folder, "scores.json").touch()
    done = launch(definitions("towns"), reuse=True)
    assert not done.checks["towns/redaction_metrics:equals_the_stored_scores"].passed
    assert "equals_the_stored_scores" in done.failures["towns_scores"] and not Path("docs").exists()


def test_a_check_can_be_run_alone_and_calls_no_provider():
    declare("towns")
    measure_suite("towns")
    defs = definitions("towns")
    assets = dg.AssetSelection.assets("towns_dataset", "towns_predictions", "towns_scores")
    job = dg.define_asset_job("checks", dg.AssetSelection.checks_for_assets(*assets.selected_keys))
    done = launch(dg.Definitions.merge(defs, dg.Definitions(jobs=[job])), job="checks")
    assert done.success and len(done.checks) == 3 and not done.made and calls() == 6


def test_the_log_and_the_progress_reach_the_event_log(without_dbt, monkeypatch):
    declare("towns")
    measure_suite("towns", options={"batch_size": "2"})
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    done = launch(definitions("towns"), "*towns_predictions", options={"batch_size": "2"})
    assert "used only with `reuse: true`" in done.log and "providers.py:names: 4 of 6 examples." in done.log
    assert not progress.log.handlers


def test_a_provider_that_always_raises_fails_its_step_with_the_exception():
    declare("towns")
    Path("providers.py").write_text("def names(texts): raise KeyError('no such weights')")
    done = launch(definitions("towns"))
    assert "KeyError" in (failure := done.failures["towns_predictions"]) and "no such weights" in failure
    assert set(done.made) == {"towns_dataset"} and not Path("docs").exists()


def test_a_gate_holds_with_nothing_published_and_says_what_accepting_does(without_dbt):
    gate_towns()
    defs = definitions("towns")
    good = launch(defs, UP_TO_SCORES)
    make_worse()
    for settings in ({}, {"force": True}):
        held = launch(defs, UP_TO_SCORES, **settings)
        check = held.checks["towns_scores:no_regression"]
        assert not held.success and "not published" in check.description
        assert "`accept_regression: true`" in check.description
        assert held.made["towns_scores"]["provider"].endswith("HELD BACK")
    evallake.publish()
    assert sections()[0]["run_id"] == good.made["towns_scores"]["run_id"]

    unpublished = launch(defs, UP_TO_SCORES, accept_regression=True)
    assert "publishes nothing" in unpublished.checks["towns_scores:no_regression"].description
    accepted = launch(defs, job="towns_suite", accept_regression=True)
    assert accepted.success and "It is published" in accepted.checks["towns_scores:no_regression"].description
    assert sections()[0]["run_id"] == accepted.made["towns_scores"]["run_id"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dataset_roots": {"twons": "."}}, 'Did you mean "towns"'),
        ({"dataset_roots": {"towns": "nowhere"}}, "`dataset_roots`: nowhere doesn't exist"),
        ({"only_runs": ["twons"]}, 'Did you mean "towns"'),
        ({"limit": 0}, "`limit` must be 1 or more"),
        ({"workers": 0}, "`workers`"),
        ({"json_out": "docs/BENCHMARKS.md"}, "`markdown_out` and `json_out` must be two files"),
    ],
)
def test_a_mistaken_setting_is_named_before_any_call(settings, message):
    declare("towns")
    measure_suite("towns")
    done = launch(definitions("towns"), **settings)
    assert message in done.failures["towns_dataset"] and calls() == 6 and not Path("docs").exists()


def test_carry_forward_and_only_runs_choose_what_is_published(without_dbt):
    declare("towns", "rivers")
    measure_suite("rivers")
    defs = definitions("towns", "rivers")
    for how in ({"job": "towns_suite"}, {"selection": "*towns_predictions*"}):
        evallake.publish()
        launch(defs, **how, carry_forward=False)
        assert [section["suite"] for section in sections()] == ["towns"]
    launch(defs, "results_page", carry_forward=False, only_runs=["rivers"])
    assert [section["suite"] for section in sections()] == ["rivers"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("pass --no-carry-forward to drop them.", "pass `carry_forward: false` to drop them."),
        ("repeat the call with reuse=True.", "repeat the call with `reuse: true`."),
        ("Name one with --provider.", "Name one with `providers`."),
        ("Give --option model=NAME.", "Give `options: {model: NAME}`."),
        ("(--keep-failures keeps those)", "(`keep_failures: true` keeps those)"),
        ("Try `evallake run --limit 5`, or --text-col.", "Try `evallake run --limit 5`, or --text-col."),
    ],
)
def test_flags_become_settings(message, expected):
    assert with_settings_for_flags(message) == expected


def test_one_command_is_one_dagster_run(without_dbt, monkeypatch, tmp_path_factory):
    declare("towns", "rivers")
    Path("rivers.jsonl").write_text("{}")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path_factory.mktemp("dagster")))
    outcome = evallake.run(["towns", "rivers"], raise_on_failure=False)
    assert list(outcome.failed) == ["rivers"] and len(outcome.sections) == 1
    with dg.DagsterInstance.get() as instance:
        assert len(instance.get_runs()) == 1


def test_a_run_whose_process_is_gone_is_marked_failed_and_a_live_one_is_not(tmp_path):
    dying = (
        "import os, dagster as dg\n"
        "@dg.asset\n"
        "def closed(): os._exit(1)\n"
        "dg.materialize([closed], instance=dg.DagsterInstance.from_config('.'))"
    )
    subprocess.run([sys.executable, "-c", dying], capture_output=True)

    @dg.asset
    def live(context: dg.AssetExecutionContext):
        fail_abandoned_runs(context.instance)
        assert [run.status.value for run in context.instance.get_runs()] == ["STARTED", "FAILURE"]

    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        assert dg.materialize([live], instance=instance).success


def test_a_team_adds_suites_below_its_training_asset_without_a_clash(without_dbt):
    declare("towns", "rivers")
    Path("providers.py").unlink()

    @dg.asset(required_resource_keys={"settings"})
    def towns_dataset():
        Path("providers.py").write_text(PROVIDERS)

    own = dg.Definitions([towns_dataset], resources={"settings": "theirs"}, executor=dg.multiprocess_executor)
    towns = evallake.dagster_definitions("towns", deps=[towns_dataset], limit=1)
    defs = dg.Definitions.merge(own, towns, evallake.dagster_definitions("rivers", publish=True))
    dg.Definitions.validate_loadable(defs)
    assert len(towns.resolve_asset_graph().materializable_asset_keys) == 7
    done = launch(defs, "*evallake/towns_scores")
    assert done.made["evallake/towns_scores"]["provider"].endswith("SUBSET RUN") and not Path("docs").exists()
    assert launch(defs, job="evallake__rivers_suite").success and "## rivers" in page()
    for arguments, hint in ({"suite": "twons"}, "towns"), ({"suite": "towns", "limt": 1}, "limit"):
        with pytest.raises(evallake.InputError, match=f'Did you mean "{hint}"'):
            evallake.dagster_definitions(**arguments)


def test_the_sensor_asks_once_for_each_change_after_the_files_are_at_rest():
    declare("towns")
    edit("evallake.toml", "provider =", 'options = { weights = "model.bin" }\nprovider =')
    defs = definitions("towns")
    sensor, cursor, requested = defs.resolve_sensor_def("towns_provider_changed"), None, []
    for weights in ("a", None, None, "half", "whole", None, None):
        if weights:
            Path("model.bin").write_text(weights)
        tick = sensor.evaluate_tick(dg.build_sensor_context(cursor=cursor, definitions=defs))
        cursor = tick.cursor
        requested.append([request.run_config for request in tick.run_requests])
    forced = {"resources": {"settings": {"config": {"force": True}}}}
    assert requested == [[], [{}], [], [], [], [forced], []]
    assert dg.validate_run_config(defs.resolve_job_def("towns_suite"), forced)


def test_a_downloaded_suite_reaches_the_page(hub):
    declare("towns")
    commit = hub.add("lab/towns", {"towns.jsonl": Path("towns.jsonl").read_bytes()})
    Path("towns.jsonl").unlink()
    pin = re.search('pin = ".*"', Path("evallake.toml").read_text())[0]
    edit("evallake.toml", pin, f'repo = "lab/towns"\npin = "{commit}"')
    done = launch(definitions("towns"), job="towns_suite")
    assert done.success and len(done.checks) == 5 and all(check.passed for check in done.checks.values())
    assert (sections()[0]["revision"], sections()[0]["is_verified"]) == (commit, True) and "66.7%" in page()


def test_a_suite_runs_on_a_lake_on_s3(s3_lake):
    declare("towns")
    done = launch(definitions("towns"), lake=s3_lake)
    assert done.success and done.checks["towns/redaction_metrics:equals_the_stored_scores"].passed
    assert "66.7%" in page() and len(Lake(s3_lake).runs()) == 1 and not Path("lake").exists()
