"""Suites and providers that an installed package adds through entry points."""

import sys
from pathlib import Path

import pytest

import evallake
from evallake.providers.building import build_provider
from tests.projects import install, rows

DATA = [{"text": "down", "label": "urgent"}, {"text": "idea", "label": "normal"}]
MODEL = """
from pathlib import Path

def predict(texts, otherwise="normal"):
    word = Path(__file__).with_name("word.txt").read_text()
    return ["urgent" if word in text else otherwise for text in texts]
"""
REGISTRATION = """
import evallake

class Constant(evallake.Provider):
    def __init__(self, request):
        self.label = request.target

    def describe(self):
        return {"label": self.label}

    def predict(self, inputs):
        return [self.label] * len(inputs)

registration = evallake.Registration("always:", "acme:Constant", ("classification",), "One label")
"""


@pytest.fixture
def package(monkeypatch):
    def add(code, group, entry):
        Path("site/acme").mkdir(parents=True)
        Path("site/acme/__init__.py").write_text(code)
        Path("site/acme/word.txt").write_text("down")
        install(Path("site"), "acme-evals", {f"evallake.{group}": dict([entry.split("=")])}, monkeypatch)

    yield add
    sys.modules.pop("acme", None)


def accuracy(provider, **more):
    return evallake.evaluate(provider, DATA, task="classification", save="a", **more).overall["accuracy"]


def test_a_function_takes_its_entry_points_name(package, cli):
    package(MODEL, "providers", "acme.words=acme:predict")
    assert [accuracy("acme.words"), accuracy("acme.words", reuse=True)] == [1, 1]
    assert rows("select provider from runs") == [("acme.words",)]
    assert accuracy("acme.words", options={"otherwise": "urgent"}) == 0.5
    assert "From acme:predict" in cli("list", "providers")


@pytest.mark.parametrize(
    ("code", "entry", "name"),
    [
        (MODEL, "acme.words=acme:predict", "acme.words"),
        (REGISTRATION, "always=acme:registration", "always:a"),
    ],
)
def test_the_fingerprint_covers_a_packages_code_and_options_but_not_its_data(package, code, entry, name):
    package(code + "\ndef later():\n    from . import helper\n", "providers", entry)
    Path("site/acme/helper.py").write_text("A = 1")
    first = build_provider(name, "classification", {})
    assert (first.is_proven, first.sees_paths) == (False, True)
    assert build_provider(name, "classification", {"otherwise": "b"}).describe() != first.describe()
    Path("site/acme/tickets.csv").write_text("text,label")
    assert build_provider(name, "classification", {}).describe() == first.describe()
    Path("site/acme/helper.py").write_text("A = 2")
    assert build_provider(name, "classification", {}).describe() != first.describe()


def test_a_registration_takes_a_target(package):
    package(REGISTRATION, "providers", "always=acme:registration")
    assert accuracy("always:urgent") == 0.5


@pytest.mark.parametrize(
    ("code", "group", "entry", "problem"),
    [
        ("import not_installed", "suites", "a=acme:suite", "No module named 'not_installed'"),
        (MODEL, "suites", "a=acme:predict", "names a function, not an evallake.Suite"),
        (MODEL, "providers", "a=acme:predcit", "has no attribute 'predcit'"),
        (MODEL, "providers", "a:b=acme:predict", "has a colon"),
    ],
)
def test_a_broken_entry_point_is_named_with_its_package(package, cli, code, group, entry, problem):
    package(code, group, entry)
    message = cli("list", group, status=2)
    assert problem in message and "acme-evals" in message
    assert accuracy("site/acme/__init__.py:predict" if code == MODEL else lambda texts: ["urgent"] * 2) > 0
