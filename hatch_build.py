"""Stops a build that would leave out the linked folders."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LINKED_FOLDERS = ("ingest", "providers", "dbt", "warehouse", "dagster_project")


class RequireLinkedFolders(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for name in LINKED_FOLDERS:
            if not Path(self.root, "evallake", name).is_dir():
                raise RuntimeError(
                    f"evallake/{name} should be a symbolic link to ../{name}, and this checkout has none. "
                    "Clone with `git clone -c core.symlinks=true`, or install a built wheel."
                )
