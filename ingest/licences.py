"""The licence gate, which a dataset passes before any of its files is touched."""

import re
import shlex
from typing import Literal

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from evallake.ingest.errors import InputError, UnavailableError

UNVERIFIED = "UNVERIFIED"

Terms = Literal["open", "non-commercial", "unverified"]

# For terms that SPDX has no identifier for.
_PLAIN_WORDS: dict[str, Terms] = {
    "proprietary": "open",
    "internal": "open",
    "public-domain": "open",
    "non-commercial": "non-commercial",
    "research-only": "non-commercial",
    "unknown": "unverified",
    "unverified": "unverified",
}
_NON_COMMERCIAL = re.compile(r"\bNC\b|NCGL|non-?commercial|research", re.IGNORECASE)


def terms_of(licence: str) -> Terms:
    """Classify a licence. Wording that isn't understood is an error, since a guess could open the gate."""
    spelled = licence.strip()
    hyphenated = "-".join(spelled.split())
    if hyphenated.lower() in _PLAIN_WORDS:
        return _PLAIN_WORDS[hyphenated.lower()]
    try:
        canonicalize_license_expression(spelled if re.search(r" (AND|OR|WITH) ", spelled) else hyphenated)
    except InvalidLicenseExpression:
        raise InputError(
            f'"{licence}" is not a licence that evallake knows. Give an SPDX identifier such as CC-BY-4.0, '
            f"or one of: {', '.join(_PLAIN_WORDS)}."
        ) from None
    if re.search("unknown|unverified", spelled, re.IGNORECASE):
        return "unverified"
    return "non-commercial" if _NON_COMMERCIAL.search(spelled) else "open"


def pass_gate(dataset: str, licences: dict[str, str], accept_non_commercial: bool) -> None:
    """Raise UnavailableError unless the `licences`, of the corpus and of the toolkit, allow this use."""
    terms = {part: terms_of(licence) for part, licence in licences.items()}
    if unverified := [part for part in terms if terms[part] == "unverified"]:
        part = unverified[0]
        raise UnavailableError(
            f'The {part} licence of "{dataset}" is {UNVERIFIED}, which no flag lifts. '
            f"Once you have found out its terms, record them with: evallake pin {shlex.quote(dataset)} "
            f"--{part}-licence LICENCE --licence-source WHERE"
        )
    restricted = [part for part in terms if terms[part] == "non-commercial"]
    if restricted and not accept_non_commercial:
        part = restricted[0]
        raise UnavailableError(
            f'The {part} licence of "{dataset}" ({licences[part]}) forbids commercial use. '
            "If your use is allowed, pass --accept-non-commercial."
        )
