"""Summaries against one or several references, by ROUGE."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import islice
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column
from evallake.ingest.readers.summaries import SummariesReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.unicode_text import Form, composed

_STEMS = pa.map_(pa.string(), pa.string())
# rouge-score leaves words of up to three characters as they are.
_STEMMED_WORD = re.compile("[a-z0-9]{4,}")
_ASCII = bytes(range(128))
_ALL_BUT_ASCII_LETTERS = bytes(code for code in range(256) if not bytes([code]).isalpha())
_BATCH_TEXTS = 10_000
# Finding an LCS takes time in proportion to the two lengths multiplied. These bound that product, in
# characters, for whole texts and for the single lines whose LCS rougeLsum also reads back.
_MAX_TEXT_SIDE = 500_000
_MAX_LINE_SIDE = 50_000


@dataclass(frozen=True)
class RougeScoring:
    tokenizer: Literal["auto", "ascii", "unicode"] = "auto"
    stem: bool = False
    lsum: bool = False
    unicode: Form = "auto"


def settle(examples: pa.Table, options: RougeScoring) -> RougeScoring:
    _refuse_overlong(examples, options.lsum)
    options = settle_auto(options, unicode="nfc")
    if options.tokenizer != "auto":
        return options
    needs_unicode = _has_many_non_ascii_letters(pc.list_flatten(examples["gold"]))
    return replace(options, tokenizer="unicode" if needs_unicode else "ascii")


def _has_many_non_ascii_letters(texts: Column) -> bool:
    """Whether over 1% of the letters are. A letter with a combining accent counts as it would composed."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return False
    allowed = sum(len(batch.translate(None, _ALL_BUT_ASCII_LETTERS)) for batch in _batches(texts)) // 99
    others = (char for batch in _batches(texts) for char in batch.translate(None, _ASCII).decode())
    return next(islice(filter(str.isalpha, others), allowed, None), None) is not None


def _batches(texts: Column) -> Iterator[bytes]:
    for start in range(0, len(texts), _BATCH_TEXTS):
        batch = texts.slice(start, _BATCH_TEXTS).to_pylist()
        yield b"".join(unicodedata.normalize("NFC", text).encode() for text in batch)


def _refuse_overlong(examples: pa.Table, lsum: bool) -> None:
    lengths = (
        pc.binary_length(texts) for texts in (pc.list_flatten(examples["gold"]), examples["prediction"])
    )
    longest_reference, longest_prediction = (pc.max(each).as_py() or 0 for each in lengths)
    suspect_length = _MAX_LINE_SIDE**2 // max(longest_reference, 1)
    if longest_prediction <= suspect_length:
        return
    suspects = examples.filter(pc.greater(pc.binary_length(examples["prediction"]), suspect_length))
    for row in suspects.select(["example_index", "gold", "prediction"]).to_pylist():
        for reference in row["gold"]:
            if problem := _excess(reference, row["prediction"], lsum):
                raise InputError(f"Row {row['example_index'] + 1:,} of the gold: {problem}")


def _excess(reference: str, prediction: str, lsum: bool) -> str | None:
    if len(reference) * len(prediction) > _MAX_TEXT_SIDE**2:
        return (
            f"a reference of {len(reference):,} characters against a prediction of {len(prediction):,} is past "
            f"ROUGE's limit of {_MAX_TEXT_SIDE:,} by {_MAX_TEXT_SIDE:,}. Split it into shorter examples."
        )
    gold_line, predicted_line = (max(map(len, text.split("\n"))) for text in (reference, prediction))
    if lsum and "\n" in reference + prediction and gold_line * predicted_line > _MAX_LINE_SIDE**2:
        return (
            f"a reference line of {gold_line:,} characters against a predicted line of {predicted_line:,} is past "
            f"rougeLsum's limit of {_MAX_LINE_SIDE:,} by {_MAX_LINE_SIDE:,}. Put each sentence on its own line."
        )
    return None


def observe(chunk: pa.Table, options: RougeScoring) -> pa.Table:
    """Adds `stems`. Porter's rules are for English, so only words of ASCII letters and digits have one."""
    chunk = composed(chunk, options)
    if not options.stem:
        return chunk.append_column("stems", pa.nulls(chunk.num_rows, _STEMS))
    stem = _stemmer()
    stems = []
    for gold, prediction in zip(chunk["gold"].to_pylist(), chunk["prediction"].to_pylist(), strict=True):
        words = set(_STEMMED_WORD.findall(" ".join([*gold, prediction or ""]).lower()))
        stems.append([pair for pair in map(stem, words) if pair[0] != pair[1]])
    return chunk.append_column("stems", pa.array(stems, _STEMS))


@cache
def _stemmer() -> Callable[[str], tuple[str, str]]:
    from nltk.stem.porter import PorterStemmer

    porter = PorterStemmer()
    return lru_cache(maxsize=500_000)(lambda word: (word, porter.stem(word)))


TASK = Task(
    name="summarization",
    summary="Summaries against one or several references, by ROUGE",
    reader=SummariesReader,
    scorer="rouge",
    headline="rougeL",
    options=RougeScoring,
    settle=settle,
    observe=observe,
    chunk_bytes=3_000_000,
    layout=Layout(
        columns={"ROUGE-1": "rouge1", "ROUGE-2": "rouge2", "ROUGE-L": "rougeL"},
        explanation="Each figure is the mean F of the summaries, each against its best reference.",
    ),
)
