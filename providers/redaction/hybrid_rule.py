"""`redaction.hybrid_rule`: patterns and number plans, with no model. It finds no names or addresses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import phonenumbers

from evallake.ingest.errors import InputError
from evallake.providers.base import Provider, Request, library_versions
from evallake.providers.redaction.financial import find_financial
from evallake.providers.redaction.floor import merge_floor, rules_digest
from evallake.providers.redaction.patterns import find_patterns
from evallake.providers.redaction.phones import find_phones

# Between two spans of the same extent, the more specific shape wins.
_RANKS = {
    **dict.fromkeys(["ssn", "credit_card", "iban", "aws_key", "jwt"], 0),
    **dict.fromkeys(["email", "api_key", "secret", "ip"], 1),
    "phone": 2,
}


@dataclass(frozen=True)
class Options:
    phone_regions: tuple[str, ...] = ("US", "GB", "DE")


class HybridRule(Provider):
    # One document a call, so that timings are per document.
    batch_size = 1

    def __init__(self, phone_regions: Sequence[str]) -> None:
        self.phone_regions = phone_regions

    def describe(self) -> dict[str, Any]:
        return {
            "rules": rules_digest("financial", "floor", "hybrid_rule", "patterns", "phones"),
            "phone_regions": list(self.phone_regions),
            "libraries": library_versions("phonenumbers", "python-stdnum"),
        }

    def load(self) -> None:
        # Both libraries read their tables on first use, which would be timed as part of a document.
        self.detect("DE00 0000 0000 0000 0000 00, (000) 000 000 000")

    def predict(self, inputs: Sequence[str]) -> list[list[dict]]:
        return [self.detect(text) for text in inputs]

    def detect(self, text: str) -> list[dict]:
        phones = find_phones(text, self.phone_regions)
        spans = [*find_financial(text), *find_patterns(text)]
        spans += [{"start": start, "end": end, "type": "phone"} for start, end in phones]
        # A card that lost an overlap gets its tail back from the floor.
        return merge_floor(text, _without_overlaps(spans))


def _without_overlaps(spans: list[dict]) -> list[dict]:
    kept: list[dict] = []
    for span in sorted(spans, key=_precedence):
        if not kept or span["start"] >= kept[-1]["end"]:
            kept.append(span)
    return kept


def _precedence(span: dict) -> tuple[int, int, int, str]:
    return span["start"], -span["end"], _RANKS[span["type"]], span["type"]


def build(request: Request) -> Provider:
    regions = sorted({region.upper() for region in request.parse(Options).phone_regions if region})
    for region in regions:
        if region not in phonenumbers.SUPPORTED_REGIONS:
            raise InputError(
                f'The option "phone_regions" of {request.name} has the unknown region "{region}". '
                "List two-letter ISO country codes, such as US,GB,DE."
            )
    return HybridRule(regions)
