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

from evallake.ingest.files.cells import Column
from evallake.ingest.readers.summaries import SummariesReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.limits import USUAL_LIMIT, refuse_first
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
# rougeLsum reads each text once for each line of the other.
_MAX_LINES_BY_CHARACTERS = 100_000_000


@dataclass(frozen=True)
class RougeScoring:
    tokenizer: Literal["auto", "ascii", "unicode"] = "auto"
    stem: bool = False
    lsum: bool = False
    unicode: Form = "auto"


def settle(examples: pa.Table, options: RougeScoring) -> RougeScoring:
    USUAL_LIMIT.check(examples)
    refuse_first(examples, {at: reason for at, reason, _ in _overlong_pairs(examples, options.lsum)})
    options = settle_auto(options, unicode="nfc")
    if options.tokenizer != "auto":
        return options
    needs_unicode = _has_many_non_ascii_letters(pc.list_flatten(examples["gold"]))
    return replace(options, tokenizer="unicode" if needs_unicode else "ascii")


def _has_many_non_ascii_letters(texts: Column) -> bool:
    """Whether over 1% of the letters are. A letter with a combining accent counts as it would composed."""
    # Each such letter takes at least one extra byte, so English is usually settled by its first texts.
    extra_bytes = pc.sum(pc.subtract(pc.binary_length(texts), pc.utf8_length(texts)), min_count=0).as_py()
    ascii_letters = 0
    for batch in _batches(texts):
        ascii_letters += len(batch.translate(None, _ALL_BUT_ASCII_LETTERS))
        if ascii_letters // 99 >= extra_bytes:
            return False
    others = (char for batch in _batches(texts) for char in batch.translate(None, _ASCII).decode())
    return next(islice(filter(str.isalpha, others), ascii_letters // 99, None), None) is not None


def _batches(texts: Column) -> Iterator[bytes]:
    for start in range(0, len(texts), _BATCH_TEXTS):
        batch = texts.slice(start, _BATCH_TEXTS).to_pylist()
        yield b"".join(unicodedata.normalize("NFC", text).encode() for text in batch)


def too_long(examples: pa.Table, options: RougeScoring) -> dict[int, str]:
    """Find the rows whose prediction is too long. Of two texts that are too long together, the longer is at fault."""
    pairs = _overlong_pairs(examples, options.lsum)
    found = {at: reason for at, reason, is_prediction_longer in pairs if is_prediction_longer}
    return found | USUAL_LIMIT.too_long(examples)


def _overlong_pairs(examples: pa.Table, lsum: bool) -> Iterator[tuple[int, str, bool]]:
    """For each reference that is too long with its prediction: the row, why, and whether the prediction is longer."""
    references, rows = pc.list_flatten(examples["gold"]), pc.list_parent_indices(examples["gold"])
    # A text has no more characters or lines than its bytes plus one.
    sizes = (
        pc.add(pc.binary_length(references), 1).cast(pa.int64()),
        pc.add(pc.binary_length(examples["prediction"]), 1).take(rows),
    )
    is_suspect = pc.greater(pc.multiply(*sizes), _MAX_LINES_BY_CHARACTERS if lsum else _MAX_TEXT_SIDE**2)
    if lsum:
        is_suspect = pc.or_(is_suspect, pc.greater(sizes[0], _MAX_LINE_SIDE))
    for at, text in zip(rows.filter(is_suspect).to_pylist(), references.filter(is_suspect), strict=True):
        reference, prediction = text.as_py(), examples["prediction"][at].as_py()
        if reason := _excess(reference, prediction, lsum):
            yield at, reason, len(prediction) > len(reference)


def _excess(reference: str, prediction: str, lsum: bool) -> str | None:
    if len(reference) * len(prediction) > _MAX_TEXT_SIDE**2:
        return (
            f"A reference of {len(reference):,} characters against a prediction of {len(prediction):,} is past "
            f"ROUGE's limit of {_MAX_TEXT_SIDE:,} by {_MAX_TEXT_SIDE:,}."
        )
    if not lsum or "\n" not in reference + prediction:
        return None
    gold_lines, predicted_lines = reference.split("\n"), prediction.split("\n")
    gold_line, predicted_line = max(map(len, gold_lines)), max(map(len, predicted_lines))
    if gold_line > _MAX_LINE_SIDE:
        return (
            f"A reference line of {gold_line:,} characters is past rougeLsum's limit of {_MAX_LINE_SIDE:,}. "
            "It takes one sentence on each line."
        )
    if gold_line * predicted_line > _MAX_LINE_SIDE**2:
        return (
            f"A reference line of {gold_line:,} characters against a predicted line of {predicted_line:,} is past "
            f"rougeLsum's limit of {_MAX_LINE_SIDE:,} by {_MAX_LINE_SIDE:,}. It takes one sentence on each line."
        )
    for lines, other in ((gold_lines, prediction), (predicted_lines, reference)):
        if len(lines) * len(other) > _MAX_LINES_BY_CHARACTERS:
            return (
                f"A text of {len(lines):,} lines against one of {len(other):,} characters is past rougeLsum's "
                f"limit of {_MAX_LINES_BY_CHARACTERS:,} for the two multiplied."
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
    why_no_early_stop="",
    options=RougeScoring,
    settle=settle,
    too_long=too_long,
    observe=observe,
    chunk_bytes=24_000_000,
    batch_bytes=600_000,
    layout=Layout(
        columns={"ROUGE-1": "rouge1", "ROUGE-2": "rouge2", "ROUGE-L": "rougeL"},
        explanation="Each figure is the mean F of the summaries, each against its best reference.",
    ),
)
