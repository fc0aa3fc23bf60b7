"""`systemone:MODEL`: a decision model behind a server that speaks `POST /v1/systemone`."""

import base64
import io
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from evallake.ingest.errors import EvallakeError, InputError, UnavailableError
from evallake.providers.base import Provider, ProviderError, Request
from evallake.providers.decisions.base import Decider, Response
from evallake.providers.decisions.questions import Question, picture_of, words
from evallake.providers.openai.address import SHORTEST_HIDDEN_IN_REPLIES, find_address, find_key
from evallake.providers.outages import ServerUnavailable, is_transient_status

URL_VARIABLE = "SYSTEMONE_BASE_URL"
KEY_VARIABLE = "SYSTEMONE_API_KEY"

_FATAL_STATUSES = (401, 403, 429)
# laya-serve answers 400 to a state that it can't read, and 413 to too many candidates.
_REJECTING_STATUSES = (400, 413, 422)
_MOST_ERRORS_IN_A_ROW = 3
_CONNECT_SECONDS = 5
_PLACEHOLDER = "<image>"


@dataclass(frozen=True)
class SystemOneOptions:
    base_url: str | None = None
    api_key_env: str | None = None
    timeout: float = 120.0
    # A server that lacks images ignores them in silence, so they are sent only on request.
    images: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= 86_400:
            raise InputError('The option "timeout" takes a number of seconds above 0, up to 86,400.')


class SystemOne(Decider):
    """Sends each case to the server once. It retries no request and follows no redirect."""

    neutral_options = ("base_url", "api_key_env", "timeout")
    is_billed = True

    def __init__(self, model: str, options: SystemOneOptions) -> None:
        if not options.base_url and not os.environ.get(URL_VARIABLE):
            raise UnavailableError(
                f"Name the server, with --option base_url=http://127.0.0.1:8000 or in {URL_VARIABLE}."
            )
        self.model, self.options, self.takes_images = model, options, options.images
        self.address = find_address(options.base_url, URL_VARIABLE)
        self.url = self.address.url.removesuffix("/systemone").removesuffix("/v1") + "/v1/systemone"
        self._client: Any = None

    def describe(self) -> dict[str, Any]:
        return {"model": self.model, "server": self.url, "images": self.options.images}

    def load(self) -> None:
        import httpx

        key = self._key()
        self._hide = partial(self.address.hide, key=key)
        self._errors_in_a_row, self._has_answered = 0, False
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else self.address.headers,
            params=self.address.query,
            timeout=httpx.Timeout(self.options.timeout, connect=_CONNECT_SECONDS),
        )

    def decide(self, state: Any, questions: Mapping[str, Question]) -> Response:
        import httpx

        body = {"model": self.model, **_with_assets(state), "questions": _with_mapped_choices(questions)}
        try:
            reply = self._client.post(self.url, json=body)
        except httpx.RequestError as error:
            message = self._hide(f"{type(error).__name__}: {error}.")
            is_unreached = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            is_late = isinstance(error, httpx.TimeoutException)
            self._fail(message, TimeoutError if is_late else EvallakeError, is_misplaced=is_unreached)
        return self._read(reply)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _key(self) -> str:
        """The API key to send, if any. The default key goes only to the default address."""
        if self.options.api_key_env:
            return find_key(self.options.api_key_env, self.address)
        is_its_own = not self.options.base_url and os.environ.get(KEY_VARIABLE, "").strip()
        return find_key(KEY_VARIABLE, self.address) if is_its_own else ""

    def _read(self, reply: Any) -> Response:
        status = reply.status_code
        if reply.is_success:
            try:
                response = json.loads(self._hide(reply.text, shortest=SHORTEST_HIDDEN_IN_REPLIES))
                answers = dict(response["answers"])
            except (ValueError, LookupError, TypeError):
                self._fail('The reply is no JSON object with "answers".')
            self._errors_in_a_row, self._has_answered = 0, True
            return {**response, "answers": answers}
        message = f"The server answered {status}: {self._hide(reply.text)[:500]}"
        if status in _FATAL_STATUSES:
            raise self._stop(message)
        if status in _REJECTING_STATUSES:
            self._errors_in_a_row, self._has_answered = 0, True
            raise InputError(message)
        kind = ServerUnavailable if is_transient_status(status) else EvallakeError
        self._fail(message, kind, is_misplaced=status in (404, 405) or reply.is_redirect)

    def _fail(
        self, message: str, kind: type[Exception] = EvallakeError, is_misplaced: bool = False
    ) -> NoReturn:
        """Raise `kind` for this call, or end the run.

        A wrong address ends it at once, since that says nothing about the model. So do several failures in a
        row.
        """
        self._errors_in_a_row += 1
        if is_misplaced and not self._has_answered:
            raise self._stop(message) from None
        if self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
            raise self._stop(f"{_MOST_ERRORS_IN_A_ROW} calls in a row failed. {message}") from None
        raise kind(message) from None

    def _stop(self, reason: str) -> ProviderError:
        advice = "Check the address, your quota and the key."
        if self.options.base_url and not self.options.api_key_env:
            advice += f" With base_url, a key is sent only if --option api_key_env={KEY_VARIABLE} names it."
        return ProviderError(f'The run of "{self.model}" at {self.url} was ended. {reason}\n{advice}')


def _with_assets(state: Any) -> dict[str, Any]:
    if (picture := picture_of(state)) is None:
        return {"state": state}
    picture.save(buffer := io.BytesIO(), "PNG")
    asset = {"type": "image", "format": "png", "data_base64": base64.b64encode(buffer.getvalue()).decode()}
    return {"state": {**state, "image": _PLACEHOLDER}, "assets": {_PLACEHOLDER: asset}}


def _with_mapped_choices(questions: Mapping[str, Question]) -> dict[str, Question]:
    """Turn each list of labels into a dict, which is the only form that the protocol has."""
    return {
        name: {**question, "criteria": dict.fromkeys(map(words, question["criteria"]))}
        if question.get("type") == "choice" and isinstance(question.get("criteria"), list)
        else question
        for name, question in questions.items()
    }


def build(request: Request) -> Provider:
    return SystemOne(request.target.strip() or "jev-latest", request.parse(SystemOneOptions))
