"""The wordings of the parts' questions: those that ship, or those of a user's file."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.files.source import Source
from evallake.ingest.parts.base import Question

# By the name of a wording, its one question under that question's id.
Wordings = Mapping[str, Mapping[str, Question]]

_SHIPPED = Path(__file__).with_name("questions.json")


@cache
def _shipped() -> Wordings:
    return json.loads(_SHIPPED.read_bytes())["questions"]


def shipped_wordings(names: Iterable[str]) -> Wordings:
    return {name: _shipped()[name] for name in names}


def supplied_wordings(path: Path, names: Iterable[str]) -> Wordings:
    """Read the wordings `names` from a user's file. It must have all: a mixture would be neither benchmark."""
    document = Source(path).json()
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    entries = document.get("questions") if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        raise InputError(f'{path} has no object "questions". Lay it out like {_SHIPPED}.')
    for name in (names := list(names)):
        if problem := _problem_with(entries.get(name), *_shipped()[name].values()):
            raise InputError(f'{path}: "{name}" {problem}. Lay it out like {_SHIPPED}.')
    return {name: entries[name] for name in names}


def wordings_digest(wordings: Wordings) -> str:
    """The SHA-256 of the wordings. Keys aren't sorted, since the candidates' order is part of a question."""
    return hashlib.sha256(json.dumps(wordings).encode()).hexdigest()


def _problem_with(entry: Any, ours: Question) -> str | None:
    """Why `entry` can't replace our question, or None. The gold is an index, so type and candidates are fixed."""
    if entry is None:
        return "is missing"
    question = next(iter(entry.values())) if isinstance(entry, dict) and len(entry) == 1 else None
    if not isinstance(question, dict):
        return "must hold one question, under its id"
    if question.get("type") != ours["type"]:
        return f'must have the type "{ours["type"]}"'
    if not isinstance(question.get("instructions"), str) or not question["instructions"].strip():
        return 'needs "instructions"'
    criteria, fixed = question.get("criteria"), ours.get("criteria")
    if ours["type"] == "score":
        return (
            None if isinstance(criteria, list) and len(criteria) == len(fixed or ()) else "has other levels"
        )
    if ours["type"] == "noul":
        return None
    if fixed is None:
        return None if criteria is None else 'takes its candidates from the data, so "criteria" must be null'
    is_same = isinstance(criteria, dict) and list(criteria) == list(fixed)
    return None if is_same else f'must have these "criteria", in this order: {", ".join(fixed)}'
