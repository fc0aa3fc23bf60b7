"""Refuses CoNLL files whose columns may not be what they would be read as, where no header names them."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column, first_true
from evallake.ingest.files.sheet import Sheet
from evallake.ingest.readers.pairing import BY_ORDER
from evallake.ingest.readers.tokens.conll import ConllSheet

_PREFIX = re.compile(r"[BIESLUM]-")
# The types of CoNLL-2000, which CoNLL-2003 has in the column before its entities.
_CHUNK_TYPES = {
    "ADJP",
    "ADVP",
    "CONJP",
    "INTJ",
    "LST",
    "NP",
    "PP",
    "PRT",
    "SBAR",
    "UCP",
    "VP",
    "NC",
    "VC",
    "PC",
}
_SAMPLE_SENTENCES = 1000


def _tags(sheet: Sheet, column: str) -> list[str]:
    return list(pc.list_flatten(sheet.table[column][:_SAMPLE_SENTENCES]).to_pylist())


def _types(tags: list[str]) -> list[str]:
    return [tag[2:] if _PREFIX.match(tag) else tag for tag in tags if tag != "O"]


def check_holds_predictions(sheet: ConllSheet, label: str, renames: Mapping[str, str]) -> None:
    """Refuse a single file whose last column has other tags than the gold's, and so isn't conlleval's layout."""
    last = sheet.numbered[-1]
    gold, predicted = (_tags(sheet, column) for column in (label, last))
    if len(sheet.numbered) > 2:
        gold, predicted = _types(gold), [] if renames else _types(predicted)
    known = set(predicted)
    shared = sum(tag in known for tag in gold)
    is_alike = shared * 2 >= len(gold) or (len(sheet.numbered) > 2 and _share(predicted, set(gold)) >= 0.5)
    if label == last or (predicted and not is_alike):
        both = f" If column {label} is the gold and {last} the prediction, add --predicted-col {last}."
        raise InputError(
            f"{sheet.name} seems to hold only the gold. Give the predictions with --pred."
            + ("" if label == last else both)
        )


def _share(tags: list[str], known: set[str]) -> float:
    return sum(tag in known for tag in tags) / max(len(tags), 1)


def check_one_layer(sheet: ConllSheet, label: str) -> None:
    """Refuse a gold with several columns of entity tags, as nested entities have, until one is named."""
    for column in sheet.numbered[1 : sheet.numbered.index(label)]:
        tags = set(_tags(sheet, column)) - {"O"}
        if tags and all(map(_PREFIX.match, tags)) and _CHUNK_TYPES.isdisjoint(_types(list(tags))):
            raise InputError(
                f"{sheet.name} has entity tags in column {column} and in column {label}. Say which is the gold "
                f"with --label-col {column} or --label-col {label}, and which the prediction with --predicted-col."
            )


def is_numbering(sheet: ConllSheet) -> bool:
    """Whether the first column counts the tokens of each sentence, beside a column of tokens."""
    if len(sheet.numbered) < 3 or not pa.types.is_list(sheet.table[0].type):
        return False
    sentences = sheet.table[0][:10].to_pylist()
    return all(each and each == [str(at + 1) for at in range(len(each))] for each in sentences)


def check_same_sentences(sheet: Sheet, gold: Column, tokens: Column) -> None:
    """Refuse predictions that have one of the gold's sentences in another place. Spelling alone may differ."""
    ours, theirs = (pc.binary_join(side, " ") for side in (gold, tokens))
    if (row := first_true(pc.and_(pc.not_equal(ours, theirs), pc.is_in(theirs, value_set=ours)))) is not None:
        raise sheet.error(
            row, f"the gold has this sentence in another place. Put both files in one order. {BY_ORDER}"
        )
