"""A prompt's placeholders, and the columns of the data that may fill them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.readers.feature_rows import INPUT
from evallake.providers.base import Request

_BRACED = re.compile(r"\{([^{}\n]+)\}")
# Other words in braces, as in an example of JSON, are placeholders only where a column has that name.
PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


class NoColumnsError(InputError):
    """A prompt names a column, and the provider was built without the data."""


def columns_in(template: str, request: Request, own: Collection[str]) -> list[str] | None:
    """The columns that the template names, as a provider's `feature_columns`. Its `own` placeholders come first."""
    named = [name for name in dict.fromkeys(_BRACED.findall(template)) if name not in own]
    if (features := request.features) is None:
        if unfilled := [name for name in PLACEHOLDER.findall(template) if name not in own]:
            raise NoColumnsError(
                f"The prompt's {{{unfilled[0]}}} can't be filled here, where there are no columns."
            )
        return None
    if features.gold in named:
        raise InputError(f"A prompt can't use {{{features.gold}}}: that column is the gold.")
    return [name for name in named if name in features.others] or None


def split_columns(given: Any) -> tuple[Any, dict[str, str]]:
    """The task's own input, and the columns that came with it."""
    if not (isinstance(given, Mapping) and INPUT in given):
        return given, {}
    return given[INPUT], {name: text or "" for name, text in given.items() if name != INPUT}


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace the template's placeholders, in one pass, so that braces in an input stay as they are."""
    return _BRACED.sub(lambda match: values.get(match[1], match[0]), template)
