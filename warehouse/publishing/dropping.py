"""Keeps off the page what `[dropped]` in evallake.toml names. The sidecar keeps its numbers."""

from collections.abc import Mapping, Sequence

from evallake.ingest.progress import log
from evallake.warehouse.results.snapshot import Entry, Snapshot
from evallake.warehouse.results.wording import label

EVERY_PROVIDER = "*"


def without_dropped(snapshot: Snapshot, dropped: Mapping[str, Sequence[str]]) -> Snapshot:
    """Move the sections that `dropped` names off the page. It has, by suite, providers or their labels."""
    entries = [*snapshot.sections, *snapshot.withdrawn]
    for suite, names in dropped.items():
        own = [entry for entry in entries if entry.suite == suite]
        for name in names:
            if not any(name in _names(entry) for entry in own):
                found = "; ".join(dict.fromkeys(map(label, own))) or "nothing"
                log.warning('[dropped] names "%s", but the suite "%s" has %s.', name, suite, found)

    parts = {
        "sections": [entry for entry in snapshot.sections if not is_dropped(entry, dropped)],
        "dropped": [entry for entry in snapshot.sections if is_dropped(entry, dropped)],
        "withdrawn": [entry for entry in snapshot.withdrawn if not is_dropped(entry, dropped)],
    }
    return snapshot.model_copy(update=parts)


def is_dropped(entry: Entry, dropped: Mapping[str, Sequence[str]]) -> bool:
    return not _names(entry).isdisjoint(dropped.get(entry.suite, ()))


def _names(entry: Entry) -> set[str]:
    return {EVERY_PROVIDER, entry.provider, label(entry)}
