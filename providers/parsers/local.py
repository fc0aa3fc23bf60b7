"""The parsers that run on the CPU, each document in a worker process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evallake.ingest.parallel import usable_cores
from evallake.providers.base import Failure, Provider, Request, library_versions
from evallake.providers.parsers import engines
from evallake.providers.parsers.pool import Limits, ParserPool
from evallake.providers.parsers.rendering import check_dpi

# Each takes about a gigabyte.
_MOST_OCR_WORKERS = 8


@dataclass(frozen=True)
class OcrOptions(Limits):
    workers: int = field(default_factory=lambda: min(usable_cores(), _MOST_OCR_WORKERS))
    timeout: float = 300.0
    dpi: int = engines.DEFAULT_DPI


class LocalParser(Provider):
    batch_size = 1
    neutral_options = ("workers", "timeout", "memory_mib")

    def __init__(self, engine: str, limits: Limits, libraries: Sequence[str], **settings: Any) -> None:
        self.libraries, self.settings = libraries, settings
        self.pool = ParserPool(f"{engines.__name__}:{engine}", limits)
        self.concurrency = limits.workers

    def describe(self) -> dict[str, Any]:
        return {**self.settings, "libraries": library_versions(*self.libraries)}

    def load(self) -> None:
        self.pool.open()

    def predict(self, inputs: Sequence[str]) -> list[list[str] | Failure]:
        return [self.pool.read(str(path), *self.settings.values()) for path in inputs]

    def close(self) -> None:
        self.pool.close()


def build_pdfplumber(request: Request) -> Provider:
    return LocalParser("pdfplumber_text", request.parse(Limits), ("pdfplumber", "pdfminer.six"))


def build_pdfium(request: Request) -> Provider:
    return LocalParser("pdfium_text", request.parse(Limits), ("pypdfium2",))


def build_rapidocr(request: Request) -> Provider:
    options = request.parse(OcrOptions)
    libraries = ("rapidocr", "onnxruntime", "pypdfium2")
    return LocalParser("rapidocr_text", options, libraries, dpi=check_dpi(options.dpi))
