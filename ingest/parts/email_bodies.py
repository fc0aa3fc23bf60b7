"""Shortens a mail's body by the rules of laya 0.2.1. Later releases have others, so these are fixed here."""

import re

_HISTORY_STARTS = re.compile(
    r"""\s*(
        on[ ].{0,300}wrote:\s*$
        | --+\s*(original|forwarded)[ ]message\s*--
        | _{8,}\s*$
        | from:\s.
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_FAREWELLS = ("best", "kind", "warm", "many thanks", "thanks", "thank you", "regards", "cheers", "sincerely")
_SIGN_OFF = re.compile(
    rf"\s*(--$|({'|'.join(_FAREWELLS)})[\w ,!.]*$|sent from my (iphone|ipad|android|mobile))", re.IGNORECASE
)
_LEGAL_NOTICE = re.compile(
    r"confidential"
    r"|intended (solely )?for the (use of the )?(named )?(addressee|recipient)"
    r"|if you (have )?received this (e-?mail|message) in error",
    re.IGNORECASE,
)
_LONGEST_SIGN_OFF = 40


def clean_body(body: str) -> str:
    """The body without quoted history, sign-off, legal notices and runs of spaces."""
    lines = _before_sign_off(_own_lines(re.split(r"\r\n?|\n|\\n", body)))
    paragraphs = map(str.strip, re.split(r"\n\s*\n", "\n".join(lines)))
    kept = (paragraph for paragraph in paragraphs if paragraph and not _LEGAL_NOTICE.search(paragraph))
    return re.sub(r"[ \t]+", " ", "\n\n".join(kept))


def _own_lines(lines: list[str]) -> list[str]:
    """The lines that aren't quoted, down to the header of a reply's history."""
    own: list[str] = []
    for line in lines:
        if own and _HISTORY_STARTS.match(line):
            break
        if not line.lstrip().startswith(">"):
            own.append(line.rstrip())
    return own


def _before_sign_off(lines: list[str]) -> list[str]:
    """The lines above the sign-off, which is sought in the last 40% or last eight, but never in the first."""
    start = max(1, min(int(len(lines) * 0.6), len(lines) - 8))
    found = (
        at
        for at in range(start, len(lines))
        if len(lines[at].strip()) <= _LONGEST_SIGN_OFF and _SIGN_OFF.match(lines[at])
    )
    return lines[: next(found, None)]
