"""`evallake.toml`: the user's own datasets and suites."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evallake.ingest.datasets import Dataset
from evallake.ingest.errors import InputError, unknown_name
from evallake.ingest.readers.base import Columns
from evallake.warehouse.suites.base import Claim, Suite

_TEXTS = (str, list)
_TOP_KEYS = {"datasets": dict, "suites": dict}
_DATASET_KEYS = {"pin": str, "files": _TEXTS, "corpus_licence": str, "toolkit_licence": str, "credit": str}
_DATASET_EXTRAS = {"path": str, "columns": dict, "fields": dict, "label_map": dict}
_COLUMN_KEYS = dict.fromkeys(("id", "text", "label", "prediction", "predicted_label"), str)
_SUITE_KEYS = {"task": str, "dataset": str}
_SUITE_EXTRAS = {
    "provider": str,
    "options": dict,
    "scoring": dict,
    "by": _TEXTS,
    "description": str,
    "claims": list,
}
_CLAIM_KEYS = {"system": str, "figures": dict, "source": str}
_TYPE_NAMES = {str: "text in quotes", dict: "a table", list: "a list", _TEXTS: "text, or a list of texts"}


def config_path() -> Path:
    return Path(os.environ.get("EVALLAKE_CONFIG") or "evallake.toml")


def read_config(built_in: Mapping[str, Dataset]) -> tuple[dict[str, Dataset], list[Suite]]:
    """The file's datasets by name, and its suites, which may also use a dataset of `built_in`."""
    path = config_path()
    if not path.exists() and not os.environ.get("EVALLAKE_CONFIG"):
        return {}, []
    try:
        document = _checked(
            tomllib.loads(path.read_text(encoding="utf-8-sig")), "the top level", {}, _TOP_KEYS
        )
        declared = {
            name: _dataset(name, table, path.parent) for name, table in document.get("datasets", {}).items()
        }
        for name in declared.keys() & built_in.keys():
            raise InputError(f'The dataset "{name}" is built in. Give yours another name.')
        known = {name: (dataset, {}) for name, dataset in built_in.items()} | declared
        suites = [_suite(name, table, known) for name, table in document.get("suites", {}).items()]
    except (ValueError, OSError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    return {name: dataset for name, (dataset, _) in declared.items()}, suites


def _checked(
    table: Any, where: str, required: Mapping[str, Any], optional: Mapping[str, Any]
) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table.")
    table = {key.replace("license", "licence"): value for key, value in table.items()}
    allowed = {**required, **optional}
    for key, value in table.items():
        if key not in allowed:
            raise unknown_name(f"key in {where}:", key, allowed)
        is_texts = allowed[key] is _TEXTS and isinstance(value, list)
        if not isinstance(value, allowed[key]) or (
            is_texts and not all(isinstance(item, str) for item in value)
        ):
            raise InputError(f'"{key}" in {where} must be {_TYPE_NAMES[allowed[key]]}.')
    if missing := [key for key in required if key not in table]:
        raise InputError(f"{where} needs {', '.join(missing)}.")
    return table


def _dataset(name: str, table: Any, folder: Path) -> tuple[Dataset, dict[str, Any]]:
    """The record, and the arguments of Columns that say how its files name things."""
    table = _checked(table, f"[datasets.{name}]", _DATASET_KEYS, _DATASET_EXTRAS)
    naming = _checked(table.pop("columns", {}), f"[datasets.{name}.columns]", {}, _COLUMN_KEYS)
    naming |= {key: _as_texts(table.pop(key, {})) for key in ("fields", "label_map")}
    return Dataset(name=name, path=folder / Path(table.pop("path", ".")).expanduser(), **table), naming


def _suite(name: str, table: Any, datasets: Mapping[str, tuple[Dataset, dict[str, Any]]]) -> Suite:
    table = _checked(table, f"[suites.{name}]", _SUITE_KEYS, _SUITE_EXTRAS)
    if table["dataset"] not in datasets:
        raise unknown_name("dataset", table["dataset"], datasets)
    dataset, naming = datasets[table.pop("dataset")]
    by = table.pop("by", [])
    claims = [
        _checked(claim, f"[[suites.{name}.claims]]", _CLAIM_KEYS, {"note": str})
        for claim in table.pop("claims", [])
    ]
    return Suite(
        name=name,
        dataset=dataset,
        columns=Columns(by=(by,) if isinstance(by, str) else tuple(by), **naming),
        claims=tuple(Claim(**claim | {"figures": _as_texts(claim["figures"])}) for claim in claims),
        **table,
    )


def _as_texts(table: Mapping[str, Any]) -> dict[str, str]:
    return {key: str(value) for key, value in table.items()}
