"""Every known suite and dataset: built in, added by packages, declared in `evallake.toml` or registered."""

from dataclasses import dataclass, replace
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from evallake.ingest.datasets import Dataset
from evallake.ingest.errors import InputError
from evallake.ingest.known_datasets import KNOWN_DATASETS
from evallake.ingest.parts.composite import Composite
from evallake.ingest.parts.sources import SOURCES
from evallake.providers import packages
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.config import read_config

# Modules of this package that define `SUITES`, in the order of the results page.
BUILT_IN = (
    "redaction",
    "parse",
    "redfm",
    "scifact",
    "jevbench",
    "laya",
    "latency",
)  # fmt: skip
# Further suites, in the format of `evallake.toml`.
_DECLARED = Path(__file__).with_name("declared")

_registered: dict[str, Suite] = {}


@dataclass(frozen=True)
class Registry:
    suites: dict[str, Suite]
    datasets: dict[str, Dataset]


def register_suite(suite: Suite) -> Suite:
    """Add `suite` for the rest of this process. Registering its name again replaces it."""
    _registered[suite.name] = suite
    return suite


def shipped_suites() -> list[Suite]:
    """evallake's own."""
    coded = [suite for module in BUILT_IN for suite in import_module(f"{__package__}.{module}").SUITES]
    return coded + [
        suite for path in sorted(_DECLARED.glob("*.toml")) for suite in read_config({}, (), path)[1]
    ]


def built_in() -> tuple[list[Suite], dict[str, Dataset]]:
    """The suites and datasets that are known without `evallake.toml`."""
    suites = shipped_suites()
    suites += map(_packaged_suite, entry_points(group=packages.SUITES))
    suites += _registered.values()
    datasets = {each.dataset.name: each.dataset for each in suites if not isinstance(each.dataset, Composite)}
    others = (*KNOWN_DATASETS, *SOURCES.values())
    return suites, datasets | {each.name: each for each in others if each.name not in datasets}


def _packaged_suite(entry: EntryPoint) -> Suite:
    if not isinstance(suite := packages.load_entry(entry), Suite):
        raise packages.entry_error(entry, f"names a {type(suite).__name__}, not an evallake.Suite")
    return suite


def load_registry() -> Registry:
    suites, datasets = built_in()
    declared_datasets, declared_suites = read_config(datasets, suites)
    # The file may complete a built-in dataset.
    suites = [
        replace(each, dataset=each.dataset.completed(declared_datasets))
        for each in (*suites, *declared_suites)
    ]
    by_slug: dict[str, Suite] = {}
    for suite in suites:
        if by_slug.setdefault(suite.slug, suite) is not suite:
            raise InputError(
                f'There is already a suite called "{by_slug[suite.slug].name}". Give yours another name.'
            )
    return Registry({suite.name: suite for suite in by_slug.values()}, datasets | declared_datasets)
