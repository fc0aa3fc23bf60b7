"""What evallake 0.1.0 wrote must open whole in every later version."""

import json
import shutil
from pathlib import Path

import pytest

import evallake
from tests.projects import page, sections
from tests.warehouse.formats import assert_holds_every_row, facts

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format_1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_bytes())
SIDECAR = json.loads((FIXTURE / "docs/benchmarks/results.json").read_bytes())


@pytest.fixture(autouse=True)
def old_project(own_folder):
    shutil.copytree(FIXTURE, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("rescored", [False, True])
def test_every_row_is_still_there(cli, rescored):
    if rescored:
        shutil.rmtree("lake/scores")
    assert_holds_every_row(cli, EXPECTED)


@pytest.mark.parametrize("lost", [["lake"], ["docs"], ["docs", "lake/snapshots"], ["docs", "lake/runs"]])
def test_the_published_numbers_are_carried_forward(cli, lost):
    for folder in lost:
        shutil.rmtree(folder)
    cli("publish")
    assert len(sections()) == len(SIDECAR["sections"]) == 2
    for old in SIDECAR["sections"]:
        [new] = (each for each in sections() if each["run_id"] == old["run_id"])
        provenance = {key: value for key, value in old.items() if key != "metrics"}
        # They were measured over the floor, so neither is the suite's default of today.
        provenance |= {"options": {"floor": "true"}, "command": old["command"] + " --option floor=true"}
        provenance["is_default"] = False
        assert provenance == {key: new[key] for key in provenance}
        assert facts(old["metrics"], old["metrics"][0]) <= facts(new["metrics"], old["metrics"][0])
        assert old["provider"] in page()


def test_rescoring_keeps_the_slices_and_does_not_guess_the_golds_column():
    old = [row for row in EXPECTED["examples"] if row["run_id"].startswith("classification")]
    gold = [{"text": row["input"], "label": row["gold"], **row["slices"]} for row in old]
    assert evallake.rescore("classification", gold).slices == evallake.show("classification").slices
    with pytest.raises(evallake.InputError, match="--label-col"):
        evallake.rescore("classification", [row | {"second_opinion": "x"} for row in gold])


def test_a_sliced_column_can_be_erased_by():
    before = evallake.show("classification").overall
    removal = evallake.erase("columns ->> 'source' = 'web' and name = 'classification'", yes=True)
    assert removal.examples and evallake.show("classification").overall != before
