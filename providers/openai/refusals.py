"""What a server's error means: whose fault it is, and whether and when to ask again."""

import random
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from evallake.providers.base import Failure
from evallake.providers.outages import is_transient_status

# These are about the key, the model or the address, whatever the input.
_FATAL_STATUSES = (401, 404, 405)
_REJECTING_STATUSES = (400, 403, 413, 415, 422)
# Servers say so with 400, 403 and 429. "Quota" and "billing" won't do: limits per minute have those words too.
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|credit|balance|funds)|credit balance|out of credit|key limit exceeded"
    r"|billing_(error|hard_limit|not_active)|spend(ing)? limit|usage limits",
    re.IGNORECASE,
)
_UNSUPPORTED = re.compile(r"unsupported|not support|deprecated", re.IGNORECASE)
_RETRIES = 3
# Enough to wait out a quota that is counted by the minute.
_RETRIES_WHEN_LIMITED = 8
_FIRST_WAIT_SECONDS, _LONGEST_BACKOFF_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 30, 120


@dataclass(frozen=True)
class Refusal:
    """A request that the server answered with an error, or whose connection was lost."""

    message: str
    # None for a lost connection.
    status: int | None = None
    retry_after: float | None = None

    @property
    def is_fatal(self) -> bool:
        return self.status in _FATAL_STATUSES

    @property
    def is_about_load(self) -> bool:
        return self.status in (429, 503, 529, None)

    @property
    def lacks_credit(self) -> bool:
        """Whether the account has run out of credit. A 402 with Retry-After is only temporary."""
        return self.retry_after is None and (self.status == 402 or bool(_NO_CREDIT.search(self.message)))

    @property
    def failure(self) -> Failure:
        if self._is_transient or self.lacks_credit:
            return Failure(self.message, is_outage=True)
        return Failure(self.message, "rejected" if self.status in _REJECTING_STATUSES else "error")

    def is_about(self, parameter: str) -> bool:
        """Whether the model doesn't take this parameter of the request."""
        return self.status == 400 and parameter in self.message and bool(_UNSUPPORTED.search(self.message))

    def wait(self, retried: int, retries: int | None) -> float | None:
        """The seconds until the next attempt, or None if there is to be none."""
        if retries is None:
            retries = _RETRIES_WHEN_LIMITED if self.status == 429 else _RETRIES
        if retried >= retries or self.lacks_credit or not self._is_transient:
            return None
        if self.retry_after:
            return min(self.retry_after, _LONGEST_WAIT_SECONDS)
        return min(_FIRST_WAIT_SECONDS * 2.0**retried, _LONGEST_BACKOFF_SECONDS) * random.uniform(1, 1.25)

    @property
    def _is_transient(self) -> bool:
        return self.status is None or self.status == 409 or is_transient_status(self.status)


def error_in(reply: Any) -> tuple[int, Any] | None:
    """The status and the error inside a reply of status 200, if any. A reply that was broken off counts as 502."""
    choice = (reply.get("choices") or [{}])[0]
    error = reply.get("error") or choice.get("error")
    if not error and choice.get("finish_reason") not in ("error", "abort"):
        return None
    code = str(error.get("code")) if isinstance(error, Mapping) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 502, error or "It broke the reply off."


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait. Its header may give them or a date."""
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / unit)
    with suppress(KeyError, ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    return None
