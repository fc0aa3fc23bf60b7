"""What the published files say of a system: its provider, and those of its options that may be shown."""

import shlex
from collections.abc import Mapping
from typing import Any, TypeVar

from evallake.ingest.digests import value_digest
from evallake.providers.common_options import COMMON_OPTIONS, is_published
from evallake.providers.credentials import masked, masked_text
from evallake.providers.redaction.floored import stating_floor
from evallake.providers.registry import provider_name
from evallake.warehouse.lake.records import as_json
from evallake.warehouse.results.snapshot import Entry
from evallake.warehouse.runs.saved import is_saved
from evallake.warehouse.suites.machine_paths import without_folders

E = TypeVar("E", bound=Entry)
# Its own rules are the floor's, so there is nothing beneath it.
_RULES = "redaction.hybrid_rule"


def public_system(provider: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A budget or a price changes no answer, so it makes no other system."""
    own = {
        name: value for name, value in stating_floor(provider, options).items() if name not in COMMON_OPTIONS
    }
    shown = {key: without_folders(v) if isinstance(v, str) else v for key, v in as_json(own).items()}
    return {"provider": without_folders(provider), "options": shown | _hidden(provider, options)}


def public_command(command: str, provider: str, options: Mapping[str, Any]) -> str:
    hidden = {name: f"{name}={value}" for name, value in _hidden(provider, options).items()}
    return shlex.join(
        hidden.get(word.partition("=")[0]) or without_folders(word) for word in shlex.split(command)
    )


def with_floor_stated(
    provider: str, options: Mapping[str, Any], command: str
) -> tuple[Mapping[str, Any], str]:
    """The options and command of a redactor from when the floor was on by default."""
    if is_saved(provider) or provider == _RULES or "floor" in options:
        return options, command
    return {**options, "floor": "true"}, f"{command} --option floor=true"


def is_system(entry: Entry, provider: Any, options: Mapping[str, Any]) -> bool:
    public = public_system(provider_name(provider), options)
    return (entry.provider, entry.options) == (public["provider"], public["options"])


def without_secrets(entry: E) -> E:
    """Runs are immutable, and version 0.1.0 let more through than is allowed now."""
    provider = masked_text(entry.provider)
    options = {name: masked(name, value) for name, value in entry.options.items()}
    if (provider, options) == (entry.provider, entry.options):
        return entry
    changed = {name: f"{name}={value}" for name, value in options.items() if value != entry.options[name]}
    words = (changed.get(word.partition("=")[0]) or masked_text(word) for word in shlex.split(entry.command))
    return entry.model_copy(update={"provider": provider, "options": options, "command": shlex.join(words)})


def _hidden(provider: str, options: Mapping[str, Any]) -> dict[str, str]:
    """A few digits of a digest keep two settings apart on the page, and are too few to confirm a guess."""
    return {
        name: f"[hidden {value_digest(str(value))[:4]}]"
        for name, value in options.items()
        if not is_published(provider, name, options)
    }
