"""The form in which olmOCR-bench compares texts."""

import re
import unicodedata

# The order matters, and so does `.` stopping at a line's end.
_STEPS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"<br/?>", " "),
        (r"\*\*(.*?)\*\*", r"\1"),
        (r"__(.*?)__", r"\1"),
        (r"</?b>", ""),
        (r"</?i>", ""),
        (r"(\*\*|__)(.*?)\1", r"\2"),
        (r"([*_])(.*?)\1", r"\2"),
        # A lone space is by far the most common run, and needs no replacing.
        (r"\s\s+|[^\S ]", " "),
    )
]
_PLAIN_FORMS = {
    "\u2018\u2019\u201a": "'",
    "\u201c\u201d\u201e": '"',
    "\uff3f": "_",
    "\u2013\u2014\u2011\u2012\u2212": "-",
    "\u00b5": "\u03bc",
}


def normalise(text: str) -> str:
    """Remove emphasis, runs of whitespace and typographic marks. The ends are not trimmed."""
    for pattern, replacement in _STEPS:
        text = pattern.sub(replacement, text)
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    for marks, plain in _PLAIN_FORMS.items():
        for mark in marks:
            text = text.replace(mark, plain)
    return text
