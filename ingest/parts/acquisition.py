"""Gets each source of a dataset made of parts: from its repository, or from a copy in either layout."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from evallake.ingest.acquisition import Acquired, PinError, acquire, name_some
from evallake.ingest.datasets import DIGEST_PREFIX, Dataset
from evallake.ingest.digests import value_digest
from evallake.ingest.parts.base import Table, TableFiles
from evallake.ingest.parts.dataset import PartsDataset


@dataclass(frozen=True)
class AcquiredParts(Acquired):
    """The sources of a dataset made of parts. It is verified only if each of them is."""

    table_files: Mapping[Table, TableFiles]


def acquire_parts(
    dataset: PartsDataset, copies: Mapping[str, Path], shared: Path | None, accept_non_commercial: bool
) -> AcquiredParts:
    """Get each source: from its entry in `copies`, from a subfolder of `shared`, or else by download."""
    dataset.pass_gate(accept_non_commercial)
    acquired: list[Acquired] = []
    places: dict[Table, TableFiles] = {}
    for source in dataset.sources:
        tables = dataset.tables[source.name]
        files = tuple(dict.fromkeys(file for table in tables for file in table.files))
        source = replace(source, files=files)
        if copy := copies.get(source.name, shared):
            is_its_own = source.name in copies or len(dataset.sources) == 1
            found, files_found = _from_copy(source, tables, copy.absolute(), is_its_own)
        else:
            found, files_found = _in_repository_layout(source, tables, None)
        acquired.append(found)
        places |= files_found
    is_verified = all(each.is_verified for each in acquired)
    digest = DIGEST_PREFIX + value_digest([dataset.pin, [each.revision for each in acquired]])
    return AcquiredParts(
        acquired[0].root,
        dataset.pin if is_verified else digest,
        is_verified,
        places,
        doubts=tuple(doubt for each in acquired for doubt in each.doubts),
    )


def _in_repository_layout(
    source: Dataset, tables: Sequence[Table], folder: Path | None
) -> tuple[Acquired, dict[Table, TableFiles]]:
    """Get a source from its repository, or from a `folder` that is laid out like that."""
    found = acquire(source, folder, accept_non_commercial=True)
    return found, {table: TableFiles(tuple(found.root / file for file in table.files)) for table in tables}


def _from_copy(
    source: Dataset, tables: Sequence[Table], copy: Path, is_its_own: bool
) -> tuple[Acquired, dict[Table, TableFiles]]:
    """Find a source in a local copy. Unless the copy `is_its_own`, other sources share the folder."""
    root = copy if copy.is_dir() else copy.parent
    # Several repositories have files of the same names, so a shared folder can't itself be one of them.
    for folder in (root / source.name, root / str(source.repo), *([root] if is_its_own else [])):
        if any((folder / file).is_file() for file in source.files):
            return _in_repository_layout(source, tables, folder)
    layouts = {table: table.original_layout for table in tables if table.original_layout}
    for folder in _original_folders(root, source.name, *(layout.folder for layout in layouts.values())):
        present = sorted(path.name for path in folder.iterdir())
        names = {
            table: [_last_match(each, present) for each in layout.files] for table, layout in layouts.items()
        }
        if any(found[0] for found in names.values()):
            return _in_original_layout(source, names, folder)
    raise PinError(
        f'{copy} holds no copy of "{source.name}". Put its files ({name_some(source.files)}) in a folder '
        f"called {source.name} there, or give its place with --dataset-root {source.name}=PATH."
    )


def _original_folders(root: Path, *names: str) -> Iterator[Path]:
    """The folders in which files of the original layout may lie."""
    for folder in (*(root / name for name in dict.fromkeys(names)), root):
        # MASSIVE's archive and PolyAI's repository keep their files one level down.
        yield from filter(Path.is_dir, (folder, folder / "data", folder / "banking_data"))


def _last_match(pattern: str, present: Sequence[str]) -> str | None:
    return next((name for name in reversed(present) if re.fullmatch(pattern, name)), None)


def _in_original_layout(
    source: Dataset, names: Mapping[Table, Sequence[str | None]], folder: Path
) -> tuple[Acquired, dict[Table, TableFiles]]:
    """Get a source from a folder of its makers' own files. `names` are those found for each table."""
    if lacking := [table.files[0] for table, found in names.items() if not all(found)]:
        raise PinError(
            f'The copy of "{source.name}" in {folder} is incomplete: it lacks a file for {name_some(lacking)}. '
            "A suite needs all its parts, but a part can be run alone."
        )
    files = tuple(dict.fromkeys(str(name) for found in names.values() for name in found))
    # A file that has the name of one of the repository's may prove to be that very file.
    originals = {PurePosixPath(file).name: file for file in source.files}
    places = {originals.get(file, file): file for file in files}
    found = acquire(replace(source, places_in_copy=lambda _: places), folder, accept_non_commercial=True)
    return found, {
        table: TableFiles(
            tuple(folder / str(name) for name in each),
            table.original_layout.columns if table.original_layout else {},
        )
        for table, each in names.items()
    }
