"""Where a server is and how to sign in to it, with the secret parts kept apart from the rest."""

import base64
import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from evallake.ingest.errors import InputError, UnavailableError

DEFAULT_URL = "https://api.openai.com/v1"
DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"
# Shorter "secrets" are placeholders such as EMPTY, and hiding them would garble honest text.
_SHORTEST_HIDDEN_IN_ERRORS = 4
SHORTEST_HIDDEN_IN_REPLIES = 12


@dataclass(frozen=True)
class Address:
    # Without user, password or query, so it may be stored and shown.
    url: str
    login: str = field(default="", repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Basic {self._encoded_login}"} if self.login else {}

    def hide(self, text: str, key: str, shortest: int = _SHORTEST_HIDDEN_IN_ERRORS) -> str:
        """What a server or a library said, without the key or the secret parts of this address."""
        secrets = [key, self._encoded_login, *self.login.split(":", 1), *self.query.values()]
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "[hidden]") if len(secret) >= shortest else text
        return text

    @property
    def _encoded_login(self) -> str:
        return base64.b64encode(self.login.encode()).decode()


def find_address(option: str | None, variable: str = URL_VARIABLE, default: str = DEFAULT_URL) -> Address:
    """The server's address, from the option or the variable.

    No message repeats it, since a malformed one may hold a secret anywhere.
    """
    origin = 'The option "base_url"' if option else variable
    try:
        parts = urlsplit((option or os.environ.get(variable) or default).strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise InputError(f"{origin} is no address. It should look like http://127.0.0.1:8000/v1.")
    if option and ("@" in option or parts.query or parts.fragment):
        raise InputError(
            'Options are stored in the lake and published, so "base_url" can\'t hold a password or a query. '
            f"Put the address in {variable} instead."
        )
    if "@" in parts.path or parts.fragment or ("@" in parts.query and "=" not in parts.query):
        raise InputError(f'{origin} has a password with "/", "?" or "#" in it. Write those as %2F, %3F, %23.')
    login, _, host = parts.netloc.rpartition("@")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}" if login else ""
    return Address(f"{parts.scheme}://{host}{path}", login, dict(parse_qsl(parts.query)))


def takes_default_key(address: Address) -> bool:
    """Whether the default API key may be sent to this address.

    One in an option may come from someone else's page or evallake.toml, and be another vendor's.
    """
    return address.is_local or address.url == find_address(None).url


def find_key(variable: str, address: Address) -> str:
    """The API key in a variable. Empty where the server may need none."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("The API key holds a character that no key has. Copy it again.")
    if not key and variable != DEFAULT_KEY_VARIABLE:
        raise InputError(
            'The option "api_key_env" names no environment variable that is set. '
            "It takes the variable's name, not the key."
        )
    if not key and address.url == DEFAULT_URL:
        raise UnavailableError(
            f"Set {DEFAULT_KEY_VARIABLE}, or name another server with --option base_url=http://127.0.0.1:8000/v1."
        )
    return key
