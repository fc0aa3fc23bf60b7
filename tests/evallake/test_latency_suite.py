import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import evallake
from evallake.ingest.parallel import usable_cores
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.suites.measuring import Choices, measure
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.selecting import select_suites
from tests.projects import page

MODELS = """
import fcntl, os

def predict(state, questions):
    print("noise")
    if len(questions) == 50 and "ticket" in state:
        raise ValueError("too long")
    return {"answers": dict.fromkeys(questions, {"noul": 0.5}), "usage": USAGE}

def is_alone():
    try:
        fcntl.flock(open(os.environ.get("EVALLAKE_LOCK", os.devnull)), fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return 1
    return 0

USAGE = {"threads": int(os.environ["OMP_NUM_THREADS"]), "is_alone": is_alone()}

class Text:
    takes_images, predict = False, staticmethod(predict)

class Images:
    takes_text, predict = False, staticmethod(predict)

text, images = Text(), Images()

def crash(state, questions):
    os._exit(9)
"""
# Refuses every import but the standard library's, pyarrow's and our own.
BARE = """
import sys
class Bare:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "pyarrow", "evallake"} and "sysconfig" not in name:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Bare())
"""


@pytest.fixture(autouse=True)
def models(own_folder):
    Path("models.py").write_text(MODELS)


def timed(provider="models.py:text", force=False, reuse=True, **options):
    suite = load_registry().suites["latency"]
    return measure(Lake(), suite, Choices(options=options, force=force, reuse=reuse), provider, options).run


@pytest.mark.slow
def test_the_suite_reaches_the_page_and_its_export_scores_the_same(cli):
    assert "one_question_p50_seconds" in cli("run", "--suite", "latency", "--provider", "models.py:text")
    for words in (
        "not byte-identical",
        "vision_protocol_image_1q (skipped)",
        "Conditions: processor",
        "112.51",
    ):
        assert words in page()
    assert "| batch_50q | 50 | 0 | 3 | n/a | n/a |" in page()
    assert page().index("112.51") > page().index("## Claims by others")
    query = "select metric, value from metrics where slice_by = 'all' and metric like 'cases%' order by 1"
    assert [row["value"] for row in evallake.sql(query).to_pylist()] == [1, 2, 13]
    query = "select slice, kind, value, ci_low, ci_high from metrics where metric = 'p50_seconds' and n > 0"
    in_lake = {row["slice"]: row for row in evallake.sql(query).to_pylist()}
    assert all(row["kind"] == "seconds" and row["ci_low"] <= row["ci_high"] for row in in_lake.values())
    export = Path("docs/benchmarks/latency/latency-samples.csv")
    rows = list(csv.DictReader(export.read_text().splitlines()))
    assert len(rows) == 9 * 20 + 4 * 100 and rows[-1]["allocated_gib"] == ""
    [report] = evallake.score_latency(export)
    expected = {name: row["value"] * 1000 for name, row in in_lake.items()}
    assert {case["case"]: case["p50_ms"] for case in report.cases} == pytest.approx(expected)


def test_the_export_has_the_published_columns(data):
    timed()
    evallake.publish()
    files = (data / "latency-samples", Path("docs/benchmarks/latency"))
    theirs, ours = ((folder / "latency-samples.csv").read_text().partition("\n")[0] for folder in files)
    assert ours == theirs


def test_timings_are_reused_only_under_the_same_conditions(monkeypatch):
    first = timed(threads="1")
    [details] = evallake.sql("select details from predictions where example_index = 0")[0].to_pylist()
    assert json.loads(details)["usage"] == {"threads": 1, "is_alone": 1}
    assert timed(threads="1") == first
    assert timed(threads="1", reuse=False) != first
    forced = timed(threads="1", force=True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert len({first.run_id, forced.run_id, timed(threads="1").run_id}) == 3


def test_an_image_model_skips_the_text_cases():
    assert timed("models.py:images").counts == {"cases_skipped": 14}


def test_a_bare_machines_file_is_published_beside_this_machines_run(cli):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(BARE)
    paths = [str(Path("site").absolute()), str(Path(evallake.__file__).parents[1])]
    environment = {name: value for name, value in os.environ.items() if name != "EVALLAKE_LOCK"}
    command = [
        sys.executable,
        "-m",
        "evallake",
        "latency",
        "--provider",
        "models.py:text",
        "--out",
        "bare.json",
    ]
    done = subprocess.run(
        command, env=environment | {"PYTHONPATH": os.pathsep.join(paths)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "noise" not in done.stdout and "batch_50q had failed calls" in done.stdout
    found = json.loads(Path("bare.json").read_text())
    found["conditions"]["processor"], found["measured_at"] = "Another", "2020-02-02T00:00:00+00:00"
    Path("bare.json").write_text(json.dumps(found))
    timed()
    assert timed("files:bare.json") == timed("files:bare.json")
    evallake.publish()
    assert (
        page().count("### models.py:text") == 2 and "processor Another" in page() and "2020-02-02" in page()
    )
    assert page().count("evallake run --suite latency --provider models.py:text`") == 2
    Path("bare.json").write_text(json.dumps(found | {"workload": "other"}))
    with pytest.raises(evallake.InputError, match="other requests"):
        timed("files:bare.json")


def test_mistakes_are_named(cli):
    suite = ("run", "--suite", "latency", "--provider")
    too_many = f"threads={usable_cores() + 1}"
    assert "this machine allows 1 to" in cli(*suite, "models.py:text", "--option", too_many, status=2)
    Path("samples.csv").write_text("case,questions,end_to_end_ms\na,1,2\n")
    assert "evallake latency --samples" in cli(*suite, "files:samples.csv", status=2)
    assert "evallake latency" in cli("evaluate", "latency", "--gold", "samples.csv", status=2)
    assert "status 9" in cli("latency", "--provider", "models.py:crash", "--out", "out.json", status=1)
    assert "doesn't exist" in cli("latency", "--provider", "absent.py:model", "--out", "out.json", status=2)
    assert not Path("out.json").exists()


def test_a_plain_run_leaves_the_suite_out():
    selection = select_suites(load_registry().suites, [], Choices())
    assert "latency" not in [*(suite.name for suite in selection.runnable), *selection.refused]
