"""Builds the provider for a task from what the user named, or passed from Python."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from evallake.ingest.extras import require_extra
from evallake.providers import judges
from evallake.providers.base import Provider, Request
from evallake.providers.common_options import own_options
from evallake.providers.identity import BuiltIn
from evallake.providers.redaction.floored import Floored, has_floor
from evallake.providers.registry import BUILT_IN, find_registration, provider_name

if TYPE_CHECKING:
    from evallake.ingest.readers.features import Features


def build_provider(
    provider: Any, task: str, options: Mapping[str, Any], features: "Features | None" = None
) -> Provider:
    """The provider, inside any wrapper that its task needs. Its `describe()` alone identifies its raw answers."""
    name, options = provider_name(provider), own_options(provider, options)
    if task == "redaction":
        is_floored = has_floor(name, options)
        bare = build_bare(provider, task, _without(options, "floor"), features)
        return Floored(bare) if is_floored else bare
    if task == "disambiguation":
        from evallake.providers.knowledge.corpus_wide import CorpusWide

        return CorpusWide(build_bare(provider, task, options, features))
    if task in judges.RESPONSES:
        from evallake.providers.judges.judge import Judge

        defaults = {"chat_template": None} if name.startswith("hf:") else {}
        model = build_bare(provider, judges.ASKED_AS, defaults | _without(options, "rubric"), None)
        return Judge(model, Request(task, name, "", options, features))
    return build_bare(provider, task, options, features)


def build_bare(provider: Any, task: str, options: Mapping[str, Any], features: "Features | None") -> Provider:
    """The provider without its task's wrapper."""
    from evallake.providers import packages, python_objects

    name = provider_name(provider)
    if "python" in options:
        from evallake.providers.workers.proxy import SubprocessProvider

        return SubprocessProvider(provider, task, options)
    if not isinstance(provider, str):
        return python_objects.from_object(provider, Request(task, name, "", options, features))
    if (registration := find_registration(name, task)) is None:
        return python_objects.from_file(Request(task, name, name, options, features))
    if registration.extra:
        require_extra(registration.extra, name)
    request = Request(task, name, name.partition(":")[2], options, features)
    built: Provider = resolve_name(registration.factory)(request)
    if registration in BUILT_IN:
        return BuiltIn(
            built, registration.name, options, is_proven=not (registration.is_served or built.is_sampled)
        )
    return packages.with_code_digest(built, request, registration.factory)


def is_proven(provider: Any, task: str) -> bool:
    """`Provider.is_proven`, for a caller that must not build the provider yet."""
    found = find_registration(provider, task) if isinstance(provider, str) else None
    return found is not None and found in BUILT_IN and not found.is_served


def _without(options: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key != name}
