"""`relation.pattern`: a relation wherever two nearby mentions have the right types, in the right order."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evallake.ingest.options import NoOptions
from evallake.ingest.predicates import predicate_id
from evallake.providers.base import Provider, Request

# The earlier mention's type and the later one's. They were chosen on RED^FM's English and German train splits.
_RULES = {
    ("LOC", "LOC"): "location",
    ("ORG", "LOC"): "country",
    ("ORG", "DATE"): "inception",
    ("ORG", "ORG"): "owned by",
    ("MISC", "ORG"): "manufacturer",
}
_MAX_GAP = 250


class Patterns(Provider):
    def describe(self) -> dict[str, Any]:
        return {"rules": {name: types for types, name in _RULES.items()}, "max_gap": _MAX_GAP}

    def scoring(self) -> Mapping[str, Any]:
        return {"predicates": tuple(_RULES.values())}

    def predict(self, inputs: Sequence[Mapping[str, Any]]) -> Sequence[Any]:
        return [list(_relations(document["mentions"])) for document in inputs]


def _relations(mentions: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    ordered = sorted(mentions, key=lambda mention: mention["start"])
    for at, head in enumerate(ordered):
        for tail in (ordered[later] for later in range(at + 1, len(ordered))):
            if tail["start"] - head["end"] > _MAX_GAP:
                break
            if name := _RULES.get((head["type"], tail["type"])):
                yield {"head": head, "predicate": predicate_id(name), "tail": tail}


def build(request: Request) -> Provider:
    request.parse(NoOptions)
    return Patterns()
