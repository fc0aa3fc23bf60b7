"""The real hub client against a stand-in, and local copies against what is known of the pin."""

import hashlib
import math
import shutil
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import constants, snapshot_download

from evallake.ingest.acquisition import PinError, acquire
from evallake.ingest.datasets import UNKNOWN_PIN, Dataset
from evallake.ingest.errors import InputError, UnavailableError
from evallake.ingest.hub import HubError
from evallake.warehouse.suites.shipped import shipped

OMNIDOCBENCH = shipped().datasets["OmniDocBench"]
WIKIANN = shipped().datasets["WikiANN"]

REPO, TOKEN = "lab/scans", "hf_notARealToken0123456789"
SCANS = {f"data/scans/{n} é.pdf": f"scan number {n}" for n in range(14)}
FILES = {"data/index.txt": "\n".join(SCANS), **SCANS}
FIRST = next(iter(SCANS))


def record(pin, **changes):
    fields = {
        "name": "scans",
        "repo": REPO,
        "files": ("data/index.txt",),
        "listed_files": lambda root: (root / "data/index.txt").read_text(encoding="utf-8").splitlines(),
        "corpus_licence": "CC-BY-4.0",
        "toolkit_licence": "MIT",
        "credit": "Generated",
    }
    return Dataset(pin=pin, **fields | changes)


def contents(root):
    found = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in found}


def write_copy(files=FILES):
    for file, text in files.items():
        Path("copy", file).parent.mkdir(parents=True, exist_ok=True)
        Path("copy", file).write_text(text, encoding="utf-8")
    return Path("copy")


def digests(files):
    return {file: hashlib.sha256(text.encode()).hexdigest() for file, text in files.items()}


@pytest.fixture
def dataset(hub):
    return record(hub.add(REPO, FILES | {"unlisted.pdf": "not wanted"}))


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def test_downloads_the_pinned_commit_and_only_what_is_required(hub, dataset):
    hub.add(REPO, FILES | {FIRST: "changed on main"})
    acquired = acquire(dataset)
    assert (acquired.revision, acquired.is_verified) == (dataset.pin, True)
    assert contents(acquired.root) == FILES


def test_progress_counts_every_byte_once(dataset, monkeypatch):
    totals, steps = [], []

    def progress(label, total, unit):
        totals.append(total)
        return nullcontext(steps.append)

    monkeypatch.setattr("evallake.ingest.hub.progress", progress)
    acquire(dataset)
    assert sum(steps) == sum(totals) == len("".join(FILES.values()).encode())


def test_a_second_run_makes_no_request(hub, dataset):
    first = acquire(dataset)
    hub.requests.clear()
    assert acquire(dataset) == first
    assert hub.requests == []


def test_a_cache_filled_by_the_hub_client_serves_with_no_request(hub, dataset):
    snapshot_download(REPO, repo_type="dataset", revision=dataset.pin)
    hub.requests.clear()
    assert acquire(dataset).is_verified
    assert acquire(dataset, write_copy()).is_verified
    assert hub.requests == []


@pytest.mark.parametrize("file", ["data/index.txt", FIRST])
@pytest.mark.parametrize("damage", ["truncated", "same size", "replaced", "deleted"])
def test_a_damaged_cached_file_is_downloaded_again(dataset, file, damage):
    path = acquire(dataset).root / file
    data = path.read_bytes()
    if damage in ("replaced", "deleted"):
        path.unlink()
    if damage != "deleted":
        path.write_bytes(data[:-1] + b"?" if damage == "same size" else data[:5])
    assert contents(acquire(dataset).root) == FILES


def test_a_damaged_cached_file_is_refused_offline(dataset, monkeypatch):
    (acquire(dataset).root / FIRST).write_text("scan")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(PinError, match=f"not what the hub holds: {FIRST}.*HF_HUB_OFFLINE"):
        acquire(dataset)


@pytest.mark.parametrize(
    "fault",
    [
        ("GET", "/resolve/.*pdf", "cut"),
        ("GET", "/tree/", "cut"),
        ("GET", "/resolve/", 429),
        ("HEAD", "/resolve/", 429),
        ("GET", "/tree/", 429),
        ("GET", "/revision/", 503),
    ],
)
def test_a_passing_fault_is_ridden_out(hub, dataset, fault):
    hub.fail(*fault, times=2)
    assert contents(acquire(dataset).root) == FILES
    assert hub.faults[0].times == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (("GET", "/resolve/.*/7", "cut"), "connection failed"),
        (("GET", "/resolve/.*/7", "garble"), "didn't mend"),
        (("HEAD", "/resolve/.*/7", 429), "limiting requests"),
        (("HEAD", "/resolve/.*/7", 404), "HTTP 404"),
        (("GET", "/tree/", 500), "HTTP 500"),
    ],
)
def test_a_lasting_fault_is_explained_and_the_next_run_finishes(hub, dataset, fault, message):
    hub.fail(*fault, times=math.inf)
    with pytest.raises((HubError, PinError), match=message):
        acquire(dataset)
    hub.faults.clear()
    assert contents(acquire(dataset).root) == FILES


def test_a_missing_repository_or_revision(dataset):
    with pytest.raises(HubError, match="no such repository"):
        acquire(replace(dataset, repo="lab/other"))
    with pytest.raises(HubError, match="no such revision"):
        acquire(replace(dataset, pin="0" * 40))


def test_a_gated_repository_opens_with_the_token(hub, monkeypatch):
    dataset = record(hub.add(REPO, FILES, token=TOKEN))
    with pytest.raises(HubError, match=r"gated.*HF_TOKEN"):
        acquire(dataset)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert contents(acquire(dataset).root) == FILES
    assert acquire(dataset, write_copy()).is_verified


@pytest.mark.parametrize("token", [TOKEN, TOKEN + "\x0bé"])
def test_an_error_never_holds_the_token(hub, dataset, monkeypatch, caplog, token):
    monkeypatch.setenv("HF_TOKEN", token)
    hub.fail("GET", "", 400, times=math.inf)
    with pytest.raises(HubError) as raised:
        acquire(dataset)
    assert TOKEN not in str(raised.value) + caplog.text
    assert raised.value.__cause__ is None and raised.value.__suppress_context__


def test_telemetry_is_off_although_the_client_was_imported_with_it_on(hub, dataset, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    acquire(dataset)
    assert all(REPO in path and headers["user-agent"].count(";") == 2 for _, path, headers in hub.requests)


def test_what_the_repository_lacks_is_listed_before_any_of_it_is_downloaded(hub):
    dataset = record(hub.add(REPO, {file: FILES[file] for file in ("data/index.txt", FIRST)}))
    with pytest.raises(PinError, match=r"incomplete. Missing from lab/scans at .*/1 é.pdf, .* and 3 more\.$"):
        acquire(dataset)
    assert not any(path.endswith(".pdf") for _, path, _ in hub.requests)


def test_recorded_digests_bind_a_download(dataset):
    assert acquire(replace(dataset, digests=digests(FILES))).is_verified
    with pytest.raises(PinError, match=f"recorded digests: {FIRST}"):
        acquire(replace(dataset, digests=digests({FIRST: "other"})))


def test_the_gate_comes_before_any_request_or_file(hub):
    for copy in (None, Path("nowhere")):
        with pytest.raises(UnavailableError, match="--accept-non-commercial"):
            acquire(OMNIDOCBENCH, copy)
        with pytest.raises(UnavailableError, match="UNVERIFIED, which no flag lifts"):
            acquire(WIKIANN, copy, accept_non_commercial=True)
    assert hub.requests == []
    hub.add(OMNIDOCBENCH.repo, {"OmniDocBench.json": "[]"}, commit=OMNIDOCBENCH.pin)
    assert acquire(OMNIDOCBENCH, accept_non_commercial=True).is_verified


def test_with_no_pin_nothing_is_downloaded_and_a_copy_is_labelled(hub):
    with pytest.raises(UnavailableError, match="evallake pin scans"):
        acquire(record(UNKNOWN_PIN))
    assert not acquire(record(UNKNOWN_PIN, digests=digests(FILES)), write_copy()).is_verified
    assert hub.requests == []


def test_a_copy_is_unverified_until_the_hubs_hashes_are_known(hub, dataset):
    copy = write_copy()
    unverified = acquire(dataset, copy)
    assert not unverified.is_verified and unverified.revision.startswith("sha256:")
    assert hub.requests == []
    shutil.rmtree(acquire(dataset).root)
    assert acquire(dataset, copy).revision == dataset.pin
    (copy / FIRST).write_text("scan number X")
    changed = acquire(dataset, copy)
    assert not changed.is_verified and changed.revision != unverified.revision


def test_recorded_digests_verify_a_copy_only_if_they_cover_it(dataset):
    copy = write_copy()
    assert acquire(replace(dataset, digests=digests(FILES)), copy).is_verified
    assert acquire(replace(dataset, digests=digests(FILES)), copy / "data").is_verified
    assert not acquire(replace(dataset, digests=digests(SCANS)), copy).is_verified
    assert not acquire(replace(dataset, digests=digests(FILES | {FIRST: "other"})), copy).is_verified


def test_a_folder_named_like_the_pin_proves_nothing(dataset):
    assert not acquire(dataset, write_copy().rename(dataset.pin)).is_verified


def test_an_incomplete_copy_is_refused_with_the_list(dataset):
    copy = write_copy()
    (copy / FIRST).unlink()
    with pytest.raises(PinError, match=f"Missing from .*copy: {FIRST}.$"):
        acquire(dataset, copy)
    with pytest.raises(PinError, match=r"copy: data/a.txt, data/b.txt.$"):
        acquire(replace(dataset, files=("data/a.txt", "data/index.txt", "data/b.txt")), copy)


@pytest.mark.parametrize("file", ["../outside.pdf", "/outside.pdf", "data\\..\\..\\outside.pdf"])
def test_a_listed_file_must_lie_inside(dataset, file):
    with pytest.raises(PinError, match="lies outside"):
        acquire(dataset, write_copy({"data/index.txt": file}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pin": "main"}, "not a pin.*evallake pin scans"),
        ({"pin": "54a96a6"}, "not a pin"),
        ({"pin": "a" * 64}, "commit's 40 hex"),
        ({"repo": "https://example.com/datasets/lab/scans"}, "not a URL"),
        ({"path": "."}, "either"),
        ({"digests": {"a": "abc"}}, "not a SHA-256"),
    ],
)
def test_a_wrong_record(changes, message):
    with pytest.raises(InputError, match=message):
        record(**{"pin": "a" * 40} | changes)


def test_a_copy_is_read_once_until_it_changes(dataset, monkeypatch):
    monkeypatch.setattr("evallake.ingest.digests._SETTLING_NANOSECONDS", 0)
    dataset, copy, read, real = (
        replace(dataset, digests=digests(FILES)),
        write_copy(),
        [],
        hashlib.file_digest,
    )
    monkeypatch.setattr(hashlib, "file_digest", lambda file, kind: read.append(file.name) or real(file, kind))
    assert acquire(dataset, copy).is_verified and acquire(dataset, copy).is_verified
    assert len(read) == len(set(read)) > 1
    Path("other").write_bytes(b"x" * (copy / FIRST).stat().st_size)
    shutil.copystat(copy / FIRST, "other")
    Path("other").replace(copy / FIRST)
    assert FIRST in acquire(dataset, copy).doubts[0]
