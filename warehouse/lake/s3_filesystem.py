"""An s3fs file system that takes files' sizes and dates from the last listing."""

from collections.abc import Mapping
from typing import Any

from s3fs import S3FileSystem


class ListedFileSystem(S3FileSystem):
    """Answers `info` from memory, since DuckDB asks a dozen times for each file and S3 charges for every request."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._listed: dict[str, Any] = {}

    def remember(self, folder: str, files: Mapping[str, Any]) -> None:
        """Replace what is known of the folder's files."""
        self._listed = {
            path: info for path, info in self._listed.items() if not path.startswith(folder)
        } | dict(files)

    async def _info(self, path: str, *arguments: Any, **options: Any) -> Any:
        return self._listed.get(self._strip_protocol(path)) or await super()._info(
            path, *arguments, **options
        )
