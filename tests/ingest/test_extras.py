import tomllib
from pathlib import Path

import pytest

from evallake.ingest import extras
from evallake.providers.building import build_provider

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def test_every_extra_is_known_and_part_of_all():
    declared = dict(PROJECT["optional-dependencies"])
    assert declared.pop("all") == [f"evallake[{','.join(sorted(declared))}]"]
    assert declared.keys() == extras.EXTRAS.keys()


def test_the_ui_without_its_extra_names_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(extras.EXTRAS, "ui", ("not_installed",))
    assert 'pip install ".[ui]"' in cli("ui", status=1)


def test_pdfplumber_without_its_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(extras.EXTRAS, "pdf", ("not_installed",))
    with pytest.raises(extras.UnavailableError, match=r'pip install "\.\[pdf\]"'):
        build_provider("parser.pdfplumber", "parse", {})
