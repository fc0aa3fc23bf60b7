"""Signs that a file is plainly something other than what would be scored."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, first_true
from evallake.ingest.files.content import as_one_string
from evallake.ingest.files.header import is_blank
from evallake.ingest.files.sheet import Sheet

# The raw lines of any text file; running text from a file of lines; running text from anywhere; transcripts;
# transcripts in a file, where spaces aren't normalised; and a column "answer" of the gold that isn't scored.
Where = Literal["file", "lines", "text", "speech", "spacing", "answer"]
VERBATIM = "To score it as it stands, add --reading verbatim=true."
_SAMPLE_ROWS = 200


class Sign(NamedTuple):
    where: Where
    pattern: str
    # Of the first rows that aren't blank. At 0, any row of the file is enough.
    share: float
    problem: str
    least_rows: int = 1


SIGNS = (
    Sign(
        "file",
        r"^T\d+\t\S+ \d+ \d+[\d; ]*\t",
        0.3,
        "this is brat's standoff format, which isn't read. Give each document its text and a list of spans.",
    ),
    Sign(
        "file",
        r"^__label__\S+ +\S|\S +__label__\S+\s*$",
        0.5,
        "this is fastText's format, with a label and more on one line. Keep only the label, or put a tab "
        "between the text and the label.",
    ),
    Sign("file", r"^A -?\d+ -?\d+\|\|\|", 0.1, "this is an M2 file of edits. Save the corrected sentences."),
    Sign(
        "lines",
        r"\S \|\|\| \S",
        0.8,
        "the lines hold fields with ||| between them, as in an n-best list. Keep one text for each segment.",
    ),
    Sign(
        "lines",
        r"""^\s*(\[?\{["'].*\}\]?|\[["'].*["']\])\s*$""",
        0.9,
        "the lines hold records or lists. Save the file as .jsonl, and name the field with a column flag.",
    ),
    Sign(
        "lines", r"^\d+[,;][^\d\s]", 0.9, "the lines start with ids. Save the file as .csv, with a header.", 2
    ),
    Sign(
        "lines",
        r"^[STHD]-\d+\t",
        0.5,
        "the lines start with fairseq's ids, and may be out of order. Sort them by id, and keep the text alone.",
    ),
    Sign(
        "lines",
        r"^\s*(<\?xml|</?(seg|doc|DOC|refset|tstset)\b)|^[\d:]+[.,]\d+ --> |^\S+ \S+ (\S+ )?\d+\.\d+ \d+\.\d+ \S",
        0.2,
        "the lines hold markup or timings, as in SGML, SRT, CTM or STM. Save the texts alone.",
    ),
    Sign(
        "lines",
        r"\S.*\t.*\S",
        0.9,
        "the lines hold columns with tabs between them. Name them by their places, as in --id-col column_1 or "
        "--label-col column_2, or add a header, in which several references are reference and reference2.",
        least_rows=2,
    ),
    Sign(
        "lines",
        r"^(\[[\w.-]*\d\]|[\w./-]*\d([:)|.]|\.wav|\.flac)?|\w+_\w+)(\s|$)",
        0.9,
        "the lines start with ids, which would be scored as words. To join on them, add --id-col column_1.",
        least_rows=2,
    ),
    Sign(
        "text",
        r"\S@@( |$)|(^| )▁\S|(^| )Ġ\S|\pL ##\pL",
        0.2,
        "the text is still in subword pieces, as BPE, SentencePiece or WordPiece leave it. Join them first.",
    ),
    Sign(
        "text",
        r"</?[st]>|<(n|q|pad|eos|bos)>|\[(CLS|SEP|PAD)\]|<\|\w+\|>",
        0.2,
        "the text has sentence marks or special tokens, such as <t> or </s>, which would be scored as words. "
        "Remove them.",
    ),
    Sign(
        "text",
        r"""^\[?\{["']\w+_text["']:""",
        0.9,
        "the texts are a pipeline's records. Name their field by a path, as in 'prediction[0].summary_text'.",
    ),
    Sign("text", r"""^b('.*'|".*")$""", 0.9, "the texts are bytes as Python prints them. Decode them first."),
    Sign(
        "speech",
        r"\{[^{}]* / [^{}]*\}",
        0,
        "the transcript has sclite's alternatives, as in { a / b }, which aren't read. Keep one of each.",
    ),
    Sign(
        "spacing",
        r"\x{a0}\S",
        0,
        "a no-break space would join two words into one. Use plain spaces, or add --scoring normalize=true.",
    ),
    Sign(
        "answer",
        r"^(reject|ignore)$",
        0,
        'the "answer" is "reject" or "ignore", as in Prodigy\'s files, so this row doesn\'t hold the gold. Keep '
        "the accepted rows, as in --gold \"from 'gold.jsonl' where answer = 'accept'\".",
    ),
)
# Lines that are only numbers or codes are answers, and no ids.
_HAS_WORDS = r"\S\s+\S"


def check_signs(sheet: Sheet, texts: Column, places: Collection[Where]) -> None:
    """Refuse `texts`, one for each row of `sheet`, if they show one of the signs that apply in `places`."""
    if sheet.reading.verbatim or not pa.types.is_string(texts.type):
        return
    head = texts[:_SAMPLE_ROWS]
    filled = pc.sum(pc.invert(is_blank(head)), min_count=0).as_py()
    has_words = pc.any(pc.match_substring_regex(head, _HAS_WORDS)).as_py()
    for sign in SIGNS:
        if sign.where not in places or (sign.where == "lines" and not has_words):
            continue
        if not (sign.share or sign.pattern.startswith("^") or _may_show(texts, sign.pattern)):
            continue
        shows = pc.match_substring_regex(head if sign.share else texts, sign.pattern)
        if pc.sum(shows, min_count=0).as_py() >= max(sign.least_rows, sign.share * filled):
            raise InputError(f"{sheet.error(first_true(shows) or 0, sign.problem)} {VERBATIM}")


def _may_show(texts: Column, pattern: str) -> bool:
    """Whether any text may match. One search of their shared buffer is far faster than one for each text."""
    memories = (chunk.buffers()[2] or b"" for chunk in pa.chunked_array(texts).chunks)
    return any(pc.match_substring_regex(as_one_string(each), pattern)[0].as_py() for each in memories)
