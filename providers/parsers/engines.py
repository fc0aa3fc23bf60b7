"""What the workers run. Each function sets up once, and returns a function from a request to its pages."""

import gc
import io
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

DEFAULT_DPI = 200

_MAX_PIXELS = 25_000_000
_POINTS_PER_INCH = 72


def pdfplumber_text() -> Callable[[str], Iterator[str]]:
    import pdfplumber

    # A page makes objects by the hundred thousand, and at its usual threshold the collector scans them often.
    gc.freeze()
    gc.set_threshold(200_000)

    def read(path: str) -> Iterator[str]:
        with pdfplumber.open(path) as document:
            for page in document.pages:
                yield page.extract_text()
                page.close()

    return read


def pdfium_text() -> Callable[[str], Iterator[str]]:
    import pypdfium2

    def read(path: str) -> Iterator[str]:
        with pypdfium2.PdfDocument(path) as document:
            for page in document:
                yield page.get_textpage().get_text_range()
                page.close()

    return read


def page_image() -> Callable[[str, int, int], Iterator[tuple[bytes, int]]]:
    """One page as a PNG, with the number of pages in its document."""
    import pypdfium2

    def read(path: str, index: int, dpi: int) -> Iterator[tuple[bytes, int]]:
        with pypdfium2.PdfDocument(path) as document:
            document.init_forms()
            _render(document[index], dpi).save(png := io.BytesIO(), "PNG", compress_level=3)
            yield png.getvalue(), len(document)

    return read


def rapidocr_text() -> Callable[[str, int], Iterator[str]]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime
    import pypdfium2
    import rapidocr

    onnxruntime.disable_telemetry_events()
    settings: dict[str, Any] = {"EngineConfig.onnxruntime.intra_op_num_threads": 1}
    # Given no paths, RapidOCR downloads any model that it finds missing or changed.
    folder = Path(rapidocr.__file__).with_name("models")
    for stage in ("Det", "Cls", "Rec"):
        if not (models := sorted(folder.glob(f"*_{stage.lower()}_*.onnx"))):
            raise FileNotFoundError(f"{folder} lacks a model. Install rapidocr again.")
        settings[f"{stage}.model_path"] = str(models[0])
    engine = rapidocr.RapidOCR(params=settings)

    def read(path: str, dpi: int) -> Iterator[str]:
        with pypdfium2.PdfDocument(path) as document:
            document.init_forms()
            for page in document:
                # A page with no text gives a result of another type.
                yield "\n".join(getattr(engine(_render(page, dpi)), "txts", None) or ())
                page.close()

    return read


def _render(page: Any, dpi: int) -> Any:
    width, height = page.get_size()
    scale = min(dpi / _POINTS_PER_INCH, math.sqrt(_MAX_PIXELS / (width * height)))
    return page.render(scale=scale).to_pil().convert("RGB")
