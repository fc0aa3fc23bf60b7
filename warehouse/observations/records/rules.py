"""The scoring options of `extraction`, and what they mean for the field at one path."""

import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import MAX_PREC, Context, Decimal
from fnmatch import fnmatchcase
from functools import lru_cache

from evallake.ingest.errors import InputError
from evallake.ingest.readers.records import whole_if_possible

_PLAIN_KEY = re.compile(r'[^.\[\]"]+')
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,299})(\.[0-9]{1,300})?([eE][-+]?[0-9]{1,2})?")
_TOLERANCE = re.compile(r"\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]{1,2})?)\s*(%?)\s*")
_DATE_ORDERS = ("dmy", "mdy", "ymd")
_LONGEST_DATE = 100
_EXACT = Context(prec=MAX_PREC)
# Python takes True for 1, so the two truth values are compared in another form.
TRUTHS = {True: b"true", False: b"false"}
_SPELLED_TRUTHS = {
    spell(word.decode()): word for word in TRUTHS.values() for spell in (str, str.title, str.upper)
}


@dataclass(frozen=True)
class RecordScoring:
    """The options of `extraction`. A rule names paths, where `*` is anything, and covers the fields below them."""

    # Texts that are compared without case or stray spaces.
    fold: tuple[str, ...] = ()
    # A path to how far its number may be from the gold's: `0.01`, or `1%` of the gold's.
    tolerance: dict[str, str] = field(default_factory=dict)
    # A path to the order of day, month and year in its dates.
    dates: dict[str, str] = field(default_factory=dict)
    # Lists whose items are compared by position.
    ordered: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    # Whether the text "12.5" is wrong for the number 12.5.
    strict_types: bool = False

    def __post_init__(self) -> None:
        for path, given in self.tolerance.items():
            if not _TOLERANCE.fullmatch(given):
                raise InputError(
                    f'The tolerance of "{path}" takes a number such as 0.01 or 1%, not "{given}".'
                )
        for path, given in self.dates.items():
            if given not in _DATE_ORDERS:
                raise InputError(
                    f'The dates of "{path}" take one of {", ".join(_DATE_ORDERS)}, not "{given}".'
                )

    @property
    def patterns(self) -> list[str]:
        return [*self.fold, *self.tolerance, *self.dates, *self.ordered, *self.ignore]


def covers(pattern: str, path: str) -> bool:
    """Whether the pattern names the path or one above it."""
    literal = pattern.replace("[", "[[]").replace("?", "[?]")
    return any(fnmatchcase(path, literal + below) for below in ("", ".*", "[[]]*"))


class Place:
    """A path in the records, with its rules. The places below it are made as they are met."""

    def __init__(self, options: RecordScoring, path: str = "") -> None:
        self.options, self.path = options, path
        self._below: dict[str | None, Place] = {}
        self.is_folded, self.is_ordered, self.is_ignored = (
            bool(path) and any(covers(pattern, path) for pattern in patterns)
            for patterns in (options.fold, options.ordered, options.ignore)
        )
        self.date_order = self._most_specific(options.dates)
        self._tolerance = _TOLERANCE.fullmatch(self._most_specific(options.tolerance))
        self.has_tolerance = self._tolerance is not None

    def below(self, key: str | None) -> "Place":
        """The place of an object's key, or with None, of a list's items."""
        if (place := self._below.get(key)) is None:
            place = self._below[key] = Place(self.options, self.path + self._step(key))
        return place

    def comparable(self, text: str) -> str | date:
        """The form in which a text is compared."""
        if self.date_order and len(text) <= _LONGEST_DATE and (day := _day(text, self.date_order)):
            return day
        return unicodedata.normalize("NFC", " ".join(text.casefold().split()) if self.is_folded else text)

    def spelled(self, text: str) -> int | float | bytes | None:
        """The number or truth value that a text may stand for."""
        if self.options.strict_types:
            return None
        if number := _JSON_NUMBER.fullmatch(text):
            return whole_if_possible(float(text)) if number.lastindex else int(text)
        return _SPELLED_TRUTHS.get(text)

    def bounds(self, number: Decimal) -> tuple[Decimal, Decimal]:
        """The least and the most that is right for this number of the gold."""
        assert self._tolerance
        amount, is_share = Decimal(self._tolerance[1]), self._tolerance[2]
        slack = _EXACT.multiply(number.copy_abs(), amount / 100) if is_share else amount
        return _EXACT.subtract(number, slack), _EXACT.add(number, slack)

    def _step(self, key: str | None) -> str:
        if key is None:
            return "[]"
        name = key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)
        return f".{name}" if self.path else name

    def _most_specific(self, rules: dict[str, str]) -> str:
        named = [pattern for pattern in sorted(rules) if covers(pattern, self.path)]
        return rules[max(named, key=len)] if named else ""


@lru_cache(maxsize=50_000)
def _day(text: str, order: str) -> date | None:
    """The day that the text names, if it states year, month and day. One that starts with its year is ISO's."""
    from dateutil.parser import parse  # type: ignore[import-untyped]

    is_year_first = order == "ymd" or re.match(r"\s*\d{4}", text) is not None
    how = {"yearfirst": is_year_first, "dayfirst": order == "dmy" and not is_year_first, "ignoretz": True}
    with suppress(ValueError, ArithmeticError):
        # dateutil fills in what the text lacks, so two defaults show whether it did.
        one, other = (parse(text, default=datetime(2000 + 4 * n, n, n), **how).date() for n in (1, 3))
        return one if one == other else None
    return None
