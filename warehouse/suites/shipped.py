"""evallake's own suites and datasets: the files in `declared/`, and the code that some of them need."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from evallake.ingest import corpora, jevbench, olmocr
from evallake.ingest.datasets import Dataset
from evallake.ingest.files.source import Source
from evallake.ingest.readers.base import Examples, Reader
from evallake.ingest.readers.latency import read_workload
from evallake.providers.stopping import StopsEarly
from evallake.warehouse.latency.appendix import latency_appendix
from evallake.warehouse.latency.measurer import LatencyMeasurer
from evallake.warehouse.results import jevbench as jevbench_tables
from evallake.warehouse.suites.declarations import Declared, build_declared, errors_of, read_document

_FOLDER = Path(__file__).with_name("declared")
# In the order of the results page.
_FILES = (
    "redaction",
    "parse",
    "redfm",
    "scifact",
    "jevbench",
    "laya",
    "latency",
    "arc_easy",
    "bbh",
    "gsm8k",
    "other_datasets",
)


def _list_olmocr_pdfs(root: Path) -> Iterator[str]:
    return olmocr.listed_pdfs(shipped().datasets["olmOCR-bench"].files, root)


def _read_scifact(reader: Reader, root: Path) -> Examples:
    """Give the reader the judgments alone. It finds the corpus and the queries beside them."""
    judgments = shipped().datasets["SciFact"].place_in(root, "qrels/test.tsv")
    return reader.examples([Source(root / judgments)])


def _read_latency_cases(reader: Reader, root: Path) -> Examples:
    return read_workload(Source(root / corpora.WORKLOADS.name))


# By name, the fields of a Dataset or a Suite that are code, and so can't be written in TOML.
_DATASET_CODE: dict[str, dict[str, Any]] = {
    "olmOCR-bench": {"listed_files": _list_olmocr_pdfs},
    "JevBench": {"places_in_copy": jevbench.places_in_copy},
}
_SUITE_CODE: dict[str, dict[str, Any]] = {
    "scifact": {"read": _read_scifact},
    "jevbench": {
        "read": jevbench.read_jevbench,
        "wrap_provider": StopsEarly,
        "appendix": jevbench_tables.appendix,
    },
    "latency": {"read": _read_latency_cases, "measurer": LatencyMeasurer(), "appendix": latency_appendix},
}


@cache
def part_sources() -> dict[str, Dataset]:
    """The datasets that parts read, by name."""
    return _read_file("part_sources", {}).datasets


@cache
def shipped() -> Declared:
    """Every built-in dataset and suite. Callers share the result, so they must not change it."""
    files = [_read_file(name, part_sources()) for name in _FILES]
    datasets = {
        name: replace(dataset, **_DATASET_CODE.get(name, {}))
        for file in files
        for name, dataset in file.datasets.items()
    }
    suites = [
        replace(suite, dataset=suite.dataset.completed(datasets), **_SUITE_CODE.get(suite.name, {}))
        for file in files
        for suite in file.suites
    ]
    return Declared(datasets | part_sources(), suites)


def _read_file(name: str, sources: dict[str, Dataset]) -> Declared:
    document = read_document(path := _FOLDER / f"{name}.toml")
    with errors_of(path):
        return build_declared(document, corpora.FOLDER, {}, sources)
