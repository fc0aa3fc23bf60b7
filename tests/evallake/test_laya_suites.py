import csv
import importlib
import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import evallake
from evallake.ingest.errors import InputError
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.shipped import part_sources
from tests.laya_hub import ROWS, files_of, write_copy
from tests.projects import measure_suite, page, sections

pytestmark = pytest.mark.slow


MODEL = """
def first(state, questions):
    answers = {}
    for name, question in questions.items():
        if question["type"] == "noul":
            answers[name] = {"type": "noul", "noul": 0.8}
            continue
        criteria = question["criteria"]
        labels = list(criteria if question["type"] == "choice" else map(str, range(len(criteria))))
        shares = {label: 0.3 / (len(labels) - 1) for label in labels} | {labels[0]: 0.7}
        answers[name] = {"type": question["type"], "probabilities": shares}
    return {"answers": answers}
"""
EXAMPLE = Path(__file__).parents[2] / "examples/stamps"
FIRST = ("--provider", "model.py:first")


@pytest.fixture(autouse=True)
def model(own_folder):
    Path("model.py").write_text(MODEL)


def exported(name):
    with Path("docs/benchmarks", name).open(newline="") as file:
        return list(csv.DictReader(file))


def test_parts_run_alone_on_native_copies_in_either_wording(cli, data, without_dbt):
    chart = data / "laya-chart"
    parts = ("--suite", "massive51/sw", "--suite", "colab/en.banking77_full")
    cli("run", *parts, *FIRST, "--dataset-root", chart)
    cli(
        "run",
        *parts[:2],
        *FIRST,
        "--dataset-root",
        f"MASSIVE={chart}",
        "--questions",
        chart / "questions.json",
    )

    banking, ours, supplied = sections()
    assert (banking["suite"], banking["is_verified"], banking["example_count"]) == (parts[3], True, 500)
    assert not ours["is_verified"] and not ours["is_subset"] and ours["pin"] != supplied["pin"]
    assert supplied["command"].endswith("amazon_massive_intent=PATH --questions FILE")
    firsts = json.loads((chart / "expected.json").read_text())["massive_intent"]["gold_index"][:100].count(0)
    assert [float(row["accuracy"]) for row in exported("massive51_sw/quality.csv")] == [firsts / 100] * 2
    assert [row["n_heldout"] for row in exported("colab_en_banking77_full/calibration.csv")] == ["250"]
    assert page().count("differ from Laya's") == 2 and "· QUESTIONS " in page()
    absent = page().partition("## Not yet measured")[2].partition("\n## ")[0]
    assert (
        "**laya_languages**" in absent
        and "**parse**" not in absent
        and "**massive51" not in absent
        and "Not republished" not in page()
    )
    query = "select input from examples inner join runs using (run_id) where example_index = 0 and pin = '{}'"
    assert "What is the user asking for" in cli("sql", query.format(supplied["pin"]), "--format", "json")


def test_a_suite_needs_all_its_parts(cli, data):
    error = cli("run", "--suite", "laya_languages", *FIRST, "--dataset-root", data / "laya-chart", status=1)
    assert "lacks a file for test/af.json.gz" in error and not Path("docs").exists()


def test_the_colab_suite_runs_once_its_last_licence_is_recorded(cli, hub):
    for name in ROWS:
        write_copy(Path("copies"), name)
    command = ("run", "--suite", "laya_colab", *FIRST, "--dataset-root", "copies", "--limit", 3)
    assert "evallake pin sst5 --corpus-licence" in cli(*command, "--accept-non-commercial", status=1)
    hub.add(part_sources()["sst5"].repo, files_of("sst5"), commit=part_sources()["sst5"].pin)
    cli("pin", "sst5", "--corpus-licence", "CC0-1.0", "--licence-source", "a generated copy")
    assert "--accept-non-commercial" in cli(*command, status=1)
    cli(*command, "--accept-non-commercial")

    quality = exported("laya_colab/quality.csv")
    assert len(quality) == 53 and {row["n_planned"] for row in quality} == {"3", "9"}
    assert list(quality[0])[:8] == [
        "suite",
        "n_planned",
        "n_valid",
        "accuracy",
        "ece",
        "nll",
        "brier",
        "failures",
    ]
    for text in (
        "| colab/without_banking77 | 49 |",
        "| colab/xnli | 15 |",
        "| order/xnli.en | 3 |",
        "a generated copy",
    ):
        assert text in page()
    assert "| Laya English | .783 | .306 |" in page() and "| Laya multilingual | .657 | .451 |" in page()


def test_a_part_downloads_only_its_own_file(hub, data):
    source = part_sources()["amazon_massive_intent"]
    files = {file: (data / "massive-intent" / file).read_bytes() for file in source.files}
    hub.add(source.repo, files, commit=source.pin)
    Path("evallake.toml").write_text('[suites.two]\nparts = ["massive51/ja", "massive51/zh-TW"]\n')
    run = measure_suite("two", providers=["model.py:first"])
    assert (run.is_verified, run.example_count, run.revision) == (
        True,
        200,
        load_registry().suites["two"].dataset.pin,
    )
    fetched = {path.rpartition("/")[2] for method, path, _ in hub.requests if "/resolve/" in path}
    assert fetched == {"ja.json.gz", "zh-TW.json.gz"}
    # A case and its translation are one unit of resampling.
    units = evallake.sql(f"select count(distinct columns ->> '{run.group}') from outcomes")
    assert units[0].to_pylist() == [100]


def test_dagster_has_assets_only_for_the_parts_that_are_named(monkeypatch):
    monkeypatch.setenv("EVALLAKE_PARTS", "massive51/zh-CN")
    monkeypatch.delitem(sys.modules, "evallake.definitions", raising=False)
    assets = importlib.import_module("evallake.definitions").defs.assets
    del sys.modules["evallake.definitions"]
    names = [key.path[-1] for each in assets for key in each.keys if key.path[-1].endswith("_predictions")]
    assert [name for name in names if name.startswith(("massive51", "colab"))] == [
        "massive51_zh_CN_predictions"
    ]


def test_parts_are_listed_apart_and_a_mistyped_one_gets_a_hint():
    assert evallake.catalog("parts").num_rows == 10 + 53 + 51 + 3
    assert not any("/" in name for name in evallake.catalog("suites")["suite"].to_pylist())
    with pytest.raises(InputError, match=r'Did you mean "colab/xnli\.de"'):
        evallake.run("xnli.de")
    with pytest.raises(InputError, match="--questions is for the Laya suites"):
        evallake.run("redaction", questions="questions.json")


def test_a_users_dataset_may_share_a_sources_name(hub):
    before = load_registry().suites["laya_colab"].dataset.pin
    commit = hub.add("dair-ai/emotion", {"other.csv": "text,label\nfine,joy\n"})
    terms = {"corpus_licence": "MIT", "toolkit_licence": "MIT", "credit": "Generated for this test"}
    assert evallake.pin("dair-ai/emotion", files="other.csv", **terms) == {"emotion": commit}
    assert evallake.pin("emotion") == {"emotion": commit}
    registry = load_registry()
    assert registry.datasets["emotion"].files == ("other.csv",)
    assert registry.suites["laya_colab"].dataset.pin == before


@pytest.fixture
def stamps(data):
    """The example's folder, as its page says to make it."""
    shutil.copytree(data / "imagenet-stamps", ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in (".", "images"):
        Path(folder).chmod(0o700)
    shutil.copy(EXAMPLE / "evallake.toml", ".")
    runpy.run_path(str(EXAMPLE / "pose.py"))


def test_the_model_is_given_the_image_that_a_row_holds(data, tmp_path, monkeypatch):
    monkeypatch.setattr("evallake.ingest.parts.images.cache_folder", tmp_path.joinpath)
    image = {"bytes": (data / "imagenet-stamps/images/koala.png").read_bytes(), "path": None}
    row = {"image": image, "question": "Which?", "choices": ["a", "b"], "answer": 1, "hint": "Look."}
    write_copy(Path("copies"), "ScienceQA", [row])
    Path("seeing.py").write_text(
        "def predict(state, questions):\n"
        "    assert state['image'].width > 30 and state['context'] == 'Look.'\n"
        "    return {'answers': {'answer': {'type': 'choice', 'probabilities': {'a': 0.25, 'b': 0.75}}}}\n"
    )
    Path("evallake.toml").write_text(
        '[suites.generated]\nparts = "vision/scienceqa"\nprovider = "seeing.py:predict"'
    )
    measure_suite("generated", limit=1, dataset_roots={"*": "copies"}, accept_non_commercial=True)
    query = (
        "select value from metrics where slice_by = 'suite' and metric in ('accuracy', 'ece') order by metric"
    )
    assert evallake.sql(query)["value"].to_pylist() == [1, 0.25]


def test_a_changed_image_is_predicted_again(stamps):
    runs = [measure_suite("stamps_as_choices", providers=["model.py:first"], reuse=True) for _ in range(2)]
    shutil.copyfile("images/lemon.png", "images/koala.png")
    changed = measure_suite("stamps_as_choices", providers=["model.py:first"], reuse=True)
    assert (
        runs[0].prediction_id == runs[1].prediction_id != changed.prediction_id
        and changed.measured_at > runs[0].measured_at
    )


@pytest.mark.models
def test_a_real_classifier_answers_questions_about_images(stamps):
    assert measure_suite("stamps_as_choices").is_verified
    query = "select value from metrics where slice_by = 'all' and metric = 'accuracy'"
    assert evallake.sql(query)["value"][0].as_py() >= 0.9
