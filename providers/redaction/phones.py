"""Phone numbers: a loose shape finds candidates, and libphonenumber or a nearby word confirms them."""

import re
from collections.abc import Iterator, Sequence

import phonenumbers

from evallake.providers.redaction.financial import DASHES, END, SPACES, Extent, blank_dates, digits_of

# Bounded, so that the library's work on one candidate is too. It stops short of a time or an amount.
_CANDIDATE = re.compile(
    rf"(?<![A-Za-z\d_])(?<![A-Za-z\d][{DASHES}])(?<!\d[.,:])"
    rf"(?P<number>\(?\+?\(?\d(?:[{SPACES}{DASHES}()./]{{0,3}}\d){{6,45}})"
    rf"(?P<extension> ?(?:x|ext\.?) ?\d{{1,6}})?{END}(?!:\d|[.,]\d\d?{END})",
    re.IGNORECASE,
)
_WORDS = r"(?:tele|cell)?phone|tel|telefon\w*|mobile?|cell|fax|handy\w*|rufnummer|durchwahl"
_CUE_BEFORE = re.compile(
    rf"\b(?:{_WORDS}|call|dial|ring|text|sms|whatsapp|anruf\w*|erreich\w*)\b\D*\Z", re.IGNORECASE
)
_CUE_AFTER = re.compile(rf"[ (-]{{1,3}}(?:{_WORDS})\b(?!\.?:)", re.IGNORECASE)
_CUE_REACH = 30
_NORTH_AMERICAN = re.compile(r"(?:1\D)?\(?\d{3}\D{1,2}\d{3}\D\d{4}")
_PREFIX = re.compile(r"\+\d|\(\d\d|\b00?[1-9]")
_FEWEST_DIGITS, _MOST_DIGITS = 7, 15


def find_phones(text: str, regions: Sequence[str]) -> Iterator[Extent]:
    """`regions` are the countries whose numbers are recognised without a country code or a cue."""
    for match in _CANDIDATE.finditer(blank_dates(text)):
        start, end = match.span()
        number = match["number"]
        if number.startswith("(") and ")" not in number:
            start, number = start + 1, number[1:]
        if _is_phone(number, regions):
            yield start, end
        elif inner := _phones_among_numbers(number, regions):
            yield from ((start + first, start + last) for first, last in inner)
        elif len(digits_of(number)) <= _MOST_DIGITS and (match["extension"] or _has_cue(text, start, end)):
            yield start, end


def _is_phone(number: str, regions: Sequence[str]) -> bool:
    """Only the length is checked where the writing says "phone": number plans change, and people mistype."""
    if "+" in number:
        return _fits(number, None, is_strict=False)
    if number.startswith(("0", "(")) and len(digits_of(number)) > 8:
        return any(_fits(number, region, is_strict=number.isdecimal()) for region in regions)
    return bool(_NORTH_AMERICAN.fullmatch(number)) and 1 in map(phonenumbers.country_code_for_region, regions)


def _fits(number: str, region: str | None, is_strict: bool) -> bool:
    try:
        parsed = phonenumbers.parse(re.sub(f"[{SPACES}]", " ", number), region)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_valid_number(parsed) if is_strict else phonenumbers.is_possible_number(parsed)


def _phones_among_numbers(row: str, regions: Sequence[str]) -> list[Extent]:
    """Valid numbers in a candidate that is not one number: two phones in a row, or a phone and a count."""
    if not (_PREFIX.search(row) or _NORTH_AMERICAN.search(row)):
        return []
    return [
        (match.start, match.end)
        for region in regions
        for match in phonenumbers.PhoneNumberMatcher(
            row, region, phonenumbers.Leniency.EXACT_GROUPING, min_candidate_length=_FEWEST_DIGITS
        )
        if not match.raw_string.isdecimal()
    ]


def _has_cue(text: str, start: int, end: int) -> bool:
    return bool(_CUE_BEFORE.search(text, max(0, start - _CUE_REACH), start) or _CUE_AFTER.match(text, end))
