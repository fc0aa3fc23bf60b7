"""The rows of one split: each is a unit test on a page of a PDF."""

from collections.abc import Collection, Iterator
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import unknown_name
from evallake.ingest.files.cells import as_keys, as_numbers, as_text
from evallake.ingest.files.sheet import Sheet, fold_name
from evallake.ingest.readers.parse.normalising import normalise

Test = dict[str, Any]

RELATIONS = ("up", "down", "left", "right", "top_heading", "left_heading")
FORMATS = ("heading", "bold", "italic")

_COMMON = {"pdf": None, "id": None, "split": None, "type": None, "page": None, "max_diffs": 0}
_SEARCH = {"text": None, "case_sensitive": True, "first_n": None, "last_n": None}
# Each type's own keys, with their defaults.
_KEYS: dict[str, dict[str, Any]] = {
    "present": _SEARCH,
    "absent": _SEARCH,
    "order": dict.fromkeys(("before", "after")),
    "table": {"cell": None, **dict.fromkeys(RELATIONS), "ignore_markdown_tables": False},
    "baseline": {
        "max_length": None,
        "max_length_skips_image_alt_tags": False,
        "max_repeats": 30,
        "check_disallowed_characters": True,
    },
    "math": {"math": None, "ignore_dollar_delimited": False},
    "format": {"text": None, "format": None, "case_sensitive": True},
    "footnote": dict.fromkeys(("marker", "appears_before_marker", "appears_after_marker")),
}
_DEFAULTS = _COMMON | {key: default for keys in _KEYS.values() for key, default in keys.items()}
_REQUIRED = ("pdf", "id", "page", "text", "before", "after", "cell", "math", "format", "marker")
_NUMBERS = ("page", "max_diffs", "first_n", "last_n", "max_length", "max_repeats")
_UNSCORED = ("checked", "url")
_FLAGS = {"true": True, "1": True, "false": False, "0": False, None: None}


def _type_of(key: str) -> pa.DataType:
    return pa.int32() if key in _NUMBERS else pa.bool_() if isinstance(_DEFAULTS[key], bool) else pa.string()


TEST_TYPE = pa.struct([(key, _type_of(key)) for key in _DEFAULTS if key != "pdf"])
TEST_KEYS = tuple(_DEFAULTS)


def automatic_baseline(pdf: str) -> Test:
    own = {"pdf": pdf, "id": f"{pdf}_baseline", "split": "baseline", "type": "baseline", "page": 1}
    return _COMMON | _KEYS["baseline"] | own


def read_tests(sheet: Sheet, split: str, other_columns: Collection[str]) -> Iterator[Test]:
    """One test per row, with its defaults filled in. A key that is null counts as left out."""
    columns = {key: _values(sheet, name, key) for key, name in _key_columns(sheet, other_columns).items()}
    for index in range(len(sheet)):
        given = {key: value for key, values in columns.items() if (value := values[index]) not in (None, "")}
        if given.get("type") == "table" and "cell" in columns and columns["cell"][index] == "":
            given["cell"] = ""
        if problem := next(_problems(given), None):
            raise sheet.error(index, problem)
        yield _COMMON | _KEYS[given["type"]] | {"split": split} | given


def _key_columns(sheet: Sheet, other_columns: Collection[str]) -> dict[str, str]:
    """Map each test key to its column. Refuse an unknown key, since a mistyped one would silently change a verdict."""
    columns = {fold_name(name): name for name in sheet.table.column_names}
    if len(sheet) and not columns.keys() >= {"pdf", "type"}:
        raise sheet.error(0, 'this is no olmOCR-bench test, which has "pdf", "page", "id" and "type".')
    for key, name in columns.items():
        if key not in (*_DEFAULTS, *_UNSCORED, *map(fold_name, other_columns)):
            filled = (at for at, value in enumerate(sheet.table[name].to_pylist()) if value not in (None, ""))
            if (index := next(filled, None)) is not None:
                raise sheet.error(index, str(unknown_name("key", name, _DEFAULTS)))
    return {key: name for key, name in columns.items() if key in _DEFAULTS}


def _values(sheet: Sheet, column: str, key: str) -> list[Any]:
    if key in _NUMBERS:
        return list(as_numbers(sheet, column, pa.int32()).to_pylist())
    if _type_of(key) == pa.string():
        texts = as_text(sheet, column).to_pylist()
        return [text and text.strip().lower() for text in texts] if key in ("type", "format") else texts
    words = as_keys(sheet, column).to_pylist()
    for index, word in enumerate(words):
        if word not in _FLAGS:
            raise sheet.error(index, f'"{column}" is "{word}", but it takes true or false.')
    return [_FLAGS[word] for word in words]


def _problems(test: Test) -> Iterator[str]:
    """Yield what is wrong with a test. Only the first is read, so each check may rely on those before it."""
    if (kind := test.get("type", "")) not in _KEYS:
        yield str(unknown_name("test type", kind, _KEYS))
    allowed = _COMMON | _KEYS[kind]
    for key in test:
        if key not in allowed:
            yield f'a test of type {kind} takes no "{key}". Remove it, or change the type.'
    for key in _REQUIRED:
        if key in allowed and (key not in test or _is_blank(key, test[key])):
            yield f'"{key}" is missing or blank, and a test of type {kind} needs it. Fill it in.'
    for key in _NUMBERS:
        if test.get(key, 1) < (least := 1 if key == "page" else 0):
            yield f'"{key}" is {test[key]}, but it takes {least} or more.'
    if kind == "order":
        most = min(len(normalise(test[key])) for key in ("before", "after")) // 2
        if test.get("max_diffs", 0) > most:
            yield f'"max_diffs" is over half the length of "before" or "after". Lower it to {most} or less.'
    if kind == "format" and test["format"] not in FORMATS:
        yield str(unknown_name("format", test["format"], FORMATS))
    if " " in test.get("marker", ""):
        yield '"marker" holds a space. Give the marker alone.'


def _is_blank(key: str, value: Any) -> bool:
    """Whether a required value is blank. A table's `cell` never is, since it may be empty."""
    return (
        key != "cell" and not (normalise(value) if key in ("text", "before", "after") else str(value)).strip()
    )
