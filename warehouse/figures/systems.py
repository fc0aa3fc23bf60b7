"""Who the figures compare: the systems' names, and which of them the user chose."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from evallake.ingest.errors import InputError, unknown_name
from evallake.warehouse.results.snapshot import Section
from evallake.warehouse.results.wording import system_name
from evallake.warehouse.runs.saved import is_saved
from evallake.warehouse.suites.machine_paths import without_folders

_MOST_RIVALS = 6
_PIN = re.compile(r"@[0-9a-f]{7}\b")
# `hf:maker/`, `files:runs/` or `models/`, before a name that says enough alone.
_PLACE = re.compile(r"^[^ ]*[/\\](?=[^ /\\])")
# A provider with its options, and the revision of its weights.
_Checkpoint = tuple[str, str]


@dataclass(frozen=True)
class System:
    name: str
    # The shortest form of the name that no other system has.
    label: str
    # A "saved" system's answers were made elsewhere and scored here.
    origin: Literal["measured", "saved", "published"]

    @property
    def is_published(self) -> bool:
        return self.origin == "published"


@dataclass(frozen=True)
class Systems:
    by_checkpoint: Mapping[_Checkpoint, System]
    # The system that `--model` chose. If None, each figure leads with its own latest.
    model: System | None
    # The names that `--against` chose. If empty, any system may stand beside the model.
    against: frozenset[str]

    def of(self, section: Section) -> System:
        return self.by_checkpoint[_checkpoint(section)]

    def admits(self, system: System) -> bool:
        return not self.against or system == self.model or system.name in self.against


def published_system(name: str) -> System:
    return System(name, name, "published")


def find_systems(
    sections: Sequence[Section], published: Iterable[str], model: str | None, against: Sequence[str]
) -> Systems:
    systems = _named(sections)
    spellings: dict[System, set[str]] = {system: {system.name, system.label} for system in systems.values()}
    for section in sections:
        spellings[systems[_checkpoint(section)]] |= {section.provider, system_name(section), section.run_id}
    chosen = _find(model, spellings, "model") if model is not None else None
    spellings |= {published_system(name): {name} for name in published}
    rivals = frozenset(_find(name, spellings, "system").name for name in against)
    if len(rivals) > _MOST_RIVALS:
        raise InputError(
            f"A figure has room for {_MOST_RIVALS} systems beside the model. Give fewer --against."
        )
    return Systems(systems, chosen, rivals)


def model_options(section: Section) -> dict[str, Any]:
    """Return the section's options without `threads`, which changes a timing but makes no other model."""
    return {key: value for key, value in section.options.items() if key != "threads"}


def _checkpoint(section: Section) -> _Checkpoint:
    name = system_name(section.model_copy(update={"options": model_options(section)}))
    revision = section.weights_revision or ""
    return _PIN.sub("", name) if revision else name, revision


def _named(sections: Sequence[Section]) -> dict[_Checkpoint, System]:
    """Return a system for each checkpoint. Two revisions of a model are two systems, so that no bar mixes them."""
    checkpoints = dict.fromkeys(map(_checkpoint, sections))
    revisions = Counter(name for name, _ in checkpoints)
    names = {
        (name, revision): f"{name}@{short_digest(revision)}" if revision and revisions[name] > 1 else name
        for name, revision in checkpoints
    }
    labels = Counter(_PLACE.sub("", name) for name in names.values())
    return {
        checkpoint: System(
            name,
            label if labels[label := _PLACE.sub("", name)] == 1 else name,
            "saved" if is_saved(name) else "measured",
        )
        for checkpoint, name in names.items()
    }


def short_digest(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]


def _find(typed: str, spellings: Mapping[System, set[str]], kind: str) -> System:
    wanted = without_folders(typed.strip()).casefold()
    folded = {system: {name.casefold() for name in names} for system, names in spellings.items()}
    # The first of these that anything meets decides, so a whole name is never ambiguous for being in a longer one.
    found = (
        [system for system in folded if wanted == system.name.casefold()]
        or [system for system, names in folded.items() if wanted in names]
        or [system for system in folded if re.match(rf"{re.escape(wanted)}\b", system.label.casefold())]
        or [system for system in folded if wanted in system.name.casefold()]
    )
    if not (found and wanted):
        raise unknown_name(kind, typed, (system.name for system in spellings))
    if len(found) > 1:
        raise InputError(
            f'"{typed}" fits several systems. Name one of: {", ".join(each.name for each in found)}.'
        )
    return found[0]
