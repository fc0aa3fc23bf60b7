import hashlib
import json
import tomllib
from pathlib import Path

import pytest

import evallake
from evallake.ingest.acquisition import PinError, acquire
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.shipped import shipped

OMNIDOCBENCH = shipped().datasets["OmniDocBench"]
WIKIANN = shipped().datasets["WikiANN"]

ROWS = "text,label\ngood,yes\nbad,no\n"
DIGEST = "sha256:" + hashlib.sha256(ROWS.encode()).hexdigest()
TERMS = 'corpus_licence = "MIT"\ntoolkit_license = "MIT"\ncredit = "Generated"\n'
FLAGS = ("--corpus-licence", "MIT", "--toolkit-license", "MIT", "--credit", "Generated")
VERIFIED = (
    "--corpus-licence",
    "ODC-By-1.0",
    "--toolkit-licence",
    "MIT",
    "--licence-source",
    "the paper, page 3",
)
CONFIG = Path("evallake.toml")


def datasets():
    return tomllib.loads(CONFIG.read_text(encoding="utf-8"))["datasets"]


def test_a_hub_dataset_is_pinned_and_only_its_keys_change(hub, cli):
    commit = hub.add("lab/reviews", {"test.csv": ROWS, "train.csv": "other"})
    before = (
        '# Our datasets.\n[datasets.reviews]  # the main one\nrepo = "lab/reviews"\n'
        f"pin = \"main\"  # moves\nfiles = [ 'test.csv' ]\n{TERMS}"
    )
    after = '\n# The suite.\n[suites.reviews]\ntask = "classification"\ndataset = "reviews"\n'
    CONFIG.write_text(before + after)
    assert "evallake pin reviews" in cli("list", "datasets", status=2)
    assert commit in cli("pin")
    digests = f'\n[datasets.reviews.digests]\n"test.csv" = "{DIGEST}"\n'
    assert CONFIG.read_text() == before.replace('"main"', f'"{commit}"') + digests + after
    hub.requests.clear()
    assert acquire(load_registry().datasets["reviews"]).revision == commit
    assert "No dataset" in cli("pin")
    assert hub.requests == []


def test_a_pin_moves_only_when_asked(hub, cli):
    first = hub.add(
        "lab/reviews", {"data/test-0.csv": ROWS, "data/test-1.csv": ROWS, "old/data/test-2.csv": ""}
    )
    cli("pin", "reviews", "--repo", "lab/reviews", "--file", "data/test-*.csv", *FLAGS)
    assert datasets()["reviews"]["files"] == ["data/test-0.csv", "data/test-1.csv"]
    second = hub.add("lab/reviews", {"data/test-0.csv": ROWS + "new,yes\n"}, ref="v2")
    text = CONFIG.read_text()
    assert evallake.pin("reviews") == {"reviews": first}
    assert "Missing from lab/reviews" in cli("pin", "reviews", "--revision", "v2", status=1)
    assert CONFIG.read_text() == text
    assert evallake.pin("reviews", revision="v2", files="data/test-0.csv") == {"reviews": second}
    assert list(datasets()["reviews"]["digests"]) == ["data/test-0.csv"]
    assert acquire(load_registry().datasets["reviews"]).revision == second


def test_a_repository_may_stand_for_its_dataset(hub, cli):
    tagged = hub.add("lab/reviews", {"test.csv": ROWS}, ref="v1")
    latest = hub.add("lab/reviews", {"test.csv": ROWS + "new,yes\n"})
    assert f"reviews is pinned to {tagged}" in cli("pin", "lab/reviews@v1", "--file", "test.csv", *FLAGS)
    assert evallake.pin("lab/reviews@main") == {"reviews": latest}
    assert "Say which dataset" in cli("pin", "other/reviews", "--file", "test.csv", *FLAGS, status=2)
    assert "UNVERIFIED" in cli("pin", WIKIANN.repo, status=1)


def test_a_local_dataset_is_pinned_to_its_digest(cli):
    Path("a.csv").write_text(ROWS)
    CONFIG.write_text(f'[datasets.mine]\nfiles = "a.csv"\n{TERMS}')
    assert "evallake pin mine" in cli("run", status=2)
    assert evallake.pin() == {"mine": DIGEST}
    Path("b.csv").write_text(ROWS)
    cli("pin", "mine", "--file", "*.csv")
    assert acquire(load_registry().datasets["mine"]).is_verified
    Path("b.csv").write_text(ROWS + "new,yes\n")
    with pytest.raises(PinError, match=r"(?s)its pin \(b.csv in .*evallake pin mine"):
        acquire(load_registry().datasets["mine"])
    cli("pin", "mine")
    assert acquire(load_registry().datasets["mine"]).is_verified


def test_a_path_is_recorded_from_the_files_own_folder(cli, monkeypatch):
    Path("data").mkdir()
    Path("data/a.csv").write_text(ROWS)
    monkeypatch.setenv("EVALLAKE_CONFIG", "settings/mine.toml")
    cli("pin", "mine", "--path", "data", "--file", "a.csv", *FLAGS)
    assert acquire(load_registry().datasets["mine"]).revision == DIGEST


_KEYS = ['repo = "lab/reviews"', 'files = "test.csv"', *TERMS.splitlines()]
_PLAIN = "[datasets.r]\n" + "\n".join(_KEYS)
_SUITE = '\n[suites.s]\ntask = "classification"\ndataset = "r"\n'
_COLUMNS = '\n[datasets.r.columns]\ntext = "text"\n'


@pytest.mark.parametrize(
    "text",
    [
        _PLAIN,
        "\ufeff" + (_PLAIN + _SUITE).replace("\n", "\r\n"),
        _PLAIN + _COLUMNS + "# note" + _SUITE,
        _PLAIN + _SUITE + _COLUMNS,
        "[datasets]\nr = { " + ", ".join(_KEYS) + " }  # note" + _SUITE,
        "datasets = { r = { " + ", ".join(_KEYS) + " } }" + _SUITE,
        "".join(f"datasets.r.{key}\n" for key in _KEYS) + _SUITE,
        "[datasets]\n" + "".join(f"r.{key}\n" for key in _KEYS) + _SUITE,
    ],
)
def test_every_way_to_write_a_table_survives(hub, text):
    commit = hub.add("lab/reviews", {"test.csv": ROWS})
    CONFIG.write_bytes(text.encode())
    expected = tomllib.loads(text.removeprefix("\ufeff"))
    expected["datasets"]["r"] |= {"pin": commit, "digests": {"test.csv": DIGEST}}
    for _ in range(2):
        evallake.pin("r")
        written = CONFIG.read_bytes().decode()
        assert tomllib.loads(written) == expected
        assert written.count("# note") == text.count("# note")
        assert written.count("\r\n") == written.count("\n") * ("\r" in text)


def test_the_known_datasets_are_listed(cli):
    listed = {row["dataset"]: row for row in json.loads(cli("list", "datasets", "--format", "json"))}
    assert listed["olmOCR-bench"]["pin"] == "54a96a6fb6a2bd3b297e59869491db4d3625b711"
    assert listed["OmniDocBench"]["corpus_licence"] == "research-only"
    assert (listed["WikiANN"]["corpus_licence"], listed["WikiANN"]["pin"]) == ("UNVERIFIED", "unknown")


def test_pinning_passes_the_gate_first(hub, cli):
    assert "no flag lifts" in cli("pin", "wikiann", "--accept-non-commercial", status=1)
    assert "--licence-source" in cli("pin", "wikiann", *VERIFIED[:4], status=2)
    assert "toolkit licence" in cli("pin", "wikiann", *VERIFIED[:2], *VERIFIED[4:], status=1)
    assert "--accept-non-commercial" in cli("pin", "omnidocbench", status=1)
    assert hub.requests == [] and not CONFIG.exists()


def test_what_is_established_of_a_built_in_dataset_stays(hub, cli):
    assert "corpus_licence can't be changed" in cli("pin", "omnidocbench", *VERIFIED, status=2)
    hub.add(OMNIDOCBENCH.repo, {"OmniDocBench.json": "[]"})
    moving = ("pin", "omnidocbench", "--revision", "main", "--accept-non-commercial")
    assert "pin can't be changed" in cli(*moving, status=2)
    CONFIG.write_text('[datasets.omnidocbench]\ncorpus_licence = "MIT"\nlicence_source = "a guess"\n')
    assert "can't be changed" in cli("list", "datasets", status=2)


def test_a_completed_dataset_runs_and_the_page_says_who_verified_it(hub, cli, without_dbt):
    commit = hub.add(WIKIANN.repo, {"en/test.csv": ROWS})
    Path("model.py").write_text("def predict(texts):\n    return ['yes' for _ in texts]\n")
    CONFIG.write_text(
        '[suites.wiki]\ntask = "classification"\ndataset = "wikiann"\nprovider = "model.py:predict"\n'
    )
    assert "UNVERIFIED" in cli("run", "--suite", "wiki", "--accept-non-commercial", status=1)
    cli("pin", "wikiann", "--file", "en/test.csv", *VERIFIED)
    cli("run", "--suite", "wiki")
    page = Path("docs/BENCHMARKS.md").read_text(encoding="utf-8")
    assert commit in page and "Corpus licence: ODC-By-1.0" in page
    assert "Licence verified by the publisher of this page at: the paper, page 3" in page


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("wikian",), 'Did you mean "WikiANN"'),
        (("--revision", "main"), "Name the dataset"),
        (("mine", "--repo", "lab/reviews"), "needs files, corpus_licence, toolkit_licence, credit"),
        (("mine", "--repo", "lab/reviews", "--file", "*.json", *FLAGS), "It has: test.csv"),
        (("mine", "--file", "a.csv", "--revision", "main", *FLAGS), "is a folder"),
    ],
)
def test_a_wrong_call_writes_nothing(hub, cli, args, message):
    hub.add("lab/reviews", {"test.csv": ROWS})
    assert message in cli("pin", *args, status=2)
    assert not CONFIG.exists()


@pytest.mark.models
def test_a_real_repository_is_pinned_downloaded_and_checked(monkeypatch, tmp_path):
    """The repository has files in git and in large-file storage, which the hub hashes differently."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    files = 'files = ["config.json", "model.safetensors"]\n'
    CONFIG.write_text(f'[datasets.m]\nrepo = "timm/resnet18.a1_in1k"\nrepo_type = "model"\n{files}{TERMS}')
    commit = evallake.pin()["m"]
    dataset = load_registry().datasets["m"]
    settings = acquire(dataset).root / "config.json"
    assert settings.parent.name == commit and json.loads(settings.read_bytes())["architecture"] == "resnet18"
    settings.write_text("{}")
    assert json.loads((acquire(dataset).root / "config.json").read_bytes())["architecture"] == "resnet18"
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert acquire(dataset).is_verified
