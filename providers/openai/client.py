"""A client for one model on an OpenAI-compatible server. It sends a probe where a reply is ambiguous."""

import base64
import io
import re
import threading
import wave
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import log2
from typing import Any

from evallake.ingest.progress import log
from evallake.providers import replies
from evallake.providers.base import INPUT_TRUNCATED, Detailed, Failure
from evallake.providers.openai.address import SHORTEST_HIDDEN_IN_REPLIES
from evallake.providers.openai.connection import (
    PROTOCOL_ERRORS,
    ChatOptions,
    Connection,
    Reply,
    Send,
    off_protocol,
)
from evallake.providers.outages import ServerUnavailable
from evallake.providers.usage import Usage

Message = Mapping[str, Any]

# Of ChatOptions, those that `ChatClient.describe` covers or that can't change a reply.
NEUTRAL_OPTIONS = (
    *("base_url", "temperature", "max_tokens", "extra_body"),
    *("api_key_env", "concurrency", "timeout", "retries", "truncate"),
)

_CAPS = ("max_tokens", "max_completion_tokens")
_TOKENS_FOR_A_THOUGHT = 1024
_SMALLEST_CONTEXT = 128
# A server that cuts a prompt keeps a few tokens more or fewer than its context, or than half of it.
_CONTEXT_SLACK = 8
_PADDING = "word " * 32
_WHITE_PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAFElEQVR42mP8zwABTAyjjFEGyQwAzx8Bf7QK4E8AAAAASUVORK5CYII="
)


def image_part(content: bytes, media_type: str = "image/png") -> dict[str, Any]:
    """An image, for the list that is a message's `content`."""
    url = f"data:{media_type};base64,{base64.b64encode(content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


class ChatClient:
    """Call `load` first and `close` last. Between them, any number of threads may ask at once.

        reply = client.complete([{"role": "user", "content": "Name a colour."}])

    A provider returns what `complete` returns as it is, with `batch_size = 1` and the client's `concurrency`
    and `may_start`. Its `read` passes that to `replies.read`.
    """

    def __init__(self, model: str, options: ChatOptions) -> None:
        self.model, self.options = model, options
        self.connection = Connection(model, options)
        self.concurrency, self.may_start = int(self.connection.window.size), self.connection.window.has_room
        self._probing = threading.RLock()
        self._has_answered = False
        # Error messages, without their numbers, that a probe showed to be the input's fault.
        self._input_faults: set[str] = set()
        self._checked_names: set[str] = set()
        # Whether the chat template opens a thought. None until a reply has shown it.
        self._starts_in_thought: bool | None = None
        # Counts of prompt tokens that were probed, to whether the server cuts prompts there.
        self._is_cut_at: dict[int, bool] = {}

    def describe(self) -> dict[str, Any]:
        return {"model": self.model, "server": self.connection.address.url, "decoding": self.options.decoding}

    def load(self) -> None:
        self.connection.open()

    def close(self) -> None:
        self.connection.close()

    def complete(self, messages: Sequence[Message]) -> Detailed:
        """The reply's text or a Failure, with its finish reason and the calls that were billed for it.

        Raises ProviderError where no other input could succeed either.
        """
        billed: list[Usage] = []
        answer = self._ask(self._chat(messages), self._chat(_simplest_like(messages)), _completion, billed)
        details = dict(answer.details)
        if isinstance(text := answer.value, str):
            self._check_name(details["model"])
            try:
                if self._is_prompt_cut(messages, details.get("prompt_tokens"), billed):
                    details |= INPUT_TRUNCATED
                if self._is_all_thought(messages, text, details["finish_reason"], billed):
                    details |= replies.STARTS_IN_THOUGHT
            except ServerUnavailable as down:
                return Detailed(Failure(str(down), is_outage=True), details, billed)
        return self._raw(Detailed(answer.value, details, billed))

    def transcribe(self, name: str, content: bytes, **fields: str) -> Detailed:
        """The words of an audio file. `fields` are those of the endpoint, such as `language`."""

        def sending(*file: Any) -> Send:
            return lambda sdk, decoding: sdk.audio.transcriptions.with_raw_response.create(
                model=self.model, file=file, extra_body={**decoding, **fields}
            )

        def read(reply: Reply) -> Detailed:
            return Detailed(reply["text"], _stated(reply))

        billed: list[Usage] = []
        answer = self._ask(sending(name, content), sending("silence.wav", _silence()), read, billed)
        return self._raw(replace(answer, usage=billed))

    def _chat(self, messages: Sequence[Message], cap: int | None = None) -> Send:
        def send(sdk: Any, decoding: dict[str, Any]) -> Any:
            if cap:
                decoding = decoding | dict.fromkeys(
                    [name for name in _CAPS if name in decoding] or _CAPS[:1], cap
                )
            # The library would walk through its own argument `messages`, which takes longer than sending it.
            body = {"messages": messages, **decoding}
            return sdk.chat.completions.with_raw_response.create(
                model=self.model, messages=(), extra_body=body
            )

        return send

    def _once(self, send: Send, read: Callable[[Reply], Detailed], billed: list[Usage]) -> Detailed:
        if isinstance(reply := self.connection.ask(send, billed), Failure):
            return Detailed(reply)
        try:
            answer = read(reply)
        except PROTOCOL_ERRORS as error:
            return Detailed(off_protocol(error))
        self._has_answered = True
        return answer

    def _ask(
        self, send: Send, probe: Send, read: Callable[[Reply], Detailed], billed: list[Usage]
    ) -> Detailed:
        """Send a request. If it fails, send the trivial `probe` to learn whether the input or the server is at fault.

        Servers report a wrong model or an empty account in too many ways to tell from the error.
        """
        answer = self._once(send, read, billed)
        if not isinstance(failure := answer.value, Failure):
            return answer
        with self._probing:
            kind = re.sub(r"\w*\d\w*", "", failure.message)
            if self._has_answered and (failure.kind != "rejected" or kind in self._input_faults):
                return answer
            if not isinstance(probed := self._once(probe, read, billed).value, Failure):
                self._input_faults.add(kind)
                return answer
            if not self._has_answered:
                raise self.connection.stop(f"{probed.message} Even a trivial request fails.")
        return Detailed(Failure(f"{failure.message} Even a trivial request fails.", is_outage=True))

    def _probe(self, probe: Send, billed: list[Usage]) -> Detailed:
        """Send a probe whose result is kept for the whole run. An outage raises, since it shows nothing."""
        answer = self._once(probe, _completion, billed)
        if isinstance(answer.value, Failure) and answer.value.is_outage:
            raise ServerUnavailable(answer.value.message)
        return answer

    def _check_name(self, served: Any) -> None:
        """End the run if the server answered with another model than was asked for. An alias only warns."""
        if not isinstance(served, str) or served in self._checked_names or _are_alike(served, self.model):
            return
        with self._probing:
            if served in self._checked_names:
                return
            listed = self.connection.listed_models()
            if served in listed and not any(_are_alike(name, self.model) for name in listed):
                raise self.connection.stop(
                    f'The server has no such model, and answers with "{served}" instead.',
                    f"To measure that one, name it: openai:{served}",
                )
            self._checked_names.add(served)
        log.warning('The server answers for "%s" with the model "%s".', self.model, served)

    def _is_prompt_cut(self, messages: Sequence[Message], tokens: int | None, billed: list[Usage]) -> bool:
        """Whether the server silently truncated the prompt.

        If the count of its tokens is suspicious, a longer one is sent: a truncating server counts no more.
        """
        texts = [message["content"] for message in messages]
        if not tokens or tokens < _SMALLEST_CONTEXT or not all(isinstance(text, str) for text in texts):
            return False
        prompt = " ".join(texts)
        fills_a_context = abs(tokens - 2 ** round(log2(tokens))) <= _CONTEXT_SLACK
        if not (fills_a_context and len(prompt.encode()) > tokens) and len(prompt.split()) <= tokens:
            return False
        with self._probing:
            if tokens not in self._is_cut_at:
                longer = [*messages[:-1], {**messages[-1], "content": _PADDING + texts[-1]}]
                counted = self._probe(self._chat(longer, cap=1), billed).details
                self._is_cut_at[tokens] = counted.get("prompt_tokens", tokens + 1) <= tokens
            return self._is_cut_at[tokens]

    def _is_all_thought(
        self, messages: Sequence[Message], text: str, ending: Any, billed: list[Usage]
    ) -> bool:
        """Whether a reply that was cut is only unfinished reasoning.

        Where the chat template opens the thought, such a reply has no tag. A probe's whole reply shows if it
        does.
        """
        if ending != "length" or replies.has_thought_tag(text):
            self._starts_in_thought = self._starts_in_thought or replies.closes_unopened_thought(text)
            return False
        with self._probing:
            if self._starts_in_thought is None:
                trivial = self._chat(_simplest_like(messages), cap=_TOKENS_FOR_A_THOUGHT)
                said = self._probe(trivial, billed).value
                self._starts_in_thought = isinstance(said, str) and replies.closes_unopened_thought(said)
            return self._starts_in_thought

    def _raw(self, answer: Detailed) -> Detailed:
        """The reply without secrets, or a Failure where no way of reading it could find an answer."""
        if isinstance(answer.value, Failure):
            return answer
        text = answer.value if isinstance(answer.value, str) else None
        reply = text and self.connection.hide(text, shortest=SHORTEST_HIDDEN_IN_REPLIES)
        ending = str(answer.details.get("finish_reason"))
        if ending == "length" and not reply:
            failure = replies.CUT_BEFORE_ANSWER
        elif reply is None or ending.startswith("content_filter"):
            failure = Failure("The server withheld the reply, or it held no text.", "rejected")
        else:
            return replace(answer, value=reply)
        return replace(answer, value=failure, details={**answer.details, "reply": reply})


def _completion(reply: Reply) -> Detailed:
    choice = reply["choices"][0]
    ending, message = choice.get("finish_reason"), choice.get("message") or {}
    # Mistral's word for a reply that filled the context.
    details = {**_stated(reply), "finish_reason": "length" if ending == "model_length" else ending}
    return Detailed(_text_of(message.get("content")), details)


def _text_of(content: Any) -> Any:
    """A message's text. Some reasoning models answer with a list of parts, their thoughts among them."""
    if not isinstance(content, list):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _stated(reply: Reply) -> dict[str, Any]:
    counts = {name: count for name, count in (reply.get("usage") or {}).items() if isinstance(count, int)}
    return {"model": reply.get("model"), **counts}


def _are_alike(*names: str) -> bool:
    """Whether two names are of one model: one is the other with a date, a publisher, a tag or a suffix."""
    shorter, longer = sorted((re.sub(r"[\W_]", "", name.casefold()) for name in names), key=len)
    return shorter in longer


def _simplest_like(messages: Sequence[Message]) -> list[Message]:
    """A trivial request with the same roles, and an image if there was one, since a model may refuse either."""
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
