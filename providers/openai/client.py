"""A client for one model on an OpenAI-compatible server. The maker's library does the retrying."""

import base64
import io
import os
import threading
import wave
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import Detailed, Failure, ProviderError
from evallake.providers.openai.address import (
    DEFAULT_KEY_VARIABLE,
    SHORTEST_HIDDEN_IN_REPLIES,
    find_address,
    find_key,
    takes_default_key,
)
from evallake.providers.openai.replies import CUT_BEFORE_ANSWER
from evallake.providers.outages import is_transient_status

Message = Mapping[str, Any]

# Of ChatOptions, those that `ChatClient.describe` covers or that can't change a reply.
NEUTRAL_OPTIONS = (
    *("base_url", "temperature", "max_tokens", "extra_body"),
    *("api_key_env", "concurrency", "timeout", "retries", "truncate"),
)

# These are about the key, the account, the model or the address, whatever the input.
_FATAL_STATUSES = (401, 402, 404, 405)
_REJECTING_STATUSES = (400, 403, 413, 415, 422)
_FAILURES_BEFORE_PROBE = 8
_CONNECT_SECONDS = 5
# Servers' words for a reply that filled the context, and for one that they broke off.
_ENDINGS = {"model_length": "length", "abort": "error"}
_WHITE_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAFElEQVR42mP8zwABTAyjjFEGyQwAzx8Bf7QK4E8AAAAASUVORK5CYII="
)


@dataclass(frozen=True)
class ChatOptions:
    """A provider with more options subclasses this."""

    base_url: str | None = None
    api_key_env: str | None = None
    temperature: float = 0.0
    max_tokens: int | None = None
    # Scores a reply that ended at the token cap as it stands, instead of counting it as a failure.
    truncate: bool = False
    # Merged into each request. A null leaves a field out.
    extra_body: dict[str, Any] = field(default_factory=dict)
    concurrency: int = 4
    timeout: float = 120.0
    retries: int = 3

    def __post_init__(self) -> None:
        limits = {"concurrency": (1, 256), "retries": (0, 100), "timeout": (0.001, 86_400)}
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f'The option "{name}" takes a number from {low} to {high:,}.')


def image_part(content: bytes, media_type: str = "image/png") -> dict[str, Any]:
    """An image, for the list that is a message's `content`."""
    url = f"data:{media_type};base64,{base64.b64encode(content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


class ChatClient:
    """Call `load` first and `close` last. Between them, any number of threads may ask at once.

        reply = client.complete([{"role": "user", "content": "Name a colour."}])

    A provider returns what `complete` returns as it is, with `batch_size = 1` and `options.concurrency`.
    Its `read` passes that to `replies.read`.
    """

    def __init__(self, model: str, options: ChatOptions) -> None:
        self.model, self.options = model, options
        self.address = find_address(options.base_url)
        self._key_variable = options.api_key_env or (
            DEFAULT_KEY_VARIABLE if takes_default_key(self.address) else None
        )
        decoding = {
            "temperature": options.temperature,
            "max_tokens": options.max_tokens,
            **options.extra_body,
        }
        self._decoding = {name: value for name, value in decoding.items() if value is not None}
        self._sdk: Any = None
        self._stopped: str | None = None
        self._probing = threading.Lock()

    def describe(self) -> dict[str, Any]:
        return {"model": self.model, "server": self.address.url, "decoding": self._decoding}

    def load(self) -> None:
        key = find_key(self._key_variable, self.address) if self._key_variable else ""
        self._hide = partial(self.address.hide, key=key)
        self._stopped = None
        # A server that has yet to answer is under suspicion from its first failure.
        self._failures_in_a_row = _FAILURES_BEFORE_PROBE
        import openai

        withheld: dict[str, Any] = (
            {} if self._key_variable else dict.fromkeys(_ambient_headers(), openai.omit)
        )
        self._sdk = openai.OpenAI(
            api_key=key or "none",
            base_url=self.address.url,
            default_headers=withheld | self.address.headers,
            default_query=self.address.query,
            timeout=openai.Timeout(self.options.timeout, connect=_CONNECT_SECONDS),
            max_retries=self.options.retries,
        )
        # The library imports an endpoint on first use, which would be timed as part of a call.
        self._chat = self._sdk.chat.completions.with_raw_response

    def close(self) -> None:
        self._stopped = "The client is closed."
        if self._sdk is not None:
            self._sdk.close()

    def complete(self, messages: Sequence[Message]) -> Detailed | Failure:
        """The reply's text, with its token usage and finish reason. Without a whole exchange, a Failure.

        Raises ProviderError where no other input could succeed either.
        """

        def send(these: Sequence[Message]) -> Detailed:
            body = self._chat.create(model=self.model, messages=these, extra_body=self._decoding)
            reply = body.http_response.json()
            choice = reply["choices"][0]
            ending = choice.get("finish_reason")
            details = {**_usage(reply), "finish_reason": _ENDINGS.get(ending, ending)}
            return Detailed(_text_of(choice["message"].get("content")), details)

        answer = self._ask(lambda: send(messages), probe=lambda: send(_simplest_like(messages)))
        return answer if isinstance(answer, Failure) else self._raw(answer)

    def transcribe(self, name: str, content: bytes, **fields: str) -> Detailed | Failure:
        """The words of an audio file. `fields` are those of the endpoint, such as `language`."""

        def send(file: tuple[str, bytes]) -> Detailed:
            endpoint = self._sdk.audio.transcriptions.with_raw_response
            body = endpoint.create(model=self.model, file=file, extra_body={**self._decoding, **fields})
            reply = body.http_response.json()
            return Detailed(reply["text"], _usage(reply))

        answer = self._ask(lambda: send((name, content)), probe=lambda: send(("silence.wav", _silence())))
        return answer if isinstance(answer, Failure) else self._raw(answer)

    def _ask(self, send: Callable[[], Detailed], probe: Callable[[], Detailed]) -> Detailed | Failure:
        """Servers differ in how they report a wrong model, so a trivial request tells that from a bad input."""
        answer = self._attempt(send)
        if isinstance(answer, Failure):
            with self._probing:
                self._failures_in_a_row += 1
                is_suspect = self._failures_in_a_row >= _FAILURES_BEFORE_PROBE
                if is_suspect and isinstance(probed := self._attempt(probe), Failure):
                    raise self._stop(f"{probed.message} Even a trivial request fails.")
        return answer

    def _attempt(self, send: Callable[[], Detailed]) -> Detailed | Failure:
        import openai

        if self._stopped:
            raise ProviderError(self._stopped)
        try:
            answer = send()
        except openai.APIStatusError as error:
            said = self._hide(str(error.body or error.message))[:500]
            message = f"The server answered {error.status_code}: {said}"
            if error.status_code in _FATAL_STATUSES:
                raise self._stop(message) from None
            kind = "rejected" if error.status_code in _REJECTING_STATUSES else "error"
            return Failure(message, kind, is_transient_status(error.status_code))
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            message = self._hide(f"{type(cause).__name__}: {cause}.")
            if type(cause).__name__ in ("ConnectError", "ConnectTimeout"):
                raise self._stop(message) from None
            if isinstance(error, openai.APITimeoutError):
                return Failure(f"No reply came within the timeout of {self.options.timeout:g} s.", "timeout")
            return Failure(message, is_outage=True)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return Failure(f"The exchange didn't follow the OpenAI protocol ({type(error).__name__}).")
        self._failures_in_a_row = 0
        return answer

    def _stop(self, reason: str) -> ProviderError:
        key = (
            f"the key in {self._key_variable}"
            if self._key_variable
            else f"the key. None was sent: to send one, add --option api_key_env={DEFAULT_KEY_VARIABLE}"
        )
        self._stopped = (
            f'The model "{self.model}" at {self.address.url} can\'t be used. {reason}\n'
            f"Check the address (most end in /v1), the model's name and {key}."
        )
        return ProviderError(self._stopped)

    def _raw(self, answer: Detailed) -> Detailed:
        """The reply without secrets, or a Failure where no way of reading it could find an answer."""
        text = answer.value if isinstance(answer.value, str) else None
        reply = text and self._hide(text, shortest=SHORTEST_HIDDEN_IN_REPLIES)
        ending = answer.details.get("finish_reason")
        if ending == "error":
            failure = Failure("The server broke the reply off.")
        elif ending == "length" and not reply:
            failure = CUT_BEFORE_ANSWER
        elif reply is None or ending == "content_filter":
            failure = Failure("The server withheld the reply, or it held no text.", "rejected")
        else:
            return Detailed(reply, answer.details)
        return Detailed(failure, {**answer.details, "reply": reply})


def _ambient_headers() -> list[str]:
    """The library adds these from the environment, whatever the server. They belong with the default key."""
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    return ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in custom)]


def _text_of(content: Any) -> Any:
    """Some reasoning models answer with a list of parts, their thoughts among them."""
    if not isinstance(content, list):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _usage(reply: Mapping[str, Any]) -> dict[str, Any]:
    counts = {name: count for name, count in (reply.get("usage") or {}).items() if isinstance(count, int)}
    return {"model": reply.get("model"), **counts}


def _simplest_like(messages: Sequence[Message]) -> list[Message]:
    """With the same roles, and an image where there was one, since a model may take neither."""
    text = "Reply with the word OK."
    with_image = [image_part(_WHITE_PNG), {"type": "text", "text": text}]
    return [
        {"role": message["role"], "content": with_image if _has_image(message) else text}
        for message in messages
    ]


def _has_image(message: Message) -> bool:
    content = message["content"]
    return not isinstance(content, str) and any(part["type"] == "image_url" for part in content)


def _silence() -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(32_000))
    return buffer.getvalue()
