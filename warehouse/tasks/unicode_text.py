"""Where the text tasks depart from their references: composed accents, and scripts written without spaces."""

import unicodedata
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.files.cells import Column
from evallake.ingest.readers.arrays import map_items, whole

Form = Literal["auto", "nfc", "as_is"]
Unspaced = Literal["auto", "characters", "words"]

# Thai, Lao, Tibetan, Myanmar, Khmer, Han and kana with their punctuation. macros/text.sql has the same ranges.
UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f\uff61-\uff9f\U00020000-\U0003ffff"
)
# NFC leaves all else as it is: Latin letters without combining marks, and typographic punctuation.
_MAY_COMPOSE = r"[\x{300}-\x{2001}\x{20d0}-\x{10ffff}]"


def units_for(gold: Column) -> Unspaced:
    """Return "characters" if over 1% of the gold's texts have a script without spaces, and else "words"."""
    if pc.all(pc.string_is_ascii(gold), min_count=0).as_py():
        return "words"
    return (
        "characters" if pc.mean(pc.match_substring_regex(gold, f"[{UNSPACED}]")).as_py() > 0.01 else "words"
    )


def composed(chunk: pa.Table, options: Any) -> pa.Table:
    """Normalise the gold and the prediction to NFC, if the option `unicode` asks for it."""
    if options.unicode != "nfc":
        return chunk
    for side in ("gold", "prediction"):
        texts = chunk[side]
        flat = pc.list_flatten(texts) if pa.types.is_list(texts.type) else texts
        if not pc.all(pc.string_is_ascii(flat), min_count=0).as_py():
            texts = _nfc(whole(texts)) if flat is texts else map_items(texts, _nfc)
            chunk = chunk.set_column(chunk.column_names.index(side), side, texts)
    return chunk


def _nfc(texts: pa.Array) -> pa.Array:
    """Python's quick check makes it several times faster than Arrow or DuckDB on text that is composed."""
    is_wide = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    may_compose = pc.match_substring_regex(texts.filter(is_wide), _MAY_COMPOSE)
    is_candidate = pc.replace_with_mask(is_wide, is_wide, may_compose)
    given = texts.filter(is_candidate).to_pylist()
    normal = [unicodedata.normalize("NFC", text) for text in given]
    return (
        texts if normal == given else pc.replace_with_mask(texts, is_candidate, pa.array(normal, pa.string()))
    )
