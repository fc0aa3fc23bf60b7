"""A user's folder with a small dataset, a provider that counts its calls, and an evallake.toml."""

import hashlib
import json
from pathlib import Path
from unittest import mock

import evallake
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.scoring import querying
from evallake.warehouse.suites.measuring import Choices, measure
from evallake.warehouse.suites.parts import with_parts
from evallake.warehouse.suites.registry import load_registry

SECRET_TEXT = "Zebulon"
PROVIDERS = """
from pathlib import Path

def names(texts):
    with Path("calls.log").open("a") as log:
        log.write("x" * len(texts))
    return [[(0, 7, "name")] for _ in texts]

def nothing(texts):
    return [[] for _ in texts]
"""
SUITE = """
[datasets.{name}]
files = ["{name}.jsonl"]
pin = "sha256:{digest}"
corpus_licence = "{licence}"
toolkit_licence = "MIT"
credit = "Generated for this test"

[suites.{name}]
task = "redaction"
dataset = "{name}"
provider = "providers.py:names"
"""


def write_dataset(name, rows=6, kind="name", folder="."):
    """Every document has a name, which `names` finds, and a town, which it doesn't."""
    documents = (
        {
            "text": f"{SECRET_TEXT} of Ulm {n}",
            "language": "de" if n % 2 else "en",
            "label": [[0, 7, kind], [11, 14, "town"]],
        }
        for n in range(rows)
    )
    content = "".join(json.dumps(document) + "\n" for document in documents).encode()
    Path(folder).mkdir(exist_ok=True)
    Path(folder, f"{name}.jsonl").write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def declare(*names, licence="CC0-1.0", **dataset):
    Path("providers.py").write_text(PROVIDERS)
    tables = (
        SUITE.format(name=name, digest=write_dataset(name, **dataset), licence=licence) for name in names
    )
    Path("evallake.toml").write_text("".join(tables))


def calls():
    return len(Path("calls.log").read_text()) if Path("calls.log").exists() else 0


def measure_suite(name, lake=None, **chosen):
    """What the predictions asset does, without Dagster."""
    suite, choices = with_parts(load_registry().suites, [name])[name], Choices(**chosen)
    [(provider, options)] = choices.providers_for(suite)
    return measure(Lake(lake), suite, choices, provider, options).run


def saving_in_bulk():
    """For runs that only set a test up. Each would write warehouse.duckdb, which is left to the first query."""
    return mock.patch.object(querying, "_write", lambda *arguments: None)


def save_labels(name, predictions="aabb", **arguments):
    """A small run. The gold is "aaab", so by default its accuracy is 0.75."""
    data = [{"label": gold, "prediction": found} for gold, found in zip("aaab", predictions, strict=True)]
    return evallake.evaluate(data=data, task="classification", save=name, **arguments)


def rows(query, **arguments):
    return [tuple(row.values()) for row in evallake.sql(query, **arguments).to_pylist()]


def page():
    return Path("docs/BENCHMARKS.md").read_text()


def sections():
    return json.loads(Path("docs/benchmarks/results.json").read_text())["sections"]


def install(folder, name, entry_points, monkeypatch):
    """What an editable install leaves: the folder on the path, and its entry points."""
    (metadata := folder / f"{name.replace('-', '_')}-1.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in entries.items())
            for group, entries in entry_points.items()
        )
    )
    monkeypatch.syspath_prepend(folder.absolute())
