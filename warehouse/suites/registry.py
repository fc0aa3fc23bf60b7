"""Every known suite and dataset: built in, added by packages, declared in `evallake.toml` or registered."""

from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint, entry_points

from evallake.ingest.datasets import Dataset
from evallake.ingest.errors import InputError
from evallake.providers import packages
from evallake.warehouse.suites.base import Suite
from evallake.warehouse.suites.config import read_config
from evallake.warehouse.suites.declarations import Declared
from evallake.warehouse.suites.shipped import shipped

_registered: dict[str, Suite] = {}


@dataclass(frozen=True)
class Registry:
    suites: dict[str, Suite]
    datasets: dict[str, Dataset]


def register_suite(suite: Suite) -> Suite:
    """Add `suite` for the rest of this process. Registering its name again replaces it."""
    _registered[suite.name] = suite
    return suite


def load_registry() -> Registry:
    """Gather the suites and datasets. `evallake.toml` is read anew, so that an edit takes effect at once."""
    known = known_without_config()
    config = read_config(known.datasets)
    by_slug: dict[str, Suite] = {}
    for suite in (*known.suites, *config.suites):
        if suite.slug in by_slug:
            raise InputError(
                f'There is already a suite called "{by_slug[suite.slug].name}". Give yours another name.'
            )
        # The file may complete a built-in dataset.
        by_slug[suite.slug] = replace(suite, dataset=suite.dataset.completed(config.datasets))
    return Registry({suite.name: suite for suite in by_slug.values()}, known.datasets | config.datasets)


def known_without_config() -> Declared:
    """The suites and datasets that are built in, added by packages or registered."""
    packaged = map(_load_packaged_suite, entry_points(group=packages.SUITES))
    suites = [*shipped().suites, *packaged, *_registered.values()]
    datasets = {suite.dataset.name: suite.dataset for suite in suites if not suite.parts}
    others = {name: dataset for name, dataset in shipped().datasets.items() if name not in datasets}
    return Declared(datasets | others, suites)


def _load_packaged_suite(entry: EntryPoint) -> Suite:
    if not isinstance(suite := packages.load_entry(entry), Suite):
        raise packages.entry_error(entry, f"names a {type(suite).__name__}, not an evallake.Suite")
    return suite
