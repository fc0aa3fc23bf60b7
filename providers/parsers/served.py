"""A vision model on an OpenAI-compatible server, asked to transcribe one page at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evallake.ingest.parallel import usable_cores
from evallake.providers import replies
from evallake.providers.base import Detailed, Failure, Provider, Request, billed_calls
from evallake.providers.openai.client import NEUTRAL_OPTIONS, ChatClient, image_part
from evallake.providers.openai.connection import ChatOptions
from evallake.providers.parsers.engines import DEFAULT_DPI
from evallake.providers.parsers.pool import Limits
from evallake.providers.parsers.rendering import ImageParser, failed_page

PROMPT = (
    "Transcribe this page as Markdown, in its natural reading order. Write equations as LaTeX between \\( \\) "
    "or \\[ \\], and tables as Markdown or HTML. Leave out running headers, footers and page numbers. "
    "Reply with the transcription alone, and with nothing if the page is blank."
)
# Chat models often wrap a whole reply in a fence, which is no part of the page.
_FENCED = re.compile(r"\s*```(?:markdown|md)\n(.*?)\n?```\s*", re.DOTALL)


@dataclass(frozen=True)
class VisionOptions(ChatOptions):
    # Empty for a model that takes the image alone, as LightOnOCR does.
    prompt: str = PROMPT
    dpi: int = DEFAULT_DPI


class ServedParser(ImageParser):
    """Sends each page to the server.

    It goes on after a page whose reply was cut, since the option `truncate` is applied only in `read`.
    """

    neutral_options = NEUTRAL_OPTIONS

    def __init__(self, model: str, options: VisionOptions) -> None:
        self.client = ChatClient(model, options)
        self.prompt, self.concurrency = options.prompt, self.client.concurrency
        super().__init__(options.dpi, Limits(workers=min(self.concurrency, usable_cores())))

    def describe(self) -> dict[str, Any]:
        return {**self.client.describe(), **super().describe(), "prompt": self.prompt}

    def load(self) -> None:
        self.client.load()
        super().load()

    def may_start(self, in_flight: int) -> bool:
        return self.client.may_start(in_flight)

    def read_page(self, png: bytes) -> Detailed | Failure:
        content = [image_part(png), *([{"type": "text", "text": self.prompt}] if self.prompt else [])]
        return self.client.complete([{"role": "user", "content": content}])

    def read(self, inputs: Sequence[str], answers: Sequence[Any]) -> Sequence[Any]:
        return [self._read_replies(answer) for answer in answers]

    def close(self) -> None:
        super().close()
        self.client.close()

    def _read_replies(self, answer: Any) -> Any:
        if not isinstance(answer, Detailed) or not isinstance(answer.value, list):
            return answer
        texts, details = [], []
        for reply, usage in zip(answer.value, answer.details["pages"], strict=True):
            page = replies.read(Detailed(reply, usage), _unfenced, bool(self.client.options.truncate))
            details.append(page.details)
            if isinstance(page.value, Failure):
                return failed_page(page.value, details, billed_calls(answer))
            texts.append(page.value)
        return Detailed(texts, {**answer.details, "pages": details}, answer.usage)


def build(request: Request) -> Provider:
    return ServedParser(request.target, request.parse(VisionOptions))


def _unfenced(reply: str) -> str:
    return fenced[1] if (fenced := _FENCED.fullmatch(reply)) else reply
