"""Puts the financial floor beneath a live redaction provider."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.options import parse_options
from evallake.providers.base import Detailed, Failure, Wrapper
from evallake.providers.prompting import split_columns

# The built-in redactors whose definition includes the floor. Any other is scored on what it finds itself.
DEFINED_WITH_FLOOR = ("redaction.gliner_pii", "redaction.gliner2", "redaction.gliner25")


@dataclass(frozen=True)
class FloorOptions:
    floor: bool


class Floored(Wrapper):
    """Adds the floor's spans to a redactor's when its answers are read.

    The floor is no part of the raw answers, so runs with and without it share them.
    """

    def read(self, inputs: Sequence[Any], answers: Sequence[Any]) -> Sequence[Any]:
        outputs = self.inner.read(inputs, answers)
        return [
            _merge(split_columns(given)[0], output) for given, output in zip(inputs, outputs, strict=True)
        ]


def stating_floor(provider: str, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options as a run records them: with `floor`, for a provider that has it by default."""
    return {"floor": "true", **options} if provider in DEFINED_WITH_FLOOR else options


def has_floor(provider: str, options: Mapping[str, Any]) -> bool:
    chosen = stating_floor(provider, options).get("floor", False)
    return parse_options(FloorOptions, {"floor": chosen}, "option").floor


def _merge(text: str, output: Any) -> Any:
    """Add the floor's spans to one output. A failure stays one, since the floor must not hide it."""
    from evallake.ingest.readers.spans import to_spans
    from evallake.providers.redaction.floor import merge_floor

    if output is None or isinstance(output, Failure):
        return output
    if isinstance(output, Detailed):
        return replace(output, value=_merge(text, output.value))
    try:
        return merge_floor(text, to_spans(output))
    except InputError as error:
        return Failure(str(error), "invalid")
