"""`tests/logs` holds logs that the real tools wrote, and the scripts that made them."""

import json
import random
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

import evallake
from evallake.ingest.logs import read_logs

LOGS = Path(__file__).parents[1] / "logs"
GPT = LOGS / "lm_eval/distilbert__distilgpt2"


def rows(query, lake=None):
    return evallake.sql(query, lake=lake).to_pylist()


def overall(name, lake=None):
    found = rows(f"select metric, value from metrics where name = '{name}' and slice_by = 'all'", lake)
    return {row["metric"]: row["value"] for row in found}


def edit(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    evallake.import_logs(LOGS / "lm_eval", lake=folder)
    for path in LOGS.glob("inspect/*"):
        if path.stem != "stopped":
            evallake.import_logs(path, save=path.stem, lake=folder)
    return folder


@pytest.fixture
def copy():
    folder = Path(shutil.copytree(GPT, "copy"))
    return {path.name.rpartition("_")[0]: path for path in folder.iterdir()}


def test_every_figure_of_lm_eval_is_reproduced(lake):
    checked = 0
    for path in LOGS.glob("lm_eval/*/results_*.json"):
        log = json.loads(path.read_bytes())
        for task, figures in log["results"].items():
            found = overall(f"{task}/{log['model_name']}", lake)
            for key, value in figures.items():
                if "," in key and "stderr" not in key:
                    scale = 100 if task == "sums_copied" else 1
                    assert found[key.removesuffix(",none")] * scale == pytest.approx(value, abs=1e-9)
                    checked += 1
    assert checked == 17


@pytest.mark.parametrize("name", ["strong", "weak", "epochs", "best_of_three", "crashed"])
def test_every_figure_of_inspect_is_reproduced(lake, name):
    (logged,) = read_logs(next(LOGS.glob(f"inspect/{name}.*")))
    found = overall(name, lake)
    assert logged.figures
    for figure in logged.figures:
        assert found[figure.name] == pytest.approx(figure.reported, abs=1e-12)


def test_a_crash_counts_against_the_headline(lake):
    found = overall("crashed", lake)
    assert (found["includes/accuracy"], found["score_with_failures"]) == pytest.approx((6 / 7, 6 / 8))
    assert found["score"] is None
    assert rows("select example_id, prediction, error from predictions where failure = 'error'", lake) == [
        {"example_id": "3", "prediction": None, "error": "RuntimeError('The model crashed.')"}
    ]


def test_each_epoch_keeps_its_output_and_score(lake):
    found = rows(
        """select example_id, input, gold, prediction, value from predictions
        join example_scores using (run_id, example_id) join runs using (run_id)
        where name = 'epochs' and statistic = 'match/accuracy'""",
        lake,
    )
    assert len({row["example_id"] for row in found}) == 24
    for row in found:
        assert row["input"].endswith(" + " + row["example_id"].partition("#")[0])
        assert row["value"] == (f"It is {row['gold']}" in row["prediction"])


def test_the_likeliest_choice_is_the_prediction(lake):
    found = rows(
        """select gold = prediction as is_right, value from predictions
        join example_scores using (run_id, example_id) join runs using (run_id)
        where dataset in ('sums_choice', 'sums_parity') and statistic = 'acc'""",
        lake,
    )
    assert len(found) == 24 and all(row["is_right"] == row["value"] for row in found)


def test_a_run_says_who_scored_it_and_when(lake):
    name = "sums_likelihood/distilbert/distilgpt2"
    (run,) = rows(f"select provider, signature, measured_at from runs where name = '{name}'", lake)
    date = json.loads(next(GPT.glob("results_*")).read_bytes())["date"]
    assert run["provider"] == "lm-eval:distilbert/distilgpt2" and "scored_by:lm-eval" in run["signature"]
    assert run["measured_at"] == datetime.fromtimestamp(date, UTC)
    kinds = rows(
        f"select kind from metrics where name = '{name}' and metric in ('perplexity', 'score')", lake
    )
    assert kinds == [{"kind": "error"}] * 2


def test_importing_again_adds_nothing(cli):
    first = json.loads(cli("import", LOGS / "inspect", "--json"))
    assert json.loads(cli("import", LOGS / "inspect", "--json")) == first
    assert len(first) == len(rows("select run_id from runs")) == 5


def test_a_figure_that_the_examples_do_not_give_is_no_metric(copy, warnings):
    edit(copy["results"], lambda log: log["results"]["sums_choice"].update({"acc,none": 0.99}))
    evallake.import_logs(copy["samples_sums_choice"], save="own")
    assert overall("own") == {"acc_norm": 0.125, "score": None, "support": 8}
    assert "acc can't be computed" in warnings[0]
    assert rows("select provider_details ->> '$.reported.acc' as acc from runs") == [{"acc": "0.99"}]


@pytest.mark.parametrize("by_size", [True, False])
def test_a_group_weighs_its_tasks_as_the_log_did(copy, by_size):
    lines = copy["samples_sums_choice"].read_text().splitlines()[:3]
    copy["samples_sums_choice"].write_text("\n".join(lines))
    short = sum(json.loads(line)["acc"] for line in lines) / 3

    def shorten(log):
        other = log["results"]["sums_parity"]["acc,none"]
        log["n-samples"]["sums_choice"]["effective"] = 3
        log["results"] = {
            "sums_choice": {"acc,none": short},
            "sums_parity": {"acc,none": other},
            "sums": {"acc,none": (3 * short + 8 * other) / 11 if by_size else (short + other) / 2},
        }

    edit(copy["results"], shorten)
    evallake.import_logs("copy", save="m")
    expected = json.loads(copy["results"].read_bytes())["results"]["sums"]["acc,none"]
    assert overall("sums/m")["acc"] == pytest.approx(expected)
    assert rows("select name from runs where is_subset order by name") == [
        {"name": "sums/m"},
        {"name": "sums_choice/m"},
    ]


def test_keys_in_a_log_stay_out_of_the_lake(copy):
    edit(copy["results"], lambda log: log["config"].update(model_args="model=m,api_key=hunter2hunter2"))
    shutil.copy(LOGS / "inspect/weak.json", "weak.json")
    secret = {"extra_headers": {"Authorization": "hunter2hunter2"}, "temperature": 0.5}
    edit(Path("weak.json"), lambda log: log["eval"].update(model_generate_config=secret, model_args=secret))
    evallake.import_logs(copy["samples_sums_choice"], "weak.json")
    stored = str(rows("from runs") + rows("from predictions"))
    assert "hunter2" not in stored and "temperature" in stored


def test_logs_that_cannot_be_scored_whole_are_refused(cli, copy):
    assert 'status is "error"' in cli("import", LOGS / "inspect/stopped.eval", status=2)
    samples = copy["samples_sums_written"]
    samples.write_text("\n".join(samples.read_text().splitlines()[:5]))
    assert "5 of the run's 8 documents" in cli("import", "copy", status=2)
    samples.write_text('{"doc_id": 0, "doc"')
    assert "line 1 isn't whole JSON" in cli("import", "copy", status=2)
    for name, path in copy.items():
        if name != "results":
            path.unlink()
    assert "--log_samples" in cli("import", copy["results"], status=2)
    assert "no finished log" in cli("import", "copy", status=2)
    assert "evallake import" in cli("evaluate", "imported", "--gold", copy["results"], status=2)
    assert not Path("lake").exists()


def test_an_archive_that_unpacks_past_the_limit_is_refused(cli, monkeypatch):
    monkeypatch.setattr("evallake.ingest.files.limits.FREE_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile("large.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 1_000_000)
    assert "past the limit" in cli("import", "large.eval", status=2)


def test_a_damaged_archive_is_refused_or_reads_the_same():
    whole, rng, refused = (LOGS / "inspect/strong.eval").read_bytes(), random.Random(0), 0
    expected = list(read_logs(LOGS / "inspect/strong.eval"))
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        Path("damaged.eval").write_bytes(damaged)
        try:
            assert list(read_logs("damaged.eval")) == expected
        except evallake.InputError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("log", ["inspect/weak.json", "lm_eval"])
def test_a_log_with_one_value_replaced_is_read_or_refused(copy, log):
    path = copy["results"] if log == "lm_eval" else Path(shutil.copy(LOGS / log, "weak.json"))
    original, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        node = document = json.loads(original)
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8):
                break
            node = node[key]
        node[key] = rng.choice([None, -1, 1e308, "x", [], {}, [[]], {"a": None}, True])
        path.write_text(json.dumps(document))
        try:
            assert all(run.samples for run in read_logs(path))
        except evallake.InputError:
            refused += 1
    assert 0 < refused < 300


def test_imported_runs_can_be_compared(cli, lake):
    found = json.loads(cli("compare", "strong", "weak", "--json", "--lake", lake))
    (row,) = (row for row in found if row["metric"] == "score")
    assert row["ci_low"] < row["delta"] == 2 / 8 - 7 / 8 < row["ci_high"]
    names = [
        f"sums_choice/{model}" for model in ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
    ]
    assert "acc_norm" in cli("compare", *names, "--lake", lake)
