"""A parser's outputs: files under olmOCR-bench's names, or the pages that a provider returned."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.content import read_bytes
from evallake.ingest.readers.base import Predictions

OUTPUTS_TYPE = pa.list_(pa.struct([("page", pa.int32()), ("repeat", pa.int32()), ("text", pa.string())]))
# A dense page is about 20 kB.
MAX_PAGE_BYTES = 4 * limits.MIB
_NAME = re.compile(r"(.*)_pg([0-9]{1,9})_repeat([0-9]{1,9})\.md", re.DOTALL)

Output = dict[str, Any]


def files_under(folder: Path, suffix: str) -> list[str]:
    """Relative paths with forward slashes. Unlike `Path.rglob`, this follows links and skips hidden files."""
    names = glob.glob(f"**/*{suffix}", root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted(name.replace(os.sep, "/") for name in names)


def read_output_folder(folder: Path, name: str, pdfs: Sequence[str]) -> Predictions:
    stems = [os.path.splitext(pdf)[0] for pdf in pdfs]  # noqa: PTH122 - the path must stay as it was typed
    wanted, files = set(stems), files_under(folder, ".md")
    found: dict[str, list[Output]] = defaultdict(list)
    for file in files:
        if (parts := _NAME.fullmatch(file)) and parts[1] in wanted:
            text = _read_output(folder / file, f"{name.rstrip('/')}/{file}")
            found[parts[1]].append({"page": int(parts[2]), "repeat": int(parts[3]), "text": text})
    if not found:
        seen = f"It holds {files[0]}" if files else "It holds no .md file"
        raise InputError(
            f"{name} has no output for any PDF of the gold. {seen}, and a name like "
            f"{stems[0]}_pg1_repeat1.md was expected. Name the folder of one parser's outputs."
        )
    for outputs in found.values():
        outputs.sort(key=lambda output: (output["page"], output["repeat"]))
    notes = {"files_outside_gold": len(files) - sum(map(len, found.values()))}
    return Predictions(pa.array(map(found.get, stems), OUTPUTS_TYPE), notes=notes)


def _read_output(path: Path, name: str) -> str:
    """Read a page exactly as it is, with its line ends and any byte-order mark."""
    content = read_bytes(path, name)
    limits.check_count(name, len(content), MAX_PAGE_BYTES, "bytes")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{name} isn't UTF-8 (at byte {error.start:,}). Save it as UTF-8.") from None


def as_outputs(value: Any) -> list[Output] | None:
    """One page, a list of pages, or outputs as the lake holds them. Anything else raises ValueError."""
    if value is None:
        return None
    pages = value if isinstance(value, list | tuple) else [value]
    outputs = [
        page if isinstance(page, dict) else {"page": number, "repeat": 1, "text": page}
        for number, page in enumerate(pages, 1)
        if page is not None
    ]
    for output in outputs:
        numbers = (output.get("page"), output.get("repeat"))
        if not isinstance(output.get("text"), str) or not all(
            type(n) is int and 0 <= n < 2**31 for n in numbers
        ):
            raise ValueError("a parser's output is a string, or a list with one string for each page.")
        limits.check_count(f"page {output['page']}", len(output["text"].encode()), MAX_PAGE_BYTES, "bytes")
    return outputs
