"""Requests to one model on an OpenAI-compatible server: the key, the retries, and how many go at once."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.progress import log
from evallake.providers.base import Failure, ProviderError
from evallake.providers.openai.address import DEFAULT_KEY_VARIABLE, find_address, find_key, takes_default_key
from evallake.providers.openai.concurrency import MOST, ConcurrencyWindow
from evallake.providers.openai.refusals import Refusal, error_in, retry_after
from evallake.providers.usage import Usage

Reply = dict[str, Any]
# Is given the library's client and the decoding parameters, and makes one request for a raw response.
Send = Callable[[Any, dict[str, Any]], Any]

PROTOCOL_ERRORS = (ValueError, LookupError, TypeError, AttributeError)
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class ChatOptions:
    """The options of every provider that calls a chat server. One with more subclasses this."""

    base_url: str | None = None
    api_key_env: str | None = None
    # Default: 0, where the model takes one.
    temperature: float | None = None
    max_tokens: int | None = None
    # Scores a reply that ended at the token cap, or whose prompt the server cut, instead of failing it.
    truncate: bool | None = None
    # Merged into each request. A null leaves a field out.
    extra_body: dict[str, Any] = field(default_factory=dict)
    # Default: as many as the server takes.
    concurrency: int | None = None
    timeout: float = 600.0
    retries: int | None = None

    def __post_init__(self) -> None:
        limits = {"concurrency": (1, MOST), "retries": (0, 100), "timeout": (0.001, 86_400)}
        for name, (low, high) in limits.items():
            if getattr(self, name) is not None and not low <= getattr(self, name) <= high:
                raise InputError(f'The option "{name}" takes a number from {low} to {high:,}.')

    @property
    def decoding(self) -> dict[str, Any]:
        chosen = {"temperature": self.temperature or 0.0, "max_tokens": self.max_tokens, **self.extra_body}
        return {name: value for name, value in chosen.items() if value is not None}


class Connection:
    """Call `open` first and `close` last. Between them, any number of threads may ask at once."""

    def __init__(self, model: str, options: ChatOptions) -> None:
        self.model, self.options = model, options
        self.address = find_address(options.base_url)
        self.window = ConcurrencyWindow(options.concurrency, options.timeout)
        self._key_variable = options.api_key_env or (
            DEFAULT_KEY_VARIABLE if takes_default_key(self.address) else None
        )
        self._decoding = options.decoding
        self.sdk: Any = None
        self._stopped: str | None = None

    def open(self) -> None:
        key = find_key(self._key_variable, self.address) if self._key_variable else ""
        self.hide = partial(self.address.hide, key=key)
        self._stopped = None
        import openai

        withheld: dict[str, Any] = (
            {} if self._key_variable else dict.fromkeys(_ambient_headers(), openai.omit)
        )
        self.sdk = openai.OpenAI(
            api_key=key or "none",
            base_url=self.address.url,
            default_headers=withheld | self.address.headers,
            default_query=self.address.query,
            timeout=openai.Timeout(self.options.timeout, connect=_CONNECT_SECONDS),
            max_retries=0,
        )
        # The library imports an endpoint on first use, which would be timed as part of a call.
        _ = self.sdk.chat.completions.with_raw_response

    def close(self) -> None:
        self._stopped = "The client is closed."
        if self.sdk is not None:
            self.sdk.close()

    def ask(self, send: Send, billed: list[Usage]) -> Reply | Failure:
        """The reply, after any retries. Each attempt that the server charged for is added to `billed`.

        A time-out is not tried again: the model may still be at work on it, and the next would take as long.
        """
        retried = count()
        while isinstance(outcome := self._attempt(send, decoding := self._decoding, billed), Refusal):
            if outcome.is_fatal:
                raise self.stop(outcome.message)
            if (adapted := self._adapted(decoding, outcome)) is not None:
                self._decoding = adapted
            elif (seconds := outcome.wait(next(retried), self.options.retries)) is not None:
                time.sleep(seconds)
            else:
                return outcome.failure
        return outcome

    def listed_models(self) -> list[str]:
        """The models that the server lists. Empty if it lists none."""
        import openai

        try:
            return [str(model.id) for model in self.sdk.models.list(timeout=_CONNECT_SECONDS).data]
        except (openai.APIError, *PROTOCOL_ERRORS):
            return []

    def stop(self, reason: str, advice: str | None = None) -> ProviderError:
        """The error that ends the run. No request is sent after it."""
        key = (
            f"the key in {self._key_variable}"
            if self._key_variable
            else f"the key. None was sent: to send one, add --option api_key_env={DEFAULT_KEY_VARIABLE}"
        )
        advice = advice or f"Check the address (most end in /v1), the model's name and {key}."
        self._stopped = f'The model "{self.model}" at {self.address.url} can\'t be used. {reason}\n{advice}'
        return ProviderError(self._stopped)

    def _attempt(
        self, send: Send, decoding: dict[str, Any], billed: list[Usage]
    ) -> Reply | Refusal | Failure:
        if self._stopped:
            raise ProviderError(self._stopped)
        with self.window.sending() as sent:
            started = time.perf_counter()
            outcome = self._exchange(send, decoding, billed)
            if isinstance(outcome, dict):
                self.window.answered(time.perf_counter() - started)
            elif outcome.is_about_load if isinstance(outcome, Refusal) else outcome.kind == "timeout":
                self.window.refused(sent)
        return outcome

    def _exchange(
        self, send: Send, decoding: dict[str, Any], billed: list[Usage]
    ) -> Reply | Refusal | Failure:
        import openai

        try:
            response = send(self.sdk, decoding).http_response
            reply: Reply = response.json()
            error = error_in(reply)
        except openai.APIStatusError as refused:
            return self._refusal(refused.status_code, refused.body or refused.message, refused.response)
        except openai.APIConnectionError as lost:
            cause = lost.__cause__ or lost
            if isinstance(lost, openai.APITimeoutError) and type(cause).__name__ != "ConnectTimeout":
                return Failure(f"No reply came within the timeout of {self.options.timeout:g} s.", "timeout")
            return Refusal(self.hide(f"{type(cause).__name__}: {cause}."))
        except PROTOCOL_ERRORS as broken:
            return off_protocol(broken)
        if not error or reply.get("usage"):
            billed.append(Usage.reported(reply.get("usage")))
        return self._refusal(*error, response) if error else reply

    def _refusal(self, status: int, said: Any, response: Any) -> Refusal:
        message = f"The server answered {status}: {self.hide(str(said))[:500]}"
        return Refusal(message, status, retry_after(response.headers))

    def _adapted(self, decoding: dict[str, Any], refusal: Refusal) -> dict[str, Any] | None:
        """The decoding settings without what the server refused, or None if that was something else.

        A reasoning model has another name for the token cap, and takes no temperature.
        """
        rest = dict(decoding)
        if "max_tokens" in rest and refusal.is_about("max_tokens"):
            return {"max_completion_tokens": rest.pop("max_tokens")} | rest
        if "temperature" not in rest or not refusal.is_about("temperature"):
            return None
        if self.options.temperature is not None or "temperature" in self.options.extra_body:
            raise self.stop(refusal.message, 'Leave the option "temperature" out.')
        if "temperature" in self._decoding:
            log.warning("%s takes no temperature, so it samples at its own, and not at 0.", self.model)
        del rest["temperature"]
        return rest


def off_protocol(error: Exception) -> Failure:
    return Failure(f"The exchange didn't follow the OpenAI protocol ({type(error).__name__}).")


def _ambient_headers() -> list[str]:
    """The headers that the library adds from the environment. They go only where the default key does."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    return ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in custom)]
