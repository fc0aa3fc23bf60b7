"""s3fs, without a request for what a listing has just said."""

from collections.abc import Mapping
from typing import Any

from s3fs import S3FileSystem


class ListedFileSystem(S3FileSystem):
    """DuckDB asks a dozen times for each file's size and date, and S3 charges for every request."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._listed: dict[str, Any] = {}

    def remember(self, folder: str, files: Mapping[str, Any]) -> None:
        """In place of what was known of the folder."""
        self._listed = {
            path: info for path, info in self._listed.items() if not path.startswith(folder)
        } | dict(files)

    async def _info(self, path: str, *arguments: Any, **options: Any) -> Any:
        return self._listed.get(self._strip_protocol(path)) or await super()._info(
            path, *arguments, **options
        )
