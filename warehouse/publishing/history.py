"""The lake's snapshots. Each is numbered after the one that it builds on, so only one publisher can add it."""

from collections.abc import Iterator
from dataclasses import dataclass

from evallake.ingest.errors import EvallakeError
from evallake.ingest.progress import log
from evallake.warehouse.lake.store import Lake
from evallake.warehouse.results.snapshot import Snapshot, parse_snapshot


@dataclass(frozen=True)
class LatestSnapshot:
    """A lake's last snapshot at one moment. A lake with none has number 0."""

    lake: Lake
    number: int
    path: str
    content: bytes

    @classmethod
    def of(cls, lake: Lake) -> "LatestSnapshot":
        # Version 0.1.0 named them by date, and those sort first.
        if not (names := lake.names_in("snapshots", ".json")):
            return cls(lake, 0, "", b"")
        numbered = [name for name in names if name[0] == "n" and name[1:].isdecimal()]
        path = f"snapshots/{(numbered or names)[-1]}.json"
        return cls(lake, int(numbered[-1][1:]) if numbered else len(names), path, lake.read_bytes(path))

    def snapshot(self) -> Snapshot:
        return parse_snapshot(self.content, f"{self.lake.root}/{self.path}")

    def all_snapshots(self) -> Iterator[Snapshot]:
        """The lake's snapshots that can be read, oldest first."""
        for path in (f"snapshots/{name}.json" for name in self.lake.names_in("snapshots", ".json")):
            try:
                yield parse_snapshot(self.lake.read_bytes(path), path)
            except EvallakeError:
                log.warning("The history leaves out %s, which can't be read.", path)

    def append(self, snapshot: Snapshot) -> "LatestSnapshot | None":
        """Store `snapshot` as the next one if it differs, and return the latest.

        Return None if another publisher was first.
        """
        if (content := snapshot.to_json()).encode() == self.content:
            return self
        path = f"snapshots/n{self.number + 1:08}.json"
        try:
            self.lake.write_text(path, content, replace=False)
        except FileExistsError:
            return None
        return LatestSnapshot(self.lake, self.number + 1, path, content.encode())
