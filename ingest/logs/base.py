"""What another harness's log holds, in one shape whichever tool wrote it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from evallake.ingest.errors import InputError
from evallake.ingest.files import limits
from evallake.ingest.files.content import read_bytes, to_utf8

T = TypeVar("T")


class UnscoredLogError(InputError):
    """The log is sound, but its run didn't finish or kept no samples."""


@dataclass(frozen=True)
class Figure:
    """A number that the tool reported for a whole run."""

    name: str
    # None for a mean that was added here, which is never the headline.
    reported: float | None
    # How the tool combined the examples' scores, under lm-eval's name for it.
    aggregation: str = "mean"
    is_lower_better: bool = False

    def is_as_reported(self, value: float) -> bool:
        """Whether `value` is the tool's own figure. A percentage may have been rounded to two places."""
        tolerance = 0.00501 if self.aggregation == "percent" else 1e-9
        return self.reported is not None and math.isclose(
            value, self.reported, rel_tol=1e-6, abs_tol=tolerance
        )


@dataclass(frozen=True)
class Sample:
    id: str
    input: str
    gold: str
    output: str | None
    # By figure: the example's score, and its weight in the mean where that is not 1.
    scores: Mapping[str, float]
    weights: Mapping[str, float] = field(default_factory=dict)
    # What else the log says of the example.
    details: Mapping[str, Any] = field(default_factory=dict)
    slices: Mapping[str, str] = field(default_factory=dict)
    # Those of a corpus metric such as BLEU.
    references: Sequence[str] = ()
    error: str | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class LoggedRun:
    tool: str
    # Tells this evaluation from others of the same model and task.
    log_id: str
    model: str
    task: str
    measured_at: datetime
    is_subset: bool
    # Chosen one by one, because a log's own settings may hold keys.
    settings: Mapping[str, Any]
    # The tool's headline comes first.
    figures: list[Figure]
    samples: list[Sample]


def read_json(path: Path) -> Any:
    return parse(read_text(path), str(path))


def read_text(path: Path) -> bytes:
    return to_utf8(read_bytes(path, str(path)), str(path))


def parse(data: bytes, name: str) -> Any:
    """Parse JSON, with NaN as None. Both tools write NaN, which only the standard library's parser takes."""
    try:
        return json.loads(data, parse_constant=lambda constant: None)
    except RecursionError:
        raise limits.too_deep(name) from None
    except ValueError as error:
        raise InputError(f"{name} isn't whole JSON ({error}). Copy the log again.") from None


def validated(document: Any, shape: type[T], name: str) -> T:
    """Convert a document to `shape`, or raise an InputError that names it."""
    try:
        return msgspec.convert(document, shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise InputError(f"{name} isn't as the tool writes it: {error}.") from None


def number(value: Any) -> float | None:
    """The value as a float, or None if it isn't a finite number of a size that can be summed."""
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 else None


def as_text(value: Any) -> str:
    """The value as text: JSON for lists and records, and `?` for lone surrogates, which Parquet can't hold."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The numbers and switches. Text is left out, since it may be a key or a header."""
    return {name: value for name, value in settings.items() if isinstance(value, int | float)}
