import hashlib
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import evallake
from evallake.ingest.acquisition import acquire
from evallake.providers.decisions import DEFAULT_DECIDER
from evallake.warehouse.suites import shipped as shipped_module
from evallake.warehouse.suites.config import read_page_settings
from evallake.warehouse.suites.registry import load_registry
from evallake.warehouse.suites.shipped import shipped
from tests.projects import calls, declare, measure_suite

DATASET = shipped().datasets["evallake-pii"]


@pytest.mark.parametrize("pin", ["main", "v1.2", "54a96a6", "refs/tags/" + "a" * 30, ""])
def test_a_branch_or_tag_is_no_pin(pin):
    with pytest.raises(evallake.InputError, match="pin"):
        replace(DATASET, pin=pin)


def test_the_shipped_corpus_is_verified_and_an_edit_fails(tmp_path):
    assert acquire(DATASET).is_verified
    (tmp_path / "pii.jsonl").write_bytes((DATASET.path / "pii.jsonl").read_bytes() + b"\n")
    with pytest.raises(evallake.EvallakeError, match="doesn't match its pin"):
        acquire(replace(DATASET, path=tmp_path))


@pytest.mark.parametrize(
    ("licence", "flag", "message"),
    [
        ("CC-BY-NC-4.0", False, "--accept-non-commercial"),
        ("cc by-nc-sa 4.0", False, "--accept-non-commercial"),
        ("research only", False, "--accept-non-commercial"),
        ("UNVERIFIED", True, "no flag lifts"),
        ("unknown", True, "no flag lifts"),
    ],
)
def test_the_gate_comes_before_any_look_at_the_files(licence, flag, message):
    declare("towns", licence=licence)
    Path("towns.jsonl").unlink()
    with pytest.raises(evallake.EvallakeError, match=message):
        measure_suite("towns", accept_non_commercial=flag)


def test_the_flag_admits_a_non_commercial_dataset():
    declare("towns", licence="CC-BY-NC-4.0")
    assert "--accept-non-commercial" in measure_suite("towns", accept_non_commercial=True).command


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("credit", "credti", 'Did you mean "credit"'),
        ('"CC0-1.0"', '"do what you like"', "SPDX"),
        ('task = "redaction"', 'task = "redactoin"', 'Did you mean "redaction"'),
        ('task = "redaction"', "task = 3", "text in quotes"),
        ('dataset = "towns"', 'dataset = "town"', 'Did you mean "towns"'),
        ("[suites.towns]", "[suites.redaction]", "already a suite"),
        ("[suites.towns]", "[suites.towns", "line 9"),
    ],
)
def test_mistakes_in_the_config_are_named(cli, old, new, message):
    declare("towns")
    Path("evallake.toml").write_text(Path("evallake.toml").read_text().replace(old, new))
    assert message in cli("list", "suites", status=2)


SUITE = '[suites.a]\ntask = "redaction"\ndataset = "evallake-pii"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[suite.a]", 'Unknown key in the top level: "suite". Did you mean "suites"?'),
        ("suites = 3", '"suites" in the top level must be a table.'),
        ("suites.a = 3", '"a" in [suites] must be a table.'),
        ("[suites.a]", "[suites.a] needs task, dataset."),
        ("[datasets.a]\nfiles = 'a'", "[datasets.a] needs corpus_licence, toolkit_licence, credit."),
        ("[datasets.a]\nfiles = [1]", '"files" in [datasets.a] must be text, or a list of texts.'),
        ("[datasets.a.columns]\nlable = 'x'", '[datasets.a.columns]: "lable". Did you mean "label"?'),
        (SUITE + "repeats = '3'", '"repeats" in [suites.a] must be a whole number.'),
        (SUITE + "reuse = 'yes'", '"reuse" in [suites.a] must be true or false.'),
        (SUITE + "fail_on_regression = 1", "must be true, false or a table."),
        (SUITE + "fail_on_regression.tolerance = []", 'must be a number, or a share such as "5%".'),
        (SUITE + "fail_on_regression.metric = 'f1'", '[suites.a.fail_on_regression]: "metric". Did you'),
        (SUITE + "claims = [1]", 'Each of "claims" in [suites.a] must be a table.'),
        (SUITE + "claims = [{ system = 'x' }]", "[[suites.a.claims]] needs figures, source."),
        ("[suites.a]\nparts = []", "[suites.a] lists no parts."),
        ("[suites.a]\nparts = 'masive51/*'", 'Unknown part "masive51/*"'),
        ("[page.caveats]\nrun = 1", '"run" in [page.caveats] must be text in quotes.'),
        ("[dropped]\nredaction = 1", '"redaction" in [dropped] must be text, or a list of texts.'),
    ],
)
def test_a_mistake_names_the_file_the_table_and_the_key(text, message):
    Path("evallake.toml").write_text(text)
    with pytest.raises(evallake.InputError, match=r"^evallake\.toml: ") as error:
        read_page_settings(load_registry().suites)
    assert message in str(error.value)


def test_parts_are_chosen_by_pattern():
    Path("evallake.toml").write_text('[suites.a]\nparts = ["massive51/zh-*", "order/xnli.en"]\nprovider = ""')
    suite = load_registry().suites["a"]
    names = [part.name for part in suite.parts]
    assert names == ["massive51/zh-CN", "massive51/zh-TW", "colab/xnli.en", "order/xnli.en"]
    assert suite.provider is None


def test_every_file_of_built_in_suites_is_read():
    folder = Path(shipped_module.__file__).with_name("declared")
    documents = [tomllib.loads(path.read_text(encoding="utf-8")) for path in folder.iterdir()]
    assert {name for each in documents for name in each.get("datasets", ())} == shipped().datasets.keys()
    suites = {suite.name: suite for suite in shipped().suites}
    assert {name for each in documents for name in each.get("suites", ())} == suites.keys()
    assert {suites[name].provider for name in ("jevbench", "latency", "laya_colab")} == {DEFAULT_DECIDER}


def test_the_pins_of_suites_of_parts_are_the_published_ones():
    """They are computed, so a change to a part, a source or a question would withdraw published numbers."""
    assert {suite.name: suite.dataset.pin[7:19] for suite in shipped().suites if suite.parts} == {
        "laya_applications": "efd6aebbb976",
        "laya_colab": "c74159d043cb",
        "laya_languages": "242e7409006a",
        "vision_decisions": "c04cd7114b89",
    }


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--suite", "all", "--provider", "providers.py:names"], 2, "--suite all"),
        (["--suite", "town"], 2, 'Did you mean "towns"'),
        (["--suite", "redaction", "--provider", "redaction.rule"], 2, "redaction.hybrid_rule"),
        (["--suite", "redaction", "--option", "colour=red"], 2, "colour"),
        (["--suite", "redaction", "--dataset-root", "nowhere"], 2, "doesn't exist"),
        (["--suite", "towns"], 1, "--accept-non-commercial"),
    ],
)
def test_a_run_that_cannot_start_writes_nothing(cli, arguments, status, message):
    declare("towns", licence="CC-BY-NC-4.0")
    assert message in cli("run", *arguments, status=status)
    assert not calls() and not Path("lake").exists() and not Path("docs").exists()


def test_the_list_of_suites_fits_a_terminal_and_loses_nothing(cli):
    listed = cli("list", "suites")
    assert max(map(len, listed.splitlines())) <= 120
    for row in evallake.catalog("suites").to_pylist():
        assert all(text in " ".join(listed.split()) for text in row.values() if text)


def test_a_dataset_says_how_its_files_are_read():
    content = "text,label\ncafé,a\nthé,b\nTotal,2\n".encode("cp1252")
    Path("drinks.csv").write_bytes(content)
    Path("said.txt").write_text("a\na\n")
    Path("evallake.toml").write_text(f"""
        [datasets.drinks]
        files = "drinks.csv"
        pin = "{hashlib.sha256(content).hexdigest()}"
        corpus_licence = "CC0-1.0"
        toolkit_licence = "CC0-1.0"
        credit = "Us"
        reading = {{ encoding = "cp1252", last_row = "totals" }}

        [suites.drinks]
        task = "classification"
        dataset = "drinks"
        provider = "files:said.txt"
    """)
    measure_suite("drinks")
    assert evallake.show("drinks").overall["accuracy"] == 0.5


def test_an_error_that_advises_a_flag_names_the_suites_key():
    declare("towns")
    with Path("evallake.toml").open("a") as config:
        config.write('by = ["country"]\n')
    with pytest.raises(evallake.InputError, match=r'no column "country".*In a suite, --by is the key `by`'):
        measure_suite("towns")
