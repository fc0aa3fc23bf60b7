"""Public datasets that evallake knows by name, whether or not a built-in suite uses them."""

from collections.abc import Iterator
from pathlib import Path

from evallake.ingest.acquisition import PinError
from evallake.ingest.datasets import UNKNOWN_PIN, Dataset
from evallake.ingest.licences import UNVERIFIED

_OLMOCR_SPLITS = (
    "arxiv_math",
    "headers_footers",
    "long_tiny_text",
    "multi_column",
    "old_scans",
    "old_scans_math",
    "table_tests",
)
_OLMOCR_FILES = tuple(f"bench_data/{split}.jsonl" for split in _OLMOCR_SPLITS)


def _olmocr_pdfs(root: Path) -> Iterator[str]:
    from evallake.ingest.files.source import Source

    for file in _OLMOCR_FILES:
        if not (rows := Source(root / file).json()):
            raise PinError(f"olmOCR-bench is incomplete: the split {root / file} holds no tests.")
        # A row with no PDF is left for the reader, which says where it is.
        pdfs = (
            row.get("pdf") for row in (rows if isinstance(rows, list) else [rows]) if isinstance(row, dict)
        )
        yield from (f"bench_data/pdfs/{pdf}" for pdf in pdfs if isinstance(pdf, str))


OLMOCR_BENCH = Dataset(
    name="olmOCR-bench",
    repo="allenai/olmOCR-bench",
    pin="54a96a6fb6a2bd3b297e59869491db4d3625b711",
    files=_OLMOCR_FILES,
    listed_files=_olmocr_pdfs,
    corpus_licence="ODC-By-1.0",
    toolkit_licence="Apache-2.0",
    credit="The olmOCR team of the Allen Institute for AI",
)

REDFM = Dataset(
    name="REDFM",
    repo="Babelscape/REDFM",
    pin="eae75dc9bde14d1172351423bcbb82c5b9a94f66",
    files=tuple(f"data/test.{language}.jsonl" for language in ("ar", "de", "en", "es", "fr", "it", "zh")),
    corpus_licence="CC-BY-SA-4.0",
    toolkit_licence="Apache-2.0",
    credit="Huguet Cabot, Tedeschi, Ngonga Ngomo and Navigli (ACL 2023), with text from Wikipedia",
)

OMNIDOCBENCH = Dataset(
    name="OmniDocBench",
    repo="opendatalab/OmniDocBench",
    pin="aa1ee96d106dbe53d0ae59474d75c6e6d9b53fec",
    files=("OmniDocBench.json",),
    corpus_licence="research-only",
    toolkit_licence="Apache-2.0",
    credit="OpenDataLab",
)

WIKIANN = Dataset(
    name="WikiANN",
    repo="unimelb-nlp/wikiann",
    pin=UNKNOWN_PIN,
    files=("en/test-00000-of-00001.parquet",),
    corpus_licence=UNVERIFIED,
    toolkit_licence=UNVERIFIED,
    credit="Pan et al. (2017), in the balanced splits of Rahimi et al. (2019)",
)

KNOWN_DATASETS = (OLMOCR_BENCH, REDFM, OMNIDOCBENCH, WIKIANN)
