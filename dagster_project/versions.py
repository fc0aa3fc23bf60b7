"""Code versions, by which Dagster shows an asset as stale. They are found without importing a provider."""

import inspect
from contextlib import suppress
from pathlib import Path
from typing import Any

from evallake.ingest.digests import value_digest
from evallake.providers.registry import provider_name
from evallake.providers.user_modules import modules_digest, modules_of_file
from evallake.warehouse.lake.records import as_json
from evallake.warehouse.suites.base import Suite


def dataset_version(suite: Suite) -> str:
    return value_digest([suite.dataset.pin, suite.dataset.files])[:12]


def provider_version(suite: Suite) -> str:
    """Return a digest of the default provider's name, options and code, and of the files that those name."""
    name = provider_name(suite.provider)
    places = [
        name.partition(":")[2],
        *(value for value in suite.options.values() if isinstance(value, str | Path)),
    ]
    found = [name, as_json(suite.options), _code_digest(suite.provider), *map(_file_states, places)]
    return value_digest(found)[:12]


def suite_version(suite: Suite) -> str:
    """Return a digest of the suite's dataset, provider and declaration.

    It is part of each asset's version, since Dagster marks only the next asset downstream as stale.
    """
    declared = as_json({"task": suite.task, "scoring": dict(suite.scoring), "columns": vars(suite.columns)})
    return value_digest([dataset_version(suite), provider_version(suite), declared])[:12]


def _code_digest(provider: Any) -> str | None:
    # A file that is missing is reported when the provider is run. A built-in function has none.
    with suppress(OSError, TypeError):
        if isinstance(provider, str):
            file = provider.rpartition(":")[0]
        else:
            file = inspect.getfile(provider if inspect.isfunction(provider) else type(provider))
        if file.endswith(".py"):
            return modules_digest(modules_of_file(Path(file).resolve()))
    return None


def _file_states(place: str | Path) -> list[tuple[str, int, int]]:
    """Return the size and time of each file under `place`. Reading a checkpoint at each tick would take too long."""
    # Most options are no path at all, and a checkpoint's files may be replaced while they are listed.
    with suppress(OSError, ValueError, RuntimeError):
        path = Path(place).expanduser().resolve()
        # Such a folder holds the lake and the page, which change with each run.
        if not Path.cwd().resolve().is_relative_to(path):
            files = sorted(filter(Path.is_file, [path, *path.rglob("*")]))
            return [
                (str(file.relative_to(path)), file.stat().st_size, file.stat().st_mtime_ns) for file in files
            ]
    return []
