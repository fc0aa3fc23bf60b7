"""The part that vision models share: workers render each page, and the model reads the image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evallake.ingest.errors import InputError
from evallake.providers.base import Detailed, Failure, Provider, billed_calls, library_versions
from evallake.providers.parsers import engines
from evallake.providers.parsers.pool import MAX_PAGES, Limits, ParserPool, too_long
from evallake.providers.usage import Usage


def check_dpi(dpi: int) -> int:
    if not 18 <= dpi <= 1200:
        raise InputError('The option "dpi" takes a number from 18 to 1,200.')
    return dpi


def failed_page(failure: Failure, pages: Sequence[Any], usage: Sequence[Usage]) -> Detailed:
    """A document's answer, given the details of its pages up to the one that failed."""
    return Detailed(
        replace(failure, message=f"Page {len(pages)}: {failure.message}"), {"pages": pages}, usage
    )


class ImageParser(Provider):
    """A parser that reads images of pages. A subclass writes `read_page`. If a page fails, so does its document."""

    batch_size = 1

    def __init__(self, dpi: int, limits: Limits) -> None:
        self.dpi = check_dpi(dpi)
        self.pool = ParserPool(f"{engines.__name__}:page_image", limits)

    def read_page(self, png: bytes) -> Detailed | Failure:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        return {"dpi": self.dpi, "renderer": library_versions("pypdfium2")}

    def load(self) -> None:
        self.pool.open()

    def predict(self, inputs: Sequence[str]) -> list[Detailed | Failure]:
        return [self._read_document(str(path)) for path in inputs]

    def close(self) -> None:
        self.pool.close()

    def _read_document(self, path: str) -> Detailed | Failure:
        texts: list[str] = []
        details: list[Any] = []
        usage: list[Usage] = []
        page_count = 1
        while len(texts) < page_count:
            if isinstance(rendered := self.pool.read(path, len(texts), self.dpi), Failure):
                return Detailed(rendered, usage=usage) if usage else rendered
            [(png, page_count)] = rendered
            if page_count > MAX_PAGES:
                return too_long()
            answer = self.read_page(png)
            answer = Detailed(answer, {}) if isinstance(answer, Failure) else answer
            details.append(answer.details)
            usage += billed_calls(answer)
            if isinstance(failure := answer.value, Failure):
                return failed_page(failure, details, usage)
            texts.append(answer.value)
        return Detailed(texts, {"pages": details}, usage)
