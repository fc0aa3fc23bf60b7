"""From a row's Spark NLP annotations to a task's prediction.

An annotation has `begin`, `end` (inclusive), `result` and `metadata`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from evallake.providers.offsets import Span, overlapped, token_bounds

Annotation = Mapping[str, Any]

# The image classifiers keep these among their scores.
_NOT_CLASSES = {
    "None",
    "sentence",
    "image",
    "chunk",
    "score",
    "height",
    "width",
    "nChannels",
    "mode",
    "origin",
}


@dataclass(frozen=True)
class Row:
    # One list of annotations for each scored column.
    columns: Sequence[Sequence[Annotation]]
    text: str
    # The gold's tokens, in the tasks that have them.
    tokens: Sequence[str] | None

    @property
    def annotations(self) -> Sequence[Annotation]:
        return self.columns[0]

    @property
    def results(self) -> list[str]:
        return [annotation["result"] for annotation in self.annotations]

    def bounds(self) -> list[tuple[int, int]]:
        """An annotation's offsets: half-open, in code points. The JVM counts an emoji as two characters."""
        found: list[tuple[int, int]] = [
            (annotation["begin"], annotation["end"] + 1) for annotation in self.annotations
        ]
        quoted = [_metadata(each).get("word", each["result"]) for each in self.annotations]
        if max(self.text, default="") <= "\uffff" or [self.text[start:end] for start, end in found] == quoted:
            return found
        units = accumulate((1 + (char > "\uffff") for char in self.text), initial=0)
        points = {unit: point for point, unit in enumerate(units)}
        return [(points.get(start, start), points.get(end, end)) for start, end in found]


def _metadata(annotation: Annotation) -> Mapping[str, str]:
    return annotation.get("metadata") or {}


def _label(row: Row) -> str | None:
    return next(iter(row.results), None)


def _answer(row: Row) -> str:
    return _label(row) or ""


def _whole_text(row: Row) -> str:
    """Join all the annotations, since a translator makes one for each sentence."""
    return " ".join(row.results)


def _corrected(row: Row) -> str:
    """Every token, with a space between those that had one."""
    gaps = ["" if after["begin"] == before["end"] + 1 else " " for before, after in pairwise(row.annotations)]
    return "".join(gap + token for gap, token in zip(["", *gaps], row.results, strict=False))


def _ranking(row: Row) -> list[str] | None:
    """The classes, best first. `result` leads, since the metadata may hold scores for only some."""
    if not row.annotations:
        return None
    scores = {}
    for key, score in _metadata(row.annotations[0]).items():
        with suppress(ValueError, TypeError):
            if key not in _NOT_CLASSES:
                scores[re.sub(r"(?s)^Some\((.*)\)$", r"\1", key)] = float(score)
    return list(dict.fromkeys([row.results[0], *sorted(scores, key=lambda label: -scores[label])]))


def _segments(row: Row) -> list[str]:
    return [f"{start}:{end - 1}" for start, end in row.bounds()]


def _spans(row: Row) -> list[Span]:
    types = (_metadata(annotation).get("entity", "chunk") for annotation in row.annotations)
    return [Span(start, end, kind) for (start, end), kind in zip(row.bounds(), types, strict=True)]


def _pieces(row: Row) -> list[range] | None:
    """For each gold token, the annotations that overlap it. None where offsets can't tell, so order must."""
    try:
        tokens, bounds = token_bounds(row.text, row.tokens or ()), row.bounds()
    except (ValueError, KeyError, TypeError):
        return None
    pieces = [overlapped(bounds, start, end) for start, end in tokens]
    is_ordered = all(before[1] <= after[0] for before, after in pairwise(bounds))
    return pieces if pieces and is_ordered and all(pieces) else None


def _parts_of_speech(row: Row) -> list[str]:
    """A tag for each gold token. One that the pipeline split takes the tag of its longest piece."""
    if (pieces := _pieces(row)) is None:
        return row.results
    results, lengths = row.results, [end - start for start, end in row.bounds()]
    return [results[max(piece, key=lengths.__getitem__)] for piece in pieces]


def _entity_tags(row: Row) -> list[str]:
    """An entity tag for each gold token.

    One that the pipeline split takes its first piece's entity. Tokens that it joined continue one entity.
    """
    if (pieces := _pieces(row)) is None:
        return row.results
    results = row.results
    chosen = [next((at for at in piece if results[at] != "O"), piece[0]) for piece in pieces]
    return [
        re.sub("^B-", "I-", results[at]) if at == before else results[at]
        for before, at in pairwise([-1, *chosen])
    ]


def _arcs(row: Row) -> list[str]:
    """Each token's head and relation. Heads are renumbered, since each of a row's sentences counts from 1."""
    starts: dict[str | None, int] = {}
    arcs = []
    for at, (arc, relation) in enumerate(zip(*row.columns, strict=True)):
        start, head = starts.setdefault(_metadata(arc).get("sentence"), at), int(_metadata(arc)["head"])
        arcs.append(f"{head and head + start}:{relation['result']}")
    return arcs


# The annotator types that each task scores, and how they are read.
TASKS: dict[str, tuple[tuple[str, ...], Callable[[Row], Any]]] = {
    "ner": (("named_entity",), _entity_tags),
    "pos": (("pos",), _parts_of_speech),
    "wordsegmentation": (("token",), _segments),
    "dependencyparsing": (("dependency", "labeled_dependency"), _arcs),
    "classification": (("category",), _label),
    "languagedetection": (("language",), _label),
    "spellcheck": (("token",), _corrected),
    "imageclassification": (("category",), _ranking),
    "questionanswering": (("chunk",), _answer),
    "speechrecognition": (("document",), _whole_text),
    "translation": (("document",), _whole_text),
    "summarization": (("document",), _whole_text),
    "redaction": (("chunk",), _spans),
    "entity_extraction": (("chunk",), _spans),
}
