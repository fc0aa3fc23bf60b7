import csv
import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

import evallake
from evallake.ingest.acquisition import PinError, acquire
from evallake.ingest.errors import EvallakeError
from evallake.ingest.github import download, github_folder
from evallake.providers.base import ProviderError
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publisher import Destination, publish
from evallake.warehouse.suites.measuring import Choices, measure
from evallake.warehouse.suites.shipped import shipped
from tests.providers.mock_server import Response, mock_server

[SUITE] = (suite for suite in shipped().suites if suite.name == "jevbench")
JEVBENCH = SUITE.dataset

pytestmark = pytest.mark.slow


QUESTION = {
    "type": "choice",
    "instructions": "Pick a desk.",
    "criteria": {"sales": None, "returns": "broken"},
}
PAGE = Destination(Path("page.md"), Path("out/results.json"))


def written_files():
    files = {}
    for name in ("easy", "hard", "original"):
        tasks = [
            {"id": f"{name}-{n}", "family": "desk", "state": f"{name} {n}", "question": QUESTION}
            | {"labels": ["sales", "returns"], "expected": "returns"}
            for n in range(3)
        ]
        files[f"datasets/public/{name}.jsonl"] = "".join(json.dumps(task) + "\n" for task in tasks)
    outcomes = {"easy-0": ["c", 1], "easy-1": ["f", 1], "easy-2": ["n", None], "hard-0": ["w", 1]}
    systems = {"other": {"display": "=Other", "public_tasks": outcomes}}
    return files | {JEVBENCH.files[-1]: json.dumps({"systems": systems})}


@pytest.fixture
def suite(hub, monkeypatch, tmp_path):
    """JevBench as it would be if its commit held the tasks above."""
    monkeypatch.setattr("evallake.ingest.github.cache_folder", lambda name: tmp_path / name)
    files = written_files()
    hub.add(JEVBENCH.repo, files, commit=JEVBENCH.pin)
    digests = {file: hashlib.sha256(text.encode()).hexdigest() for file, text in files.items()}
    return replace(SUITE, dataset=replace(JEVBENCH, digests=digests))


class Scripted:
    """Raises what `faults` has for the number of the call, and otherwise answers rightly."""

    def __init__(self, faults):
        self.faults, self.asked = faults, []

    def predict(self, state, questions):
        self.asked.append((state, json.dumps(questions)))
        if fault := self.faults.get(len(self.asked)):
            raise fault
        return {"answers": {"decision": {"probabilities": {"sales": 0.2, "returns": 0.8}}}}


def published(suite, model):
    measure(Lake(None), suite, Choices(), model, {})
    section = publish(Lake(None), {suite.name: suite}, PAGE).sections[-1]
    return section, {each.metric: each.value for each in section.metrics if each.slice_by == "all"}


def exported(folder):
    with Path(folder, "jevbench/same-public-ids.csv").open() as file:
        return list(csv.DictReader(file))


def test_each_task_is_one_call_in_the_order_standard_easy_hard(suite):
    section, _ = published(suite, model := Scripted({}))
    states = [f"{name} {n}" for name in ("original", "easy", "hard") for n in range(3)]
    assert model.asked == [(state, json.dumps({"decision": QUESTION})) for state in states]
    assert section.is_verified and section.is_comparable
    assert "Loading the model took" in PAGE.markdown.read_text()
    other, own = exported("out")
    assert list(other.values()) == [
        "other",
        "'=Other",
        "0.0",
        str(1 / 3),
        "0.0",
        "9",
        "3",
        "1",
        "1",
        str(1 / 9),
    ]
    assert (own["correct"], own["accuracy"]) == ("9", "1.0")


@pytest.mark.parametrize(
    ("faults", "calls", "correct"),
    [
        ({2: OSError(), 3: TimeoutError(), 4: OSError()}, 4, 1),
        ({3: ProviderError("The server answered 429.")}, 3, 2),
        ({2: OSError(), 3: OSError(), 4: ValueError(), 5: ValueError(), 6: ValueError(), 7: OSError()}, 9, 3),
    ],
)
def test_a_run_ends_at_a_refusal_or_three_errors_in_a_row(suite, faults, calls, correct):
    section, overall = published(suite, model := Scripted(faults))
    assert len(model.asked) == calls
    shares = [overall[name] for name in ("coverage", "accuracy", "accuracy_attempted")]
    assert shares == [calls / 9, correct / 9, correct / calls]
    assert section.is_comparable == (calls == 9)


def test_a_run_that_is_refused_at_once_is_not_kept(suite):
    with pytest.raises(ProviderError, match="401"):
        published(suite, Scripted({1: ProviderError("The server answered 401.")}))
    assert not Lake(None).runs()


def test_files_are_fetched_once_and_mended_if_damaged(suite, hub):
    hub.fail("GET", "easy", 503)
    root = acquire(suite.dataset).root
    hub.requests.clear()
    assert acquire(suite.dataset).is_verified and not hub.requests
    (easy := root / "datasets/public/easy.jsonl").write_text("{}")
    acquire(suite.dataset)
    assert [path for _, path, _ in hub.requests] == [
        f"/raw/{JEVBENCH.repo}/{JEVBENCH.pin}/datasets/public/easy.jsonl"
    ]
    assert easy.read_text() == written_files()["datasets/public/easy.jsonl"]


def test_other_bytes_or_a_missing_file_are_refused(suite, hub):
    with pytest.raises(PinError, match="doesn't match its recorded digests"):
        acquire(JEVBENCH)
    with pytest.raises(EvallakeError, match=r"HTTP 404.*--dataset-root"):
        acquire(replace(suite.dataset, pin="0" * 40))


def test_a_copy_is_verified_by_its_bytes_wherever_it_keeps_them(suite, hub):
    for file, text in written_files().items():
        Path(Path(file).name).write_text(text)
    assert acquire(suite.dataset, Path()).is_verified
    Path("easy.jsonl").write_text("{}")
    assert not acquire(suite.dataset, Path()).is_verified
    Path("hard.jsonl").unlink()
    with pytest.raises(PinError, match=r"incomplete.*hard.jsonl"):
        acquire(suite.dataset, Path())
    assert not hub.requests


def test_a_saved_run_goes_through_dagster_onto_the_page(cli, data):
    folder = data / "jevbench"
    cli(
        "run",
        "--suite",
        "jevbench",
        "--dataset-root",
        folder,
        "--provider",
        f"files:{folder}/runs/shisa-de-1",
    )
    page, rows = Path("docs/BENCHMARKS.md").read_text(), exported("docs/benchmarks")
    for words in ("231 public tasks of 534", "Score are unmeasured", "UNVERIFIED COPY", "82.7%", "200/231"):
        assert words in page
    assert [row["correct"] for row in rows] == ["187", "200", "191"]

    query = "select slice, metric, value from metrics where slice_by like '%published'"
    found = {(row["slice"], row["metric"]): row["value"] for row in evallake.sql(query).to_pylist()}
    for system, counts in json.loads((folder / "expected.json").read_text())["published_outcomes"].items():
        for name, count in counts["paired_with_shisa_de_1"].items():
            assert found[system, name] == count
        for group, count in {**counts["correct_by_tier"], **counts["correct_by_type"]}.items():
            assert found[f"{group}/{system}", "reference_correct"] == count

    # Other systems' accuracy is a claim in the lake, and among no measurements of the published run.
    kinds = evallake.sql(
        "select distinct kind from metrics where metric = 'reference_accuracy' and ci_low < value"
    )
    [section] = json.loads(Path("docs/benchmarks/results.json").read_bytes())["sections"]
    assert kinds["kind"].to_pylist() == ["claim"] and section["claimed_outcomes"]
    assert not [row for row in section["metrics"] if row["slice_by"].endswith("published")]

    # A fresh clone has the sidecar, and neither the lake nor the export.
    Path("docs/benchmarks/jevbench/same-public-ids.csv").unlink()
    cli("publish", "--lake", "another")
    assert (Path("docs/BENCHMARKS.md").read_text(), exported("docs/benchmarks")) == (page, rows)


def test_a_cut_download_leaves_no_file(suite, hub):
    hub.fail("GET", "easy", "cut")
    with pytest.raises(EvallakeError, match="Check the network"):
        acquire(suite.dataset)
    assert not list(github_folder(JEVBENCH.repo, JEVBENCH.pin).rglob("easy*"))
    assert acquire(suite.dataset).is_verified


def test_a_long_retry_after_is_not_waited_out(monkeypatch):
    monkeypatch.setattr("urllib3.util.retry.time.sleep", (waits := []).append)
    with mock_server(lambda call: Response(429, headers={"Retry-After": "3600"})) as (url, _):
        monkeypatch.setenv("EVALLAKE_GITHUB_ENDPOINT", url)
        with pytest.raises(EvallakeError, match="429"):
            download("lab/data", "0" * 40, ["a.txt"])
    assert max(waits) == 30
