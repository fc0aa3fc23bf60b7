"""Puts a chart between its title and its caption, and turns that into files."""

import io
import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import altair as alt
import pypdfium2
import vl_convert
from PIL import Image

from evallake.warehouse.dashboard.theme import CONFIG, INK, MUTED
from evallake.warehouse.figures.captions import Caption
from evallake.warehouse.figures.charts import WIDTH, printable

PPI = 220
# vl-convert carries this font, so a figure is laid out alike on every machine.
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
# The mean width of a character of prose, as a share of the font's size.
_CHARACTER = 0.48
_ALARM = "#a33d00"
# PDFium stamps a file with the time and a random id, either of which would change it at every drawing.
_STAMPS = re.compile(rb"/CreationDate\(D:[^)]*\)|/ID\[<\w+><\w+>\]")


def render(caption: Caption, chart: Any, stem: Path) -> dict[str, bytes]:
    """Return the figure's files, by ending.

    The renderer orders a PDF's fonts at random, so the existing PDF at `stem` is kept if its SVG is unchanged.
    """
    parts: list[Any] = [
        _text([caption.title], 24, fontWeight="bold"),
        _text([caption.subtitle], 15, color=MUTED),
        _text(["  ·  ".join(caption.flags)], 13, color=_ALARM, fontWeight="bold"),
        # After something empty, a chart starts at the left edge of its labels and not at its axis.
        alt.hconcat(_text([], 1).properties(width=1), chart, spacing=0),
        _text(caption.notes, 13),
        _text(caption.provenance, 11, color=MUTED),
    ]
    whole = (
        alt.vconcat(*parts, spacing=10, padding=28)
        .resolve_scale(color="independent")
        .configure(**CONFIG | {"font": _FONT, "aria": False})
    )
    svg = vl_convert.vegalite_to_svg(whole.to_dict(validate=False), allowed_base_urls=[])
    # These files get committed, and the renderer's own PNG is four times as large.
    image = Image.open(io.BytesIO(vl_convert.svg_to_png(svg, ppi=PPI)))
    image.convert("RGB").save(png := io.BytesIO(), "png", dpi=(PPI, PPI))
    old_svg, old_pdf = stem.with_suffix(".svg"), stem.with_suffix(".pdf")
    is_unchanged = old_svg.exists() and old_pdf.exists() and old_svg.read_bytes() == svg.encode()
    pdf = old_pdf.read_bytes() if is_unchanged else b""
    pdf = pdf if pdf.rstrip().endswith(b"%%EOF") else vl_convert.svg_to_pdf(svg)
    return {"png": png.getvalue(), "svg": svg.encode(), "pdf": pdf}


def combined(pdfs: Sequence[bytes]) -> bytes:
    """Merge PDFs into one, without the stamps that would change it at every drawing."""
    with pypdfium2.PdfDocument(pdfs[0]) as whole:
        for pdf in pdfs[1:]:
            with pypdfium2.PdfDocument(pdf) as pages:
                whole.import_pages(pages)
        whole.save(content := io.BytesIO())
    # Spaces keep the offsets that the file's index has.
    return _STAMPS.sub(lambda stamp: b" " * len(stamp[0]), content.getvalue())


def _text(paragraphs: Iterable[str], size: int, **style: Any) -> alt.Chart:
    columns = int(WIDTH / (size * _CHARACTER))
    lines = [line for each in paragraphs for line in textwrap.wrap(printable(each), columns)]
    data = alt.InlineData(values=[{"line": at, "text": line} for at, line in enumerate(lines)])
    usual: dict[str, Any] = {"align": "left", "x": 0, "fontSize": size, "color": INK}
    marks = alt.Chart(data).mark_text(**usual | style).encode(y=alt.Y("line:O").axis(None), text="text:N")
    chart: alt.Chart = marks.properties(width=WIDTH, height=round(len(lines) * size * 1.4) + 1)
    return chart
