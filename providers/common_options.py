"""The options that every provider takes, and which options' values may be published."""

from collections.abc import Mapping
from typing import Any

from evallake.ingest.options import parse_options
from evallake.providers.credentials import refuse_secrets
from evallake.providers.registry import BUILT_IN, provider_name, registrations
from evallake.providers.usage import BILLING_OPTIONS, Billing

# Its value lists the options of a user's own provider that may be published.
PUBLISH = "publish"
# evallake reads these itself, so no provider is given them.
COMMON_OPTIONS = (*BILLING_OPTIONS, PUBLISH)
_ALWAYS_PUBLISHED = (*COMMON_OPTIONS, "batch_size", "floor", "python", "threads")


def own_options(provider: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the provider itself is given. A secret among them is refused, since options are stored."""
    refuse_secrets(provider_name(provider), options)
    return {name: value for name, value in options.items() if name not in COMMON_OPTIONS}


def billing_of(options: Mapping[str, Any]) -> Billing:
    given = {name: options[name] for name in BILLING_OPTIONS if name in options}
    return parse_options(Billing, given, "option")


def is_published(provider: str, option: str, options: Mapping[str, Any]) -> bool:
    """Whether the option's value may be shown on the page.

    Any option of a user's function may be a password. A built-in provider takes only those that it declares.
    """
    listed = options.get(PUBLISH, ())
    allowed = map(str.strip, listed.split(",") if isinstance(listed, str) else listed)
    if option in (*_ALWAYS_PUBLISHED, *allowed):
        return True
    scheme, colon, _ = provider.partition(":")
    if any(each.name == scheme + colon for each in BUILT_IN):
        return True
    added = None if scheme == "python" or ".py" in provider else registrations().get(scheme + colon)
    return added is not None and option in added.published_options
