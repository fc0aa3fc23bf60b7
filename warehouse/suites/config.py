"""`evallake.toml`: the user's own datasets and suites, and the settings of their page."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evallake.ingest.datasets import Dataset
from evallake.ingest.errors import unknown_name
from evallake.warehouse.suites.declarations import (
    Declared,
    build_declared,
    errors_of,
    find_name,
    read_document,
)
from evallake.warehouse.suites.schema import Document, PageTable, as_list
from evallake.warehouse.suites.shipped import part_sources


@dataclass(frozen=True)
class PageSettings:
    # evallake's own suites that the page lists although they weren't run.
    suites: Sequence[str]
    # By run id, what the publisher says beside its figure.
    caveats: Mapping[str, str]
    # For each suite, what is kept off the page.
    dropped: Mapping[str, Sequence[str]]


def config_path() -> Path:
    return Path(os.environ.get("EVALLAKE_CONFIG") or "evallake.toml")


def read_config(known: Mapping[str, Dataset]) -> Declared:
    """The file's datasets and suites. Both may draw on the `known` datasets."""
    document = _read_config_document()
    with errors_of(config_path()):
        usable = without_shadowed(known, document.datasets)
        return build_declared(document, config_path().parent, usable, part_sources())


def read_page_settings(known: Collection[str]) -> PageSettings:
    """The tables `[page]` and `[dropped]`, given the names of the `known` suites."""
    document = _read_config_document()
    with errors_of(config_path()):
        page = PageTable.read(document.page, "page")
        if unknown := set(as_list(page.suites)) - {*known, "all"}:
            raise unknown_name("suite in [page]", min(unknown), [*known, "all"])
    dropped = {suite: as_list(names) for suite, names in document.dropped.items()}
    return PageSettings(as_list(page.suites), page.caveats, dropped)


def without_shadowed(known: Mapping[str, Dataset], tables: Mapping[str, Any]) -> dict[str, Dataset]:
    """Leave out the parts' sources whose names the user's `tables` take for datasets of their own.

    Those sources have common names, such as "emotion". A table that gives a credit declares a new dataset.
    """
    own = [name for name, table in tables.items() if isinstance(table, dict) and "credit" in table]
    return {
        name: dataset
        for name, dataset in known.items()
        if not (dataset is part_sources().get(name) and find_name(own, name))
    }


def _read_config_document() -> Document:
    """The file is optional, unless EVALLAKE_CONFIG names it."""
    if config_path().exists() or os.environ.get("EVALLAKE_CONFIG"):
        return read_document(config_path())
    return Document()
