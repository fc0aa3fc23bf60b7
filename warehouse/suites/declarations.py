"""Builds datasets and suites from the tables of a TOML file, whether it is the user's or a built-in one."""

import shlex
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evallake.ingest.datasets import UNKNOWN_PIN, Dataset
from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.files.reading import Reading
from evallake.ingest.licences import terms_of
from evallake.ingest.options import parse_options
from evallake.ingest.readers.base import Columns
from evallake.warehouse.comparing.gate import Gate
from evallake.warehouse.suites import schema
from evallake.warehouse.suites.base import Claim, Suite
from evallake.warehouse.suites.parts import find_parts, suite_of_parts

# The keys of a dataset's table that say how its files are read. They end up in the suites that use it.
_READING_KEYS = ("columns", "fields", "label_map", "reading")


@dataclass(frozen=True)
class Declared:
    """What a file declares."""

    datasets: dict[str, Dataset]
    suites: list[Suite]


@dataclass(frozen=True)
class DeclaredDataset:
    dataset: Dataset
    columns: Columns = field(default_factory=Columns)
    reading: Reading = field(default_factory=Reading)


@contextmanager
def errors_of(path: Path) -> Iterator[None]:
    """Turn what goes wrong while a file is read into an InputError that names the file."""
    try:
        yield
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def read_document(path: Path) -> schema.Document:
    with errors_of(path):
        return schema.Document.read(tomllib.loads(path.read_text(encoding="utf-8-sig")))


def build_declared(
    document: schema.Document, folder: Path, known: Mapping[str, Dataset], part_sources: Mapping[str, Dataset]
) -> Declared:
    """Build the document's datasets and suites. They may use the `known` datasets, and paths in `folder`."""
    own: dict[str, DeclaredDataset] = {}
    for name, table in document.datasets.items():
        declared = build_dataset(name, table, folder, known)
        if declared.dataset.name in own:
            raise InputError(f'The dataset "{declared.dataset.name}" has two tables. Merge them.')
        own[declared.dataset.name] = declared
    datasets = {name: DeclaredDataset(dataset) for name, dataset in known.items()} | own
    suites = [
        _build_suite_of_parts(name, table, part_sources)
        if isinstance(table, dict) and "parts" in table
        else _build_suite(name, table, datasets)
        for name, table in document.suites.items()
    ]
    return Declared({name: each.dataset for name, each in own.items()}, suites)


def build_dataset(name: str, table: Any, folder: Path, known: Mapping[str, Dataset]) -> DeclaredDataset:
    """Build a new dataset from its table, or complete the `known` one of that name."""
    keys = schema.DatasetTable.read(table, "datasets", name)
    record = keys.given(without=_READING_KEYS)
    known_name = find_name(known, name)
    column_names = keys.columns.given() if keys.columns else {}
    return DeclaredDataset(
        _complete(known[known_name], record) if known_name else _new_dataset(name, record, folder),
        Columns(**column_names, fields=keys.fields, label_map=keys.label_map),
        parse_options(Reading, keys.reading, "reading option"),
    )


def find_name(names: Collection[str], name: str) -> str | None:
    """The one of `names` that is `name` in any letter case. An exact match wins."""
    if name in names:
        return name
    return next((each for each in names if each.casefold() == name.casefold()), None)


def _new_dataset(name: str, record: dict[str, Any], folder: Path) -> Dataset:
    if record.get("digests"):
        record.setdefault("files", list(record["digests"]))
    keys = schema.NewDatasetTable.read(record, "datasets", name)
    if keys.pin is None:
        raise InputError(
            f"[datasets.{name}] needs pin. To find and record it, run: evallake pin {shlex.quote(name)}"
        )
    if keys.path is not None or keys.repo is None:
        record["path"] = folder / Path(keys.path or ".").expanduser()
    return Dataset(name=name, **record)


def _complete(dataset: Dataset, record: Mapping[str, Any]) -> Dataset:
    """Fill in a known dataset's unknown pin or licences. What is already established can't be overruled."""
    unverified = [
        f"{part}_licence" for part, name in dataset.licences.items() if terms_of(name) == "unverified"
    ]
    unknown = [*unverified, *(("pin", "files") if dataset.pin == UNKNOWN_PIN else ())]
    for key, value in record.items():
        if key not in (*unknown, "digests", "licence_source") and value != getattr(dataset, key):
            raise InputError(
                f'The dataset "{dataset.name}" is built in or registered, and its {key} can\'t be changed. '
                "Give yours another name."
            )
    if record.keys() & unverified and not record.get("licence_source", "").strip():
        raise InputError(
            f'Say where you verified the licence of "{dataset.name}": give licence_source, '
            "or --licence-source to `evallake pin`. The results page shows it."
        )
    return replace(dataset, **record)


def _build_suite(name: str, table: Any, datasets: Mapping[str, DeclaredDataset]) -> Suite:
    keys = schema.SuiteTable.read(table, "suites", name)
    if (dataset_name := find_name(datasets, keys.dataset)) is None:
        raise unknown_name("dataset", keys.dataset, datasets)
    declared = datasets[dataset_name]
    gate: Any = keys.fail_on_regression
    if isinstance(gate, dict):
        gate = Gate(**schema.GateTable.read(gate, "suites", name, "fail_on_regression").given())
    return Suite(
        name=name,
        task=keys.task,
        dataset=declared.dataset,
        columns=replace(declared.columns, by=tuple(schema.as_list(keys.by)), group=keys.group),
        reading=declared.reading,
        other_providers=tuple(keys.other_providers),
        provider_needs_download=keys.provider_needs_download,
        prompting={
            key: value for key, value in keys.given().items() if key in schema.PromptingKeys.model_fields
        },
        scoring=keys.scoring,
        caveat=keys.caveat,
        repeats=keys.repeats,
        fail_on_regression=gate,
        **_common_arguments(keys),
    )


def _build_suite_of_parts(name: str, table: Any, sources: Mapping[str, Dataset]) -> Suite:
    keys = schema.SuiteOfPartsTable.read(table, "suites", name)
    if not (parts := find_parts(schema.as_list(keys.parts))):
        raise InputError(f"[suites.{name}] lists no parts.")
    return suite_of_parts(name, parts, sources, **_common_arguments(keys))


def _common_arguments(keys: schema.CommonSuiteKeys) -> dict[str, Any]:
    arguments = {
        "options": keys.options,
        "description": keys.description,
        "reuse": keys.reuse,
        "claims": tuple(Claim(**claim.given()) for claim in keys.claims),
    }
    if keys.provider is not None:
        # TOML has no null, so empty text says that there is no default provider.
        arguments["provider"] = keys.provider or None
    return arguments
