"""Rules for mail and IP addresses, keys, secrets, and cards of lengths that the floor leaves out.

Each unbounded repeat can start only at a label or at the first character of a run, which keeps time linear.
"""

import ipaddress
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from evallake.providers.redaction.financial import END, GAP, START, passes_luhn


@dataclass(frozen=True)
class Rule:
    """The value is the last group that took part in the match. A match without one is skipped."""

    type: str
    pattern: str
    accepts: Callable[[str], bool] = bool


def _is_ipv6(value: str) -> bool:
    try:
        ipaddress.IPv6Address(value)
    except ValueError:
        return False
    # `1::2` and `add::face` are addresses to the parser, and code to a reader.
    return bool(re.search(r"\d", value) and re.search(r"\w{3}", value))


_ASSIGN = r"""["'*]{0,2}[ \t]*(?:=>|[:=])(?:\*\*(?= ))?[ \t]*"""
_PASSWORD = (
    r"(?:pass(?:word|wd|wort|phrase|code)|(?<![a-z])pwd|kennwort|geheimnis|secret(?:[ _-]?key)?)" + _ASSIGN
)
_URL_USER = r"://[^\s:/@]*:"
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_TOKEN = r"([\w./+~=-]{19,}[\w/+=-])"
_VENDORS = r"gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|whsec_|hf_|npm_|pypi-|AIza"

RULES = (
    # The first branch steps over `user:password@host`, which has the shape of an address.
    Rule(
        "email",
        rf"{_URL_USER}[^\s/]*@|(?<![\w.%+'-])[.%+'-]*(\w[\w.%+'-]*@(?:[\w-]+\.)+(?:xn--[\w-]+|[^\W\d_]{{2,}}))",
    ),
    Rule("ip", rf"{START}(?<!\d\.)({_OCTET}(?:\.{_OCTET}){{3}}){END}(?!\.\d)"),
    Rule(
        "ip",
        rf"{START}((?:[\da-f]{{0,4}}:){{2,7}}(?:{_OCTET}(?:\.{_OCTET}){{3}}|[\da-f]{{1,4}}|(?<=::))){END}",
        _is_ipv6,
    ),
    Rule("aws_key", rf"{START}((?:AKIA|ASIA|ABIA|ACCA|AGPA|AIDA|AIPA|ANPA|ANVA|AROA)[a-z0-9]{{16}}){END}"),
    Rule("jwt", r"(?<![\w-])(eyJ[\w-]+\.[\w-]+\.[\w-]*)"),
    Rule("api_key", rf"""(?:(?:key|token|schlüssel){_ASSIGN}["'`]?|\bbearer ){_TOKEN}"""),
    # Without quotes, closing punctuation is taken for the sentence's.
    Rule("secret", rf"""{_PASSWORD}(?:"([^"\n]{{3,}})"|'([^'\n]{{3,}})'|`?(\S{{2,}}[^\s"'`,;.]))"""),
    Rule("secret", rf"(?<![\w-])((?-i:{_VENDORS})[\w-]{{20,}})"),
    Rule("secret", rf"{_URL_USER}([^\s/]+)@"),
    Rule(
        "secret",
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?s:(?!-----).)*-----END [A-Z ]{0,40}-----|(?:\s+[\w+/=]{16,})*))",
    ),
    # Numbers of these lengths are seldom cards, so here the checksum is required.
    Rule(
        "credit_card",
        rf"{START}([2-6]\d{{3}}(?:\d{{13,15}}|(?:{GAP}\d{{4}}){{3}}{GAP}\d{{3}})){END}",
        passes_luhn,
    ),
    Rule(
        "credit_card",
        rf"(?:card|karte)\D{{0,30}}{START}((?:\d{{4}}{GAP}?){{2}}\d{{4}}){END}",
        passes_luhn,
    ),
)
_COMPILED = [(rule, re.compile(rule.pattern, re.IGNORECASE)) for rule in RULES]


def find_patterns(text: str) -> Iterator[dict]:
    for rule, pattern in _COMPILED:
        for match in pattern.finditer(text):
            if (group := match.lastindex) and rule.accepts(match[group]):
                yield {"start": match.start(group), "end": match.end(group), "type": rule.type}
