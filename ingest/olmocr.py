"""The PDFs that olmOCR-bench's tests name, which a download or a copy of it must hold too."""

from collections.abc import Iterator
from pathlib import Path

from evallake.ingest.acquisition import PinError
from evallake.ingest.files.source import Source


def listed_pdfs(files: tuple[str, ...], root: Path) -> Iterator[str]:
    """The path in `root` of each PDF that a test in one of `files` names."""
    for file in files:
        if not (rows := Source(root / file).json()):
            raise PinError(f"olmOCR-bench is incomplete: the split {root / file} holds no tests.")
        # A row with no PDF is left for the reader, which says where it is.
        pdfs = (
            row.get("pdf") for row in (rows if isinstance(rows, list) else [rows]) if isinstance(row, dict)
        )
        yield from (f"bench_data/pdfs/{pdf}" for pdf in pdfs if isinstance(pdf, str))
