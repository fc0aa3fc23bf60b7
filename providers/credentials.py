"""Finds secrets in what is stored in the lake or published: a provider's name, options and errors."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evallake.ingest.errors import InputError

HIDDEN = "[hidden]"

_SECRET_NAME = re.compile(
    r"(^|_)((api|access|secret|private|subscription)_?key|secret|passw(or)?d|passphrase|authorization|cookie"
    r"|(?<!eos_)(?<!bos_)(?<!pad_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!mask_)(?<!stop_)token)$"
)
_SECRET_PART = re.compile(
    r"""
      (?<=://) [^\s/@:]* : (?!\d+/) [^\s@]{1,256} (?=@)   # A user and a password, but not a host and a port.
    | (?: (?<=http://) | (?<=https://) ) [^\s/@]+ (?=@)   # A token in the user's place.
    | (?<=[?&;]) [\w-]{0,32} (?i: key | token | secret | password | pwd | sig | signature | credential )
      = (?!\$) [^\s&;]+
    | (?<=\s) password=\S+                                # As in a database's connection string.
    | \b Bearer \s+ [\w.~+/=-]{16,}
    | \b (?: sk-[\w-]{0,64}[A-Za-z0-9]{16} | (?:hf|gsk|gh[pousr]|github_pat)_[A-Za-z0-9]{20} ) [\w-]*
    | \b (?: AKIA[A-Z0-9]{16} | AIza[\w-]{35} )
    """,
    re.VERBOSE,
)
_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# A shorter value, such as "none", would be found in ordinary words.
_SHORTEST_IN_ERRORS = 8
# A mistake costs more here, and a variable such as SORT_KEY may hold a word that an option has too.
_SHORTEST_IN_OPTIONS = 12
# Their keys are kinds of entity, and "password" is one.
_VOCABULARIES = ("labels", "relations")


def refuse_secrets(provider: str, options: Mapping[str, Any]) -> None:
    """Raise InputError if the name or an option seems to hold a secret. The message never repeats it."""
    advice = "Put the secret in an environment variable, and have the provider read it there."
    if masked_text(provider) != provider:
        raise InputError(
            f"A provider's name is stored in the lake and published, so it can't hold a password. {advice}"
        )
    for name, value in options.items():
        if name == "api_key_env" and not str(value).isidentifier():
            raise InputError('The option "api_key_env" takes the name of a variable, not the key.')
        if masked(name, value) is not value or _repeats_a_variable(str(value)):
            if name == "base_url":
                advice = "Put the address in OPENAI_BASE_URL or SYSTEMONE_BASE_URL instead."
            raise InputError(
                f'Options are stored in the lake and published, so "{name}" can\'t be one: '
                f"it seems to hold a key or a password. {advice}"
            )


def masked(name: str, value: Any) -> Any:
    """An option's value without its secrets. One that has none is returned as it is."""
    if name in _VOCABULARIES:
        return value
    if _is_secret_name(name) or _has_secret_field(value):
        return HIDDEN
    return value if (shown := masked_text(text := str(value))) == text else shown


def masked_text(text: str) -> str:
    return _SECRET_PART.sub(HIDDEN, text)


def without_secrets(message: str) -> str:
    """The message with its keys and passwords hidden.

    An HTTP library's error often quotes its key or its address, and messages are logged and stored.
    """
    for name, secret in _secret_variables(_SHORTEST_IN_ERRORS).items():
        message = message.replace(secret, f"${name}")
    return masked_text(message)


def keys_in_environment() -> set[str]:
    """The values of the environment variables that are named like a key."""
    return set(_secret_variables(_SHORTEST_IN_OPTIONS).values())


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])|[-.]", "_", name).lower()))


def _has_secret_field(value: Any) -> bool:
    """Whether a mapping, or its JSON, has a field named like a secret, such as "Authorization"."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return isinstance(value, Mapping) and any(
        (isinstance(item, str) and _is_secret_name(str(name))) or _has_secret_field(item)
        for name, item in value.items()
    )


def _repeats_a_variable(text: str) -> bool:
    """Whether the text holds the value of a secret variable. An absolute path, as of a key's file, is no secret."""
    return any(each in text and each[0] != "/" for each in _secret_variables(_SHORTEST_IN_OPTIONS).values())


def _secret_variables(shortest: int) -> dict[str, str]:
    held = {name: os.environ[name].strip() for name in filter(_SECRET_VARIABLE.search, os.environ)}
    return {name: secret for name, secret in held.items() if len(secret) >= shortest}
