"""Machine translation, by corpus BLEU and chrF."""

from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.readers.texts import ReferencesReader
from evallake.warehouse.tasks.base import Layout, Task
from evallake.warehouse.tasks.departures import settle_auto
from evallake.warehouse.tasks.limits import Limit
from evallake.warehouse.tasks.unicode_text import Form, composed

Tokenizer = Literal["auto", "13a", "intl", "zh", "char"]

_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Thai, Lao, Tibetan, Myanmar, Khmer and kana, none of which the `zh` tokeniser splits.
_OTHER_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\uff66-\uff9f"
# chrF holds hundreds of bytes of n-grams for each byte of a segment.
_LIMIT = Limit(text_bytes=500_000)
_SAMPLE_SEGMENTS = 500
_SAMPLE_CHARACTERS = 200


class TranslationReader(ReferencesReader):
    text_names = ("text", "source", "src")
    label_names = (*ReferencesReader.label_names, "ref")
    prediction_names = (*ReferencesReader.prediction_names, "hyp", "mt", "translation_text")


@dataclass(frozen=True)
class TranslationScoring:
    tokenize: Tokenizer = "auto"
    lowercase: bool = False
    chrf: bool = False
    chrfpp: bool = False
    # These two are here to be stated in the signature.
    smooth: Literal["exp"] = "exp"
    nrefs: str = "auto"
    unicode: Form = "auto"


def settle(examples: pa.Table, options: TranslationScoring) -> TranslationScoring:
    _LIMIT.check(examples)
    counts = pc.min_max(pc.list_value_length(examples["gold"])).as_py()
    nrefs = str(counts["min"]) if counts["min"] == counts["max"] else "var"
    if options.nrefs not in ("auto", nrefs):
        raise InputError(f"The gold has nrefs={nrefs}, not {options.nrefs}. Leave that option out.")
    tokenize = tokenizer_for(examples["gold"]) if options.tokenize == "auto" else options.tokenize
    return settle_auto(replace(options, tokenize=tokenize, nrefs=nrefs), unicode="nfc")


def tokenizer_for(gold: pa.ChunkedArray) -> Tokenizer:
    """`13a`, unless characters of scripts written without spaces outnumber the words of other scripts."""
    sample = gold.take(pa.arange(0, len(gold), len(gold) // _SAMPLE_SEGMENTS + 1))
    texts = pc.utf8_slice_codeunits(pc.list_flatten(sample), 0, _SAMPLE_CHARACTERS)

    def count(pattern: str) -> int:
        return int(pc.sum(pc.count_substring_regex(texts, pattern), min_count=0).as_py())

    han, other = count(f"[{_HAN}]"), count(f"[{_OTHER_UNSPACED}]")
    if not han + other or han + other <= count(rf"[^\PL{_HAN}{_OTHER_UNSPACED}]+"):
        return "13a"
    return "char" if other * 10 > han else "zh"


TASK = Task(
    name="translation",
    summary="Corpus BLEU, and chrF and chrF++ on request",
    reader=TranslationReader,
    scorer="translation",
    headline="bleu",
    options=TranslationScoring,
    settle=settle,
    too_long=_LIMIT.too_long,
    observe=composed,
    chunk_bytes=24_000_000,
    batch_bytes=150_000,
    layout=Layout(class_heading=None),
)
