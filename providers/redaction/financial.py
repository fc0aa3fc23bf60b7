"""Rules for SSNs, payment cards and IBANs. None needs a checksum: a mistyped number is still sensitive."""

import re
from collections.abc import Iterator
from functools import cache

from stdnum import isbn, luhn, numdb

Extent = tuple[int, int]

# Word processors and PDFs put no-break and thin spaces, and typographic dashes, between digit groups.
SPACES = " \u00a0\u2007\u2009\u202f"
DASHES = "\\-\u2010\u2011\u2012\u2013"
GAP = f"[{SPACES}{DASHES}]"
# Narrower than \b, which would hide a number that follows an underscore or a Chinese word.
START = r"(?<![A-Za-z\d])"
END = r"(?![A-Za-z\d])"

_SSN_START = rf"(?:{START}|(?<=(?i:ssn)))"
_DASHED_SSN = re.compile(rf"{_SSN_START}\d{{3}}[{DASHES}]\d\d[{DASHES}]\d{{4}}{END}")
_PLAIN_SSN = re.compile(
    rf"{_SSN_START}(?!000|666|9)\d{{3}}[{SPACES}]?(?!00)\d\d[{SPACES}]?(?!0000)\d{{4}}{END}"
)
# Unbroken, 4-6-5, 4-6-4 or in fours. The last four digits of an SSN don't start one.
_PRINTED_CARD = re.compile(
    rf"{START}(?<!\d[{DASHES}]\d\d[{DASHES}](?=\d{{4}}[{SPACES}]))"
    rf"(?:\d{{13,16}}|\d{{4}}{GAP}\d{{6}}{GAP}(?:\d{{5}}|\d{{4}}(?:{GAP}\d{{4}})*)"
    rf"|(?P<fours>\d{{4}}(?P<gap>{GAP})\d{{4}}(?:(?P=gap)\d{{4}}){{2,}})){END}"
)
# Nothing says where an oddly grouped card starts in a row of numbers, so the rest of the row goes with it.
_LOOSE_CARD = re.compile(rf"{START}\d(?:{GAP}?\d){{12,15}}{END}(?:{GAP}\d+{END})*")
_SHORT_GROUP = re.compile(rf"{GAP}\d{{1,3}}{END}(?![/:]\d)")
_CARD_IN_FOURS = len("4111 1111 1111 1111")
_GROUP_STEP = len("4111 ")
_DAY, _YEAR = r"[0-3]?\d", r"(?:19|20)\d\d"
_DATE = re.compile(
    rf"(?<![\d+])(?<!\d[-./])(?:{_YEAR}([-./]){_DAY}\1{_DAY}|{_DAY}([-./]){_DAY}\2{_YEAR})(?![-./]?\d)"
)

_IBAN_HEAD = re.compile(rf"{START}(?:[A-Za-z]{{2}}|[A-Z]{{2}}[{SPACES}])\d\d[A-Za-z\d]{{0,30}}{END}")
_IBAN_GROUP = re.compile(rf"{GAP}{{1,2}}([A-Za-z\d]{{1,30}}){END}")
_SHORTEST_IBAN = 14
_MD5 = re.compile(r"[0-9a-fA-F]{32}")


def find_financial(text: str) -> list[dict]:
    """Disjoint spans, in order.

    Each rule sees the text with earlier finds blanked out, surest shape first. Otherwise the loose card
    rule would read an SSN and half of the card after it as one number, and leave the other half showing.
    """
    spans = []
    for kind, rule in (
        ("iban", _ibans),
        ("credit_card", _printed_cards),
        ("ssn", _dashed_ssns),
        ("credit_card", _loose_cards),
        ("ssn", _plain_ssns),
    ):
        extents = list(rule(text))
        spans += [{"start": start, "end": end, "type": kind} for start, end in extents]
        text = _blank(text, extents)
    return sorted(spans, key=lambda span: span["start"])


def _blank(text: str, extents: list[Extent]) -> str:
    pieces, position = [], 0
    for start, end in extents:
        pieces += [text[position:start], "\0" * (end - start)]
        position = end
    return "".join(pieces) + text[position:]


def blank_dates(text: str) -> str:
    """Hide dates, whose digits would join those beside them to make a card or a phone number."""
    return _blank(text, [match.span() for match in _DATE.finditer(text)])


def _dashed_ssns(text: str) -> Iterator[Extent]:
    return (match.span() for match in _DASHED_SSN.finditer(text))


def _plain_ssns(text: str) -> Iterator[Extent]:
    return (match.span() for match in _PLAIN_SSN.finditer(text))


def _printed_cards(text: str) -> Iterator[Extent]:
    for match in _PRINTED_CARD.finditer(text):
        if match["fours"]:
            *cards, (start, end) = _cards_in_fours(text, *match.span())
            # If the sixteen digits don't add up, a short group after them may be the card's last.
            tail = None if passes_luhn(text[start:end]) else _SHORT_GROUP.match(text, end)
            yield from [*cards, (start, tail.end() if tail else end)]
        elif not _is_isbn(match[0]):
            yield match.span()


def _cards_in_fours(text: str, start: int, end: int) -> list[Extent]:
    """Split a row of four-digit groups, which may hold several cards, or a card beside a year."""
    groups = (end - start + 1) // _GROUP_STEP
    if groups % 4 == 0:
        return [(first, first + _CARD_IN_FOURS) for first in range(start, end, 4 * _GROUP_STEP)]
    if groups < 8:
        firsts = range(start, end - _CARD_IN_FOURS + 1, _GROUP_STEP)
        valid = [first for first in firsts if passes_luhn(text[first : first + _CARD_IN_FOURS])]
        if valid:
            return [(valid[0], valid[-1] + _CARD_IN_FOURS)]
    return [(start, end)]


def _loose_cards(text: str) -> Iterator[Extent]:
    return (match.span() for match in _LOOSE_CARD.finditer(blank_dates(text)) if not _is_isbn(match[0]))


def digits_of(value: str) -> str:
    """The digits of `value`, in any script, as ASCII."""
    return "".join(str(int(character)) for character in value if character.isdecimal())


def passes_luhn(value: str) -> bool:
    return bool(luhn.is_valid(digits_of(value)))


def _is_isbn(value: str) -> bool:
    digits = digits_of(value)
    return len(digits) == 13 and digits.startswith(("978", "979")) and isbn.is_valid(digits)


def _ibans(text: str) -> Iterator[Extent]:
    position = 0
    while head := _IBAN_HEAD.search(text, position):
        end, length = _iban_end(text, head)
        if length >= _SHORTEST_IBAN and not _MD5.fullmatch(head[0]):
            yield head.start(), end
            position = end
        else:
            position = head.end()


def _iban_end(text: str, head: re.Match[str]) -> tuple[int, int]:
    """Where the IBAN ends, and its length without gaps. Its country's layout tells groups from words."""
    layout = _iban_layout(head[0][:2].upper())
    position, length = head.end(), sum(character.isalnum() for character in head[0])
    found = position, length
    while length < len(layout) and (match := _IBAN_GROUP.match(text, position)):
        group = match[1]
        if group.isalpha() and not _letters_fit(group, layout[length:], head[0][:2].islower()):
            break
        position, length = match.end(), length + len(group)
        if not group.isalpha() or length == len(layout):
            found = position, length
    return found


def _letters_fit(group: str, rest: str, is_lower_case: bool) -> bool:
    slots = rest[: len(group)]
    if len(slots) < len(group) or "n" in slots:
        return False
    return "c" not in slots or group.isupper() or is_lower_case


@cache
def _iban_layout(country: str) -> str:
    """One letter a position, as the IBAN registry has it: `n` a digit, `a` a letter, `c` either."""
    bban = numdb.get("iban").info(country)[0][1].get("bban")
    if not bban:
        return ""
    return "aann" + "".join(kind * int(count) for count, kind in re.findall(r"(\d+)!([nac])", bban))
