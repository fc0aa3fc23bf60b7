"""Puts the financial floor beneath a live redaction provider."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evallake.ingest.errors import InputError
from evallake.ingest.options import parse_options
from evallake.ingest.readers.spans import to_spans
from evallake.providers.base import Detailed, Failure, Provider, Wrapper
from evallake.providers.redaction.floor import merge_floor


@dataclass(frozen=True)
class FloorOptions:
    floor: bool = True


class Floored(Wrapper):
    """The floor is no part of the raw answers, so a run with it and one without share them."""

    def read(self, inputs: Sequence[str], answers: Sequence[Any]) -> Sequence[Any]:
        outputs = self.inner.read(inputs, answers)
        return [_merge(text, output) for text, output in zip(inputs, outputs, strict=True)]


def over_floor(build: Callable[[Mapping[str, Any]], Provider], options: Mapping[str, Any]) -> Provider:
    """The option `floor` is taken here. The rest go to `build`."""
    rest = dict(options)
    chosen = parse_options(FloorOptions, {"floor": rest.pop("floor", True)}, "option")
    return Floored(build(rest)) if chosen.floor else build(rest)


def _merge(text: str, output: Any) -> Any:
    """A document that the provider failed on stays failed: the floor must not hide that."""
    if output is None or isinstance(output, Failure):
        return output
    if isinstance(output, Detailed):
        return replace(output, value=_merge(text, output.value))
    try:
        return merge_floor(text, to_spans(output))
    except InputError as error:
        return Failure(str(error), "invalid")
