import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import evallake
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.publisher import Destination, publish
from evallake.warehouse.publishing.systems import public_system
from evallake.warehouse.suites.machine_paths import without_folders
from evallake.warehouse.suites.measuring import Choices
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.selecting import select_suites
from tests.projects import SECRET_TEXT, declare, measure_suite, page, sections, write_dataset

pytestmark = pytest.mark.slow


def places():
    return [(s["suite"], s["provider"].split(":")[1], s["is_subset"], s["is_verified"]) for s in sections()]


def test_a_section_states_its_provenance_and_no_example_text():
    declare("towns")
    run = measure_suite("towns")
    evallake.publish()
    for fact in (run.fingerprint, run.pin, f"{run.measured_at:%Y-%m-%d}", "`evallake run --suite towns`"):
        assert fact in page()
    assert "| coverage | 6 | 0 | 6 | 100.0% (61.0–100.0) | 50.0% (18.8–81.2) | 66.7% (30.0–90.3) |" in page()
    # At a recall of 39.0%, F1 could be 56.1%.
    assert "| town | 6 | 0 | 0 | 6 | n/a | 0.0% (0.0–39.0) | 0.0% (0.0–56.1) |" in page()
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


def test_a_suite_that_is_no_longer_declared_is_published_as_it_was():
    declare("towns", "rivers")
    said = '[suites.towns]\ndescription = "Towns."\ncaveat = "Few."'
    Path("evallake.toml").write_text(Path("evallake.toml").read_text().replace("[suites.towns]", said))
    # By name, the other provider would come first.
    Path("a.py").write_text(Path("providers.py").read_text())
    measure_suite("towns")
    measure_suite("towns", providers=["a.py:nothing"])
    measure_suite("rivers")
    evallake.publish()
    before = page(), sections()
    declare("rivers")
    evallake.publish()
    assert (page(), sections()) == before
    evallake.publish(carry_forward=False)
    assert [(each["provider"], each["is_default"]) for each in sections()[1:]] == [
        ("providers.py:names", True),
        ("a.py:nothing", False),
    ]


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
    [("<<<<<<< HEAD", "can't be read"), ('{"format": 3}', "Upgrade"), (None, "numbers for towns")],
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


def test_saved_answers_are_marked_and_a_commit_is_shortened_only_in_names():
    declare("towns")
    Path(saved := f"model@{'ab' * 20}.jsonl").write_text('{"prediction": []}\n' * 6)
    measure_suite("towns")
    measure_suite("towns", providers=(f"files:{saved}",))
    evallake.publish()
    assert page().partition("## towns")[2].count("read from saved files") == 1
    assert "### files:model@abababa.jsonl" in page() and f"--provider files:{saved}" in page()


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


def published_text():
    return page() + Path("docs/benchmarks/results.json").read_text()


def test_a_class_that_only_the_provider_named_is_counted_but_not_published():
    declare("towns")
    Path("providers.py").write_text("def names(texts):\n    return [[(0, 7, t[:7])] for t in texts]\n")
    measure_suite("towns")
    evallake.publish()
    assert SECRET_TEXT not in published_text()
    assert "none of their kind: 1." in page() and "| town | 6 |" in page()
    assert SECRET_TEXT in evallake.sql("select slice from metrics")["slice"].to_pylist()


def test_no_folder_of_this_machine_is_published(tmp_path, tmp_path_factory):
    declare("towns")
    code = "def find(texts, weights):\n    return [[] for _ in texts]\n"
    for folder in (tmp_path, tmp_path_factory.mktemp("one"), tmp_path_factory.mktemp("two")):
        (folder / "my.py").write_text(code)
        measure_suite(
            "towns",
            providers=[f"{folder}/my.py:find"],
            options={"weights": f"{folder}/w.bin", "publish": "weights"},
        )
    for _ in range(2):
        evallake.publish()
        assert str(tmp_path.parent) not in published_text() and len(sections()) == 3
    assert "--provider ./my.py:find --option publish=weights --option weights=./w.bin`" in page()


@pytest.mark.parametrize(
    "word", ["hf:org/model", "base_url=http://127.0.0.1:8000/v1", "a/b.py:f", "/no_think"]
)
def test_what_is_no_absolute_path_is_published_as_it_is(word):
    assert without_folders(word) == word


def test_a_mistyped_default_provider_does_not_stop_publishing():
    declare("towns", "rivers")
    config = Path("evallake.toml")
    config.write_text(config.read_text().replace("providers.py:names", "redaction.hybird", 1))
    measure_suite("rivers")
    evallake.publish()
    assert "redaction.hybird" in page().split("## Not yet measured")[1]
    selection = select_suites(load_registry().suites, [], Choices())
    assert list(selection.refused) == ["towns"] and len(selection.runnable) == 2


def test_a_models_revision_is_published():
    declare("towns")
    Path("providers.py").write_text(
        "import evallake\n"
        "class Model(evallake.Provider):\n"
        "    def describe(self): return {'revision': 'abc123'}\n"
        "    def predict(self, texts): return [[] for _ in texts]\n"
        "names = Model()\n"
    )
    measure_suite("towns")
    evallake.publish()
    assert "Model revision `abc123`" in page()


def test_a_dropped_provider_stays_off_the_page_and_can_return_without_the_lake(caplog):
    declare("towns")
    measure_suite("towns")
    measure_suite("towns", providers=["providers.py:nothing"])
    measure_suite("towns", limit=1)
    evallake.publish()
    before, config = sections(), Path("evallake.toml")
    declared = config.read_text()
    dropped = ["providers.py:nothing", "providers.py:names · SUBSET RUN", "typo"]
    config.write_text(f"{declared}[dropped]\ntowns = {dropped}", encoding="utf-8")
    for _ in range(2):
        evallake.publish()
        assert sections() == before[:1] and "its JSON sidecar: 2." in page()
        assert "providers.py:nothing" not in page() + Path("docs/benchmarks/index.html").read_text()
        shutil.rmtree("lake")
    assert '"typo"' in caplog.text and 'names "providers' not in caplog.text
    config.write_text(f"{declared}[dropped]\ntowns = '*'")
    evallake.publish()
    assert sections() == []
    config.write_text(declared)
    evallake.publish()
    assert sections() == before


def test_a_password_in_an_earlier_run_is_not_published_again(monkeypatch):
    declare("towns")
    Path("mine.py").write_text("def spans(texts, db): return [[] for _ in texts]")
    with monkeypatch.context() as before:
        before.setattr("evallake.providers.common_options.refuse_secrets", lambda *_: None)
        before.setattr("evallake.warehouse.publishing.systems.masked", lambda name, value: value)
        measure_suite(
            "towns",
            providers=["mine.py:spans"],
            options={"db": "postgresql://ann:Zq8pw@db/x", "publish": "db"},
        )
        evallake.publish()
        assert "Zq8pw" in page()
    evallake.publish()
    [section] = sections()
    assert "--option 'db=postgresql://[hidden]@db/x'" in section["command"]
    assert not any(b"Zq8pw" in path.read_bytes() for path in Path("docs").rglob("*.*"))


def published():
    evallake.publish()
    files = (path for top in ("docs", "lake/snapshots") for path in Path(top).rglob("*") if path.is_file())
    return "".join(path.read_text(errors="replace") for path in files)


def test_a_functions_options_are_published_only_if_the_user_lists_them():
    declare("towns")
    with Path("providers.py").open("a") as file:
        file.write("\ndef tuned(texts, **options):\n    return names(texts)\n")
    secrets = {"key": "swordfish", "auth": "hunter22", "pwd": "letmein1"}
    for level, price in (("low", "1"), ("high", "1"), ("high", "2")):
        options = {**secrets, "level": level, "size": "large", "publish": "size"}
        options |= {"prompt_price": price, "completion_price": price}
        measure_suite("towns", providers=["providers.py:tuned"], options=options)
    text = published()
    assert "size=large" in page() and not [each for each in (*secrets.values(), "level=high") if each in text]
    assert len(sections()) == 2


def test_an_old_sidecars_names_come_to_state_the_floor_and_hide_options():
    declare("towns")
    measure_suite("towns")
    evallake.publish()
    assert "floor=" not in page()
    sidecar = Path("docs/benchmarks/results.json")
    sidecar.write_text(
        sidecar.read_text()
        .replace('"format": 2', '"format": 1')
        .replace('"options": {}', '"options": {"pwd": "swordfish"}')
    )
    shutil.rmtree("lake")
    measure_suite("towns")
    evallake.publish()
    assert sorted(sorted(each["options"]) for each in sections()) == [[], ["floor", "pwd"]]
    assert "providers.py:names (floor=true, pwd=" in page() and "swordfish" not in published_text()
    assert public_system("redaction.gliner_pii", {})["options"] == {"floor": "true"}
