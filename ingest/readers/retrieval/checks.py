"""Refuses rankings that would score near 0 because of how they were written, not because of what they found."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow.compute as pc

from evallake.ingest.errors import InputError
from evallake.ingest.files.cells import Column
from evallake.ingest.files.sheet import match_name
from evallake.ingest.files.values import plain
from evallake.ingest.readers.arrays import items
from evallake.ingest.readers.retrieval.lists import SCORE_NAMES
from evallake.ingest.readers.signs import VERBATIM

# What `--field` calls the number of an `(id, number)` pair.
PAIR_NUMBER = "column_2"
SAMPLE_QUERIES = 200
_SAMPLE_DOCUMENTS = 100
# Lists in no particular order all rise by chance less than once in this many runs.
_ODDS = 100
# With fewer different ids on a side, their form shows nothing.
_FEWEST_IDS = 20
_TOKEN = re.compile(r"\d+|[^\W\d_]+")


def check_direction(
    name: str, rankings: Sequence[Any], fields: Mapping[str, str], column: str = PAIR_NUMBER
) -> None:
    """Refuse lists of pairs or records whose scores all rise, as distances do: sorting would turn each one round.

    A dict has no order to go by. `fields` are those of `--field`, and `column` is what it would call the
    pairs' numbers.
    """
    log_orders = 0.0
    for ranking in map(plain, rankings[:SAMPLE_QUERIES]):
        field, scores = _scores_in(ranking)
        # Records are ordered by the field that the user named, whatever their others hold.
        if scores != sorted(scores) or (field and fields.keys() & {"rank", "score"}):
            return
        log_orders += math.lgamma(len(set(scores)) + 1)
        column = field or column
    if log_orders > math.log(_ODDS) and column not in fields.values():
        raise InputError(
            f"In {name}, each list of documents starts with its lowest score, so the scores may be distances. "
            f"If less is better, add --field rank={column}. If more is better, add --field score={column}."
        )


def _scores_in(ranking: Any) -> tuple[str | None, list[float]]:
    """The scores of a list of records, with their field, or of a list of pairs. Anything else has none."""
    listed = list(map(plain, ranking)) if isinstance(ranking, list) else []
    with suppress(ValueError, TypeError, LookupError):
        if all(isinstance(item, list) for item in listed):
            return None, [float(score) for _, score in listed]
        if isinstance(listed[0], dict) and (field := match_name(SCORE_NAMES, list(map(str, listed[0])))):
            return field, [float(item[field]) for item in listed]
    return None, []


def check_ids(judgments: Column, rankings: Column) -> None:
    """Refuse a run that retrieves no judged document at all, if the two sides seem to write ids differently.

    A run that merely finds nothing is scored.
    """
    # A sample shows that the sides share an id, and costs a large run nothing.
    for end in (SAMPLE_QUERIES, len(judgments)):
        judged, retrieved = (items(side[:end]).field("document").unique() for side in (judgments, rankings))
        if pc.any(pc.is_in(retrieved, value_set=judged)).as_py():
            return
    twins = _twins(judgments[:SAMPLE_QUERIES], rankings[:SAMPLE_QUERIES])
    if len(twins) > 1:
        ours, theirs = twins[0]
    elif min(len(judged), len(retrieved)) >= _FEWEST_IDS and _forms(judged).isdisjoint(_forms(retrieved)):
        ours, theirs = judged[0].as_py(), retrieved[0].as_py()
    else:
        return
    raise InputError(
        "The run retrieves no document that the gold has, and the two seem to write ids differently: the gold has "
        f'"{ours[:60]}" and the run "{theirs[:60]}". Every query would score 0. Give both the same ids, or name '
        f"their column with --field document=NAME. {VERBATIM}"
    )


def _twins(judgments: Column, rankings: Column) -> list[tuple[str, str]]:
    """Pairs of one query's judged and retrieved ids that differ only by a prefix, a suffix, case or padding."""
    pairs = []
    for sides in zip(judgments.to_pylist(), rankings.to_pylist(), strict=True):
        judged, retrieved = (
            {_tokens(each["document"]): each["document"] for each in (side or [])[:_SAMPLE_DOCUMENTS]}
            for side in sides
        )
        pairs += [
            (judged[ours], retrieved[theirs])
            for ours in judged
            for theirs in retrieved
            if ours in theirs or theirs in ours
        ]
    return pairs


def _tokens(document: str) -> str:
    """The id's words and numbers, with a space on both sides of each: `Doc_012` is ` doc 12 `."""
    return f" {' '.join(token.lstrip('0') or '0' for token in _TOKEN.findall(document.casefold()))} "


def _forms(ids: Column) -> set[str]:
    """The ids with `a` for each word and `9` for each number: `doc12` is `a`, and `doc-12` is `a-9`."""
    words = pc.replace_substring_regex(ids, r"[\pL\d]*\pL[\pL\d]*", "a")
    return set(pc.replace_substring_regex(words, r"\d+", "9").unique().to_pylist())
