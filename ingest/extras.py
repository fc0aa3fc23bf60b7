"""Optional dependencies, and the command that installs each."""

from importlib.util import find_spec

from evallake.ingest.errors import UnavailableError

# The modules whose presence shows that an extra of pyproject.toml is installed.
EXTRAS: dict[str, tuple[str, ...]] = {
    "dask": ("distributed",),
    "dense": ("sentence_transformers", "bm25s", "Stemmer"),
    "gliner": ("gliner", "gliner2", "peft", "torch"),
    "glinker": ("glinker", "gliner"),
    "laya": ("laya",),
    "math": ("playwright", "djangocms_katex"),
    "models": ("torch", "transformers"),
    "ocr": ("rapidocr", "onnxruntime"),
    "pdf": ("pdfplumber",),
    "presidio": ("presidio_analyzer", "spacy"),
    "retrieval": ("bm25s", "numpy", "Stemmer"),
    "s3": ("s3fs",),
    "spacy": ("spacy",),
    "ui": ("dagster_webserver",),
}


def is_installed(extra: str) -> bool:
    return all(find_spec(module) for module in EXTRAS[extra])


def require_extra(extra: str, needed_by: str) -> None:
    if not is_installed(extra):
        raise UnavailableError(f"{needed_by} {how_to_install(extra)}")


def how_to_install(extra: str) -> str:
    """The rest of a sentence that starts with what needs the extra."""
    return (
        f'needs the extra "{extra}". In a clone of evallake, or with the path of its wheel for the dot, '
        f'run: pip install ".[{extra}]"'
    )
