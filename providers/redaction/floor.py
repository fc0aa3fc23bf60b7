"""The financial floor: SSNs, cards and IBANs are masked whatever a live provider says."""

import hashlib
from pathlib import Path

from evallake.providers.redaction.financial import find_financial


def merge_floor(text: str, spans: list[dict]) -> list[dict]:
    """Merge the floor's spans with a provider's into disjoint spans, in order.

    An overlapped span is trimmed to its uncovered tail, because dropping it would expose the rest of a card
    whose first digits the provider masked.
    """
    merged, covered = [], 0
    # The sort is stable, so on a tie the provider's span, and with it the provider's type, comes first.
    for span in sorted([*spans, *find_financial(text)], key=lambda span: (span["start"], -span["end"])):
        start = max(span["start"], covered)
        if start < span["end"]:
            merged.append({**span, "start": start})
            covered = span["end"]
    return merged


def rules_digest(*modules: str) -> str:
    """A digest of the source of modules in this folder: the rules are code as much as patterns."""
    sources = (Path(__file__).with_name(f"{module}.py").read_bytes() for module in modules)
    return hashlib.sha256(b"\0".join(sources)).hexdigest()
