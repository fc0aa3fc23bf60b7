"""Python values as Arrow arrays, however their types are mixed."""

import dataclasses
import datetime
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum
from itertools import accumulate, chain
from numbers import Integral
from typing import Any

import pyarrow as pa

from evallake.ingest.errors import InputError
from evallake.ingest.files.limits import MAX_NESTING

_NOTHING = type(None)
_SCALARS = {str, int, float, bool}
_PLAIN = {*_SCALARS, list, dict, _NOTHING}
# Past this many keys, objects that each use few of them are maps rather than records.
_MAX_SPARSE_FIELDS = 200
_nested_as_json = ContextVar("nested_as_json", default=False)


@contextmanager
def nested_as_json() -> Iterator[None]:
    """Make `to_array` keep lists and objects as JSON text during the block, whichever reader calls it.

    One Arrow type for a whole column would change values: `1` beside `"a"` becomes text, and beside a list, a list.
    """
    token = _nested_as_json.set(True)
    try:
        yield
    finally:
        _nested_as_json.reset(token)


def as_json_texts(values: Sequence[Any]) -> pa.Array:
    """Each value as JSON, in which NaN and infinity are null. A text stays as it is, and a missing value is null."""
    import msgspec

    encode = msgspec.json.Encoder(enc_hook=plain).encode

    def text(value: Any) -> str | None:
        if isinstance(value, str):
            return to_text(value)
        try:
            encoded = encode(value).decode()
        except UnicodeError:
            return to_text(value)
        except (TypeError, ValueError) as error:
            raise InputError(f"A record can't be written as JSON: {error}.") from None
        return None if encoded == "null" else encoded

    return pa.array(list(map(text, values)), pa.string())


def to_array(values: Sequence[Any], depth: int = 0) -> pa.Array:
    """Convert values to one array. Scalars of several types become text, and a scalar among lists a list of one.

    Raises RecursionError for values nested past the limit.
    """
    if depth > MAX_NESTING:
        raise RecursionError
    kinds = set(map(type, values))
    if not kinds <= _PLAIN:
        values = [plain(value) for value in values]
        kinds = set(map(type, values))
    if float in kinds and not kinds <= {float, int, _NOTHING}:
        # pandas marks a missing value with NaN, whatever the column holds.
        values = [None if value != value else value for value in values]
        kinds = set(map(type, values))
    kinds.discard(_NOTHING)
    if kinds & {dict, list} and _nested_as_json.get():
        return as_json_texts(values)
    if kinds == {dict}:
        return _objects(values, depth)
    if list in kinds and dict not in kinds:
        return _lists(values if kinds == {list} else [_listed(value) for value in values], depth)
    if len(kinds) <= 1 or kinds == {int, float}:
        try:
            return pa.array(values)
        except (OverflowError, UnicodeError, pa.ArrowInvalid):
            pass
    return pa.array([None if value is None else to_text(value) for value in values], pa.string())


def is_mixed(values: Sequence[Any]) -> bool:
    """Whether whole numbers stand among texts. `to_array` makes them texts too, so `1` is then `"1"`."""
    kinds = set(map(type, values))
    return str in kinds and any(issubclass(kind, Integral) for kind in kinds - {bool})


def plain(value: Any) -> Any:
    """The JSON-like value that a NumPy, dataclass or other object stands for."""
    if type(value) in _PLAIN:
        return value
    if hasattr(value, "toarray"):
        # A row of a sparse matrix.
        return value.toarray().ravel().tolist()
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(value, "model_dump"):
        # pydantic's, under the names that its JSON Schema has.
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, Enum):
        return plain(value.value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Sequence | Set):
        return list(value)
    if isinstance(value, int):
        return int(value)
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


def to_text(value: Any) -> str:
    """A value as a CSV cell would hold it."""
    if isinstance(value, float) and math.isfinite(value) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=plain)
    # JSON can spell half of a surrogate pair, which UTF-8 can't hold.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_sparse(keys: Sequence[Any], objects: Sequence[dict[Any, Any]]) -> bool:
    """Whether a column for each key would be mostly empty, and so take memory out of all proportion."""
    return len(keys) > _MAX_SPARSE_FIELDS and len(keys) * len(objects) > 4 * sum(map(len, objects))


def _listed(value: Any) -> list[Any] | None:
    return value if value is None or type(value) is list else [value]


def _nulls(values: Sequence[Any]) -> pa.Array | None:
    return pa.array([value is None for value in values]) if None in values else None


def _offsets(containers: Sequence[Any]) -> pa.Array:
    return pa.array(list(accumulate(map(len, containers), initial=0)), pa.int32())


def _lists(values: Sequence[list[Any] | None], depth: int) -> pa.Array:
    lists = [value or () for value in values]
    items = to_array(list(chain.from_iterable(lists)), depth + 1)
    return pa.ListArray.from_arrays(_offsets(lists), items, mask=_nulls(values))


def _objects(values: Sequence[dict[Any, Any] | None], depth: int) -> pa.Array:
    objects = [value or {} for value in values]
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    if not keys:
        return pa.array(values, pa.struct([]))
    if is_sparse(keys, objects):
        names = to_array(list(chain.from_iterable(objects))).cast(pa.string())
        items = to_array(list(chain.from_iterable(map(dict.values, objects))), depth + 1)
        return pa.MapArray.from_arrays(_offsets(objects), names, items, mask=_nulls(values))
    fields = [to_array([record.get(key) for record in objects], depth + 1) for key in keys]
    return pa.StructArray.from_arrays(fields, [to_text(plain(key)) for key in keys], mask=_nulls(values))
