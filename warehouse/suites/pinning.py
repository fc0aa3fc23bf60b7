"""`evallake pin`: finds a dataset's commit and digests, and records them in `evallake.toml`."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from evallake.ingest.acquisition import acquire, combined_digest, file_digests, hub_revision, name_some
from evallake.ingest.datasets import COMMIT, UNKNOWN_PIN, Dataset, is_pin
from evallake.ingest.errors import InputError, unknown_name
from evallake.warehouse.suites.config import config_path, without_shadowed
from evallake.warehouse.suites.config_editing import dataset_tables, update_dataset
from evallake.warehouse.suites.declarations import build_dataset, errors_of, find_name
from evallake.warehouse.suites.registry import known_without_config


def pin(
    name: str | None = None,
    *,
    repo: str | None = None,
    revision: str | None = None,
    path: str | os.PathLike[str] | None = None,
    files: str | Sequence[str] = (),
    corpus_licence: str | None = None,
    toolkit_licence: str | None = None,
    licence_source: str | None = None,
    credit: str | None = None,
    accept_non_commercial: bool = False,
) -> dict[str, str]:
    """Pin the dataset `name`, or with no name, those of `evallake.toml` that lack a pin. Return each one's pin.

    `name` may also be a repository, as OWNER/NAME[@REVISION]. `revision` is the branch, tag or commit to pin.
    `repo`, `path`, `files`, `corpus_licence`, `toolkit_licence`, `licence_source` and `credit` are recorded as the
    dataset's keys of those names. `accept_non_commercial` allows a dataset with such a licence.
    """
    given = {
        "repo": repo,
        "path": path and _relative_to_config(Path(path)),
        "files": [files] if isinstance(files, str) else list(files),
        "corpus_licence": corpus_licence,
        "toolkit_licence": toolkit_licence,
        "licence_source": licence_source,
        "credit": credit,
    }
    changes: dict[str, Any] = {key: value for key, value in given.items() if value}
    tables, known = dataset_tables(), known_without_config().datasets
    # With a credit, the user is adding a dataset of their own.
    known = without_shadowed(known, dict.fromkeys(known, changes) if credit else tables)
    if name is None:
        if changes or revision:
            raise InputError("Name the dataset that these options are for: evallake pin NAME ...")
        names = [each for each, table in tables.items() if _lacks_pin(each, table, known)]
    else:
        if "/" in name and name not in tables and not (repo or path):
            changes["repo"], _, after = name.partition("@")
            name, revision = _dataset_name_for(changes["repo"], tables, known), revision or after
        names = [find_name(tables, name) or find_name(known, name) or name]
        if names[0] not in {*tables, *known} and not changes:
            raise InputError(
                f"{unknown_name('dataset', name, {*tables, *known})} "
                "To add one, give --repo or --path, --file, its licences and --credit."
            )
    pins = {}
    for each in names:
        stated = tables.get(each, {})
        found = _pinning_keys(each, stated | changes, known, revision, accept_non_commercial)
        update_dataset(each, changes | found)
        pins[each] = found["pin"]
    return pins


def _dataset_name_for(
    repo: str, tables: Mapping[str, Mapping[str, Any]], known: Mapping[str, Dataset]
) -> str:
    """The name of the dataset that is in this repository already, or else a new one after the repository."""
    repos = {name: each.repo for name, each in known.items()}
    repos |= {name: table.get("repo") for name, table in tables.items() if not find_name(known, name)}
    names = [name for name in repos if repos[name] == repo]
    new = repo.rpartition("/")[2]
    if len(names) > 1 or (not names and find_name(repos, new)):
        raise InputError(f"Say which dataset {repo} is for: evallake pin NAME --repo {repo}")
    return names[0] if names else new


def _relative_to_config(path: Path) -> str:
    """Turn a path from the current folder into one from the folder of `evallake.toml`, which records it."""
    config_path().parent.mkdir(parents=True, exist_ok=True)
    is_rooted = path.expanduser().is_absolute()
    return (path if is_rooted else Path(os.path.relpath(path, config_path().parent))).as_posix()


def _lacks_pin(name: str, table: Mapping[str, Any], known: Mapping[str, Dataset]) -> bool:
    """Whether a plain `evallake pin` has work to do on this table: a pin, or a repository's digests."""
    original = known.get(find_name(known, name) or "")
    return not is_pin(table.get("pin", original.pin if original else "")) or (
        "repo" in table and "digests" not in table
    )


def _pinning_keys(
    name: str,
    table: dict[str, Any],
    known: Mapping[str, Dataset],
    revision: str | None,
    accept_non_commercial: bool,
) -> dict[str, Any]:
    """Look up the keys that pin the dataset of `table`: `pin`, `digests`, and `files` if it had patterns."""
    original = known.get(find_name(known, name) or "")
    default = original.pin if original else UNKNOWN_PIN
    stated = str(table.get("pin", default)).strip()

    def read(**keys: Any) -> Dataset:
        with errors_of(config_path()):
            return build_dataset(name, table | {"digests": {}} | keys, config_path().parent, known).dataset

    if table.get("repo_type", original and original.repo_type) == "github":
        raise InputError(f'"{name}" is on GitHub. Its "pin" and "digests" are stated, not looked up.')
    keys: dict[str, Any]
    dataset = read(pin=default)
    dataset.pass_gate(accept_non_commercial)
    if dataset.path:
        if revision:
            raise InputError(f'"{name}" is a folder, so it has no revision. It is pinned to its digest.')
        patterns = filter(_is_pattern, dataset.files)
        present = [path for pattern in patterns for path in dataset.path.glob(pattern) if path.is_file()]
        files = _expand_patterns(dataset, [path.relative_to(dataset.path).as_posix() for path in present])
        digests = file_digests(replace(dataset, files=files), dataset.path)
        found = combined_digest(digests)
        # A new spelling of the same pin would withdraw the numbers published under the old one.
        is_same = is_pin(stated) and found.partition(":")[2].startswith(stated.lower().rpartition(":")[2])
        keys = {"pin": stated if is_same else found, "digests": digests if len(digests) > 1 else None}
    else:
        wanted = revision or ("main" if stated == UNKNOWN_PIN else stated)
        is_commit = COMMIT.fullmatch(wanted.lower())
        commit = wanted.lower() if is_commit else replace(hub_revision(dataset), revision=wanted).resolve()
        dataset = read(pin=commit)
        files = _expand_patterns(
            dataset, hub_revision(dataset).tree() if any(map(_is_pattern, dataset.files)) else ()
        )
        dataset = replace(dataset, files=files)
        keys = {
            "pin": commit,
            "digests": file_digests(dataset, acquire(dataset, None, accept_non_commercial).root),
        }
    return keys if files == read(pin=keys["pin"]).files else {"files": list(files), **keys}


def _is_pattern(file: str) -> bool:
    return "*" in file


def _expand_patterns(dataset: Dataset, present: Collection[str]) -> tuple[str, ...]:
    """The dataset's files, with each pattern replaced by those of `present` that it matches."""
    files: list[str] = []
    for file in dataset.files:
        if not _is_pattern(file):
            files.append(PurePosixPath(file).as_posix())
        elif matches := sorted(each for each in present if PurePosixPath("/", each).match(f"/{file}")):
            files += matches
        else:
            choices = f" It has: {name_some(sorted(present))}." if dataset.repo else ""
            raise InputError(f'No file of "{dataset.name}" matches {file}.{choices}')
    return tuple(dict.fromkeys(files))
