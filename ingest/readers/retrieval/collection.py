"""The texts of a test collection, its queries and its corpus, and where a BEIR folder keeps them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import as_text
from evallake.ingest.files.header import known_names
from evallake.ingest.files.sheet import VALUE, Sheet
from evallake.ingest.files.source import Source
from evallake.ingest.readers.arrays import whole
from evallake.ingest.readers.ids import unique_ids, with_leading_ids
from evallake.ingest.readers.retrieval.lists import DOCUMENT_NAMES, trimmed

_ID_NAMES = ("_id", "id", *DOCUMENT_NAMES)
_TEXT_NAMES = ("text", "contents", "content", "body", "passage")


def find_file(folder: Path, stem: str) -> Path | None:
    """Find the file with this stem, such as `corpus.jsonl`, `corpus.jsonl.gz` or `corpus.parquet`."""
    return min(folder.glob(f"{stem}.*"), key=lambda path: (len(path.suffixes), path.name), default=None)


def beir_folder(source: Source) -> Path | None:
    """Return the BEIR folder that the source is, or whose `qrels/` it is in. None if there is none."""
    if source.path is None:
        return None
    folder = source.path if source.is_folder else source.path.absolute().parent.parent
    is_inside = source.is_folder or source.path.absolute().parent.name == "qrels"
    return folder if is_inside and (folder / "qrels").is_dir() else None


def default_split(folder: Path) -> Path:
    """The qrels of the split `test`, or of the only one."""
    files = sorted(path for path in (folder / "qrels").glob("[!.]*") if path.is_file())
    splits = sorted({path.name.partition(".")[0] for path in files})
    if found := find_file(folder / "qrels", splits[0] if len(splits) == 1 else "test"):
        return found
    raise InputError(
        f'{folder / "qrels"} has no split "test". Its files are: '
        f"{', '.join(path.name for path in files) or 'none'}. Give one of them as the gold."
    )


def read_corpus(source: Source) -> pa.Table:
    """Each document's `id` and `text`, which is its title, a space and its text."""
    sheet = read_texts(source, [*_ID_NAMES, *_TEXT_NAMES, "title"])
    if not len(sheet):
        raise InputError(f"{sheet.name} holds no documents.")
    key, text = sheet.find(*_ID_NAMES), sheet.find(*_TEXT_NAMES)
    if key is None or text is None:
        raise InputError(
            f'A corpus has the columns "id" and "text", and may have "title". {sheet.name} has: '
            f"{', '.join(sheet.names[:20])}. Rename them, or give a query that does."
        )
    sheet = trimmed(sheet, key)
    unique_ids(sheet, key)
    parts = [as_text(sheet, column).fill_null("") for column in (sheet.find("title"), text) if column]
    texts = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, " "))
    return pa.table({"id": whole(sheet.table[key]), "text": texts})


def read_texts(source: Source, expected: Sequence[str]) -> Sheet:
    """A table of queries or documents. Lines of `id<TAB>text`, or a dict from id to text, get those two names."""
    head = source.head_lines()
    if head and "\t" in head[0] and not source.is_json() and not known_names(head[0].split("\t"), expected):
        lines = Sheet(source.name, pa.table({VALUE: source.lines()}), lambda index: f"line {index + 1}")
        sheet = with_leading_ids(lines)
    elif not (sheet := source.sheet(expected, free_text=True)).unnamed or len(sheet.names) > 2:
        return sheet
    names = ["id", "text"][-len(sheet.names) :]
    return replace(sheet, table=sheet.table.rename_columns(names), unnamed=False)
