import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import evallake
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publishing.publisher import Destination, publish
from evallake.warehouse.suites.registry import load_registry
from tests.projects import SECRET_TEXT, declare, measure_suite, page, sections, write_dataset


def places():
    return [(s["suite"], s["provider"].split(":")[1], s["is_subset"], s["is_verified"]) for s in sections()]


def test_a_section_states_its_provenance_and_no_example_text():
    declare("towns")
    run = measure_suite("towns")
    evallake.publish()
    for fact in (run.fingerprint, run.pin, f"{run.measured_at:%Y-%m-%d}", "`evallake run --suite towns`"):
        assert fact in page()
    assert "| coverage | 6 | 0 | 6 | 100.0% | 50.0% | 66.7% |" in page()
    assert "| town | 6 | 0 | 0 | 6 | n/a | 0.0% | 0.0% |" in page()
    assert "- **redaction**" in page().split("## Not yet measured")[1]
    assert "87.1" in page().split("## Claims by others")[1]
    assert SECRET_TEXT not in page() + Path("docs/benchmarks/results.json").read_text()
    assert len(list(Path("lake/snapshots").iterdir())) == 1


def test_a_fresh_clone_carries_sections_forward_from_the_sidecar():
    declare("towns", "rivers")
    measure_suite("towns")
    evallake.publish()
    [before] = sections()
    shutil.rmtree("lake")
    declare("rivers")
    measure_suite("rivers")
    evallake.publish()
    assert sections()[1] == before and sections()[0]["suite"] == "rivers"
    shutil.rmtree("docs")
    evallake.publish()
    assert sections()[1] == before
    evallake.publish(carry_forward=False)
    assert [section["suite"] for section in sections()] == ["rivers"]


def test_lesser_runs_stand_beside_the_full_one():
    declare("towns")
    write_dataset("towns", rows=3, folder="copy")
    full = measure_suite("towns")
    assert measure_suite("towns", limit=2).example_count == 4
    copy = measure_suite("towns", dataset_roots={"towns": "copy"})
    measure_suite("towns", providers=["providers.py:nothing"])
    evallake.publish()
    assert places() == [
        ("towns", "names", False, True),
        ("towns", "nothing", False, True),
        ("towns", "names", False, False),
        ("towns", "names", True, True),
    ]
    assert sections()[0]["run_id"] == full.run_id
    assert "SUBSET RUN" in page() and "UNVERIFIED COPY" in page() and copy.revision in page() != full.revision
    measure_suite("towns", force=True)
    evallake.publish()
    assert places() == [("towns", "names", False, True), ("towns", "nothing", False, True)]


def test_a_repinned_number_is_withdrawn_until_it_is_measured_again():
    declare("towns")
    measure_suite("towns")
    evallake.publish()
    declare("towns", rows=8)
    for _ in range(2):
        evallake.publish()
        assert sections() == [] and "re-pinned" in page() and "66.7%" not in page()
        shutil.rmtree("lake")
    measure_suite("towns")
    evallake.publish()
    assert sections()[0]["example_count"] == 8 and "re-pinned" not in page()


@pytest.mark.parametrize(
    ("sidecar", "message"),
    [("<<<<<<< HEAD", "can't be read"), ('{"format": 2}', "Upgrade"), (None, "numbers for towns")],
)
def test_a_page_is_not_overwritten_when_its_numbers_would_be_lost(sidecar, message):
    declare("towns")
    measure_suite("towns")
    evallake.publish()
    before, path = page(), Path("docs/benchmarks/results.json")
    shutil.rmtree("lake")
    path.write_text(sidecar) if sidecar else path.unlink()
    with pytest.raises(evallake.InputError, match=message):
        evallake.publish()
    assert page() == before


def test_somebody_elses_page_is_left_alone(cli):
    Path("notes.md").write_text("My notes")
    assert "left alone" in cli("publish", "--markdown-out", "notes.md", status=2)
    assert Path("notes.md").read_text() == "My notes"


def test_labels_stay_text():
    declare("towns", kind="<img src=x>|[a](b)\n# c")
    measure_suite("towns")
    evallake.publish()
    assert r"| &lt;img src=x&gt;\|\[a\](b) \# c | 6 |" in page()


def test_failures_are_shown():
    declare("towns")
    Path("providers.py").write_text(
        "def names(texts):\n    return [[] if t[-1] != '2' else {}[t] for t in texts]\n"
    )
    measure_suite("towns")
    evallake.publish()
    assert "6 examples, 1 failed or missing" in page() and SECRET_TEXT not in page()


def test_a_suites_other_providers_are_listed_until_they_have_numbers():
    declare("towns")
    wanted = ("redaction.hybrid_rule", "redaction.gliner2", "redaction.unregistered")
    suites = {"towns": replace(load_registry().suites["towns"], other_providers=wanted)}

    def listed():
        to = Destination(Path("docs/BENCHMARKS.md"), Path("docs/benchmarks/results.json"))
        return [entry.provider for entry in publish(Lake(None), suites, to).not_yet_measured]

    assert listed() == [None, "redaction.hybrid_rule", "redaction.gliner2"]
    measure_suite("towns")
    measure_suite("towns", providers=["redaction.hybrid_rule"])
    assert listed() == ["redaction.gliner2"]
    assert (
        "`evallake run --suite towns --provider redaction.gliner2`" in page().split("## Not yet measured")[1]
    )
