"""Speech recognition, by word and character error rates."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.readers.transcripts import TranscriptReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.unicode_text import UNSPACED, Form, Unspaced, composed, units_for

# DuckDB's `levenshtein` visits every cell of the edit table, where rapidfuzz takes 64 at a step.
# Past these sizes, in bytes, its distance is observed. The text is prepared as in macros/transcripts.sql.
LONG_FOR_WORDS = 600
LONG_FOR_CHARACTERS = 150
_CHARACTER = f"[{UNSPACED}]"


@dataclass(frozen=True)
class TranscriptScoring:
    lowercase: bool = False
    normalize: bool = False
    cer: bool = False
    breakdown: bool = False
    unspaced: Unspaced = "auto"
    unicode: Form = "auto"


def settle(examples: pa.Table, options: TranscriptScoring) -> TranscriptScoring:
    return settle_auto(options, unspaced=units_for(examples["gold"]), unicode="nfc")


def observe(chunk: pa.Table, options: TranscriptScoring) -> pa.Table:
    chunk = composed(chunk, options)
    sizes = pc.max_element_wise(pc.binary_length(chunk["gold"]), pc.binary_length(chunk["prediction"]))
    longest = pc.max(sizes).as_py() or 0

    def observed(
        look: Callable[[str, str], int | str], kind: pa.DataType, longer_than: int, is_wanted: bool = True
    ) -> pa.Array:
        nothing = pa.nulls(chunk.num_rows, kind)
        if not is_wanted or longest <= longer_than:
            return nothing
        mask = pc.greater(sizes, longer_than).combine_chunks()
        rewrite = _without_stray_spaces if look is _char_distance else _with_spaces
        sides = [_prepared(chunk[side].filter(mask), options) for side in ("gold", "prediction")]
        if options.unspaced == "characters":
            sides = [[text if text.isascii() else rewrite(text) for text in side] for side in sides]
        return pc.replace_with_mask(nothing, mask, pa.array(map(look, *sides), kind))

    columns = {
        "word_distance": observed(_word_distance, pa.int64(), LONG_FOR_WORDS),
        "char_distance": observed(_char_distance, pa.int64(), LONG_FOR_CHARACTERS, options.cer),
        "alignment": observed(_alignment, pa.string(), -1, options.breakdown),
    }
    for name, values in columns.items():
        chunk = chunk.append_column(name, values)
    return chunk


def _prepared(column: pa.ChunkedArray, options: TranscriptScoring) -> list[str]:
    texts: list[str] = column.fill_null("").to_pylist()
    if options.lowercase or options.normalize:
        texts = [text.lower() for text in texts]
    if options.normalize:
        bare = pc.replace_substring_regex(pa.array(texts, pa.string()), r"\pP", "")
        return [" ".join(text.split()) for text in bare.to_pylist()]
    return [text.strip() for text in texts]


def _with_spaces(text: str) -> str:
    return re.sub(f"({_CHARACTER})", r" \1 ", text).strip()


def _without_stray_spaces(text: str) -> str:
    return re.sub(rf"(?<!\s)\s+(?={_CHARACTER})|(?<={_CHARACTER})\s+", "", text)


def _words(text: str) -> list[str]:
    # The space is the only printable whitespace, so most texts need no regex.
    return text.split() if text.isprintable() else re.sub(r"\s\s+", " ", text).split(" ")


def _word_distance(reference: str, predicted: str) -> int:
    return _levenshtein().distance(_words(reference), _words(predicted))


def _char_distance(reference: str, predicted: str) -> int:
    return _levenshtein().distance(reference, predicted, score_hint=len(reference) // 8)


def _alignment(reference: str, predicted: str) -> str:
    """The initial of each edit: replace, delete or insert."""
    edits = _levenshtein().editops(_words(reference), _words(predicted))
    return "".join([tag[0] for tag, _, _ in edits.as_list()])


@cache
def _levenshtein() -> Any:
    from rapidfuzz.distance import Levenshtein

    return Levenshtein


TASK = Task(
    name="speechrecognition",
    summary="Word error rate, and character error rate on request",
    reader=TranscriptReader,
    scorer="edits",
    headline="wer",
    options=TranscriptScoring,
    settle=settle,
    observe=observe,
    chunk_bytes=16_000_000,
    input_is_path=True,
    layout=Layout(class_heading=None),
)
