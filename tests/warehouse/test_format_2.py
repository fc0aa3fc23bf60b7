"""A lake of format 2 must open whole in every later version."""

import json
import shutil
from pathlib import Path

import pytest

import evallake
from tests.projects import rows
from tests.warehouse.formats import assert_holds_every_row

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format_2"


@pytest.fixture(autouse=True)
def stored_project(own_folder):
    shutil.copytree(FIXTURE, ".", dirs_exist_ok=True)


def test_every_row_is_still_there(cli):
    assert_holds_every_row(cli, json.loads(Path("expected.json").read_bytes()))


def test_the_stopped_run_is_continued():
    [(billed,)] = rows("select count(*) from usage")
    arguments = {"task": "classification", "options": {"batch_size": 2}, "save": "stopped", "reuse": True}
    assert evallake.evaluate("model.py:predict", "tickets.csv", **arguments).overall["accuracy"] == 0.8
    assert rows("select count(*) from usage") == [(billed + 2,)]
