"""The parse suite: all of olmOCR-bench."""

from evallake.ingest.known_datasets import OLMOCR_BENCH
from evallake.warehouse.suites.base import Claim, Suite

_COLUMNS = (
    *("arxiv_math", "old_scans_math", "table_tests", "old_scans"),
    *("headers_footers", "multi_column", "long_tiny_text", "baseline", "Overall"),
)
_LEADERBOARD = (
    "github.com/allenai/olmocr, olmocr/bench/README.md at commit f7cfe4c22098b154c76b6ec950d1c0a464eecf8d"
)
# By source and note. Each row has a figure for each of _COLUMNS, with a dash where its source has none.
_ROWS = {
    (_LEADERBOARD, "Measured by the olmOCR team with the official scorer."): {
        "olmOCR v0.4.0": "83.0 82.3 84.9 47.7 96.1 83.7 81.9 99.7 82.4 ± 1.1",
        "Marker 1.10.1": "83.8 66.8 72.9 33.5 86.6 80.0 85.7 99.3 76.1 ± 1.1",
        "DeepSeek-OCR": "77.2 73.6 80.2 33.3 96.1 66.4 79.4 99.8 75.7 ± 1.0",
        "Mistral OCR API": "77.2 67.5 60.6 29.3 93.6 71.3 77.1 99.4 72.0 ± 1.1",
        "Nanonets-OCR2-3B": "75.4 46.1 86.8 40.9 32.1 81.9 93.0 99.6 69.5 ± 1.1",
    },
    (_LEADERBOARD, "Reported by the system's own authors."): {
        "Chandra OCR 0.1.0": "82.2 80.3 88.0 50.4 90.8 81.2 92.3 99.9 83.1 ± 0.9",
        "Infinity-Parser 7B": "84.4 83.8 85.0 47.9 88.7 84.2 86.4 99.8 82.5",
        "PaddleOCR-VL": "85.7 71.0 84.1 37.8 97.0 79.9 85.7 98.5 80.0 ± 1.0",
        "MinerU 2.5.4": "76.6 54.6 84.9 33.7 96.6 78.2 83.5 93.7 75.2 ± 1.1",
    },
    (
        "LightOn, arXiv 2601.14251, by way of the table at voidsource.dev/ai/benchmarks/olmocr-bench",
        "Reported by the system's own authors. Overall leaves out headers_footers and averages seven groups, "
        "so it is not comparable with the other rows.",
    ): {
        "LightOnOCR-2-1B": "89.6 85.6 89.0 42.2 - 84.8 91.4 99.6 83.2 ± 0.9",
        "LightOnOCR-1B-1025": "81.4 71.6 76.4 35.2 - 80.0 88.7 99.5 76.1 ± 1.1",
    },
    (
        "github.com/ddickmann/latence, 2026-07-18",
        "Tests passed of those scored, by its own scorer, which leaves 4,405 of the 7,019 tests unsupported. "
        "Not comparable with any other figure here.",
    ): {"latence's parser.pdfplumber": "- - 1/2 70/526 338/760 82/884 33/442 - 524/2,614 = 20.0%"},
}


def _figures(row: str) -> dict[str, str]:
    cells = zip(_COLUMNS, row.split(maxsplit=len(_COLUMNS) - 1), strict=True)
    return {column: figure for column, figure in cells if figure != "-"}


SUITES = (
    Suite(
        name="parse",
        task="parse",
        dataset=OLMOCR_BENCH,
        provider="parser.pdfplumber",
        other_providers=("parser.lighton",),
        description=(
            "olmOCR-bench: unit tests on the text that a parser makes of PDF pages. A text-layer parser, such as "
            "parser.pdfplumber or parser.pdfium, fails scans by construction: a bare scan has no text to extract. "
            "Its empty output passes only the tests for absent text."
        ),
        claims=tuple(
            Claim(system=system, figures=_figures(row), source=source, note=note)
            for (source, note), rows in _ROWS.items()
            for system, row in rows.items()
        ),
    ),
)
