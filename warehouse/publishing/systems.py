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
# This provider is the floor's rules themselves, so it has no `floor` option.
_RULES = "redaction.hybrid_rule"


def public_system(provider: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `provider` and `options` to publish. Budgets and prices are left out, since they change no answer."""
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
    """Add `floor=true` to the options and command of a redactor that was run when the floor was on by default."""
    if is_saved(provider) or provider == _RULES or "floor" in options:
        return options, command
    return {**options, "floor": "true"}, f"{command} --option floor=true"


def is_system(entry: Entry, provider: Any, options: Mapping[str, Any]) -> bool:
    public = public_system(provider_name(provider), options)
    return (entry.provider, entry.options) == (public["provider"], public["options"])


def without_secrets(entry: E) -> E:
    """Mask any secrets in the entry's provider, options and command. Version 0.1.0 stored some that are masked now."""
    provider = masked_text(entry.provider)
    options = {name: masked(name, value) for name, value in entry.options.items()}
    if (provider, options) == (entry.provider, entry.options):
        return entry
    changed = {name: f"{name}={value}" for name, value in options.items() if value != entry.options[name]}
    words = (changed.get(word.partition("=")[0]) or masked_text(word) for word in shlex.split(entry.command))
    return entry.model_copy(update={"provider": provider, "options": options, "command": shlex.join(words)})


def _hidden(provider: str, options: Mapping[str, Any]) -> dict[str, str]:
    """Return a placeholder for each option that may not be published.

    It has a few digits of a digest: enough to tell two settings apart, and too few to confirm a guess.
    """
    return {
        name: f"[hidden {value_digest(str(value))[:4]}]"
        for name, value in options.items()
        if not is_published(provider, name, options)
    }
